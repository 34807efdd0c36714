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

from distgw.core.arrays import Array, distinct
from distgw.core.compiled import kernel
from distgw.core.digest import digest_array, digest_json
from distgw.detection.counts.table import ratio
from distgw.detection.outline import outline, shift_evidence
from distgw.detection.scan.intervals import IntervalRule, signed_root
from distgw.detection.scope import size_bonus
from distgw.detection.signal_test import NullKind, Peak, Region, SignalTest

LENGTH_RATIO = 1.5
"""The scan tries lengths this far apart. A region's own interval is then chosen among all."""

DRAWS_PER_BATCH = 16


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
