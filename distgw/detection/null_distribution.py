"""The distribution of a statistic when nothing is going on, and p-values from it."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.digest import digest_json
from distgw.core.errors import DistgwError, InputError, option
from distgw.core.options import Count, Seed
from distgw.core.random import generator
from distgw.detection.scope import Scope
from distgw.detection.signal_test import NullKind, SignalTest
from distgw.runtime import Client, Facts, Footprint, Part, Plan, Result, Run, Size, Store, held
from distgw.wavelets.haar.bases import loaded_bytes, size_of

MIN_DRAWS, MAX_DRAWS, SUMS_PER_NULL = 1024, 8192, 1 << 29
MIN_FIRST, MAX_FIRST, SUMS_AT_FIRST = 128, 1024, 1 << 27
SUMS_PER_TASK = 1 << 22
USUAL_LEVEL = 0.05

COSTLY = 1 << 27
"""A null whose draws each take this many sums has half of `MIN_DRAWS`."""

ENOUGH_EXCEEDANCES = 50
"""A null for one signal stops once this many draws beat it: the p-value is then good to 14%."""

TIE_TOLERANCE = 1e-5
"""Draws are in single precision, and a permutation can tie with the signal."""


class NullDraws(Result):
    """Simulated statistics. On a cluster with scratch, they are kept there."""

    dimensions: ClassVar = {"draws/statistics": ("draw",)}


class NullPlan(Plan[NullDraws]):
    """Some batches of one null's draws. Tasks call `make_test`, so that no design is shipped."""

    first_batch: Seed
    end_batch: Count
    task_bytes: Count

    def footprint(self, size: Size) -> Footprint:
        return Footprint(loaded_bytes(size), self.task_bytes, 512 * self.end_batch)

    def size(self, scope: Scope, **_: Any) -> Size:
        return size_of(scope.bases)

    def identity(self, scope: Scope, kind: NullKind, **_: Any) -> Facts:
        return scope.identity | {"design": kind.key, "batches": [self.first_batch, self.end_batch]}

    def rounds(
        self, run: Run, kind: NullKind, make_test: Callable[[], SignalTest], **_: Any
    ) -> Facts:
        spans = batches(self.end_batch, max(SUMS_PER_TASK // kind.cost, 1), self.first_batch)
        run.round("draws", _draw_part, spans, run.store, make_test)
        return {"n_draws": kind.lanes * (self.end_batch - self.first_batch)}


class TooFewDraws(DistgwError):
    """A statistic is too near the level for the first draws to judge it."""


class Draws(NamedTuple):
    """A null's first draws, and all of them if they have been made. Each is sorted."""

    first: Array
    whole: Array | None


class Calibration(NamedTuple):
    """Decides how many draws a statistic needs."""

    level: float
    n_draws: int | None

    def sizes(self, kind: NullKind) -> tuple[int, int]:
        """How many draws are tried first, which settle most signals, and how many in all."""
        if not kind.lanes:
            return 0, 0
        if self.n_draws:
            return self.n_draws, self.n_draws
        n_first = min(max(SUMS_AT_FIRST // kind.cost, MIN_FIRST), MAX_FIRST)
        least = MIN_DRAWS if kind.cost < COSTLY else MIN_DRAWS // 2
        return n_first, min(max(SUMS_PER_NULL // kind.cost, least), MAX_DRAWS)

    def check_reaches(self, scope: Scope, kind: NullKind) -> None:
        """Permuted wavelet coefficients have no bound to take over where the draws end."""
        n_draws, is_unbounded = self.sizes(kind)[1], scope.method == "wavelet"
        if is_unbounded and kind.name == "permutation" and self.level * (n_draws + 1) < 1:
            raise InputError(
                f"{n_draws:,} permutations cannot reach the level {self.level:g}. Give "
                f"{option('n_draws', round(10 / self.level))}, a higher level, or for Gaussian "
                f"noise {option('null', 'gaussian')}."
            )

    def shared_null(
        self, kind: NullKind, simulate: Callable[[int, int], Array], *, whole: bool
    ) -> Draws:
        """Draws from `simulate`, which takes the first batch and the end of a run of them."""
        n_first, n_draws = self.sizes(kind)
        if not n_draws:
            return Draws(np.empty(0), np.empty(0))
        middle, end = -(-n_first // kind.lanes), -(-n_draws // kind.lanes)
        draws = simulate(0, middle)
        if whole and middle < end:
            draws = np.append(draws, simulate(middle, end))
        is_whole = len(draws) >= n_draws
        return Draws(np.sort(draws[:n_first]), np.sort(draws[:n_draws]) if is_whole else None)

    def enough_of(self, null: Draws, test: SignalTest, statistic: float) -> Array:
        """The first draws if they leave no doubt about this statistic, and otherwise all."""
        if self._is_quiet(statistic, null.first) or self._is_overwhelming(
            test, statistic, null.first
        ):
            return null.first
        if null.whole is None:
            raise TooFewDraws
        return null.whole

    def own_null(self, test: SignalTest, statistic: float, *, roughly: bool = False) -> Array:
        """In a task: only as many draws as this one statistic needs, sorted.

        `roughly` asks only on which side of the level the statistic lies.
        """
        n_first, n_draws = self.sizes(test.null)
        if roughly and test.tail(statistic) <= self.level / 100:
            return np.empty(0)
        draws = np.empty(0)
        while len(draws) < n_draws:
            draws = np.append(draws, draw_batch(test, len(draws) // test.null.lanes))
            if np.count_nonzero(draws >= statistic) >= ENOUGH_EXCEEDANCES:
                break
            if roughly and self._is_quiet(statistic, draws):
                break
            is_first = n_first <= len(draws) < min(n_first + test.null.lanes, n_draws)
            if is_first and self._is_overwhelming(test, statistic, np.sort(draws)):
                break
        return np.sort(draws[:n_draws])

    def _is_quiet(self, statistic: float, draws: Array) -> bool:
        by_chance = max(self.level, USUAL_LEVEL) * len(draws)
        return bool(np.count_nonzero(draws >= statistic) >= by_chance + 4 * np.sqrt(by_chance))

    def _is_overwhelming(self, test: SignalTest, statistic: float, draws: Array) -> bool:
        """Whether the bound is under anything that more draws could show."""
        least = 1 / (1 + self.sizes(test.null)[1])
        return p_value_of(test, statistic, draws) < min(self.level, least)


def simulated(
    scope: Scope,
    kind: NullKind,
    make_test: Callable[[], SignalTest],
    task_bytes: int,
    client: Client,
    first_batch: int,
    end_batch: int,
) -> Array:
    """Draws that the workers make once, and that are kept as long as the bases are."""
    plan = NullPlan(first_batch, end_batch, task_bytes)
    inputs: Facts = {"scope": scope, "kind": kind, "make_test": make_test}
    name = {
        key: getattr(item, "fingerprint", item) for key, item in plan.identity(**inputs).items()
    }

    def simulate() -> Array:
        return np.concatenate(plan.run(client=client, **inputs).parts("draws", "statistics"))

    return scope.labelled.derived(("null", digest_json(name)), simulate)


def draw_batch(test: SignalTest, batch: int) -> Array:
    random = generator(test.scope.random_seed, "null", test.null.key, batch)
    return test.draw(random).astype(np.float64)


def simulated_p_values(statistics: Array, draws: Array) -> Array:
    """The share of the sorted draws that are as large, counting the signal itself as one."""
    least = statistics - TIE_TOLERANCE * (1 + np.abs(statistics))
    return (1 + len(draws) - np.searchsorted(draws, least)) / (1 + len(draws))


def p_value_of(test: SignalTest, statistic: float, draws: Array) -> float:
    """The simulated p-value. Beyond all the draws, the test's bound takes over."""
    p_value = float(simulated_p_values(np.array([statistic]), draws)[0])
    return min(p_value, test.tail(statistic)) if p_value * (1 + len(draws)) < 1.5 else p_value


def _draw_part(store: Store, make_test: Callable[[], SignalTest], span: range) -> Part:
    test = held(store, "draws", "test", make_test)
    return {"statistics": np.concatenate([draw_batch(test, batch) for batch in span])}
