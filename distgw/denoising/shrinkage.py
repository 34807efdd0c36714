"""Shrinkage of the coefficients in one basis."""

from typing import Any, Literal, NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import helper, kernel
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.bases import HaarBasis
from distgw.wavelets.haar.transform import Splits

Shrinkage = Literal["wiener", "hard", "soft"]

GUIDE_GAIN = 2.0
"""A guide is a thresholded mean, so its coefficients have less energy than the true ones."""


class Signals(NamedTuple):
    """A batch of signals and their noise. All but `centred` have an entry for each column."""

    centred: Array
    """Less their means, which an MMF's coarse wavelets need not span. Gaps are NaN."""
    means: Array
    constants: Array
    slopes: Array
    """As in `NoiseLevel`."""


def shrink(
    basis: Basis, signals: Signals, guide: Array, threshold: float | None, rule: Shrinkage
) -> Array:
    """The signals after one rule, which spares the scaling functions.

    A Haar basis is fitted to the readings that there are. Any other takes the guide for gaps.
    """
    gaps, variances = np.isnan(signals.centred), signals.constants
    if isinstance(basis, HaarBasis) and (gaps.any() or signals.slopes.any()):
        return _shrink_unevenly(basis, signals, guide, threshold, rule)
    n_nodes, softness = len(basis), float(rule == "soft")
    filled = np.where(gaps, guide, signals.centred) if gaps.any() else signals.centred
    coefficients, n_coarse = basis.analyze(frozen(filled)), np.count_nonzero(basis.levels == 0)
    if rule == "wiener":
        _weigh(coefficients[n_coarse:], basis.analyze(guide)[n_coarse:], frozen(variances))
    else:
        peers = n_nodes / basis.sizes if isinstance(basis, HaarBasis) else np.arange(n_nodes) + 1
        cuts = _cuts(peers, threshold, rule)
        _threshold(coefficients[n_coarse:], cuts[n_coarse:], np.sqrt(variances), softness)
    return basis.synthesize(frozen(coefficients))


def _shrink_unevenly(
    basis: HaarBasis, signals: Signals, guide: Array, threshold: float | None, rule: Shrinkage
) -> Array:
    """A column at a time, for signals that have gaps or whose noise grows with their mean."""
    estimates, order = np.empty(guide.shape), basis.hierarchy.order
    by_size = _cuts(len(basis) / np.arange(len(basis) + 1).clip(1), threshold, rule)
    for column, noise in enumerate(
        zip(signals.means, signals.constants, signals.slopes, strict=True)
    ):
        sums = _running_sums(order, signals.centred[:, column].copy(), guide[:, column].copy())
        # With few readings there are few wavelets, even at the finest scale.
        cuts = np.minimum(by_size, _cuts(max(sums[-1, 0] / 2, 1), threshold, rule))
        shrunken = _descend(
            basis.splits, sums, noise, cuts, float(rule == "soft"), rule == "wiener"
        )
        estimates[order, column] = shrunken
    return estimates


def _cuts(peers: Any, threshold: float | None, rule: Shrinkage) -> Array:
    """The universal threshold for as many wavelets as there are at each one's scale."""
    if threshold is not None:
        return np.full(np.shape(peers), threshold)
    return np.asarray(np.sqrt(2 * np.log(peers)) / (2 if rule == "soft" else 1))


@helper
def _thresholded(value: float, cut: float, softness: float) -> float:
    return value - softness * np.copysign(cut, value) if abs(value) > cut else 0.0


@helper
def _wiener_gain(guide: float, variance: float) -> float:
    """The share of a coefficient that would be signal if the guide were the truth."""
    energy = GUIDE_GAIN * guide**2
    return energy / (energy + variance) if variance > 0 else 1.0


@kernel
def _threshold(coefficients: Array, cuts: Array, sigma: Array, softness: float) -> None:
    for row in range(len(coefficients)):
        for column in range(len(sigma)):
            cut = cuts[row] * sigma[column]
            coefficients[row, column] = _thresholded(coefficients[row, column], cut, softness)


@kernel
def _weigh(coefficients: Array, guide: Array, variances: Array) -> None:
    for row in range(len(coefficients)):
        for column in range(len(variances)):
            coefficients[row, column] *= _wiener_gain(guide[row, column], variances[column])


@kernel
def _running_sums(order: Array, signal: Array, guide: Array) -> Array:
    """Along the order: the number of readings, their sum, and the guide's sum at them."""
    sums = np.zeros((len(order) + 1, 3))
    for place in range(len(order)):
        value = signal[order[place]]
        is_seen = not np.isnan(value)
        sums[place + 1, 0] = sums[place, 0] + is_seen
        sums[place + 1, 1] = sums[place, 1] + (value if is_seen else 0.0)
        sums[place + 1, 2] = sums[place, 2] + is_seen * guide[order[place]]
    return sums


@kernel
def _descend(
    splits: Splits,
    sums: Array,
    noise: tuple[float, ...],
    cuts: Array,
    softness: float,
    is_wiener: bool,
) -> Array:
    """From the top down, each set hands its estimate to its halves with their shrunken difference.

    This is shrinkage in the Haar basis of the nodes that have readings, where each coefficient has
    the variance of its own set. A set without readings keeps its parent's estimate.
    """
    offset, constant, slope = noise
    estimates = np.empty(len(sums) - 1)  # A set's estimate is at its first place.
    for split in range(len(estimates) - 1, -1, -1):
        start, middle, end = splits.start[split], splits.middle[split], splits.end[split]
        n_left, n_right = sums[middle, 0] - sums[start, 0], sums[end, 0] - sums[middle, 0]
        left = (sums[middle, 1] - sums[start, 1]) / max(n_left, 1)
        if middle == end:
            estimates[start] = left
            continue
        estimates[middle] = estimates[start]
        if n_left == 0 or n_right == 0:
            continue
        right, share = (sums[end, 1] - sums[middle, 1]) / n_right, n_left / (n_left + n_right)
        # The smaller half's own mean counts too, or one case among zeros would pass for an edge.
        mean = max(share * left + (1 - share) * right, (1 - share) * left + share * right)
        variance = (constant + slope * max(offset + mean, 0)) * (1 / n_left + 1 / n_right)
        if is_wiener:
            guide = (sums[middle, 2] - sums[start, 2]) / n_left
            guide -= (sums[end, 2] - sums[middle, 2]) / n_right
            step = (left - right) * _wiener_gain(guide, variance)
        else:
            step = _thresholded(left - right, cuts[end - start] * np.sqrt(variance), softness)
        estimates[start] += (1 - share) * step
        estimates[middle] -= share * step
    return estimates
