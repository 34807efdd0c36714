"""A job's results as one HTML page that needs no other file."""

import base64
import importlib.util
import inspect
import io
import time
from collections.abc import Callable
from typing import Any

import jinja2
import pandas as pd
from dask.utils import format_bytes

import distgw
from distgw.core.docstrings import documented
from distgw.core.errors import DistgwError, InputError
from distgw.core.urls import absolute
from distgw.io.files import File, created
from distgw.jobs.jobfile import JobFile
from distgw.jobs.record import output_of, status
from distgw.jobs.steps import GRAPH, store_of
from distgw.runtime import Client, Facts, Location, Result
from distgw.runtime.result import display
from distgw.runtime.table import Table

MAX_ROWS_SHOWN, MAX_COLUMNS_SHOWN = 12, 12
MAX_NODES_SHOWN = 50_000
"""A larger result is given by its summary, since a table or picture would load all of it."""


@documented
def report(
    job: Location | JobFile, file: Location, *, overwrite: bool = False, client: Client = None
) -> None:
    """Write one HTML page of a job's parameters, summaries, tables, plots and timings so far.

    Parameters
    ----------
    job : str, path or JobFile
        A job file, or its output folder.
    file : str or path
        The page to write.
    overwrite : bool, default False
        Whether to replace that file.
    $client

    Examples
    --------
    $job
    >>> _ = dg.jobs.run("job.toml")
    >>> dg.jobs.report("job.toml", "report.html")
    """
    out, found = output_of(job), status(job, client=client)
    if "name" not in found.summary:
        raise InputError(f"{found.url} is a single store. Give a job file, or a job's folder.")
    sections: dict[str, list[Facts]] = {}
    for key, step in found.summary["steps"].items():
        graph, name = key.split("/")
        entry = {"graph": graph, "summary": {}, **step}
        try:
            if step["state"] == "finished":
                result = distgw.open(step["source"] or store_of(out, key), client=client)
                entry |= {"summary": result.summary, **_details(result)}
        except DistgwError as error:
            entry["error"] = str(error)
        sections.setdefault(name, []).append(entry)
    page = _template().render(job=found.summary, url=found.url, sections=sections, graph_step=GRAPH)
    with created(File(absolute(file), 0), overwrite) as stream:
        stream.write(page.encode())


def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("distgw", "jobs")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters.update(display=display, bytes=format_bytes)
    environment.filters["utc"] = lambda when: time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(when))
    return environment.get_template("report.html")


def _details(result: Any) -> Facts:
    if isinstance(result, distgw.Graph) or result.summary.get("n_nodes", 0) > MAX_NODES_SHOWN:
        return {}
    table = _head(result.to_frame()) if hasattr(result, "to_frame") else None
    return {"table": table, "picture": _picture(result)}


def _head(frame: pd.DataFrame) -> Facts:
    head = frame.iloc[:MAX_ROWS_SHOWN, :MAX_COLUMNS_SHOWN]
    head = head.reset_index(allow_duplicates=True) if any(frame.index.names) else head
    return {**head.to_dict("split"), "n_rows": len(frame)}


def _picture(result: Result) -> str | None:
    """The result's own plot as a PNG in base 64, which unlike SVG can hold no script."""
    draw = _bars(result.to_frame()) if isinstance(result, Table) else getattr(result, "plot", None)
    if not draw or not importlib.util.find_spec("matplotlib"):
        return None
    if any(p.default is p.empty for p in inspect.signature(draw).parameters.values()):
        return None  # It draws something else, such as a signal.
    from matplotlib.figure import Figure

    figure, png = Figure(figsize=(4.8, 3.4), layout="constrained"), io.BytesIO()
    try:
        draw(ax=figure.subplots())
    except DistgwError:  # This plot needs more than is at hand, such as a layout.
        return None
    figure.savefig(png, format="png", dpi=130)
    return base64.b64encode(png.getvalue()).decode()


def _bars(frame: pd.DataFrame) -> Callable[..., None] | None:
    """Draws the first figure of a short table with named rows, such as a table of scores."""
    figures = frame.select_dtypes("float")
    if figures.empty or len(frame) > MAX_ROWS_SHOWN or frame.index.name is None:
        return None

    def draw(ax: Any = None) -> None:
        ax.barh(range(len(frame)), figures.iloc[:, 0])
        ax.set_yticks(range(len(frame)), list(map(str, frame.index)), parse_math=False)
        ax.set_xlabel(str(figures.columns[0]), parse_math=False)
        ax.invert_yaxis()

    return draw
