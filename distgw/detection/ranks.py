"""Ranks as Gaussian quantiles, which no outlier can dominate, and permutations of them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from distgw.core.arrays import Array, distinct
from distgw.core.compiled import kernel
from distgw.core.random import below, bits

MAX_STRATA, MIN_STRATUM = 8, 32

MIN_ROTATED = 2048
"""From this many values on, the rotations of one shuffle are as good as independent shuffles."""


def normal_scores(values: Array) -> Array:
    """Gaussian quantiles of the ranks, with mean 0 and variance 1. Ties share a rank."""
    from scipy.special import ndtri

    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    scores = ndtri((np.cumsum(counts) - counts / 2) / len(values))
    scores -= counts @ scores / len(values)
    return scores[which] / (np.sqrt(counts @ scores**2 / max(len(values) - 1, 1)) or 1)


def strata_of(levels: Array) -> Array:
    """Numbers the values by groups of similar level and about equal size."""
    n_strata = min(max(len(levels) // MIN_STRATUM, 1), MAX_STRATA)
    edges = np.quantile(levels, np.arange(1, n_strata) / n_strata)
    return np.searchsorted(distinct(edges), levels, side="right")


def scores_within_strata(values: Array, levels: Array) -> Array:
    """Normal scores among the values of similar level, since noise often grows with the level."""
    strata, scores = strata_of(levels), np.empty(len(values))
    for stratum in distinct(strata):
        scores[strata == stratum] = normal_scores(values[strata == stratum])
    return scores


def scores_within_rows(table: Array, random: np.random.Generator) -> Array:
    """Gaussian quantiles of the ranks in each row. Ties are broken at random, and gaps stay."""
    from scipy.special import ndtri

    shuffle = random.permuted(np.broadcast_to(np.arange(table.shape[1]), table.shape), axis=1)
    order = np.argsort(np.take_along_axis(table, shuffle, axis=1), axis=1, kind="stable")
    ranks, seen = np.empty(table.shape), ~np.isnan(table)
    np.put_along_axis(
        ranks, np.take_along_axis(shuffle, order, axis=1), np.arange(order.shape[1]), 1
    )
    quantiles = (ranks + 0.5) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    return ndtri(np.where(seen, quantiles, np.nan))


def permutations(pool: Array, count: int, random: np.random.Generator) -> Array:
    """A uniform permutation of the pool in each column."""
    if len(pool) < MIN_ROTATED:
        return np.ascontiguousarray(random.permuted(np.tile(pool, (count, 1)), axis=1).T)
    # Each row is a run of one shuffled ring, so that filling it is a single copy.
    ring = random.permutation(pool)
    runs = sliding_window_view(np.concatenate([ring, ring[: count - 1]]), count)
    return runs[random.permutation(len(pool))]


@kernel
def shuffled_rows(table: Array, seen: Array, key: np.uint64) -> Array:
    """The table with the values of each row permuted among the cells that are `seen`."""
    shuffled, places = table.copy(), np.empty(table.shape[1], np.int64)
    for row in range(len(table)):
        count = 0
        for column in range(table.shape[1]):
            if seen[row, column]:
                places[count], count = column, count + 1
                other = places[below(bits(key, row * table.shape[1] + column), count)]
                shuffled[row, column] = shuffled[row, other]
                shuffled[row, other] = table[row, column]
    return shuffled
