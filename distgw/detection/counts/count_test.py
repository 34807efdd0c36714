"""The Poisson and binomial scans of one count at each node.

Kulldorff's scan takes the greatest likelihood ratio of any set. The statistic here is the logarithm
of their weighted mean, which has more power where many overlapping sets each fit in part (Chan and
Walther, "Detection with the Scan and the Average Likelihood Ratio"). Under the null that mean has
an expectation of at most 1, so its inverse also bounds the p-value.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.digest import digest_array, digest_json
from distgw.detection.counts.sampling import hypergeometric, multinomial
from distgw.detection.counts.shapes import (
    BALL_SIZES,
    MAX_SHAPE_NODES,
    PATH_LENGTHS,
    SHAPE_TREES,
    Shapes,
    shapes_of,
)
from distgw.detection.counts.table import Counts, ratio
from distgw.detection.outline import outline
from distgw.detection.readings import lanes_for
from distgw.detection.scan.likelihood_ratios import MAX_LOG_RATIO, SHARES, RatioRule, share_bins
from distgw.detection.signal_test import NullKind, Peak, Region, SignalTest

SETS_PRIOR, BALLS_PRIOR, PATHS_PRIOR = 0.12, 0.68, 0.2
BALL_WEIGHTS = dict(zip(BALL_SIZES, (0.1, 0.15, 0.27, 0.14, 0.22, 0.07, 0.05), strict=True))
"""The weights were chosen on circles of 2 to 50 and shortest paths among the US counties."""

DEFICIT_PRIOR = 0.25
"""In a two-sided test, the part of the hierarchies' weight that goes to sets with too few cases."""

MAX_LOG_RISK = 12

DETECTABLE = 3
"""A set is given the risk at which its log likelihood ratio would be log n plus this."""

NOTABLE, DEEP = 1.0, 15.0
"""Statistics that chance reaches about once in forty signals, and that it never reaches."""

MAX_LOCAL_SHARE = 0.2
"""A deficit in more of the population is as well described as an excess in the rest."""

KEPT_SHARE = 0.7
"""A cluster stands by itself if it keeps this share of its z value without the opposite one."""


OVERWHELMING = 1e12
"""Beyond this mean ratio, clipping decides between the shapes, so the best set is preferred."""


@dataclass(eq=False)
class CountTest(SignalTest):
    """The null is that the cases fall on the population at random."""

    population: Array | float
    is_binomial: bool

    def __post_init__(self) -> None:
        self.counts = self.table = Counts(self.readings, self.population, self.is_binomial)
        sizes = self.table.population[:, 0]
        self.shares, self.total = ratio(sizes, sizes.sum()), round(self.table.cases.sum())
        self.n_trials = sizes.sum() if self.is_binomial else np.inf
        scope = self.scope
        self.shapes = (
            scope.from_trees(shapes_of, SHAPE_TREES) if len(sizes) <= MAX_SHAPE_NODES else None
        )
        cost = len(sizes) * (len(scope.bases) + 1) + (self.shapes.cost if self.shapes else 0)
        self.node_risks = dict(self._node_risks(self.shapes)) if self.shapes else {}
        name = "binomial" if self.is_binomial else "poisson"
        key = digest_json([name, self.total, digest_array(sizes)])
        self.null = NullKind(name, key, cost, lanes_for(len(sizes), "scan"))

    def peak(self) -> Peak:
        excess = (self.table.cases - self.table.expected).astype(np.float32)
        means, nodes = self._mean_ratios(excess)
        statistic = float(np.log(sum(means.values()))[0])
        shape, size = max(means, key=lambda family: min(means[family][0], OVERWHELMING))
        if self.shapes and shape != "set":
            log_ratios, ratios = self._node_ratios(excess, size)
            if shape == "ball":
                nodes = self.shapes.best_ball(size, log_ratios, ratios)
            else:
                nodes = self.shapes.best_path(size, ratios)
        return Peak(statistic, nodes[self.shares[nodes] > 0], is_path=shape == "path")

    def draw(self, random: np.random.Generator) -> Array:
        if self.is_binomial:
            cases = hypergeometric(self.total, self.table.population[:, 0], self.null.lanes, random)
        else:
            cases = multinomial(self.total, self.shares, self.null.lanes, random)
        cases -= (self.total * self.shares).astype(np.float32)[:, None]
        return np.asarray(np.log(sum(self._mean_ratios(cases)[0].values())))

    def tail(self, statistic: float) -> float:
        return float(np.exp(-max(statistic, 0)))

    def preferred_to(self, peak: Peak) -> Peak | None:
        """An excess that stands by itself is reported before a stronger deficit."""
        if self.scope.alternative != "two-sided" or self._z_value(peak.nodes) > 0:
            return None
        excess = self.facing("greater").peak()
        return None if self.is_explained_by(peak, excess) else excess

    def region(self, peak: Peak) -> Region:
        """A marked core is reported before the milder area around it."""
        region = self._outlined(peak)
        inside = np.full(len(self.readings), np.nan)
        for nodes in (region.nodes, peak.nodes):
            inside[nodes] = self.readings[nodes]
        core = self.of(inside, "greater" if region.z_value > 0 else "less").peak()
        return self._outlined(core) if core.statistic > NOTABLE else region

    def is_explained_by(self, opposite: Peak, own: Peak) -> bool:
        """An excess in one place is a deficit everywhere else, and the other way round."""
        is_local = self.shares[opposite.nodes].sum() < MAX_LOCAL_SHARE
        if not is_local or opposite.statistic < max(own.statistic, DEEP):
            return False
        rest = self.without(Region(opposite.nodes))
        return rest is not None and abs(rest._z_value(own.nodes)) < KEPT_SHARE * abs(
            self._z_value(own.nodes)
        )

    def z_value(self, region: Region) -> float:
        return self.table.z_value(*region.cells)

    def _z_value(self, nodes: Array) -> float:
        return self.table.z_value(nodes, slice(None))

    def _outlined(self, peak: Peak) -> Region:
        seen, evidence = self.shares > 0, partial(self.table.evidence, days=slice(None))
        options = [outline(self.links, seen, evidence, peak.nodes), peak.nodes]
        # An outline favours compact regions, and can wear a thin one away.
        nodes = max(options[: 1 + peak.is_path], key=lambda each: abs(self._z_value(each)))
        risk = self.table.tally(nodes, slice(None))[2]
        return Region(nodes, self._z_value(nodes), effect=abs(np.log(np.clip(risk, 0.01, 100))))

    def _mean_ratios(self, excess: Array) -> tuple[dict[tuple[str, int], Array], Array]:
        """By shape and size, each column's weighted mean ratio. Also the nodes of the best set."""
        totals, shapes = np.zeros(excess.shape[1], np.float32), self.shapes
        nodes = self.scope.scan(self._rule(), self.shares, excess, totals)
        means = {("set", 0): totals.astype(np.float64) + np.exp(-MAX_LOG_RATIO)}
        if not (shapes and shapes.balls):
            return means, nodes
        means["set", 0] *= SETS_PRIOR
        for size in shapes.balls:
            log_ratios, ratios = self._node_ratios(excess, size)
            balls = shapes.ball_ratios(size, log_ratios, ratios).mean(axis=0)
            means["ball", size] = BALLS_PRIOR * BALL_WEIGHTS[size] * balls
            if size in PATH_LENGTHS:
                paths = shapes.mean_over_paths(size, ratios)
                means["path", size] = PATHS_PRIOR / len(PATH_LENGTHS) * paths
        return means, nodes

    def _rule(self) -> RatioRule:
        """Every octave of set sizes has the same weight."""
        two_sided = self.scope.alternative == "two-sided"
        sides = {1: 1 - DEFICIT_PRIOR, -1: DEFICIT_PRIOR} if two_sided else {self._sign: 1.0}
        risks = np.array([self._risks(sign) for sign in sides])
        counts = self.scope.set_counts()[0]
        by_octave = np.log(
            np.outer([*sides.values()], 1 / counts.clip(1) / np.count_nonzero(counts))
        )
        sizes = np.diff(np.minimum(2 ** np.arange(len(counts)), len(self.shares)), prepend=-1)
        log_priors = np.repeat(by_octave.astype(np.float32), sizes, axis=1)
        return RatioRule(risks, self._law.costs(risks, SHARES) / SHARES, log_priors)

    def _node_ratios(self, excess: Array, size: int) -> tuple[Array, Array]:
        """The logarithm of each node's likelihood ratio in a shape of this size, and the ratio."""
        risks, costs = self.node_risks[size]
        log_ratios = risks * excess
        log_ratios -= costs
        ratios = np.clip(log_ratios, -40, 40)
        return log_ratios, np.exp(ratios, out=ratios)

    def _node_risks(self, shapes: Shapes) -> Iterator[tuple[int, Array]]:
        """By size, each node's log risk and cost, which suit that many nodes like those near it."""
        nearby = self.shares.astype(np.float32)
        for size in shapes.balls:
            for _ in range(3):
                nearby = (nearby + 3 * (shapes.links @ nearby)) / 4
            risks = self._risks(self._sign)[share_bins(size * nearby)]
            yield (
                size,
                np.array([risks, self._law.costs(risks, self.shares)], np.float32)[..., None],
            )

    @property
    def _sign(self) -> int:
        return -1 if self.scope.alternative == "less" else 1

    @property
    def _law(self) -> "CaseLaw":
        return CaseLaw(self.total, self.n_trials)

    def _risks(self, sign: int) -> Array:
        return _log_risks(self._law, sign, np.log(len(self.shares)) + DETECTABLE)


class CaseLaw(NamedTuple):
    """The number of cases in a set, given the total. For Poisson counts the trials are infinite."""

    n_cases: int
    n_trials: float

    def binomial(self, shares: Array) -> tuple[Array, Array]:
        """The size and the chance of the narrowest binomial law whose moments bound the cases'."""
        rate = self.n_cases / (self.n_trials or 1)
        if rate == 0:
            return np.full(len(shares), self.n_cases), shares
        return np.where(shares > rate, self.n_cases, shares * self.n_trials), shares.clip(rate)

    def costs(self, log_risks: Array, shares: Array) -> Array:
        """What to take from `log_risk * excess`, for its exponential to have a mean of 1."""
        sizes, chances = self.binomial(shares)
        return np.asarray(sizes * (np.log1p(chances * np.expm1(log_risks)) - chances * log_risks))


@functools.lru_cache(maxsize=256)
def _log_risks(law: CaseLaw, sign: int, detectable: float) -> Array:
    """For each of `SHARES`, the log risk whose log likelihood ratio averages `detectable`."""
    sizes, chances = law.binomial(SHARES)
    low, high = np.full(len(SHARES), 1e-6), np.full(len(SHARES), float(MAX_LOG_RISK))
    for _ in range(12):
        middle = np.sqrt(low * high)
        risks, gain = sign * middle, chances * np.expm1(sign * middle)
        excess = sizes * gain * (1 - chances) / (1 + gain)
        is_weak = risks * excess - law.costs(risks, SHARES) < detectable
        low, high = np.where(is_weak, middle, low), np.where(is_weak, high, middle)
    return frozen(sign * low)
