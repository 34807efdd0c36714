"""A step: one call of a public function, with its result in a store of its own."""

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import distgw
from distgw.core.errors import InputError
from distgw.core.urls import redacted
from distgw.io.files import find_files
from distgw.jobs.signatures import function_of, one_of, options_of, takes
from distgw.runtime import Facts, Footprint, Result, Run
from distgw.runtime.run import run_job
from distgw.runtime.runner import Runner
from distgw.runtime.table import Table, keep_table
from distgw.storage.access import is_store

GRAPH = "graph"
"""The name of the step that makes a graph."""

DOWNLOAD = "datasets.load"


class FilePath(str):
    """An option's value that is a path or URL."""


class Reference(str):
    """An option's value that is the name of an earlier step on the same graph."""


@dataclass(frozen=True, repr=False)
class Step:
    graph: str
    name: str
    call: str
    options: Facts

    @property
    def key(self) -> str:
        return f"{self.graph}/{self.name}"

    @property
    def needs(self) -> set[str]:
        return {value for value in self.options.values() if isinstance(value, Reference)}

    @property
    def files(self) -> list[str]:
        lists = (value if isinstance(value, list) else [value] for value in self.options.values())
        return [value for values in lists for value in values if isinstance(value, FilePath)]

    @property
    def shown(self) -> dict[str, str]:
        """The options as text that may be stored."""
        return {name: redacted(_spelled(value)) for name, value in self.options.items()}

    def perform(
        self, out: str, earlier: Mapping[str, Result], overwrite: bool, runner: Runner
    ) -> Result:
        """Make the step's result under `out`, or open it if it is there."""
        if self.ready_graph(runner):
            return distgw.read_graph(**self.options, client=runner)
        url = store_of(out, self.key)
        inputs = {name: earlier[v] for name, v in self.options.items() if isinstance(v, Reference)}

        def call(**placement: Any) -> Any:
            arguments = self.options | {name: _as_argument(each) for name, each in inputs.items()}
            where = {"client": runner} if takes(self.call, "client") else {}
            return function_of(self.call)(**arguments, **placement, **where)

        def steps(run: Run) -> Facts:
            return keep_table(run, call())

        if takes(self.call, "out"):
            return call(out=url, overwrite=overwrite)
        versions = [file.version for file in runner.call(find_files, self.files)]
        plan = {"call": self.call, "options": self.shown, "files": versions, **inputs}
        return run_job(Table, plan, steps, Footprint(), url, overwrite, runner)

    def ready_graph(self, runner: Runner) -> str | None:
        """The source, if the step reads a graph that is a store already."""
        source = self.options.get("source") if self.call == "read_graph" else None
        return source if isinstance(source, FilePath) and runner.call(is_store, source) else None


def store_of(out: str, key: str) -> str:
    return f"{out}/{key}.zarr"


def check_values(field: str, step: Step) -> None:
    """Let the function judge its own options, which it does before it opens the graph."""
    parameters = options_of(step.call)
    if step.call == DOWNLOAD:
        one_of(f"{field}.name", step.options["name"].lower(), distgw.datasets.names())
    if not ({"graph", "matrix"} & parameters.keys() and takes(step.call, "client")):
        return
    data = {name: _NoData() for name, p in parameters.items() if p.default is p.empty}
    plain = {name: v for name, v in step.options.items() if not isinstance(v, Reference | FilePath)}
    try:
        with contextlib.suppress(_Opened):
            function_of(step.call)(**data | plain)
    except InputError as error:
        if str(error).split()[0] in plain:  # Anything else is about the stand-ins.
            raise InputError(f"{field}.{error}") from None


class _Opened(Exception):
    pass


class _NoData(os.PathLike[str]):
    def __fspath__(self) -> str:
        raise _Opened


def _as_argument(result: Result) -> Any:
    return result.to_frame().squeeze("columns") if isinstance(result, Table) else result


def _spelled(value: Any) -> str:
    if isinstance(value, Reference):
        return f"@{value}"
    return json.dumps(value, ensure_ascii=False, default=str)
