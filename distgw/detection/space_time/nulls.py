"""The three null hypotheses for a table: Poisson counts, Gaussian noise, and noise of any law."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.digest import digest_array
from distgw.core.random import generator
from distgw.detection.counts.sampling import tables_like
from distgw.detection.counts.table import Counts, fit_rates, ratio
from distgw.detection.ranks import scores_within_rows, shuffled_rows
from distgw.detection.space_time.interval_test import SpaceTimeTest

MAX_SWEEPS = 20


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
        residuals = _interactions(table, precisions)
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


def _interactions(table: Array, precisions: Array) -> Array:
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
