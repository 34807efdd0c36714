"""Is anything going on, and where?"""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, TypedDict

import numpy as np
from pandas.api.types import infer_dtype

from distgw.core.digest import digest_array, digest_json
from distgw.core.errors import InputError, option
from distgw.core.options import Between, Count, Given, Positive, Probability, Seed
from distgw.detection.counts.shapes import MAX_SHAPE_NODES
from distgw.detection.noise import Noise, Null, per_node
from distgw.detection.null_distribution import Calibration, Draws, TooFewDraws, simulated
from distgw.detection.p_values import BatchFacts, Detector, signals_part, stored_names
from distgw.detection.readings import lanes_for
from distgw.detection.result import Detection
from distgw.detection.scope import Alternative, Scope, Statistic, statistic_for
from distgw.detection.signal_test import NullKind
from distgw.graph.labels import keep_labels
from distgw.graph.types import SignalLike
from distgw.runtime import (
    Client,
    Facts,
    Footprint,
    Location,
    Plan,
    Run,
    Size,
    method,
    plan_of,
)
from distgw.wavelets.drawing import keep_coordinates
from distgw.wavelets.haar.bases import loaded_bytes, size_of
from distgw.wavelets.haar.build import BasesLike, bases_for, default_bases
from distgw.wavelets.signal_batches import Batch, Columns, batch_width

FEW = 4
"""Nulls are shared if there are this few, or if more signals than this have the same one."""


class Survey(TypedDict):
    """What must be known of a batch of signals before the plan can be named or run."""

    digest: str
    nulls: list[NullKind]


class DetectPlan(Plan[Detection]):
    revision: ClassVar = 2

    method: Statistic | None
    sigma: Positive | Given | None
    baseline: Annotated[float, Between(-np.inf)] | Given | None
    population: Positive | Given | None
    trials: Count | Given | None
    window: Count | None
    ongoing: bool
    level: Probability
    alternative: Alternative
    null: Null | None
    max_regions: Count
    n_draws: Annotated[int, Between(1, 10**8)] | None
    random_seed: Seed

    def check(self) -> None:
        given = [name for name, value in vars(self).items() if value is not None]
        sizes = [name for name in ("population", "trials") if name in given]
        for name in sizes:
            clashes = [other for other in ("sigma", "baseline", *sizes) if other != name]
            if clash := next((other for other in clashes if other in given), None):
                raise InputError(
                    f"{option(name)} says what counts to expect and how they vary. Leave out "
                    f"{option(clash)}."
                )
            if self.null == "gaussian":
                raise InputError(f"Counts are not Gaussian. Leave out {option('null')}.")
        if self.ongoing and not self.window:
            raise InputError(f"{option('ongoing', True)} needs a {option('window')}.")
        if sizes or self.window:
            if self.method not in (None, "scan"):
                raise InputError(f"Counts and windows are scanned. Leave out {option('method')}.")
            self.fill(method="scan")
        check_statistic(self.method, self.alternative, self.null, self.baseline is not None)

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        return default_bases(size, self.random_seed)

    def footprint(self, size: Size) -> Footprint:
        n_nodes, lanes = size.n_nodes, lanes_for(size.n_nodes, self.method)
        n_columns = size.n_queries if self.window else min(size.n_queries, batch_width(n_nodes))
        draws = 0 if self.window else lanes * (8 if self.method in (None, "scan") else 20)
        task = n_nodes * (draws + (200 if self.window else 100) * n_columns + 128)
        # Counts may come with any baseline, and on a small graph they are also scanned over shapes.
        may_count = (self.population, self.trials, self.baseline) != (None,) * 3
        has_shapes = may_count and n_nodes <= MAX_SHAPE_NODES and not self.window
        return Footprint(
            shared=loaded_bytes(size) + n_nodes * (128 + 2500 * has_shapes),
            task=task + n_nodes * 32 * lanes * has_shapes,
            result=32 * n_nodes + 1000 * size.n_queries,
        )

    def size(self, detector: Detector, columns: Columns, **_: Any) -> Size:
        return size_of(detector.scope.bases)._replace(n_queries=len(columns.names))

    def identity(self, detector: Detector, columns: Columns, surveys: list[Survey]) -> Facts:
        names, digests = stored_names(columns.names).tolist(), [each["digest"] for each in surveys]
        signals = {"signals": digest_json([names, columns.is_vector, digests])}
        return vars(self) | detector.scope.identity | detector.noise._asdict() | signals

    def rounds(
        self, run: Run, detector: Detector, columns: Columns, surveys: list[Survey]
    ) -> Facts:
        nodes = detector.scope.labelled
        keep_labels(run, nodes)
        keep_coordinates(run, nodes)

        def judge(whole: bool) -> list[BatchFacts]:
            nulls = _shared_nulls(run, detector, columns, surveys, whole)
            return run.round("signals", signals_part, columns.batches, detector, nulls)

        try:
            parts = judge(whole=False)
        except TooFewDraws:  # The parts that were finished would come out the same, and stay.
            parts = judge(whole=True)
        summary = {
            "n_nodes": nodes.n_nodes,
            "method": detector.scope.method,
            "null": ", ".join(sorted({kind.name for each in surveys for kind in each["nulls"]})),
            "level": self.level,
            "counts": any(part["has_counts"] for part in parts),
        }
        if self.window:
            run.once("times", dict, {"labels": stored_names(columns.names)})
            is_dated = infer_dtype(columns.names) in ("date", "datetime", "datetime64")
            summary |= {"window": self.window, "dated": is_dated}
        if columns.is_vector or self.window:
            return summary | dict(parts[0]["first"])
        n_detected = sum(part["n_detected"] for part in parts)
        return summary | {"n_signals": len(columns.names), "n_detected": n_detected}


@method(DetectPlan)
def detect(
    bases: BasesLike,
    signal: SignalLike,
    *,
    method: Statistic | None = None,
    sigma: float | SignalLike | None = None,
    baseline: float | SignalLike | None = None,
    population: float | SignalLike | None = None,
    trials: int | SignalLike | None = None,
    window: int | None = None,
    ongoing: bool = False,
    level: float = 0.05,
    alternative: Alternative = "two-sided",
    null: Null | None = None,
    max_regions: int = 10,
    n_draws: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Detection:
    """Test whether readings or counts are raised or lowered on some region of the graph.

    Parameters
    ----------
    bases : Bases, basis, list of these, or GraphLike
        Tree or dendrogram wavelets, one basis of them, or an MMF. A graph stands for its default
        `tree_wavelets`.
    signal : SignalLike
        A reading or a count for each node, with NaN where one is missing. A matrix, which may be
        a Zarr or Dask array, has a signal in each column, and each is tested by itself.
    method : {"scan", "wavelet", "max", "mean"}, optional
        "scan" looks at every node set of the trees, and is the default where there are trees.
        "wavelet" takes the greatest coefficient, "max" the greatest reading, and "mean" the mean.
    sigma : float or SignalLike, optional
        The standard deviation of Gaussian noise, as one number or for each node.
    baseline : float or SignalLike, optional
        What the readings are when nothing is going on, as one number or for each node.
    population : float or SignalLike, optional
        Each node's size or expected count. The signal then holds cases, for a Poisson scan.
    trials : int or SignalLike, optional
        Each node's number of trials. The signal then holds successes, for a binomial scan.
    window : int, optional
        Take the columns as consecutive times, and look for a region that differs during at most
        this many of them. Each node and each time may have a level of its own. The four options
        above may then be tables of nodes by times.
    ongoing : bool, default False
        With `window`, look only at the intervals that reach the last time.
    level : float, default 0.05
        The chance of a false alarm, for each signal.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        Whether to look for high regions, low ones, or both.
    null : {"permutation", "gaussian"}, optional
        "permutation" ranks the residuals, and holds the level for noise of any law. It is the
        default unless `sigma` is given or the signal is a count. With `population` or `trials`,
        it allows for counts that vary more than their law says.
    max_regions : int, default 10
        The most regions to report for each signal.
    n_draws : int, optional
        The size of the simulated null. By default it is 8,192 on small graphs and 512 for the
        largest tables, and a signal that is far from the level takes only a part of that.
    $random_seed
    $out
    $client

    Returns
    -------
    Detection
        The p-value of each signal, and its regions.

    Examples
    --------
    >>> graph = dg.generate.torus(10)
    >>> cases = np.where(np.arange(100) < 3, 20, 2)
    >>> found = dg.detect(graph, cases, population=np.full(100, 500))
    >>> found.regions[["nodes", "observed", "relative_risk"]].round(1)
           nodes  observed  relative_risk
    0  [0, 1, 2]      60.0           10.0
    """
    noise = {"baseline": baseline, "sigma": sigma, "population": population, "trials": trials}
    test = {"method": method, "level": level, "alternative": alternative, "null": null}
    limits = {"max_regions": max_regions, "n_draws": n_draws, "random_seed": random_seed}
    plan: DetectPlan = plan_of(detect, window=window, ongoing=ongoing, **noise, **test, **limits)
    listed = bases_for(bases, plan.random_seed, client)
    statistic = statistic_for(listed, plan.method)
    check_statistic(statistic, alternative, null, baseline is not None)
    scope = Scope(listed, statistic, alternative, plan.random_seed, plan.window, plan.ongoing)
    columns = Columns.of(scope.labelled, signal, together=bool(window))
    if window and len(columns.names) < 2:
        raise InputError(
            f"{option('window')} needs a table with a column for each of several times."
        )
    days = columns.names if window else None
    values = {name: per_node(scope.labelled, name, value, days) for name, value in noise.items()}
    calibration = Calibration(plan.level, plan.n_draws)
    detector = Detector(scope, Noise(null, **values), calibration, plan.max_regions)
    footprint = plan.footprint(plan.size(detector, columns))
    surveys = columns.survey("Detection", partial(_survey_part, detector), footprint, client)
    return plan.run(out, overwrite, client, detector=detector, columns=columns, surveys=surveys)


def check_statistic(
    method: Statistic | None, alternative: Alternative, null: Null | None, has_baseline: bool
) -> None:
    """Refuse a statistic that cannot test this hypothesis."""
    if method == "wavelet" and alternative != "two-sided":
        raise InputError(
            f"A wavelet has both signs. For a one-sided test use {option('method', 'scan')}."
        )
    if method in ("max", "mean") and null == "permutation":
        raise InputError(f"No permutation changes the {method}. Use {option('method', 'scan')}.")
    if method == "mean" and not has_baseline:
        raise InputError(
            f"The mean would be its own baseline. To test it, give {option('baseline')}."
        )


def _survey_part(detector: Detector, batch: Batch) -> Survey:
    signals = detector.signals(batch)
    nulls = [detector.noise.test_of(detector.scope, signal).null for signal in signals]
    for kind in nulls:
        detector.calibration.check_reaches(detector.scope, kind)
    return Survey(digest=digest_array(signals), nulls=nulls)


def _shared_nulls(
    run: Run, detector: Detector, columns: Columns, surveys: list[Survey], whole: bool
) -> dict[str, Draws]:
    uses = Counter(kind.key for survey in surveys for kind in survey["nulls"])
    nulls, task_bytes = {}, int(run.footprint.task)
    for batch, survey in zip(columns.batches, surveys, strict=True):
        for which, kind in enumerate(survey["nulls"]):
            if kind.key not in nulls and (len(uses) <= FEW or uses[kind.key] > FEW):
                make_test = partial(detector.test, batch, which)
                simulate = partial(
                    simulated, detector.scope, kind, make_test, task_bytes, run.runner
                )
                nulls[kind.key] = detector.calibration.shared_null(kind, simulate, whole=whole)
    return nulls
