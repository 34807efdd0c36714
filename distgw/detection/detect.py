"""Is anything going on, and where?"""

from collections import Counter
from typing import Any

from distgw.core import checks
from distgw.core.digest import digest_array, digest_json
from distgw.detection.noise import Design
from distgw.detection.null_distribution import Calibration, Draws, TooFewDraws
from distgw.detection.p_values import Alarm, verdict_part
from distgw.detection.result import Detection
from distgw.detection.statistics import Detector
from distgw.graph.labels import keep_labels
from distgw.runtime import Client, Facts, Footprint, Location, Part, Run, choose_runner
from distgw.runtime.run import run_job
from distgw.runtime.runner import Round, Threads
from distgw.storage.memory import MemoryStore
from distgw.wavelets.drawing import keep_coordinates
from distgw.wavelets.haar.build import bases_for
from distgw.wavelets.signal_batches import Batch, Columns

FEW = 4
"""Nulls are shared if there are this few, or if more signals than this have the same one."""


def detect(
    bases: Any,
    signal: Any,
    *,
    method: str | None = None,
    sigma: Any = None,
    baseline: Any = None,
    level: float = 0.05,
    alternative: str = "two-sided",
    null: str = "gaussian",
    max_regions: int = 10,
    n_draws: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Detection:
    """Test whether readings are shifted on some region, against independent noise alone.

    Args:
        bases: `Bases`, one basis (an MMF too), or a list of these. A graph stands for its
            default `tree_wavelets`.
        signal: A reading for each node, NaN where one is missing; or a matrix with a signal in
            each column, which may be a Zarr or Dask array. Each signal is tested by itself.
        method: "scan" looks at every node set of the trees, and is the default where there are
            trees. "wavelet" takes the greatest coefficient, "max" the greatest reading, and
            "mean" the mean.
        sigma: The noise's standard deviation, as one number or for each node. Else estimated.
        baseline: What the readings are when nothing is going on, likewise.
        level: The chance of a false alarm, for each signal.
        alternative: "two-sided", "greater" or "less".
        null: "gaussian", or "permutation" for noise of any other distribution.
        n_draws: The size of a simulated null. By default 1,024 to 8,192, fewer on larger graphs,
            and only about an eighth of that for a signal that is far from the level.
    """
    level = checks.number("level", level, 0, 1)
    max_regions = checks.whole("max_regions", max_regions)
    bases = bases_for(bases, random_seed, client)
    detector = Detector.checked(bases, method, alternative, null, baseline, sigma)
    calibration = Calibration.checked(detector, n_draws, random_seed)
    calibration.check_reaches(level)
    nodes, columns = detector.labelled, Columns.of(detector.labelled, signal)
    names = [name if type(name) is int else str(name) for name in columns.names]
    task_bytes = calibration.footprint.task + 64 * nodes.n_nodes * len(columns.batches[0].names)
    stored_bytes = 32 * nodes.n_nodes + 1000 * len(names)
    footprint = Footprint(calibration.footprint.shared, task_bytes, stored_bytes)
    surveys = _survey(detector, columns, footprint, client)

    def judge(run: Run, whole: bool) -> list[Facts]:
        nulls = _shared_nulls(calibration, columns, surveys, run, whole)
        alarm = Alarm(calibration, nulls, level, max_regions)
        return run.round("signals", verdict_part, columns.batches, alarm)

    def steps(run: Run) -> Facts:
        keep_labels(run, nodes)
        keep_coordinates(run, nodes)
        try:
            parts = judge(run, whole=False)
        except TooFewDraws:  # The parts that were finished would come out the same, and stay.
            parts = judge(run, whole=True)
        summary = {"n_nodes": nodes.n_nodes, "method": detector.method, "level": level}
        if columns.is_vector:
            return summary | parts[0]["first"]
        n_detected = sum(facts["n_detected"] for facts in parts)
        return summary | {"n_signals": len(names), "n_detected": n_detected}

    plan = calibration.plan | {
        "signals": digest_json([names, columns.is_vector, [each["digest"] for each in surveys]]),
        "noise": detector.noise._asdict(),
        "level": level,
        "max_regions": max_regions,
    }
    return run_job(Detection, plan, steps, footprint, out, overwrite, client)


def _survey(
    detector: Detector, columns: Columns, footprint: Footprint, client: Client
) -> list[Facts]:
    """Each batch's digest and designs. A plan must name the data, so this comes before the job."""
    runner = choose_runner(client) if columns.is_lazy else Threads()
    work = Round("Detection", "survey", _survey_part, (detector,), footprint)
    found = dict(runner.run(work, MemoryStore(), dict(enumerate(columns.batches))))
    return [found[index] for index in range(len(found))]


def _survey_part(detector: Detector, batch: Batch) -> Part:
    values = batch.load(detector.labelled)
    designs = [detector.noise.design(readings).key for readings in values.T]
    return {"digest": digest_array(values), "designs": designs}


def _shared_nulls(
    calibration: Calibration, columns: Columns, surveys: list[Facts], run: Run, whole: bool
) -> dict[str, Draws]:
    uses = Counter(key for survey in surveys for key in survey["designs"])
    runner, nulls = run.runner if columns.is_lazy else Threads(), {}
    for batch, survey in zip(columns.batches, surveys, strict=True):
        for column, key in enumerate(survey["designs"]):
            if key not in nulls and (len(uses) <= FEW or uses[key] > FEW):
                design = runner.call(_design_of, calibration.detector, batch, column)
                nulls[key] = calibration.shared_null(design, run.runner, whole=whole)
    return nulls


def _design_of(detector: Detector, batch: Batch, column: int) -> Design:
    return detector.noise.design(batch.load(detector.labelled)[:, column])
