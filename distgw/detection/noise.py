"""Readings as a test sees them: residuals of unit variance about the baseline."""

from typing import Any, NamedTuple

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, frozen
from distgw.core.digest import digest_array
from distgw.core.errors import InputError, name_some
from distgw.detection.scan import normalize
from distgw.graph.labels import NodeResult
from distgw.io.signals import aligned

ROUNDING = 8 * np.finfo(np.float64).eps


class Design(NamedTuple):
    """All that a signal's null distribution takes from the signal."""

    roots: Array
    """The root of each node's precision, relative to the greatest; 0 where it has no reading."""
    pool: Array
    """The values that a permutation null deals out, sorted; empty for a Gaussian null."""

    @property
    def key(self) -> str:
        return digest_array(self.roots) + digest_array(self.pool)


class Residuals(NamedTuple):
    values: Array
    design: Design
    baseline: float
    sigma: float
    """As estimated, or NaN where it was given."""


class Noise(NamedTuple):
    """What is assumed of the readings when nothing is going on. None stands for unknown."""

    baseline: Array | float | None
    sigma: Array | float | None
    gaussian: bool = True

    @classmethod
    def checked(cls, nodes: NodeResult, baseline: Any, sigma: Any, gaussian: bool) -> "Noise":
        baseline = number_or_column(nodes, "baseline", baseline, -np.inf)
        return cls(baseline, number_or_column(nodes, "sigma", sigma, 0), gaussian)

    @property
    def fits(self) -> tuple[bool, bool]:
        """Whether the baseline, and the noise level, come from the readings."""
        return self.baseline is None or not self.gaussian, self.sigma is None or not self.gaussian

    def design(self, readings: Array) -> Design:
        if not self.gaussian:
            return self.residuals(readings).design
        return Design(self._roots(readings), np.empty(0))

    def residuals(self, readings: Array) -> Residuals:
        """Of one signal, whose gaps are NaN."""
        seen = ~np.isnan(readings)
        roots, values, baseline = self._roots(readings), np.where(seen, readings, 0.0), np.nan
        if self.baseline is None:
            baseline = float(np.average(values, weights=roots**2))
        magnitude = np.abs(values).max()
        values = (values - (baseline if self.baseline is None else self.baseline)) * seen
        # Else the rounding error of a constant signal would be scaled up into an alarm.
        values *= np.abs(values).max() > ROUNDING * magnitude
        values /= 1.0 if self.sigma is None else self.sigma
        freedom = max(int(seen.sum()) - (self.baseline is None), 1)
        spread = np.sqrt(values @ values / freedom) if self.sigma is None else np.nan
        pool = np.empty(0)
        if not self.gaussian:
            values[seen], roots = _normal_scores(values[seen]), seen.astype(np.float64)
            pool = np.sort(values[seen])
        design = Design(frozen(roots), pool)
        normalize(values[:, None], design.roots, *self.fits)
        return Residuals(values, design, baseline, float(spread))

    def draws(self, design: Design, count: int, random: np.random.Generator) -> Array:
        """Residuals under the null, by the same estimators, with a draw in each column."""
        shape = (len(design.roots), count)
        if self.gaussian:
            values = random.standard_normal(shape, np.float32)
        else:
            values = np.zeros(shape, np.float32)
            dealt = np.tile(design.pool.astype(np.float32), (count, 1))
            values[design.roots > 0] = random.permuted(dealt, axis=1, out=dealt).T
        normalize(values, design.roots, *self.fits)
        return values

    def _roots(self, readings: Array) -> Array:
        roots = ~np.isnan(readings) / np.asarray(1.0 if self.sigma is None else self.sigma)
        return frozen(roots / roots.max())


def number_or_column(nodes: NodeResult, name: str, value: Any, low: float) -> Array | float | None:
    """An option that is unknown, one number above `low`, or such a number for each node."""
    if value is None or isinstance(value, int | float | np.number):
        return None if value is None else checks.number(name, value, low)
    values = aligned(nodes, value, name)
    if values.size != len(values):
        raise InputError(f"{name} must be one number, or one for each node, not {values.shape}.")
    values = values.reshape(-1)
    if (bad := ~((low < values) & (values < np.inf))).any():
        raise InputError(
            f"{name} must be a finite number above {low:g} at every node, and is not at "
            f"{name_some(nodes.nodes[bad].tolist())}."
        )
    return values


def _normal_scores(values: Array) -> Array:
    """Gaussian quantiles of the ranks, so that no outlier drowns the rest. Ties share a rank."""
    from scipy.special import ndtri

    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[which]
