"""The distribution of a statistic when nothing is going on, and p-values from it."""

from typing import NamedTuple

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, batches
from distgw.core.digest import digest_json
from distgw.core.errors import DistgwError, InputError, option
from distgw.core.random import generator
from distgw.detection.noise import Design
from distgw.detection.statistics import Detector
from distgw.detection.tails import tail, union_bound
from distgw.runtime import Client, Facts, Footprint, Part, Result, Run
from distgw.runtime.run import run_job
from distgw.wavelets.haar.bases import bytes_of

MIN_NULL_DRAWS, MAX_NULL_DRAWS, VALUES_PER_NULL = 1024, 8192, 1 << 29
MIN_FIRST, MAX_FIRST, VALUES_AT_FIRST = 128, 1024, 1 << 27
VALUES_PER_TASK = 1 << 22
USUAL_LEVEL = 0.05

ENOUGH_EXCEEDANCES = 50
"""A null for one signal stops once this many draws beat it: the p-value is then good to 14%."""

TIE_TOLERANCE = 1e-5
"""Draws are in single precision, and a permutation can tie with the signal."""


class Null(Result):
    """Simulated statistics. On a cluster with scratch, they are kept there."""


class TooFewDraws(DistgwError):
    """A statistic is too near the level for the first draws to judge it."""


class Draws(NamedTuple):
    """A null's first draws, and all of them if they have been made. Each is sorted."""

    first: Array
    whole: Array | None


class Calibration(NamedTuple):
    """Turns a detector's statistics into p-values."""

    detector: Detector
    n_draws: int
    n_first: int
    """How many draws are tried first. They settle most signals."""
    random_seed: int

    @classmethod
    def checked(cls, detector: Detector, n_draws: int | None, random_seed: int) -> "Calibration":
        if n_draws is None:
            n_draws = min(max(VALUES_PER_NULL // detector.n_values, MIN_NULL_DRAWS), MAX_NULL_DRAWS)
            n_first = min(max(VALUES_AT_FIRST // detector.n_values, MIN_FIRST), MAX_FIRST)
        else:
            n_draws = n_first = checks.whole("n_draws", n_draws, most=10**8)
        return cls(detector, n_draws, n_first, checks.seed(random_seed))

    @property
    def lanes(self) -> int:
        """How many draws are made together."""
        small = self.detector.labelled.n_nodes <= (1 << 20 if self._scans else 1 << 16)
        return 64 if small else 32 if self._scans else 16

    @property
    def plan(self) -> Facts:
        noise = self.detector.noise
        draws = {"n_draws": self.n_draws, "n_first": self.n_first, "random_seed": self.random_seed}
        return self.detector.plan | {"fits": noise.fits, **draws}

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
                f"{option('n_draws', round(10 / level))}, or a higher level."
            )

    def is_exact(self, design: Design) -> bool:
        """Whether the z values are independent Gaussians, so that no draws are needed."""
        method, one_basis = self.detector.method, len(self.detector.bases) == 1
        in_one_basis = method == "wavelet" and one_basis and design.roots.min() > 0
        return not any(self.detector.noise.fits) and (in_one_basis or method in ("max", "mean"))

    def shared_null(self, design: Design, client: Client, *, whole: bool) -> Draws:
        """Draws that the workers make once, and that are kept as long as the bases are."""
        if self.is_exact(design):
            return Draws(np.empty(0), np.empty(0))
        middle, end = self._n_batches(self.n_first), self._n_batches(self.n_draws)
        draws = self._simulated(design, range(middle), client)
        if whole and middle < end:
            draws = np.append(draws, self._simulated(design, range(middle, end), client))
        is_whole = len(draws) >= self.n_draws
        first = np.sort(draws[: self.n_first])
        return Draws(first, np.sort(draws[: self.n_draws]) if is_whole else None)

    def enough_of(self, null: Draws, statistic: float, design: Design, level: float) -> Array:
        """The first draws if they leave no doubt about this statistic, and otherwise all."""
        n_beating = np.count_nonzero(null.first >= statistic)
        by_chance = max(level, USUAL_LEVEL) * len(null.first)
        if n_beating >= by_chance + 4 * np.sqrt(by_chance):
            return null.first
        if self.p_value(statistic, design, null.first) < min(level, 1 / (1 + self.n_draws)):
            return null.first  # The union bound is under anything that more draws could show.
        if null.whole is None:
            raise TooFewDraws
        return null.whole

    def own_null(self, design: Design, statistic: float) -> Array:
        """In a task: only as many draws as this one statistic needs, sorted."""
        draws = np.empty(0)
        for batch in range(0 if self.is_exact(design) else self._n_batches(self.n_draws)):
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
                return -np.expm1(count * np.log1p(-tail(self.detector, statistics, design)))
        beaten_by = len(null) - np.searchsorted(
            null, statistics - TIE_TOLERANCE * np.abs(statistics)
        )
        return (1 + beaten_by) / (1 + len(null))

    def p_value(self, statistic: float, design: Design, null: Array) -> float:
        """Past all the draws, the union bound on the z values takes over from `p_values`."""
        p_value = float(self.p_values(np.array([statistic]), design, null)[0])
        if len(null) and statistic > null[-1] and self.detector.noise.gaussian:
            return min(p_value, union_bound(self.detector, statistic, design))
        return p_value

    @property
    def _scans(self) -> bool:
        return self.detector.method == "scan"

    def _n_batches(self, n_draws: int) -> int:
        return -(-n_draws // self.lanes)

    def _simulated(self, design: Design, span: range, client: Client) -> Array:
        plan = self.plan | {"design": design.key, "batches": [span.start, span.stop]}
        pieces = batches(span.stop, max(VALUES_PER_TASK // self.detector.n_values, 1), span.start)

        def steps(run: Run) -> Facts:
            run.round("draws", _draw_part, pieces, self, design)
            return {"n_draws": self.lanes * len(span)}

        def simulate() -> Array:
            null = run_job(Null, plan, steps, self.footprint, None, False, client)
            return np.concatenate(null.parts("draws", "statistics"))

        name = digest_json({key: getattr(item, "fingerprint", item) for key, item in plan.items()})
        return self.detector.labelled.derived(("null", name), simulate)


def _draw_part(calibration: Calibration, design: Design, span: range) -> Part:
    return {"statistics": np.concatenate([calibration.draw(design, batch) for batch in span])}
