"""How a command's value is printed."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import typer

import distgw as dg

MAX_ROWS_ON_SCREEN = 60


class Failure(NamedTuple):
    """What a command returns to have a value printed, and then to exit with an error."""

    value: Any


class DataRows(NamedTuple):
    """A result or table whose rows are data: a file or a pipe gets every digit of them."""

    source: Any


def show(value: Any, as_json: bool) -> None:
    """Print a result's summary, its `DataRows`, a short table, or a dictionary."""
    if value is None:
        return
    if isinstance(value, Failure):
        show(value.value, as_json)
        raise typer.Exit(1)
    if as_json:
        _show_json(_table(value.source) if isinstance(value, DataRows) else value)
    elif isinstance(value, DataRows):
        _show_rows(_table(value.source))
    elif isinstance(value, dict):
        typer.echo("\n".join(f"{name}: {item}" for name, item in value.items()))
    else:
        typer.echo(aligned(_table(value)) if _is_table(value) else value)


def aligned(table: Any) -> str:
    """A table for reading. A last column of `nodes` may be any length, so it is not padded."""
    rest = table.drop(columns="nodes") if table.columns[-1] == "nodes" else table
    lines = rest.to_string(index=False, float_format="{:.4g}".format).split("\n")
    if rest is not table:
        ends = ["nodes", *table["nodes"]]
        lines = [f"{line}  {end}" for line, end in zip(lines, ends, strict=True)]
    return "\n".join(lines)


def _is_table(value: Any) -> bool:
    return hasattr(value, "to_json")  # Spares the import of pandas.


def _table(value: Any) -> Any:
    table = value if _is_table(value) else value.to_frame()
    return table.reset_index() if any(table.index.names) else table


def _show_json(value: Any) -> None:
    from pydantic_core import to_json

    if _is_table(value):
        value = _table(value).to_dict("records")
    elif not isinstance(value, dict):
        value = {"kind": type(value).__name__, **value.summary, "store": value.url}
    typer.echo(to_json(value, inf_nan_mode="null", fallback=lambda number: number.tolist()))


def _show_rows(table: Any) -> None:
    if sys.stdout.isatty():
        typer.echo(table.to_string(index=False, max_rows=MAX_ROWS_ON_SCREEN))
        if len(table) > MAX_ROWS_ON_SCREEN:
            typer.echo(f"For all {len(table):,} rows, give -o FILE.csv.", err=True)
        return
    with tempfile.TemporaryDirectory() as folder:
        dg.export(table, file := Path(folder, "rows.tsv"))
        with file.open("rb") as rows:
            shutil.copyfileobj(rows, sys.stdout.buffer)
    sys.stdout.buffer.flush()
