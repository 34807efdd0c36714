"""Reading a job file, and finding its mistakes before anything runs."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distgw.core import checks
from distgw.core.digest import digest_json
from distgw.core.docstrings import documented
from distgw.core.errors import InputError
from distgw.core.options import GIVEN, Given
from distgw.core.urls import absolute, redacted
from distgw.jobs.calls import (
    accepts,
    accepts_paths,
    function_named,
    is_open,
    is_path,
    one_of,
    parameters_of,
)
from distgw.jobs.steps import GRAPH, FilePath, Reference, Step
from distgw.runtime import Facts, Location, plan_of


@dataclass(frozen=True, repr=False)
class JobFile:
    """A checked job: for each graph, the step that makes it and then those that use it."""

    name: str
    out: str
    at_once: int
    graphs: dict[str, list[Step]]

    @property
    def steps(self) -> list[Step]:
        return [step for steps in self.graphs.values() for step in steps]

    @property
    def digest(self) -> str:
        return digest_json([[step.key, step.call, step.shown] for step in self.steps])


@documented
def load(file: Location | JobFile, *, out: Location | None = None) -> JobFile:
    """Read a job file, and check every name and value in it.

    Parameters
    ----------
    file : str or path
        A TOML file. The paths in it are relative to its folder.
    out : str or path, optional
        A folder or URL for the results, in place of the one that the file names.

    Returns
    -------
    JobFile

    Examples
    --------
    $job
    >>> [step.key for step in dg.jobs.load("job.toml").steps]
    ['toy/graph', 'toy/spanning_trees']
    """
    if isinstance(file, JobFile):
        return file
    path = Path(file).expanduser().resolve()
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
        return _job(path, document, out)
    except (OSError, ValueError) as error:
        raise InputError(f"{path.name}: {error}") from None


def _job(path: Path, document: Facts, out: Location | None) -> JobFile:
    for key in document:
        one_of("top level", key, ("out", "at_once", "graphs", "steps"))
    if out is None and not (isinstance(document.get("out"), str) and document["out"]):
        raise InputError('Name a folder or URL for the results on top, as in out = "results".')
    url = _located(document["out"], path.parent) if out is None else absolute(out)
    sources, recipes = _tables(document, "graphs"), _tables(document, "steps")
    if not sources:
        raise InputError('Name a graph, as in [graphs.roads] with source = "roads.csv".')
    graphs = {
        name: [_step(f"graphs.{name}", name, GRAPH, {"call": "read_graph"} | table, [], path)]
        for name, table in sources.items()
    }
    for name, table in recipes.items():
        chosen = table.pop("graphs", list(graphs))
        for graph in dict.fromkeys(map(str, chosen if isinstance(chosen, list) else [chosen])):
            one_of(f"steps.{name}.graphs", graph, graphs)
            step = _step(f"steps.{name}", graph, name, {"call": name} | table, graphs[graph], path)
            graphs[graph].append(step)
    return JobFile(path.stem, url, checks.whole("at_once", document.get("at_once", 4)), graphs)


def _tables(document: Facts, section: str) -> dict[str, Facts]:
    tables = document.get(section, {})
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise InputError(f"Give each of the {section} a table of its own, as in [{section}.name].")
    folders = [GRAPH] if section == "steps" else []
    for name in tables:
        # Each name becomes a folder, also on file systems that ignore case.
        if not re.fullmatch(r"[^\W_][\w-]*", name) or name.lower() in folders:
            raise InputError(
                f"{section}: {name!r} cannot be used. A name holds letters, digits, - and _, "
                f"and differs from the others and from {GRAPH!r} in more than case."
            )
        folders.append(name.lower())
    return tables


def _step(field: str, graph: str, name: str, table: Facts, earlier: list[Step], path: Path) -> Step:
    call = table.pop("call")
    function = function_named(f"{field}.call", call)
    parameters, known = parameters_of(function), {f"@{step.name}": step for step in earlier}
    if earlier and parameters:
        table.setdefault(next(iter(parameters)), f"@{GRAPH}")
    for key in table:
        one_of(field, key, [*parameters, "call", *(["graphs"] if earlier else [])])
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in table:
            raise InputError(f"{field} lacks {key}, which {call} needs.")

    def converted(key: str, value: Any) -> Any:
        annotation = parameters[key].annotation
        if isinstance(value, str) and value.startswith("@"):
            one_of(f"{field}.{key}, for the graph {graph}", value, known)
            if not any(accepts(annotation, kind) for kind in known[value].gives):
                raise InputError(f"{field}.{key} cannot take what {known[value].call} gives.")
            return Reference(value[1:])
        looks_like_path = is_open(annotation) and re.search("[./]", str(value))
        if isinstance(value, str) and (is_path(annotation) or looks_like_path):
            return FilePath(_located(value.replace("{graph}", graph), path.parent))
        if isinstance(value, list) and accepts_paths(annotation):
            return [converted(key, str(each)) for each in value]
        return value

    arguments = {key: converted(key, value) for key, value in table.items()}
    try:
        plan = plan_of(function, **arguments) if hasattr(function, "plan_type") else None
    except InputError as error:
        raise InputError(f"{field}: {error}") from None
    for key, value in arguments.items():
        is_data = isinstance(getattr(plan, key, GIVEN), Given)  # The plan has checked the rest.
        if (
            is_data
            and not isinstance(value, Reference)
            and not accepts(parameters[key].annotation, type(value))
        ):
            raise InputError(
                f"{field}.{key} cannot be {redacted(repr(value))}. To pass the result of an "
                'earlier step, write "@name".'
            )
    return Step(graph, name, call, function, arguments, plan)


def _located(text: str, folder: Path) -> str:
    return absolute(
        text if "://" in text or text.startswith("/") else folder / Path(text).expanduser()
    )
