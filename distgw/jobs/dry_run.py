"""What a job would do, and the memory and disk space that each of its steps would need."""

import contextlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pandas as pd
from dask.utils import format_bytes

import distgw
from distgw.core.docstrings import documented
from distgw.core.errors import InputError, StoreError
from distgw.core.options import GIVEN, Given
from distgw.io.files import list_files
from distgw.io.read import ReadPlan
from distgw.io.sizes import size_of_files
from distgw.jobs.calls import parameters_of
from distgw.jobs.jobfile import JobFile, load
from distgw.jobs.steps import DOWNLOAD, FilePath, Reference, Step, store_of
from distgw.runtime import Client, Footprint, Location, Plan, Size, choose_runner
from distgw.runtime.runner import Runner
from distgw.storage.access import is_store


class Estimate(NamedTuple):
    footprint: Footprint
    """Of the plan that needs the most memory, with the storage of them all."""
    size: Size
    """Of the result."""
    made_first: list[str]
    """The inputs that the step makes for itself."""


@documented
def plan(job: Location | JobFile, *, client: Client = None) -> pd.DataFrame:
    """Show what a job would do, without doing any of it.

    A graph that is not stored yet is estimated from its generator, its catalogue entry or the size
    of its files. Missing files are refused here.

    Parameters
    ----------
    job : str, path or JobFile
        A job file.
    $client

    Returns
    -------
    DataFrame
        A row for each step, with what it `needs`, its `state`, and its `memory` and `disk` space.

    Examples
    --------
    $job
    >>> dg.jobs.plan("job.toml")["state"].tolist()
    ['to do', 'to do']
    """
    job, runner = load(job), choose_runner(client)
    rows = []
    for steps in job.graphs.values():
        sizes: dict[str, Size] = {}
        for step in steps:
            found, state = estimate_step(step, sizes, runner), "to do"
            sizes[step.name] = found.size
            with contextlib.suppress(StoreError):
                stored = distgw.open(
                    step.ready_graph(runner) or store_of(job.out, step.key), client=runner
                )
                sizes[step.name] = stored.size if stored.size.n_nodes else found.size
                state = "stored"
            rows.append(
                {
                    "step": step.key,
                    "call": step.call,
                    "needs": ", ".join(
                        [*sorted(f"@{name}" for name in step.needs), *found.made_first]
                    ),
                    "state": state,
                    "memory": format_bytes(found.footprint.needed()),
                    "disk": format_bytes(int(found.footprint.stored)),
                }
            )
    return pd.DataFrame(rows).set_index("step")


def estimate_step(step: Step, earlier: Mapping[str, Size], runner: Runner) -> Estimate:
    """Estimate a step from the sizes of earlier ones, without reading any data."""
    try:
        names = [name for name in parameters_of(step.function) if name in step.arguments]
        data = [name for name in names if isinstance(getattr(step.plan, name, GIVEN), Given)]
        sizes = [_size_of(step, name, earlier, runner) for name in data if step.call != DOWNLOAD]
    except InputError as error:
        raise InputError(f"{step.key}: {error}") from None
    size = sizes[0] if sizes else Size(getattr(step.plan, "points", 0))
    for name, other in zip(data[1:], sizes[1:], strict=False):
        is_listed = isinstance(step.arguments[name], list | dict)
        n_queries = max(size.n_queries, other.n_nodes * is_listed)
        size = size._replace(n_bases=max(size.n_bases, other.n_bases), n_queries=n_queries)
    if isinstance(step.plan, Plan):
        return estimate(step.plan, size, given=data[1:])
    return Estimate(Footprint(size.graph_bytes), size, [])


def estimate(plan: Plan[Any], size: Size, given: Collection[str] = ()) -> Estimate:
    """Estimate a plan together with the plans that it depends on, unless those are `given`."""
    needed = {name: each for name, each in plan.dependencies(size).items() if name not in given}
    before = [estimate(each, size) for each in needed.values()]
    size = size._replace(n_bases=max([size.n_bases, *(each.size.n_bases for each in before)]))
    footprints = [plan.footprint(size), *(each.footprint for each in before)]
    largest = max(footprints, key=Footprint.peak)._replace(
        result=sum(each.result for each in footprints),
        intermediate=max(each.intermediate for each in footprints),
    )
    return Estimate(largest, plan.result_size(size), [*needed])


def _size_of(step: Step, name: str, earlier: Mapping[str, Size], runner: Runner) -> Size:
    value = step.arguments[name]
    if isinstance(value, Reference):
        return earlier[value.step]
    values = value if isinstance(value, list | dict) else [value]
    if not (paths := [each for each in values if isinstance(each, FilePath)]):
        return Size(len(values), len(values))
    if runner.call(is_store, paths[0]):
        return distgw.open(paths[0], client=runner).size
    files = runner.call(list_files, paths)
    if isinstance(step.plan, ReadPlan) and name == "source":
        return runner.call(step.plan.inspect, files)[1]
    return size_of_files(files)
