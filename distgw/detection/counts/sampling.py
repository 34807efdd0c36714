"""Counts in which nothing is going on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.detection.counts.dispersion import rounded_at_random
from distgw.detection.counts.table import Counts, ratio

MAX_INVERTED = 60
"""Poisson counts with a smaller mean are found by a search of their distribution function."""

MIN_UNCONDITIONAL, TABLES_AT_ONCE = 100, 8
"""A node with this many cases may have another total in a null table, which the fit takes up."""


def poisson(means: Array, lanes: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Independent counts, with a row for each mean. Also their column sums."""
    cases, large = random.random((len(means), lanes), np.float32), means >= MAX_INVERTED
    totals = _invert_poisson(np.where(large, 0, means), cases)
    cases[large] = crowds = random.poisson(means[large, None], (np.count_nonzero(large), lanes))
    return cases, totals + crowds.sum(axis=0)


def multinomial(total: int, shares: Array, lanes: int, random: np.random.Generator) -> Array:
    """In each column, `total` cases dealt to the nodes in proportion to their shares.

    Independent Poisson counts deal most of the cases, which is exact and suits vector lanes, and
    the rest are dealt one by one. The former exceed the total about once in a billion columns.
    """
    if 6 * np.sqrt(total) > len(shares):  # Too many would be left to deal one by one.
        drawn = random.multinomial(total, shares, lanes)
        return np.ascontiguousarray(drawn.T, np.float32)
    cases, dealt = poisson(shares * max(total - 6 * np.sqrt(total), 0), lanes, random)
    columns = np.repeat(np.arange(lanes), np.maximum(total - dealt, 0))
    bounds = np.cumsum(shares)
    nodes = np.searchsorted(bounds, random.random(len(columns)) * bounds[-1], side="right")
    np.add.at(cases.reshape(-1), nodes * lanes + columns, np.float32(1))
    return cases


def hypergeometric(total: int, trials: Array, lanes: int, random: np.random.Generator) -> Array:
    """In each column, the cases of each node if `total` of all trials are picked at random."""
    n_trials = int(trials.sum())
    if n_trials >= 10**9:  # NumPy's limit. Among so many trials the total hardly constrains a node.
        cases = random.binomial(trials.astype(np.int64), total / n_trials, (lanes, len(trials)))
    else:
        way: Any = "count" if n_trials <= 8 * len(trials) else "marginals"
        cases = random.multivariate_hypergeometric(trials.astype(np.int64), total, lanes, way)
    return np.ascontiguousarray(cases.T, np.float32)


def tables_like(counts: Counts, random: np.random.Generator) -> Iterator[Array]:
    """Tables of nodes by days, with the nodes' totals and no cluster.

    Where cases are few, their days are shuffled, which keeps each day's total too. That is exact
    unless the population changes unevenly or there are gaps. Otherwise each node's cases fall on
    the days as expected.
    """
    cases, expected = rounded_at_random(counts.cases, random).astype(np.int64), counts.expected
    n_nodes, n_days = cases.shape
    node_totals, by_day = cases.sum(axis=1), ratio(expected, expected.sum(axis=1, keepdims=True))
    profiles = by_day[node_totals > 0]
    if node_totals.sum() <= cases.size and np.allclose(profiles, profiles[:1]):
        firsts = np.repeat(n_days * np.arange(n_nodes), node_totals)
        days = np.repeat(np.arange(n_days), cases.sum(axis=0))
        while True:
            random.shuffle(days)
            yield np.bincount(firsts + days, minlength=cases.size).reshape(cases.shape)
    few = node_totals < MIN_UNCONDITIONAL
    while True:
        drawn, _ = poisson(expected[~few].ravel(), TABLES_AT_ONCE, random)
        for lane in drawn.T:
            table = np.empty(cases.shape, np.float32)
            table[few] = random.multinomial(node_totals[few], by_day[few] * (1 - 1e-12))
            table[~few] = lane.reshape(-1, n_days)
            yield table


@kernel
def _invert_poisson(means: Array, uniforms: Array) -> Array:
    """Turn each row of uniform numbers into Poisson counts, in place. Returns the column sums."""
    columns = range(np.uint64(uniforms.shape[1]))
    counts, totals = np.empty(len(columns), np.int32), np.zeros(len(columns), np.int64)
    for node in range(len(means)):
        for column in columns:
            counts[column] = 0
        chance = cumulative = np.exp(-means[node])
        count, any_above = 0, True
        while any_above:
            bound, any_above = np.float32(cumulative), False
            for column in columns:
                is_above = uniforms[node, column] >= bound
                counts[column] += is_above
                any_above |= is_above
            count += 1
            chance *= means[node] / count
            cumulative += chance
        for column in columns:
            uniforms[node, column] = counts[column]
            totals[column] += counts[column]
    return totals
