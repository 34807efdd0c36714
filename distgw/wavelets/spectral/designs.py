"""Filter banks as functions of the eigenvalue, with a row for each filter, from low to high."""

from collections.abc import Callable

import numpy as np

from distgw.core.arrays import Array

SPAN = 20
"""The ratio of the top of the spectrum to the lowest frequency that the band-pass filters serve."""


def mexican_hat(frequency: Array, n_scales: int) -> Array:
    """Hammond, Vandergheynst and Gribonval's bank: a low-pass filter, then `x exp(-x)`."""
    scaled = np.outer(np.geomspace(2 * SPAN, 1, n_scales - 1), frequency)
    low_pass = 1.2 * np.exp(-1 - (frequency * SPAN / 0.4) ** 4)
    return np.vstack([low_pass, scaled * np.exp(-scaled)])


def meyer(frequency: Array, n_scales: int) -> Array:
    """A tight frame of octave bands: the squares sum to 1, so energy is kept."""
    rise = np.clip(np.outer(2.0 ** np.arange(n_scales - 1, 0, -1), frequency) - 1, 0, 1)
    angle = np.pi / 2 * rise**4 * (35 - 84 * rise + 70 * rise**2 - 20 * rise**3)
    ones = np.ones_like(frequency)
    return np.asarray(np.vstack([ones, np.sin(angle)]) * np.vstack([np.cos(angle), ones]))


def heat(frequency: Array, n_scales: int) -> Array:
    """Diffusion for shorter and shorter times."""
    return np.asarray(np.exp(-np.outer(np.geomspace(2 * SPAN, 1, n_scales), frequency)))


DESIGNS: dict[str, Callable[[Array, int], Array]] = {
    "mexican_hat": mexican_hat,
    "meyer": meyer,
    "heat": heat,
}
"""Each takes eigenvalues as shares of the top of the spectrum."""
