"""Wavelet semblance: the cosine of the gap between two series' phases.

With each phase as a unit vector, that cosine is a dot product. So its mean over scales and times,
for all pairs of series, is one matrix product.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pywt

from distgw.core import checks
from distgw.core.arrays import Array
from distgw.core.errors import InputError

MORLET = "cmor1.5-1.0"
"""Its centre frequency is 1, so a scale is a period."""
MIN_TIMES = 8


class Analysis(NamedTuple):
    smoothing: int
    periods: list[float]

    @classmethod
    def checked(cls, n_times: int, smoothing: int, periods: Sequence[float] | None) -> "Analysis":
        """By default, octaves from the shortest period that smoothing leaves to a 16th of all."""
        if n_times < MIN_TIMES:
            raise InputError(
                f"The series have {n_times} times, and need at least {MIN_TIMES}. Times run "
                "down the rows, so the table may need transposing."
            )
        smoothing = checks.whole("smoothing", smoothing, 0, int(np.log2(n_times)) - 2)
        if periods is None:
            shortest = max(smoothing + 1, 2)
            periods = [2**octave for octave in range(shortest, int(np.log2(n_times)) - 3)]
            periods = periods or [2**shortest]
        checks.whole("The number of periods", np.size(periods))
        given = np.ravel(periods).tolist()
        return cls(smoothing, [checks.number("periods", p, 2, n_times, closed=True) for p in given])

    @property
    def shares(self) -> Array:
        """Each period's weight in the mean, such that all add the same chance agreement.

        A longer period fits fewer times into a series, so its standard error grows as its root.
        """
        weights = 1 / np.sqrt(self.periods)
        return np.asarray(weights / weights.sum())


class Phases(NamedTuple):
    vectors: Array
    """A row for each series: unit vectors for each time and period, times the root of its share."""
    observed: Array
    """A row for each series: 1 at the times where it has a phase, and 0 elsewhere."""

    def semblance(self, others: "Phases", min_overlap: int) -> Array:
        """Each of these series with each of the others: NaN if they share too few times."""
        overlap = self.observed @ others.observed.T
        overlap[overlap < min_overlap] = np.nan
        return np.asarray(np.clip(self.vectors @ others.vectors.T / overlap, -1, 1))


def phases_of(values: Array, analysis: Analysis) -> Phases:
    """Gaps are bridged by straight lines for the transform, and then left out."""
    observed, filled = ~np.isnan(values), np.zeros(values.shape)
    times = np.arange(values.shape[1])
    for row, seen in enumerate(observed):
        if seen.any():
            filled[row] = np.interp(times, times[seen], values[row, seen])
    observed &= np.ptp(filled, axis=1, keepdims=True) > 0  # A constant has no phase.
    smooth = haar_smoothed(filled - filled.mean(axis=1, keepdims=True), analysis.smoothing)
    units = np.empty((len(values), len(analysis.periods), len(times)), np.complex64)
    for index, (period, share) in enumerate(zip(analysis.periods, analysis.shares, strict=True)):
        (waves,), _ = pywt.cwt(smooth, [period], MORLET, method="fft")
        units[:, index] = np.sign(waves) * (observed * np.sqrt(share))
    return Phases(units.view(np.float32).reshape(len(values), -1), observed.astype(np.float32))


def haar_smoothed(values: Array, n_levels: int) -> Array:
    """Each row without its finest levels of Haar detail."""
    coarse, *details = pywt.wavedec(values, "haar", level=n_levels)
    smooth = pywt.waverec([coarse, *map(np.zeros_like, details)], "haar")
    return np.asarray(smooth[:, : values.shape[1]])
