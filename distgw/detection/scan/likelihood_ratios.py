"""Sums the likelihood ratios of sets of counts.

Each set is given one relative risk, which depends on its share of the population. Its log
likelihood ratio is then linear in its cases, and costs a multiplication and an addition.
"""

from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper

BIN_SHIFT = 20
"""A float32 without its last 20 bits numbers the bins, which gives eight to an octave."""

SHARES = (np.arange(1, 1016, dtype=np.int32) << BIN_SHIFT).view(np.float32).astype(np.float64)
"""The least share of the population in each bin."""

MAX_LOG_RATIO = 70
"""A greater ratio is counted as this one, so that sums stay within single precision."""


class RatioRule(NamedTuple):
    """A set adds `exp(log_risk * excess - cost * share + log_prior)` for each side tested.

    The values are cases less expected cases, and the masses are shares of the population.
    """

    log_risks: Array
    """By side and by bin of `SHARES`."""
    costs: Array
    log_priors: Array
    """By side and by the size of the set."""


def share_bins(shares: Array) -> Array:
    """The bin of each share, with any over a half taken as a half."""
    return (shares.clip(SHARES[0], 0.5).astype(np.float32).view(np.int32) >> BIN_SHIFT) - 1


@helper
def add_likelihood_ratios(
    rule: RatioRule, size: int, share: float, sums: Array, row: Integer, totals: Array
) -> float:
    which, best = (np.float32(share).view(np.int32) >> BIN_SHIFT) - 1, -np.inf
    if which < 0 or share > 0.5:
        return best
    for side in range(len(rule.log_risks)):
        slope = np.float32(rule.log_risks[side, which])
        offset = np.float32(rule.log_priors[side, size] - rule.costs[side, which] * share)
        for column in range(np.uint64(len(totals))):
            totals[column] += _rough_exp(slope * sums[row, column] + offset)
        best = max(best, slope * sums[row, 0] + offset)
    return best


@helper
def _rough_exp(power: Any) -> Any:
    """At most 6% under `exp`, from the bits of a float (Schraudolph, "A Fast, Compact
    Approximation of the Exponential Function"). The signal and its null draws both use it."""
    low, high = np.float32(-MAX_LOG_RATIO), np.float32(MAX_LOG_RATIO)
    power = power if power > low else low
    power = power if power < high else high
    bits = power * np.float32(2**23 / np.log(2)) + np.float32(2**23 * (127 - 0.0861))
    return np.int32(bits).view(np.float32)
