"""The chance of a large statistic under Gaussian noise, where a formula gives or bounds it."""

import numpy as np

from distgw.core.arrays import Array
from distgw.detection.noise import Design
from distgw.detection.statistics import Detector, size_bonus


def tail(detector: Detector, z_values: Array, design: Design) -> Array:
    """The chance that one z value is as large."""
    from scipy.special import betaincc, ndtr

    fits_baseline, fits_sigma = detector.noise.fits
    sides = 2 if detector.alternative == "two-sided" else 1
    if not fits_sigma:
        return sides * ndtr(-z_values)
    freedom = np.count_nonzero(design.roots) - fits_baseline
    if freedom < 2:
        return np.ones(len(z_values))
    # Rounding must not turn a perfect fit, whose share is 1, into a certainty.
    share = np.minimum(np.maximum(z_values, 0) ** 2 / freedom, 1 - 1e-12)
    return np.where(z_values > 0, sides / 2 * betaincc(0.5, (freedom - 1) / 2, share), 1)


def union_bound(detector: Detector, statistic: float, design: Design) -> float:
    """The sum of the tails of all the z values that the statistic looks at."""
    if detector.method != "scan":
        return float(detector.n_values * tail(detector, np.array([statistic]), design)[0])
    # Sets are counted by the octave of their size, and given the bonus of its largest.
    counts, sizes = detector.set_counts()
    z_values = statistic - size_bonus(sizes, detector.labelled.n_nodes)
    return float(counts @ tail(detector, z_values, design))
