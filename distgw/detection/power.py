"""How strong must a signal on a region be, to be detected?"""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, Ragged, batches
from distgw.core.errors import InputError
from distgw.core.random import generator
from distgw.detection.noise import Design
from distgw.detection.null_distribution import Calibration
from distgw.detection.scan import normalize
from distgw.detection.statistics import Detector
from distgw.io.node_sets import as_seed_sets
from distgw.plot.signals import power_curve
from distgw.runtime import Client, Facts, Part, Result, Run
from distgw.runtime.run import run_job
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.bases import HaarBasis
from distgw.wavelets.haar.build import bases_for

WEAKEST, STRONGEST, BISECTIONS = 0.1, 1e5, 11
MAX_BOUNDS = 32


class Trials(Result):
    """The least strength that was detected in each trial."""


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


def detection_power(
    bases: Any,
    region: Any,
    *,
    power: float = 0.8,
    level: float = 0.05,
    method: str | None = None,
    alternative: str = "two-sided",
    known: bool = False,
    n_trials: int = 512,
    random_seed: int = 0,
    client: Client = None,
) -> Power:
    """Simulate `detect` on Gaussian noise plus a constant shift on a region.

    Args:
        bases: As in `detect`.
        region: Node labels; or a list or file of regions, which the trials take in turn.
        known: Whether the test is told the baseline and the noise level.
    """
    bases = bases_for(bases, random_seed, client)
    given = (0.0, 1.0) if known else (None, None)
    detector = Detector.checked(bases, method, alternative, "gaussian", *given)
    calibration = Calibration.checked(detector, None, random_seed)
    power, level = checks.number("power", power, 0, 1), checks.number("level", level, 0, 1)
    n_trials, regions = checks.whole("n_trials", n_trials), _regions(detector, region)
    design = detector.noise.design(np.zeros(detector.labelled.n_nodes))

    def steps(run: Run) -> Facts:
        null = calibration.shared_null(design, run.runner, whole=True).whole
        spans = batches(n_trials, calibration.lanes)
        run.round("trials", _trial_part, spans, calibration, design, null, regions, level)
        return {"n_trials": n_trials}

    plan = calibration.plan | {"regions": regions, "level": level, "n_trials": n_trials}
    footprint = calibration.footprint._replace(task=2 * calibration.footprint.task)
    trials = run_job(Trials, plan, steps, footprint, None, False, client)
    thresholds = np.sort(np.concatenate(trials.parts("trials", "thresholds")))
    spread = math.sqrt(power * (1 - power) / n_trials)
    shares = np.clip([power - spread, power, power + spread], 0, 1)
    low, strength, high = np.quantile(thresholds, shares, method="inverted_cdf").tolist()
    return Power(strength, (high - low) / 2, _bound(detector.bases, regions, level), thresholds)


def _regions(detector: Detector, region: Any) -> Ragged:
    if isinstance(region, str | os.PathLike):
        return as_seed_sets(detector.labelled, region)
    items = list(region) if np.iterable(region) else [region]
    nested = bool(items) and np.iterable(items[0]) and not isinstance(items[0], str)
    regions = detector.labelled.position_sets(items if nested else [items], "nodes of the region")
    if not np.diff(regions.offsets).all():
        raise InputError("A region needs at least one node.")
    return regions


def _trial_part(
    calibration: Calibration,
    design: Design,
    null: Array,
    regions: Ragged,
    level: float,
    span: range,
) -> Part:
    """Each trial keeps its noise, and bisects for the least strength that raises the alarm."""
    detector, random = calibration.detector, generator(calibration.random_seed, "trial", span.start)
    noise = random.standard_normal((len(design.roots), len(span)), np.float32)
    shifted = Ragged.of([regions.row(trial % regions.n_rows) for trial in span], np.int32)
    trial = shifted.owners()
    unit = (-1 if detector.alternative == "less" else 1) / np.sqrt(np.diff(shifted.offsets))
    low, high = np.full(len(span), WEAKEST), np.full(len(span), STRONGEST)
    for _ in range(BISECTIONS):
        strength, values = np.sqrt(low * high), noise.copy()
        values[shifted.values, trial] += (strength * unit)[trial]
        normalize(values, design.roots, *detector.noise.fits)
        statistics = detector.statistics(values, design.roots).astype(np.float64)
        hit = calibration.p_values(statistics, design, null) <= level
        low, high = np.where(hit, low, strength), np.where(hit, strength, high)
    middle = np.where(low == WEAKEST, 0, np.sqrt(low * high))
    return {"thresholds": np.where(high == STRONGEST, np.inf, middle)}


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
