"""Scores each set over each interval of time.

A row holds running sums over the days: of the residuals, and then of their variances. Hardly any
interval can beat the best so far, so a bound without roots or divisions screens all of a set's
intervals of one length at once.
"""

from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper


class IntervalRule(NamedTuple):
    """A score is a z value, plus a bonus for the set's size and one for the interval's length."""

    lengths: Array
    length_bonus: Array
    size_bonus: Array
    outside: Array
    """By length and first day: the share of all variance that lies outside the interval."""
    least_outside: Array
    """The least of those for each length."""
    ongoing: bool
    """Whether only the intervals that reach the last day count."""
    skew: float
    """1 for counts, whose variance grows with their mean, and 0 for readings."""
    rises: bool
    falls: bool


@helper
def score_intervals(
    rule: IntervalRule, size: int, share: float, sums: Array, row: Integer, best: Array
) -> float:
    if not 0 < share <= 0.5:
        return -np.inf
    n_days = sums.shape[1] // 2 - 1
    for which in range(len(rule.lengths)):
        length, bonus = rule.lengths[which], rule.size_bonus[size] + rule.length_bonus[which]
        starts = range(np.uint64((n_days - length) * rule.ongoing), np.uint64(n_days - length + 1))
        limit = max(best[0] - bonus, 0) ** 2 * (1 - share) * rule.least_outside[which]
        if not _may_exceed(rule, np.float32(limit), sums, row, starts, length):
            continue
        for start in starts:
            excess, variance = _interval(sums, row, start, length)
            # The fit of nodes and days takes up part of the interval's own variance.
            left = (1 - share) * rule.outside[which, start]
            if variance > 0 and left > 0 and (rule.rises if excess > 0 else rule.falls):
                z_value = abs(signed_root(excess, variance, rule.skew)) / np.sqrt(left)
                best[0] = max(best[0], z_value + bonus)
    return float(best[0])


@helper
def signed_root(excess: float, variance: float, skew: float) -> float:
    """The z value of an excess. For Poisson counts it is the signed root of twice the log
    likelihood ratio, to 2% for relative risks from 0.2 to 10."""
    return float(3 * excess / (2 * np.sqrt(variance) + np.sqrt(max(variance + skew * excess, 0))))


@helper
def _may_exceed(
    rule: IntervalRule, limit: Any, sums: Array, row: Integer, starts: range, length: int
) -> bool:
    """Whether a bound on the square of `signed_root` passes the limit for any start."""
    gentle, steep = np.float32(rule.skew / 9), np.float32(5 * rule.skew / 9)
    found = False
    for start in starts:
        excess, variance = _interval(sums, row, start, length)
        least = variance + (gentle if excess > 0 else steep) * excess
        found |= excess * excess > limit * least
    return found


@helper
def _interval(sums: Array, row: Integer, start: Integer, length: int) -> tuple[Any, Any]:
    end, half = start + np.uint64(length), np.uint64(sums.shape[1] // 2)
    return sums[row, end] - sums[row, start], sums[row, half + end] - sums[row, half + start]
