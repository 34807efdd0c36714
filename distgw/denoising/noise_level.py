"""Estimates the noise of a signal from the differences between neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, distinct, frozen
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.bases import HaarBasis

PAIRED_BASES, MAX_PAIRS = 16, 1 << 20

GAUSSIAN_MEDIAN = 0.6744897501960817
"""The median size of a standard Gaussian."""

MIN_JUDGED = 20
"""The fewest nodes with two neighbours from which `_agreement` is worked out."""

MIN_TIES = 0.01
"""With this share of equal neighbours, the median difference says little about the variance."""

EDGE = 4
"""A difference of this many standard deviations is taken for an edge of the signal."""

NOISE_AGREEMENT = 0.8
"""Clean pieces on roads, grids, k-NN and citation graphs had an `_agreement` of 0.3 to 0.8."""

MIN_ISOLATED, MIN_ISOLATED_UNEVEN = 0.01, 0.025
"""The `_isolated_share` from which ties count as noise, with evenly spaced values and without.
On the first three of those graphs, clean pieces had under 0.01, and rounded noise 0.02 or more."""


class NoiseLevel(NamedTuple):
    """The variance of a reading is `constant + slope * mean`."""

    constant: float
    slope: float = 0.0


def noise_levels(bases: Sequence[Basis], signals: Array) -> list[NoiseLevel]:
    """The noise of each column, whose gaps are NaN."""
    haar = [basis for basis in bases if isinstance(basis, HaarBasis)]
    if len(haar) == len(bases):
        pairs = _finest_pairs(haar)
        return [_from_pairs(column, pairs) for column in signals.T]
    coefficients = bases[0].analyze(frozen(signals - np.nanmean(signals, axis=0)))
    return [_from_coefficients(column) for column in coefficients[bases[0].levels > 0].T]


def _finest_pairs(bases: list[HaarBasis]) -> Array:
    """The distinct sets of two nodes, with one node in each row."""
    codes: list[Array] = []
    for basis in bases[: min(PAIRED_BASES, 3 * MAX_PAIRS // len(bases[0]) + 3)]:
        order, level = basis.hierarchy
        (gaps,) = np.nonzero((level[1:] > level[:-1]) & (level[1:] > np.append(level[2:], 0)))
        ends = order[gaps].astype(np.int64), order[gaps + 1]
        codes.append(np.minimum(*ends) * len(order) + np.maximum(*ends))
    return np.array(np.divmod(distinct(np.concatenate(codes)), len(bases[0])))


def _from_coefficients(coefficients: Array) -> NoiseLevel:
    """By the finer half of the coefficients that touch no gap."""
    sizes = np.abs(coefficients[~np.isnan(coefficients)])
    if not len(sizes := sizes[len(sizes) // 2 :]):
        return NoiseLevel(0.0)
    is_tied = np.mean(sizes <= 1e-9 * sizes.max()) > MIN_TIES
    return NoiseLevel(np.mean(sizes**2) if is_tied else (np.median(sizes) / GAUSSIAN_MEDIAN) ** 2)


def _from_pairs(signal: Array, pairs: Array) -> NoiseLevel:
    pairs = pairs[:, ~np.isnan(signal[pairs]).any(axis=0)]
    differences = np.subtract(*signal[pairs])
    if not differences.any():
        return NoiseLevel(0.0)
    if np.mean(differences == 0) >= MIN_TIES:
        return _from_tied_pairs(signal, pairs, differences)
    spread = np.median(np.abs(differences)) / GAUSSIAN_MEDIAN
    is_noise = np.abs(differences) < EDGE * spread
    # A smooth signal has differences too, but they cancel between opposite neighbours.
    agreement = _agreement(pairs[:, is_noise], differences[is_noise])
    return NoiseLevel(spread**2 / 2 * np.clip(agreement / NOISE_AGREEMENT, 0, 1) ** 2)


def _from_tied_pairs(signal: Array, pairs: Array, differences: Array) -> NoiseLevel:
    """By the mean square of the differences, without those at edges."""
    means = signal[pairs].mean(axis=0)
    squares = differences**2 / 2
    is_count = np.nanmin(signal) >= 0 and _grows_with(squares, means)
    scales = means if is_count else np.ones(len(means))
    # The usual step between tied values is never an edge, however rare it is.
    is_step = squares <= 2.5 * np.median(squares[squares > 0])
    is_noise = is_step
    for _ in range(8):
        variance = squares[is_noise].sum() / scales[is_noise].sum()
        is_noise = is_step | (squares <= EDGE**2 * variance * scales)
    agreement = _agreement(pairs[:, is_noise], differences[is_noise])
    least = MIN_ISOLATED if _is_evenly_spaced(signal) else MIN_ISOLATED_UNEVEN
    # A clean signal of flat pieces has ties too, and must be left alone.
    by_spikes = np.interp(_isolated_share(pairs, differences), [least, 2 * least], [0, 1])
    variance *= max(
        by_spikes * np.clip(agreement, 0, 1), np.interp(agreement, [NOISE_AGREEMENT, 0.9], [0, 1])
    )
    return NoiseLevel(0.0, variance) if is_count else NoiseLevel(variance)


def _is_evenly_spaced(signal: Array) -> bool:
    """Whether the values are rounded or counted. Other ties more often belong to a clean signal."""
    steps = np.diff(distinct(signal[~np.isnan(signal)]))
    return bool(np.allclose(steps / steps.min(), np.round(steps / steps.min()), rtol=0, atol=0.01))


def _grows_with(squares: Array, means: Array) -> bool:
    """Whether the variance is nearer to being proportional to the mean than to being constant."""
    is_high = means > means.mean()
    if is_high.all() or not is_high.any():
        return False
    # Medians of nonzero squares would be tied, so edges are clipped and means are taken.
    squares = np.minimum(squares, 8 * np.quantile(squares[squares > 0], 0.75))
    low, high = ((squares[side].mean(), means[side].mean()) for side in (~is_high, is_high))
    return bool(high[0] ** 2 * low[1] >= low[0] ** 2 * high[1] and high[1] > 1.5 * low[1])


def _agreement(pairs: Array, differences: Array) -> float:
    """The mean product of a node's differences from two neighbours, over half their mean square.

    It is 1 for independent noise. At an edge of the signal it is lower, since a node there equals
    most of its neighbours.
    """
    ends, signed = pairs.ravel(), np.concatenate([differences, -differences])
    counts, sums, squares = (np.bincount(ends, weights) for weights in (None, signed, signed**2))
    has_two = counts > 1
    products = ((sums**2 - squares)[has_two] / (counts[has_two] - 1)).sum()
    if has_two.sum() < MIN_JUDGED or not squares[has_two].any():
        return 1.0
    return float(2 * products / squares[has_two].sum())


def _isolated_share(pairs: Array, differences: Array) -> float:
    """Of the nodes that differ from a neighbour, the share that lie above or below all of them."""
    ends, signs = pairs.ravel(), np.sign(np.concatenate([differences, -differences]))
    counts, sums, n_unequal = (np.bincount(ends, weights) for weights in (None, signs, signs**2))
    is_judged = (counts > 1) & (n_unequal > 0)
    # Two are forgiven, since a clean piece may have a corner that sticks out.
    n_isolated = int(np.count_nonzero(is_judged & (np.abs(sums) == counts))) - 2
    return float(max(n_isolated, 0) / max(is_judged.sum(), 1))
