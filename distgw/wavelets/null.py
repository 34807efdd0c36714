"""The distribution of a statistic when nothing is going on, and p-values from it."""

from typing import NamedTuple

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, batches
from distgw.core.digest import digest_json
from distgw.core.errors import InputError
from distgw.core.random import generator
from distgw.runtime.choose import Client
from distgw.runtime.job import Job, run_job
from distgw.runtime.memory import Footprint
from distgw.runtime.result import Result
from distgw.storage.store import Facts, Part
from distgw.wavelets.bases import bytes_of
from distgw.wavelets.readings import Design
from distgw.wavelets.statistics import Detector, size_bonus

LEAST_DRAWS, MOST_DRAWS, VALUES_A_NULL = 1024, 8192, 1 << 29
VALUES_A_TASK = 1 << 22

ENOUGH_EXCEEDANCES = 50
"""A null for one signal stops once this many draws beat it: the p-value is then good to 14%."""

TIE = 1e-5
"""Draws are in single precision, and a permutation can tie with the signal."""


class Null(Result):
    """Simulated statistics. On a cluster with scratch, they are kept there."""


class Calibration(NamedTuple):
    """Turns a detector's statistics into p-values."""

    detector: Detector
    n_draws: int
    random_seed: int

    @classmethod
    def checked(cls, detector: Detector, n_draws: int | None, random_seed: int) -> "Calibration":
        if n_draws is None:
            n_draws = min(max(VALUES_A_NULL // detector.n_values, LEAST_DRAWS), MOST_DRAWS)
        return cls(detector, checks.whole("n_draws", n_draws, most=10**8), checks.seed(random_seed))

    @property
    def lanes(self) -> int:
        """How many draws are made together."""
        small = self.detector.labelled.n_nodes <= (1 << 20 if self._scans else 1 << 16)
        return 64 if small else 32 if self._scans else 16

    @property
    def plan(self) -> Facts:
        noise = self.detector.noise
        options = {"fits": noise.fits, "n_draws": self.n_draws, "random_seed": self.random_seed}
        return self.detector.plan | options

    @property
    def footprint(self) -> Footprint:
        cell = 4 + 16 * (not self._scans) + 4 * (not self.detector.noise.gaussian)
        task = self.detector.labelled.n_nodes * (cell * self.lanes + 64)
        return Footprint(bytes_of(self.detector.bases), task, 8 * self.n_draws)

    def check_reaches(self, level: float) -> None:
        """A permutation null has no bound to take over where its draws end."""
        if not self.detector.noise.gaussian and level * (self.n_draws + 1) < 1:
            raise InputError(
                f"{self.n_draws:,} permutations cannot reach the level {level:g}. Give "
                f"n_draws={round(10 / level)}, or a higher level."
            )

    def is_exact(self, design: Design) -> bool:
        """Whether the z values are independent Gaussians, so that no draws are needed."""
        method, one_basis = self.detector.method, len(self.detector.bases) == 1
        in_one_basis = method == "wavelet" and one_basis and design.roots.min() > 0
        return not any(self.detector.noise.fits) and (in_one_basis or method in ("max", "mean"))

    def shared_null(self, design: Design, client: Client) -> Array:
        """All the draws, sorted: made by the workers once, and kept as long as the bases are."""
        plan = self.plan | {"design": design.key}
        per_task = max(VALUES_A_TASK // self.detector.n_values, 1)

        def steps(job: Job) -> Facts:
            job.run("draws", _draw_part, batches(self._n_batches, per_task), self, design)
            return {"n_draws": self.n_draws}

        def simulate() -> Array:
            null = run_job(Null, plan, steps, self.footprint, None, False, client)
            return np.sort(np.concatenate(null.parts("draws", "statistics"))[: self.n_draws])

        if self.is_exact(design):
            return np.empty(0)
        name = digest_json({key: getattr(item, "fingerprint", item) for key, item in plan.items()})
        return self.detector.labelled.derived(("null", name), simulate)

    def own_null(self, design: Design, statistic: float) -> Array:
        """In a task: only as many draws as this one statistic needs, sorted."""
        draws = np.empty(0)
        for batch in range(0 if self.is_exact(design) else self._n_batches):
            draws = np.append(draws, self.draw(design, batch))
            if np.count_nonzero(draws >= statistic) >= ENOUGH_EXCEEDANCES:
                break
        return np.sort(draws[: self.n_draws])

    def draw(self, design: Design, batch: int) -> Array:
        random = generator(self.random_seed, "null", design.key, batch)
        residuals = self.detector.noise.draws(design, self.lanes, random)
        return self.detector.statistics(residuals, design.roots).astype(np.float64)

    def p_values(self, statistics: Array, design: Design, null: Array) -> Array:
        """The share of draws that are as large, counting the signal itself as one."""
        if self.is_exact(design):
            count = 1 if self.detector.method == "mean" else np.count_nonzero(design.roots)
            with np.errstate(divide="ignore"):
                return -np.expm1(count * np.log1p(-self._tail(statistics, design)))
        beaten_by = len(null) - np.searchsorted(null, statistics - TIE * np.abs(statistics))
        return (1 + beaten_by) / (1 + len(null))

    def p_value(self, statistic: float, design: Design, null: Array) -> float:
        """Past all the draws, the union bound on the z values takes over from `p_values`."""
        p_value = float(self.p_values(np.array([statistic]), design, null)[0])
        if len(null) and statistic > null[-1] and self.detector.noise.gaussian:
            return min(p_value, self._union_bound(statistic, design))
        return p_value

    def _union_bound(self, statistic: float, design: Design) -> float:
        if not self._scans:
            return float(self.detector.n_values * self._tail(np.array([statistic]), design)[0])
        # Sets are counted by the octave of their size, and given the bonus of its largest.
        counts, sizes = self.detector.set_counts()
        z_values = statistic - size_bonus(sizes, self.detector.labelled.n_nodes)
        return float(counts @ self._tail(z_values, design))

    def _tail(self, z_values: Array, design: Design) -> Array:
        """The chance that one z value is as large."""
        from scipy.special import betaincc, ndtr

        fits_baseline, fits_sigma = self.detector.noise.fits
        sides = 2 if self.detector.alternative == "two-sided" else 1
        if not fits_sigma:
            return sides * ndtr(-z_values)
        freedom = np.count_nonzero(design.roots) - fits_baseline
        if freedom < 2:
            return np.ones(len(z_values))
        # Rounding must not turn a perfect fit, whose share is 1, into a certainty.
        share = np.minimum(np.maximum(z_values, 0) ** 2 / freedom, 1 - 1e-12)
        return np.where(z_values > 0, sides / 2 * betaincc(0.5, (freedom - 1) / 2, share), 1)

    @property
    def _scans(self) -> bool:
        return self.detector.method == "scan"

    @property
    def _n_batches(self) -> int:
        return -(-self.n_draws // self.lanes)


def _draw_part(calibration: Calibration, design: Design, span: range) -> Part:
    return {"statistics": np.concatenate([calibration.draw(design, batch) for batch in span])}
