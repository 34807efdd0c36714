"""Tests of a table of nodes by days, for a region that differs during an interval.

Each node and each day has a level of its own, so only their interaction is an event. For counts
this is the model of Kulldorff, Heffernan, Hartman, Assuncao and Mostashari, "A Space-Time
Permutation Scan Statistic for Disease Outbreak Detection".
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from distgw.core.arrays import Array, distinct, frozen
from distgw.core.compiled import kernel
from distgw.core.digest import digest_array, digest_json
from distgw.core.random import generator
from distgw.detection.counts.sampling import tables_like
from distgw.detection.counts.table import Counts, fit_rates, ratio
from distgw.detection.outline import outline, shift_evidence
from distgw.detection.ranks import scores_within_rows, shuffled_rows
from distgw.detection.scan.intervals import IntervalRule, signed_root
from distgw.detection.scope import size_bonus
from distgw.detection.signal_test import NullKind, Peak, Region, SignalTest

LENGTH_RATIO = 1.5
"""The scan tries lengths this far apart. A region's own interval is then chosen among all."""

DRAWS_PER_BATCH = 16
MAX_SWEEPS = 20


@dataclass(eq=False)
class SpaceTimeTest(SignalTest):
    skew: ClassVar[float] = 0.0

    residuals: Array = field(init=False)
    """Each cell's residual, weighted so that a region's sum is its best test. 0 in gaps."""
    variances: Array = field(init=False)
    """The variances of those."""

    @abstractmethod
    def null_tables(self, random: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        """Residuals and variances of tables in which nothing is going on."""

    def peak(self) -> Peak:
        return self._scan(self.residuals, self.variances)

    def draw(self, random: np.random.Generator) -> Array:
        tables = islice(self.null_tables(random), self.null.lanes)
        return np.array([self._scan(*table).statistic for table in tables])

    def tail(self, statistic: float) -> float:
        """The sum, over all sets and intervals, of Chernoff's bound for a Gaussian."""
        counts, sizes = self.scope.set_counts()
        n_cells, lengths = self.readings.size, self._lengths
        z_values = statistic - size_bonus(sizes, n_cells)[:, None] - size_bonus(lengths, n_cells)
        n_starts = 1 if self.scope.ongoing else self.readings.shape[1]
        return float(2 * n_starts * (counts @ np.exp(-(z_values.clip(0) ** 2) / 2)).sum())

    def region(self, peak: Peak) -> Region:
        days = self._best_days(peak.nodes)
        during = slice(days.start, days.stop)
        seen = self.variances[:, during].sum(axis=1) > 0
        nodes = outline(self.links, seen, partial(self._evidence, days=during), peak.nodes)
        region = Region(nodes, days=self._best_days(nodes))
        return region._replace(z_value=self.z_value(region))

    def z_value(self, region: Region) -> float:
        return float(self._z_values(region.nodes, len(region.days))[region.days.start])

    def _kind(self, name: str, *design: Any) -> NullKind:
        n_intervals = 2 * self._longest if self.scope.ongoing else self.readings.shape[1]
        n_sums = n_intervals * (1 if self.scope.ongoing else len(self._lengths))
        cost = len(self.readings) * n_sums * len(self.scope.bases) + 64 * self.readings.size
        key = digest_json([name, self.readings.shape, *map(digest_array, design)])
        return NullKind(name, key, cost, DRAWS_PER_BATCH)

    @property
    def _longest(self) -> int:
        """An interval of over half the days is the same contrast as the other days."""
        return min(self.scope.window or 1, self.readings.shape[1] // 2)

    @property
    def _lengths(self) -> Array:
        count = int(np.ceil(np.log(self._longest) / np.log(LENGTH_RATIO))) + 1
        return distinct(np.geomspace(1, self._longest, count).round().astype(np.int64))

    def _evidence(self, nodes: Array, days: slice) -> Array:
        sums, masses = (table[:, days].sum(axis=1) for table in (self.residuals, self.variances))
        return shift_evidence(sums, masses, nodes)

    def _scan(self, residuals: Array, variances: Array) -> Peak:
        scope, lengths = self.scope, self._lengths
        by_node = variances.sum(axis=1, dtype=np.float64)
        by_day = ratio(variances.sum(axis=0, dtype=np.float64), by_node.sum())
        recent = slice(-self._longest if scope.ongoing else 0, None)
        outside = np.ones((len(lengths), len(by_day[recent])))
        for row, length in zip(outside, lengths, strict=True):
            row[: len(row) - length + 1] = _outside(by_day[recent], length)
        rule = IntervalRule(
            lengths,
            size_bonus(lengths, residuals.size),
            scope.size_bonuses(residuals.size),
            outside,
            np.where(outside > 0, outside, 1).min(axis=1),
            scope.ongoing,
            self.skew,
            scope.alternative != "less",
            scope.alternative != "greater",
        )
        tables = (
            np.ascontiguousarray(each[:, recent], np.float32) for each in (residuals, variances)
        )
        sums, best = _running_sums(*tables), np.zeros(1)
        nodes = scope.scan(rule, ratio(by_node, by_node.sum()), sums, best)
        return Peak(float(best[0]), nodes)

    def _z_values(self, nodes: Array, length: int) -> Array:
        """For each first day, the z value of these nodes over an interval of this length."""
        total, own = self.variances.sum(), self.variances[nodes].sum(axis=0)
        excess, variance = (
            _moving_sums(row.astype(float), length) for row in (self.residuals[nodes].sum(0), own)
        )
        left = (1 - own.sum() / total) * _outside(self.variances.sum(axis=0) / total, length)
        return ratio(_signed_roots(excess, variance, self.skew), np.sqrt(left.clip(0)))

    def _best_days(self, nodes: Array) -> range:
        best, days = -np.inf, range(1)
        for length in range(1, self._longest + 1):
            scores = self.scope.oriented(self._z_values(nodes, length))
            start = len(scores) - 1 if self.scope.ongoing else int(scores.argmax())
            if scores[start] > best:
                best, days = scores[start], range(start, start + length)
        return days


@dataclass(eq=False)
class SpaceTimeCountTest(SpaceTimeTest):
    """The null is that a case's day says nothing about its node."""

    skew: ClassVar[float] = 1.0

    population: Array | float

    def __post_init__(self) -> None:
        self.counts = self.table = Counts(self.readings, self.population)
        self.residuals, self.variances = self.table.cases - self.table.expected, self.table.expected
        self.null = self._kind("poisson", self.table.cases, self.variances)

    def null_tables(self, random: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        population = self.variances.astype(np.float32)
        for table in tables_like(self.table, random):
            cases = table.astype(np.float32)
            expected = fit_rates(cases, population)
            yield cases - expected, expected

    def _evidence(self, nodes: Array, days: slice) -> Array:
        return self.table.evidence(nodes, days)


@dataclass(eq=False)
class SpaceTimeGaussianTest(SpaceTimeTest):
    """The null is independent Gaussian noise about the sum of a node's level and a day's."""

    sigma: Array | float | None

    def __post_init__(self) -> None:
        sigma = 1.0 if self.sigma is None else self.sigma
        self.variances = ~np.isnan(self.readings) / np.square(sigma)
        self.residuals = self._weighted(np.nan_to_num(self.readings), self.variances)
        self.null = self._kind("gaussian", self.variances, np.array(self.sigma is None))

    def null_tables(self, random: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        precisions = self.variances.astype(np.float32)
        sigmas = np.sqrt(ratio(np.float32(1), precisions))
        while True:
            noise = sigmas * random.standard_normal(sigmas.shape, np.float32)
            yield self._weighted(noise, precisions), precisions

    def _weighted(self, table: Array, precisions: Array) -> Array:
        residuals = interactions(table, precisions)
        if self.sigma is None:
            residuals *= np.abs(residuals).max() > 1e-12 * np.abs(table).max()  # Only rounding.
            return _standardized(residuals, precisions)
        return residuals * precisions


class SpaceTimeRankTest(SpaceTimeTest):
    """The null is that any order of the days is as likely as any other, for each node."""

    def __post_init__(self) -> None:
        random = generator(self.scope.random_seed, "ties", digest_array(self.readings))
        self.seen = frozen(~np.isnan(self.readings))
        self.variances, scores = self.seen.astype(np.float32), 0 * self.readings
        # Ranks by node even out the nodes' noise, and ranks by day then even out the days'.
        if np.nanmin(self.readings) < np.nanmax(self.readings):
            scores = scores_within_rows(scores_within_rows(self.readings, random).T, random).T
            scores = scores_within_rows(scores, random)
        self.residuals = self._residuals(np.nan_to_num(scores).astype(np.float32))
        ordered, self.pool = np.sort(scores), np.zeros(scores.shape, np.float32)
        self.pool[self.seen] = ordered[~np.isnan(ordered)]
        self.null = self._kind("permutation", self.pool, self.seen)

    def null_tables(self, random: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        while True:
            key = random.integers(2**64, dtype=np.uint64)
            yield self._residuals(shuffled_rows(self.pool, self.seen, key)), self.variances

    def _residuals(self, scores: Array) -> Array:
        by_day = ratio(scores.sum(axis=0), self.variances.sum(axis=0))
        return _standardized(scores - by_day, self.variances)


def interactions(table: Array, precisions: Array) -> Array:
    """What is left of a table after a weighted fit of a level for each node and each day."""
    weighted = table * precisions
    node_sums, day_sums = weighted.sum(axis=1), weighted.sum(axis=0)
    node_masses, day_masses = precisions.sum(axis=1), precisions.sum(axis=0)
    by_day = np.zeros_like(day_sums)
    for _ in range(MAX_SWEEPS):
        by_node = ratio(node_sums - precisions @ by_day, node_masses)
        before, by_day = by_day, ratio(day_sums - by_node @ precisions, day_masses)
        if (day_masses * (by_day - before) ** 2).max() <= 1e-8 * (day_masses * by_day**2).min():
            break
    return np.asarray(table - by_node[:, None] - by_day) * (precisions > 0)


def _standardized(residuals: Array, seen: Array) -> Array:
    """Residuals of a fit by node and by day, scaled to noise of unit variance, with 0 in gaps."""
    residuals = residuals * seen
    freedom = max(float(seen.sum(dtype=np.float64)) - sum(seen.shape) + 1, 1)
    return residuals * float(np.sqrt(ratio(freedom, np.vdot(residuals, residuals))))


def _moving_sums(series: Array, length: int) -> Array:
    return np.asarray(sliding_window_view(series, length).sum(axis=1))


def _outside(shares: Array, length: int) -> Array:
    """The share outside each interval, or 0 where too little is left to compare it with."""
    outside = 1 - _moving_sums(shares, length)
    return np.where(outside < 0.1, 0, outside)


@kernel
def _running_sums(residuals: Array, variances: Array) -> Array:
    n_nodes, n_days = residuals.shape
    sums = np.empty((n_nodes, 2 * n_days + 2), np.float32)
    for node in range(n_nodes):
        excess = variance = sums[node, 0] = sums[node, n_days + 1] = 0.0
        for day in range(n_days):
            excess, variance = excess + residuals[node, day], variance + variances[node, day]
            sums[node, day + 1], sums[node, n_days + day + 2] = excess, variance
    return sums


@kernel
def _signed_roots(excess: Array, variances: Array, skew: float) -> Array:
    roots = np.zeros(len(excess))
    for day in range(len(excess)):
        if variances[day] > 0:
            roots[day] = signed_root(excess[day], variances[day], skew)
    return roots
