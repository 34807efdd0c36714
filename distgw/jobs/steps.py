"""A step: one call of a public function, with its result in a store of its own."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

import distgw
from distgw.core.options import Options
from distgw.core.urls import redacted
from distgw.io.files import find_files
from distgw.jobs.calls import takes
from distgw.runtime import Facts, Footprint, Plan, Result, Run, Size
from distgw.runtime.runner import Runner
from distgw.runtime.table import Table, keep_table
from distgw.storage.access import is_store

GRAPH = "graph"
"""The name of the step that makes a graph."""

DOWNLOAD = "datasets.load"


class FilePath(str):
    """An argument that is a path or URL."""


@dataclass(frozen=True)
class Reference:
    """An argument that is the result of an earlier step on the same graph."""

    step: str

    def __repr__(self) -> str:
        return f"@{self.step}"


@dataclass(frozen=True, repr=False)
class Step:
    graph: str
    name: str
    call: str
    function: Callable[..., Any]
    arguments: Facts
    plan: Options | None
    """The checked options, of a function that has any."""

    @property
    def key(self) -> str:
        return f"{self.graph}/{self.name}"

    @property
    def needs(self) -> set[str]:
        return {value.step for value in self.arguments.values() if isinstance(value, Reference)}

    @property
    def files(self) -> list[str]:
        lists = (value if isinstance(value, list) else [value] for value in self.arguments.values())
        return [value for values in lists for value in values if isinstance(value, FilePath)]

    @property
    def shown(self) -> dict[str, str]:
        """The arguments as text that may be stored."""
        return {name: redacted(_spelled(value)) for name, value in self.arguments.items()}

    @property
    def gives(self) -> list[Any]:
        """The classes as which later steps may receive its result."""
        if takes(self.function, "out"):
            return [inspect.signature(self.function).return_annotation]
        return [pd.DataFrame, pd.Series]

    def perform(
        self, out: str, earlier: Mapping[str, Result], overwrite: bool, runner: Runner
    ) -> Result:
        """Make the step's result under `out`, or open it if it is there."""
        if self.ready_graph(runner):
            return distgw.read_graph(**self.arguments, client=runner)
        url = store_of(out, self.key)
        inputs = {k: earlier[v.step] for k, v in self.arguments.items() if isinstance(v, Reference)}
        where = {"client": runner} if takes(self.function, "client") else {}

        def call(**placement: Any) -> Any:
            arguments = self.arguments | {name: _as_argument(each) for name, each in inputs.items()}
            return self.function(**arguments, **placement, **where)

        if takes(self.function, "out"):
            return call(out=url, overwrite=overwrite)
        stores = [file for file in self.files if runner.call(is_store, file)]
        inputs_read = {
            "files": [
                f.version
                for f in runner.call(find_files, [f for f in self.files if f not in stores])
            ],
            "stores": [distgw.open(store, client=runner) for store in stores],
            "arguments": {
                k: v for k, v in self.shown.items() if not isinstance(self.arguments[k], FilePath)
            },
        }
        plan = TablePlan(self.call, getattr(self.plan, "revision", 1))
        return plan.run(url, overwrite, runner, compute=call, inputs=inputs | inputs_read)

    def ready_graph(self, runner: Runner) -> str | None:
        """The source, if the step reads a graph that is a store already."""
        source = self.arguments.get("source") if self.call == "read_graph" else None
        return source if isinstance(source, FilePath) and runner.call(is_store, source) else None


class TablePlan(Plan[Table]):
    """Stores what a function returns in memory. The function claims its own memory."""

    call: str
    call_revision: int

    def footprint(self, size: Size) -> Footprint:
        return Footprint()

    def identity(self, compute: object, inputs: Facts) -> Facts:
        return vars(self) | inputs

    def rounds(self, run: Run, compute: Callable[[], Any], inputs: Facts) -> Facts:
        return keep_table(run, compute())


def store_of(out: str, key: str) -> str:
    return f"{out}/{key}.zarr"


def _as_argument(result: Result) -> Any:
    return result.to_frame().squeeze("columns") if isinstance(result, Table) else result


def _spelled(value: Any) -> str:
    if isinstance(value, Reference):
        return repr(value)
    return json.dumps(value, ensure_ascii=False, default=str)
