"""Tests of one reading at each node. Each statistic is the greatest of many z values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.digest import digest_array, digest_json
from distgw.detection.outline import outline, shift_evidence
from distgw.detection.ranks import normal_scores, permutations, scores_within_strata
from distgw.detection.scan.z_values import ZRule, normalize
from distgw.detection.scope import Statistic, size_bonus
from distgw.detection.signal_test import NullKind, Peak, Region, SignalTest
from distgw.detection.tails import gaussian_tail, permutation_tail

ROUNDING = 8 * np.finfo(np.float64).eps


@dataclass(eq=False)
class ReadingsTest(SignalTest):
    """What the Gaussian test and the rank test share. None stands for an unknown value."""

    scans_singles: ClassVar[bool] = True

    baseline: Array | float | None
    sigma: Array | float | None
    values: Array = field(init=False)
    """Residuals of unit variance, and 0 in gaps."""
    roots: Array = field(init=False)
    """The root of each node's precision, relative to the greatest, and 0 in gaps."""

    @property
    def fits_sigma(self) -> bool:
        return True

    @property
    def estimates(self) -> tuple[float, float]:
        if self.counts is not None:
            return np.nan, np.nan
        seen, deviations = ~np.isnan(self.readings), self._deviations()
        mean = np.average(deviations, weights=self._given_roots() ** 2)
        fitted = self.baseline is None
        freedom = max(int(seen.sum()) - fitted, 1)
        spread = np.linalg.norm(deviations[seen] - fitted * mean) / np.sqrt(freedom)
        return float(mean) if fitted else np.nan, float(spread) if self.sigma is None else np.nan

    def statistics(self, tests: Sequence[Self]) -> list[float]:
        return self.statistics_of(np.column_stack([test.values for test in tests])).tolist()

    def statistics_of(self, residuals: Array) -> Array:
        """The statistic of each column of residuals, which it may overwrite."""
        scope, roots = self.scope, self.roots
        if scope.method == "scan":
            return self._scan(residuals)[0]
        if scope.method == "wavelet":
            columns = frozen(residuals.astype(np.float64, copy=False))
            return np.max([_greatest(basis.analyze(columns)) for basis in scope.bases], axis=0)
        if scope.method == "mean":
            return scope.oriented(roots @ residuals / np.linalg.norm(roots))
        return scope.oriented(residuals[roots > 0]).max(axis=0)

    def peak(self) -> Peak:
        if self.scope.method == "scan":
            best, nodes = self._scan(self.values[:, None].copy())
            return Peak(float(best[0]), nodes)
        if self.scope.method == "wavelet":
            return self._greatest_wavelet()
        nodes = np.flatnonzero(self.roots)
        if self.scope.method == "max":
            nodes = nodes[[self.scope.oriented(self.values[nodes]).argmax()]]
        return Peak(float(self.statistics_of(self.values[:, None])[0]), nodes)

    def region(self, peak: Peak) -> Region:
        nodes, scope = peak.nodes, self.scope
        if scope.method == "wavelet" and len(scope.haar_bases) == len(scope.bases):
            # The side of a coarse wavelet can be many times as large as the region in it.
            best_set = self._scan(self.values[:, None].copy())[1]
            nodes = max(nodes, best_set, key=lambda each: abs(self._z_value(each)))
        nodes = outline(self.links, self.roots > 0, self._evidence, nodes)
        return Region(nodes, self._z_value(nodes))

    def z_value(self, region: Region) -> float:
        return self._z_value(region.nodes)

    def _kind(self, name: str, design: Array, *, is_exact: bool = False) -> NullKind:
        method, n_nodes, n_bases = self.scope.method, len(self.roots), len(self.scope.bases)
        costs = {"scan": n_nodes * (n_bases + 1), "wavelet": n_nodes * n_bases, "max": n_nodes}
        key = digest_json([name, self.fits_baseline, self.fits_sigma, digest_array(design)])
        lanes = 0 if is_exact else lanes_for(n_nodes, method)
        return NullKind(name, key, costs.get(method, 1), lanes)

    def _given_roots(self) -> Array:
        roots = ~np.isnan(self.readings) / np.asarray(1.0 if self.sigma is None else self.sigma)
        return frozen(roots / roots.max())

    def _deviations(self, centre: float = 0) -> Array:
        """The readings less the given baseline, or else less `centre`, with 0 in gaps."""
        seen = ~np.isnan(self.readings)
        baseline = centre if self.baseline is None else self.baseline
        deviations = np.where(seen, self.readings - baseline, 0.0)
        # Else the rounding error of a constant signal would be scaled up into an alarm.
        return deviations * (np.abs(deviations).max() > ROUNDING * np.nanmax(np.abs(self.readings)))

    def _z_value(self, nodes: Array) -> float:
        roots = self.roots
        mass = roots[nodes] @ roots[nodes]
        variance = mass * (1 - self.fits_baseline * mass / (roots @ roots))
        return float(roots[nodes] @ self.values[nodes] / np.sqrt(variance)) if variance > 0 else 0.0

    def _evidence(self, nodes: Array) -> Array:
        values, roots = self.values, self.roots
        evidence = shift_evidence(roots * values, roots**2, nodes, centred=self.fits_baseline)
        explained = self._z_value(nodes) ** 2 / (values @ values or 1) if self.fits_sigma else 0
        return evidence / max(1 - explained, 1e-6)

    def _scan(self, residuals: Array) -> tuple[Array, Array]:
        scope, roots = self.scope, self.roots
        uniform, best = roots.min() == 1, np.zeros(residuals.shape[1], residuals.dtype)
        if not uniform or scope.alternative == "less":
            residuals *= roots[:, None] * (-1 if scope.alternative == "less" else 1)
        rule = ZRule(
            float(roots @ roots) if self.fits_baseline else np.inf,
            scope.size_bonuses(len(roots)),
            scope.alternative == "two-sided",
        )
        return best, scope.scan(
            rule, np.empty(0) if uniform else roots**2, residuals, best, singles=self.scans_singles
        )

    def _greatest_wavelet(self) -> Peak:
        """Its nodes are those of the side that lies further from the baseline."""
        bases = self.scope.bases
        peaks = [np.abs(basis.transform(self.values)).max() for basis in bases]
        basis = bases[int(np.argmax(peaks))]
        wavelet = basis.wavelet(int(np.abs(basis.transform(self.values)).argmax()))
        sides = [np.flatnonzero(side > side.max() / 4) for side in (wavelet, -wavelet)]
        return Peak(float(max(peaks)), max(sides, key=lambda nodes: abs(self._z_value(nodes))))


class GaussianTest(ReadingsTest):
    """The null is independent Gaussian noise."""

    def __post_init__(self) -> None:
        self.roots = self._given_roots()
        mean = np.average(np.nan_to_num(self.readings), weights=self.roots**2)
        self.values = self._deviations(float(mean)) / (1.0 if self.sigma is None else self.sigma)
        normalize(self.values[:, None], self.roots, self.fits_baseline, self.fits_sigma)
        self.null = self._kind("gaussian", self.roots, is_exact=self._is_exact)

    @property
    def fits_baseline(self) -> bool:
        return self.baseline is None

    @property
    def fits_sigma(self) -> bool:
        return self.sigma is None

    def draw(self, random: np.random.Generator) -> Array:
        noise = random.standard_normal((len(self.roots), self.null.lanes), np.float32)
        normalize(noise, self.roots, self.fits_baseline, self.fits_sigma)
        return self.statistics_of(noise)

    def tail(self, statistic: float) -> float:
        scope, n_readings = self.scope, int(np.count_nonzero(self.roots))
        freedom = n_readings - self.fits_baseline if self.fits_sigma else None
        if scope.method == "scan":
            # Sets are counted by the octave of their size, and given the bonus of its largest.
            counts, sizes = scope.set_counts()
            z_values = statistic - size_bonus(sizes, scope.n_nodes)
            return float(counts @ gaussian_tail(z_values, scope.alternative, freedom))
        (each,) = gaussian_tail(np.array([statistic]), scope.alternative, freedom)
        if self._is_exact and scope.method != "mean" and each < 1:
            return float(-np.expm1(n_readings * np.log1p(-each)))
        return float(min(self.null.cost * each, 1))

    @property
    def _is_exact(self) -> bool:
        """Whether the z values are independent Gaussians, so that no draws are needed."""
        method, one_basis = self.scope.method, len(self.scope.bases) == 1
        in_one_basis = method == "wavelet" and one_basis and self.roots.min() > 0
        is_known = not (self.fits_baseline or self.fits_sigma)
        return is_known and (in_one_basis or method in ("max", "mean"))


class RankTest(ReadingsTest):
    """The null is that any arrangement of the residuals' ranks is as likely as any other."""

    scans_singles: ClassVar[bool] = False  # No permutation changes the greatest rank.

    def __post_init__(self) -> None:
        seen = ~np.isnan(self.readings)
        deviations = (self._deviations() / (1.0 if self.sigma is None else self.sigma))[seen]
        levels = self.baseline if self.counts is None else self.counts.expected[:, 0]
        if isinstance(levels, np.ndarray):
            deviations = scores_within_strata(deviations, levels[seen])
        self.roots, self.values = frozen(seen.astype(np.float64)), np.zeros(len(seen))
        self.values[seen] = normal_scores(deviations)
        self.pool = np.sort(self.values[seen].astype(np.float32))
        self.null = self._kind("permutation", np.concatenate([np.packbits(seen), self.pool]))

    def draw(self, random: np.random.Generator) -> Array:
        dealt = permutations(self.pool, self.null.lanes, random)
        if len(dealt) == len(self.roots):
            return self.statistics_of(dealt)
        values = np.zeros((len(self.roots), self.null.lanes), np.float32)
        values[self.roots > 0] = dealt
        return self.statistics_of(values)

    def tail(self, statistic: float) -> float:
        if self.scope.method != "scan":
            return 1.0
        counts, sizes = self.scope.set_counts()
        z_values = statistic - size_bonus(sizes, self.scope.n_nodes)
        signs = {"greater": [1], "less": [-1], "two-sided": [1, -1]}[self.scope.alternative]
        return sum(float(counts @ permutation_tail(s * self.pool, z_values, sizes)) for s in signs)

    def covers(self, rest: Self) -> bool:
        """The rarer a tied value becomes, the further out its score lies."""
        return bool(np.abs(rest.pool).max() <= 1.02 * np.abs(self.pool).max())


def lanes_for(n_nodes: int, method: Statistic | None) -> int:
    """How many null draws are made together."""
    if method in ("scan", None):
        return 64 if n_nodes <= 1 << 20 else 32
    return 64 if n_nodes <= 1 << 16 else 16


def _greatest(coefficients: Array) -> Array:
    return np.maximum(coefficients.max(axis=0), -coefficients.min(axis=0))
