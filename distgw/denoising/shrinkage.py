"""Shrinkage of the coefficients in one basis."""

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.bases import HaarBasis

RULES = ("wiener", "hard", "soft")

GUIDE_GAIN = 2.0
"""A guide is a thresholded mean, so its coefficients have less energy than the true ones."""

GAUSSIAN_MEDIAN = 0.6744897501960817
"""The median size of a standard Gaussian."""


def noise_level(basis: Basis, signals: Array) -> Array:
    """Each column's sigma, by the median size of the finer coefficients that touch no gap."""
    sizes = np.abs(basis.analyze(frozen(signals))[basis.levels > 0])
    whole = (column[~np.isnan(column)] for column in sizes.T)
    medians = [np.median(column[len(column) // 2 :]) if len(column) else 0 for column in whole]
    return np.array(medians) / GAUSSIAN_MEDIAN


def shrink(
    basis: Basis, signals: Array, guide: Array, sigma: Array, threshold: float | None, rule: str
) -> Array:
    """The signals after one rule, which spares the scaling functions."""
    coefficients, n_coarse = basis.analyze(signals), np.count_nonzero(basis.levels == 0)
    if rule == "wiener":
        _weigh(coefficients[n_coarse:], basis.analyze(guide)[n_coarse:], sigma**2)
    else:
        cuts = _thresholds(basis, rule) if threshold is None else np.full(len(basis), threshold)
        _threshold(coefficients[n_coarse:], cuts[n_coarse:], sigma, float(rule == "soft"))
    return basis.synthesize(frozen(coefficients))


def _thresholds(basis: Basis, rule: str) -> Array:
    """The universal threshold for as many wavelets as there are at each one's scale."""
    peers = len(basis) / basis.sizes if isinstance(basis, HaarBasis) else np.arange(len(basis)) + 1
    return np.sqrt(2 * np.log(peers)) / (2 if rule == "soft" else 1)


@kernel
def _threshold(coefficients: Array, cuts: Array, sigma: Array, softness: float) -> None:
    for row in range(len(coefficients)):
        for column in range(len(sigma)):
            value, cut = coefficients[row, column], cuts[row] * sigma[column]
            kept = value - softness * np.copysign(cut, value)
            coefficients[row, column] = kept if abs(value) > cut else 0.0


@kernel
def _weigh(coefficients: Array, guide: Array, variances: Array) -> None:
    """Keep the share of each coefficient that would be signal if the guide were the truth."""
    for row in range(len(coefficients)):
        for column in range(len(variances)):
            energy, variance = GUIDE_GAIN * guide[row, column] ** 2, variances[column]
            coefficients[row, column] *= energy / (energy + variance) if variance > 0 else 1.0
