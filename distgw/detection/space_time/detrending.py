"""Takes the ordinary differences between nodes and between days out of a table of readings.

Whether those differences add or multiply is not known, and the wrong guess leaves a pattern that
would be taken for an event. So each way is tried, and judged by the pattern that it leaves.
"""

from collections.abc import Iterable

import numpy as np

from distgw.core.arrays import Array
from distgw.detection.counts.table import Counts, ratio
from distgw.detection.ranks import scores_within_rows

MAX_PATTERN = 3
"""A pattern of fewer standard errors than this is put down to chance."""


def without_levels(table: Array) -> Array:
    """The table less a level for each node and each day, which outliers hardly move."""
    residuals = table - _medians(table, axis=1)
    residuals -= _medians(residuals, axis=0)
    residuals -= _medians(residuals, axis=1)
    # The error of a day's level is common to all nodes, and would stand out at the quiet ones.
    spreads = 4 * _medians(np.abs(residuals), axis=1)
    typical = np.median(spreads)
    weights = ratio(~np.isnan(table), np.where(spreads > 0, spreads.clip(typical / 100), 0) ** 2)
    for _ in range(3):
        clipped = np.nan_to_num(np.clip(residuals, -spreads, spreads))
        residuals -= ratio((weights * clipped).sum(axis=0), weights.sum(axis=0))
    return residuals * (np.nanmax(np.abs(residuals)) > 1e-12 * np.nanmax(np.abs(table)))


def least_patterned(table: Array, candidates: Iterable[Array]) -> Array:
    """The first residuals that show no pattern, or else those that show the least.

    The pattern is Tukey's non-additivity: high nodes on high days stray as low ones on low days do.
    """
    filled = np.nan_to_num(table - np.nanmean(table))
    sides = [np.sign(means - np.median(means)) for means in (filled.mean(1), filled.mean(0))]
    tried = []
    for residuals in candidates:
        centred = np.nan_to_num(residuals - _medians(residuals, axis=1))
        pattern = abs(sides[0] @ np.sign(centred) @ sides[1]) / np.sqrt(table.size)
        if pattern < MAX_PATTERN:
            return residuals
        tried.append((pattern, residuals))
    return min(tried, key=lambda pair: pair[0])[1]


def _medians(table: Array, axis: int) -> Array:
    """Medians that skip gaps, and are 0 where there are only gaps."""
    ordered = np.sort(table, axis)
    counts = np.count_nonzero(~np.isnan(table), axis, keepdims=True)
    middles = (
        np.take_along_axis(ordered, place, axis) for place in ((counts - 1) // 2, counts // 2)
    )
    return np.nan_to_num(sum(middles) / 2)


def zero_inflated_residuals(table: Array, random: np.random.Generator) -> Array:
    """Quantile residuals of amounts that are often 0, as rainfall is.

    Nodes and days scale both the odds of a positive amount and its size.
    """
    from scipy.special import ndtr, ndtri

    is_positive = table > 0
    chance = Counts(np.where(np.isnan(table), np.nan, is_positive), 1, is_binomial=True).expected
    amounts = without_levels(np.log(np.where(is_positive, table, np.nan)))
    above = 1 - chance * ndtr(-scores_within_rows(amounts, random))
    quantiles = np.where(is_positive, above, (1 - chance) * random.random(table.shape))
    return np.where(np.isnan(table), np.nan, ndtri(quantiles.clip(1e-12, 1 - 1e-12)))
