"""What a job would do, and the memory that the drivers themselves expect to need."""

import contextlib
import copy
from collections.abc import Callable, Mapping

import pandas as pd
from dask.utils import format_bytes

import distgw
from distgw.core.errors import InputError, StoreError
from distgw.io.files import find_files
from distgw.jobs.jobfile import JobFile, load
from distgw.jobs.signatures import takes
from distgw.jobs.steps import DOWNLOAD, Step, store_of
from distgw.runtime import Client, Footprint, Location, Result, choose_runner
from distgw.runtime.runner import Projection, Runner


def plan(job: Location | JobFile, *, client: Client = None) -> pd.DataFrame:
    """A row for each step: whether it has a stored result, and its memory and disk space.

    A step can be estimated once its inputs exist. Missing files are refused here.
    """
    job, runner = load(job), choose_runner(client)
    rows = []
    for steps in job.graphs.values():
        stored: dict[str, Result] = {}
        for step in steps:
            _check_files(step, runner)
            with contextlib.suppress(StoreError):
                url = step.ready_graph(runner) or store_of(job.out, step.key)
                stored[step.name] = distgw.open(url, client=runner)
            done = step.name in stored
            footprint = None if done else estimate(step, job.out, stored, runner)
            state = "stored" if done else "to do"
            rows.append({"step": step.key, "call": step.call, "state": state} | _sizes(footprint))
    return pd.DataFrame(rows).set_index("step")


def estimate(
    step: Step, out: str, earlier: Mapping[str, Result], runner: Runner
) -> Footprint | None:
    """The footprint of a step, if it can be told without doing the work or a download."""
    if step.needs <= earlier.keys() and takes(step.call, "out") and step.call != DOWNLOAD:
        return rehearse(lambda client: step.perform(out, earlier, False, client), runner)
    return None


def rehearse(call: Callable[[Runner], object], runner: Runner) -> Footprint | None:
    """Make a call only as far as its first job, and return that job's footprint."""
    stand_in = copy.copy(runner)
    stand_in.rehearsing = True
    try:
        call(stand_in)
    except Projection as projection:
        return projection.footprint
    return None


def _check_files(step: Step, runner: Runner) -> None:
    try:
        if step.files and step.call != DOWNLOAD and not step.ready_graph(runner):
            runner.call(find_files, step.files)
    except InputError as error:
        raise InputError(f"{step.key}: {error}") from None


def _sizes(footprint: Footprint | None) -> dict[str, str]:
    if footprint is None:
        return {"memory": "-", "disk": "-"}
    return {"memory": format_bytes(footprint.needed()), "disk": format_bytes(int(footprint.stored))}
