"""How strong must a signal on a region be, to be detected?"""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, Ragged, batches
from distgw.core.errors import InputError
from distgw.core.options import Count, Probability, Seed
from distgw.core.random import generator
from distgw.detection.detect import check_statistic
from distgw.detection.noise import Noise, Null
from distgw.detection.null_distribution import Calibration, p_value_of, simulated
from distgw.detection.readings import RankTest, ReadingsTest, lanes_for
from distgw.detection.scan.z_values import normalize
from distgw.detection.scope import Alternative, Scope, Statistic, statistic_for
from distgw.detection.signal_test import SignalTest
from distgw.graph.labels import NodeResult
from distgw.graph.types import Label, NodeSetsLike
from distgw.io.node_sets import as_seed_sets
from distgw.plot.signals import power_curve
from distgw.runtime import Client, Facts, Footprint, Part, Plan, Result, Run, Size, method
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.bases import HaarBasis, loaded_bytes, size_of
from distgw.wavelets.haar.build import BasesLike, bases_for, default_bases

WEAKEST, STRONGEST, BISECTIONS = 0.1, 1e5, 11
MAX_BOUNDS = 32


class PowerTrials(Result):
    """The least strength that was detected in each trial."""

    dimensions: ClassVar = {"trials/thresholds": ("trial",)}


class PowerPlan(Plan[PowerTrials]):
    revision: ClassVar = 2

    power: Probability
    level: Probability
    method: Statistic | None
    alternative: Alternative
    known: bool
    null: Null | None
    n_trials: Count
    random_seed: Seed

    def check(self) -> None:
        check_statistic(self.method, self.alternative, self.null, self.known)

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        return default_bases(size, self.random_seed)

    def footprint(self, size: Size) -> Footprint:
        cell = 16 if self.method in (None, "scan") else 32
        task = size.n_nodes * (cell * lanes_for(size.n_nodes, self.method) + 128)
        return Footprint(loaded_bytes(size), task, 8 * self.n_trials)

    def size(self, scope: Scope, regions: Ragged) -> Size:
        return size_of(scope.bases)

    def identity(self, scope: Scope, regions: Ragged) -> Facts:
        return vars(self) | scope.identity | {"regions": regions}

    def rounds(self, run: Run, scope: Scope, regions: Ragged) -> Facts:
        make_test, calibration = partial(self.test, scope), Calibration(self.level, None)
        kind = make_test().null
        calibration.check_reaches(scope, kind)
        simulate = partial(simulated, scope, kind, make_test, int(run.footprint.task), run.runner)
        draws = calibration.shared_null(kind, simulate, whole=True).whole
        spans = batches(self.n_trials, lanes_for(scope.n_nodes, scope.method))
        run.round("trials", _trial_part, spans, make_test, draws, regions, self.level)
        return {"n_trials": self.n_trials}

    def test(self, scope: Scope) -> ReadingsTest:
        """The test that `detect` makes of a signal without ties or gaps."""
        noise = Noise(self.null, baseline=0.0, sigma=1.0) if self.known else Noise(self.null)
        readings = np.linspace(-1, 1, scope.n_nodes)
        return cast(ReadingsTest, noise.test_of(scope, readings))


@dataclass(frozen=True)
class Power:
    """A strength is the signal's norm over sigma: on k nodes, each shifts by strength / root k."""

    strength: float
    """The strength at which the power is reached; infinite if it never is."""
    stderr: float
    """From the trials. The error of a simulated null comes on top."""
    bound: float
    """What theorem 5 of Sharpnack, Krishnamurthy and Singh asks, for one tree's wavelet test to
    have the power 1 - level: the mean over trees and regions. NaN for bases without trees."""
    thresholds: Array = field(repr=False)

    def at(self, strength: Any) -> Any:
        """The power at one strength, or at several."""
        return np.searchsorted(self.thresholds, strength, side="right") / len(self.thresholds)

    def to_frame(self) -> pd.DataFrame:
        """The whole curve: `strength` and `power`."""
        strengths = np.unique(self.thresholds[np.isfinite(self.thresholds)])
        return pd.DataFrame({"strength": strengths, "power": self.at(strengths)})

    def plot(self, ax: Any = None) -> Any:
        strengths, power = self.to_frame().to_numpy().T
        return power_curve(strengths, power, self.strength, self.bound, ax)


@method(PowerPlan)
def detection_power(
    bases: BasesLike,
    region: Iterable[Label] | NodeSetsLike,
    *,
    power: float = 0.8,
    level: float = 0.05,
    method: Statistic | None = None,
    alternative: Alternative = "two-sided",
    known: bool = False,
    null: Null | None = None,
    n_trials: int = 512,
    random_seed: int = 0,
    client: Client = None,
) -> Power:
    """Find how strong a shift on a region must be for `detect` to see it in Gaussian noise.

    Parameters
    ----------
    bases : Bases, basis, list of these, or GraphLike
        Tree or dendrogram wavelets, one basis of them, or an MMF. A graph stands for its default
        `tree_wavelets`.
    region : list of labels, or NodeSetsLike
        One region, or a list or file of regions, which the trials take in turn.
    power : float, default 0.8
        The chance of detection to reach.
    level, method, alternative, null : optional
        As in `detect`.
    known : bool, default False
        Whether the test is told the baseline and the noise level.
    n_trials : int, default 512
        The number of simulated signals.
    $random_seed
    $client

    Returns
    -------
    Power
        The `strength` that is needed, with its `stderr`, and the whole curve.

    Examples
    --------
    >>> needed = dg.detection_power(dg.generate.torus(10), range(20), n_trials=64)
    >>> 4 < needed.strength < 8
    True
    """
    plan = PowerPlan(power, level, method, alternative, known, null, n_trials, random_seed)
    listed = bases_for(bases, plan.random_seed, client)
    scope = Scope(listed, statistic_for(listed, method), alternative, plan.random_seed)
    check_statistic(scope.method, alternative, null, known)
    regions = _regions(scope.labelled, region)
    trials = plan.run(client=client, scope=scope, regions=regions)
    thresholds = np.sort(np.concatenate(trials.parts("trials", "thresholds")))
    spread = math.sqrt(power * (1 - power) / n_trials)
    shares = np.clip([power - spread, power, power + spread], 0, 1)
    low, strength, high = np.quantile(thresholds, shares, method="inverted_cdf").tolist()
    return Power(strength, (high - low) / 2, _bound(listed, regions, level), thresholds)


def _regions(nodes: NodeResult, region: Any) -> Ragged:
    if isinstance(region, str | os.PathLike):
        return as_seed_sets(nodes, region)
    items = list(region) if np.iterable(region) else [region]
    nested = bool(items) and np.iterable(items[0]) and not isinstance(items[0], str)
    regions = nodes.position_sets(items if nested else [items], "nodes of the region")
    if not np.diff(regions.offsets).all():
        raise InputError("A region needs at least one node.")
    return regions


def _trial_part(
    make_test: Callable[[], ReadingsTest], draws: Array, regions: Ragged, level: float, span: range
) -> Part:
    """Each trial keeps its noise, and bisects for the least strength that raises the alarm."""
    test = make_test()
    random = generator(test.scope.random_seed, "trial", span.start)
    noise = random.standard_normal((test.scope.n_nodes, len(span)), np.float32)
    shifted = Ragged.of([regions.row(trial % regions.n_rows) for trial in span], np.int32)
    sign = -1 if test.scope.alternative == "less" else 1
    unit, residuals_at = sign / np.sqrt(np.diff(shifted.offsets)), _shifter(test, noise, shifted)
    needed = _critical_statistic(test, draws, level)
    low, high = np.full(len(span), WEAKEST), np.full(len(span), STRONGEST)
    for _ in range(BISECTIONS):
        strength = np.sqrt(low * high)
        hit = test.statistics_of(residuals_at(strength * unit)) >= needed
        low, high = np.where(hit, low, strength), np.where(hit, strength, high)
    middle = np.where(low == WEAKEST, 0, np.sqrt(low * high))
    return {"thresholds": np.where(high == STRONGEST, np.inf, middle)}


def _critical_statistic(test: SignalTest, draws: Array, level: float) -> float:
    """The least statistic whose p-value is at most the level."""
    low, high = 0.0, 100.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (low, middle) if p_value_of(test, middle, draws) <= level else (middle, high)
    return high


def _shifter(test: ReadingsTest, noise: Array, regions: Ragged) -> Callable[[Array], Array]:
    """From a shift for each column's region, to the residuals that the test would see."""
    trial = regions.owners()

    def gaussian(shifts: Array) -> Array:
        values = noise.copy()
        values[regions.values, trial] += shifts[trial]
        normalize(values, test.roots, test.fits_baseline, test.fits_sigma)
        return values

    if not isinstance(test, RankTest):
        return gaussian
    # The other nodes keep their order under any shift, so they are sorted only once.
    inside, others = noise[regions.values, trial], noise.T.copy()
    others[trial, regions.values] = np.inf
    orders = [row.argsort().astype(np.int32) for row in others]
    others.sort()

    def ranked(shifts: Array) -> Array:
        scores = np.empty_like(others)
        for column, (start, end) in enumerate(pairwise(regions.offsets)):
            own = (inside[start:end] + shifts[column]).astype(np.float32)
            ranks = np.searchsorted(others[column], own) + own.argsort().argsort()
            rest = np.delete(test.pool, ranks)
            scores[column, orders[column][: len(rest)]] = rest
            scores[column, regions.values[start:end]] = test.pool[ranks]
        return np.ascontiguousarray(scores.T)

    return ranked


def _bound(bases: Sequence[Basis], regions: Ragged, level: float) -> float:
    parents = [basis.parent for basis in bases if isinstance(basis, HaarBasis)]
    trees = [parent for parent in parents if parent is not None]
    if not trees:
        return math.nan
    count = min(max(len(trees), regions.n_rows), MAX_BOUNDS)
    pairs = ((trees[i % len(trees)], regions.row(i % regions.n_rows)) for i in range(count))
    return float(np.mean([_theorem_5(parent, region, level) for parent, region in pairs]))


def _theorem_5(parent: Array, region: Array, level: float) -> float:
    n_nodes = len(parent)
    inside, has_parent = np.isin(np.arange(n_nodes), region), parent != np.arange(n_nodes)
    degree = (np.bincount(parent[has_parent], minlength=n_nodes) + has_parent).max()
    logs = math.prod(math.ceil(math.log2(max(count, 2))) for count in (degree, n_nodes))
    cut = int(np.count_nonzero(inside != inside[parent])) or 1
    margin = math.sqrt(math.log(2 / level)) + math.sqrt(math.log(2 * n_nodes / level))
    return math.sqrt(min(2 * cut * logs, n_nodes / len(region))) * margin
