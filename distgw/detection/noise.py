"""What the user has said about the noise, and the test that follows from it for each signal."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.digest import digest_array
from distgw.core.errors import InputError, name_some, option
from distgw.core.random import generator
from distgw.detection.counts.count_test import CountTest
from distgw.detection.counts.dispersion import Dispersion
from distgw.detection.counts.table import Counts
from distgw.detection.readings import GaussianTest, RankTest
from distgw.detection.scope import Scope
from distgw.detection.signal_test import SignalTest
from distgw.detection.space_time.detrending import (
    least_patterned,
    without_levels,
    zero_inflated_residuals,
)
from distgw.detection.space_time.nulls import (
    SpaceTimeCountTest,
    SpaceTimeGaussianTest,
    SpaceTimeRankTest,
)
from distgw.graph.labels import NodeResult
from distgw.io.signals import aligned, as_signal

Null = Literal["gaussian", "permutation"]
PerNode: TypeAlias = Array | float | None


MIN_ZEROS = 0.02
"""A table with a greater share of zeros is first fitted as zero-inflated."""


class Noise(NamedTuple):
    """Each value is unknown, one number, one for each node, or with a window one for each cell."""

    null: Null | None
    baseline: PerNode = None
    sigma: PerNode = None
    population: PerNode = None
    trials: PerNode = None

    def test_of(self, scope: Scope, readings: Array) -> SignalTest:
        if self.population is not None or self.trials is not None:
            return self._count_test(scope, readings)
        if self._describes_poisson(scope, readings):
            return self._poisson_test(scope, readings, self.baseline)
        is_gaussian = self.sigma is not None or scope.method in ("max", "mean")
        if self.null == "gaussian" or (self.null is None and is_gaussian):
            if scope.window:
                return SpaceTimeGaussianTest(scope, self._deviations(readings), self.sigma)
            return GaussianTest(scope, readings, self.baseline, self.sigma)
        return self._default_test(scope, readings)

    def _count_test(self, scope: Scope, cases: Array) -> SignalTest:
        is_binomial = self.trials is not None
        sizes: Any = self.trials if is_binomial else self.population
        counts = Counts(cases, sizes, is_binomial)
        _check_cases(scope.labelled, counts)
        if self.null is None and not scope.window:
            return CountTest(scope, cases, sizes, is_binomial)
        dispersion = Dispersion.of(counts, _generator(scope, cases))
        if self.null is None and not (is_binomial or dispersion.is_over):
            return self._poisson_test(scope, cases, sizes)
        return _rank_test_of_counts(scope, counts, dispersion)

    def _default_test(self, scope: Scope, readings: Array) -> SignalTest:
        """Ranks, unless the readings are counts whose means differ from node to node."""
        sizes: Any = 1.0 if self.baseline is None else self.baseline
        has_means = scope.window or np.ptp(sizes) > 0
        is_count = has_means and _is_whole(readings) and _can_be_cases(readings, sizes)
        if not (is_count and self.sigma is None):
            if scope.window:
                return SpaceTimeRankTest(
                    scope, least_patterned(readings, self._fits(scope, readings))
                )
            return RankTest(scope, readings, self.baseline, self.sigma)
        counts = Counts(readings, sizes)
        dispersion = Dispersion.of(counts, _generator(scope, readings))
        is_poisson = not (dispersion.is_over or dispersion.is_under)
        if is_poisson and self.null is None and scope.method == "scan":
            return self._poisson_test(scope, readings, sizes)
        if not scope.window:
            return _rank_test_of_counts(scope, counts, dispersion)
        as_counts, others = [dispersion.residuals], self._fits(scope, readings)
        fits = chain(others, as_counts) if dispersion.is_under else chain(as_counts, others)
        residuals = least_patterned(readings, fits)
        return SpaceTimeRankTest(
            scope, residuals, counts=counts if residuals is as_counts[0] else None
        )

    def _poisson_test(self, scope: Scope, cases: Array, sizes: Any) -> SignalTest:
        if scope.window:
            return SpaceTimeCountTest(scope, cases, sizes)
        return CountTest(scope, cases, sizes, False)

    def _describes_poisson(self, scope: Scope, readings: Array) -> bool:
        """Whether sigma is the root of the baseline, which is how counts are described."""
        if self.null or self.sigma is None or self.baseline is None or scope.method != "scan":
            return False
        is_root = np.allclose(np.square(self.sigma), self.baseline, rtol=0.02, atol=0)
        # Gaussian readings may have one such pair of numbers by chance, but not one for each node.
        is_meant = np.ptp(self.baseline) > 0 or _is_whole(readings)
        return is_root and is_meant and _can_be_cases(readings, self.baseline)

    def _deviations(self, table: Array) -> Array:
        return table if self.baseline is None else table - self.baseline

    def _fits(self, scope: Scope, table: Array) -> Iterator[Array]:
        """The residuals under each way in which the levels of nodes and days may combine."""
        baseline = 1.0 if self.baseline is None else self.baseline
        can_multiply = np.min(baseline) > 0 and np.nanmin(table) >= 0 and np.nanmax(table) > 0
        if can_multiply and (table == 0).mean() > MIN_ZEROS:
            yield zero_inflated_residuals(table / baseline, _generator(scope, table))
        yield without_levels(self._deviations(table)) / (1.0 if self.sigma is None else self.sigma)
        if can_multiply:
            least = np.min(table[table > 0])
            yield without_levels(np.log(np.maximum(table, least / 2) / baseline))


def per_node(nodes: NodeResult, name: str, value: Any, days: Sequence[Any] | None) -> PerNode:
    """An option as `Noise` holds it. With `days` it is a matrix, of one column or of all."""
    if value is None or isinstance(value, Real):
        return None if value is None else float(value)
    value = as_signal(nodes, value, name)
    if days and isinstance(value, pd.DataFrame) and set(days) <= set(value.columns):
        value = value[list(days)]
    values = aligned(nodes, value, name).reshape(nodes.n_nodes, -1)
    if values.shape[1] not in (1, len(days or [0])):
        tables = f", or for each node and each of the {len(days)} days" if days else ""
        raise InputError(
            f"{option(name)} must be one number or one for each node{tables}, not {values.shape}."
        )
    requirement, is_valid = _REQUIREMENTS[name]
    if (bad := ~is_valid(values).all(axis=1)).any():
        raise InputError(
            f"{option(name)} must be {requirement} at every node, and is not at "
            f"{name_some(nodes.nodes[bad].tolist())}."
        )
    return values if days else values[:, 0]


def _is_size(values: Array) -> Array:
    return ~((values < 0) | np.isinf(values))


_REQUIREMENTS: dict[str, tuple[str, Callable[[Array], Array]]] = {
    "baseline": ("a finite number", np.isfinite),
    "sigma": ("a finite number above 0", lambda values: np.isfinite(values) & (values > 0)),
    "population": ("a finite number of at least 0", _is_size),
    "trials": ("a whole number of at least 0", lambda v: _is_size(v) & ~(np.floor(v) < v)),
}


def _rank_test_of_counts(scope: Scope, counts: Counts, dispersion: Dispersion) -> SignalTest:
    residuals = dispersion.residuals if counts.expected.any() else np.zeros(counts.cases.shape)
    if scope.window:
        return SpaceTimeRankTest(scope, residuals, counts=counts)
    return RankTest(scope, residuals[:, 0], None, None, counts=counts)


def _is_whole(readings: Array) -> bool:
    return np.array_equal(readings, readings.round(), equal_nan=True)


def _can_be_cases(readings: Array, expected: Array | float) -> bool:
    is_impossible = (readings < 0) | (expected < 0) | ((readings > 0) & (expected == 0))
    return not is_impossible.any()


def _check_cases(nodes: NodeResult, counts: Counts) -> None:
    name = option("trials" if counts.is_binomial else "population")
    if 0 < (total := counts.cases.sum()) < 1:
        raise InputError(
            f"The cases add up to {total:.2g}. With {name}, give counts and not rates."
        )
    faults = {
        "are negative": counts.cases < 0,
        f"have no {name} to arise in": (counts.cases > 0) & (counts.population == 0),
        f"exceed {name}": counts.is_binomial & (counts.cases > counts.population),
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise InputError(
                f"The cases {fault} at the nodes "
                f"{name_some(nodes.nodes[is_faulty.any(axis=1)].tolist())}. Correct them, or mark "
                "them as missing with NaN."
            )


def _generator(scope: Scope, readings: Array) -> np.random.Generator:
    return generator(scope.random_seed, "quantiles", digest_array(readings))
