"""Reading a job file, and finding its mistakes before anything runs."""

import re
import tomllib
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from typing import Any

from distgw.core import checks
from distgw.core.digest import digest_json
from distgw.core.errors import InputError
from distgw.core.urls import absolute
from distgw.jobs.signatures import calls, check_type, names_a_file, one_of, options_of
from distgw.jobs.steps import GRAPH, FilePath, Reference, Step, check_values
from distgw.runtime import Facts, Location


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


def load(file: Location | JobFile, *, out: Location | None = None) -> JobFile:
    """Read and check a job file. Its paths are relative to its folder; `out` replaces its own."""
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
    one_of(f"{field}.call", call, calls())
    parameters = options_of(call)
    if earlier and parameters:
        table.setdefault(next(iter(parameters)), f"@{GRAPH}")
    for option in table:
        one_of(field, option, [*parameters, "call", *(["graphs"] if earlier else [])])
    for option, parameter in parameters.items():
        if parameter.default is parameter.empty and option not in table:
            raise InputError(f"{field} lacks {option}, which {call} needs.")

    def convert(parameter: Parameter, value: Any) -> Any:
        if isinstance(value, str) and value.startswith("@"):
            known = [f"@{step.name}" for step in earlier]
            one_of(f"{field}.{parameter.name}, for the graph {graph}", value, known)
            return Reference(value[1:])
        check_type(f"{field}.{parameter.name}", parameter, value)
        texts = value if isinstance(value, list) and parameter.name == "source" else [value]
        if all(isinstance(text, str) and names_a_file(parameter, text) for text in texts):
            files = [
                FilePath(_located(text.replace("{graph}", graph), path.parent)) for text in texts
            ]
            return files if texts is value else files[0]
        return value

    step = Step(graph, name, call, {key: convert(parameters[key], table[key]) for key in table})
    check_values(field, step)
    return step


def _located(text: str, folder: Path) -> str:
    return absolute(text if "://" in text else folder / Path(text).expanduser())
