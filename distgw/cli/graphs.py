"""Commands that make, describe and export stores."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.command import command

app = typer.Typer()

StorePath = Annotated[str, Argument(metavar="STORE", help="A stored graph or result.")]


@command(app, "import", stores=True)
def import_(
    sources: Annotated[list[str], Argument(help="Paths, URLs or globs.")],
    weight: Annotated[
        str | None, Option(help="The weight column's name or position from 0, or 'false'.")
    ] = None,
    merge: Annotated[str | None, Option(help="For repeats: sum, mean, max or min.")] = None,
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None,
    columns: Annotated[str | None, Option(help="The two node columns, as 'a,b' or '0,1'.")] = None,
    encoding: Annotated[str | None, Option(help="The text encoding, if not UTF-8.")] = None,
    decimal: Annotated[str | None, Option(help="The weights' decimal mark.")] = None,
    **placement: Any,
) -> Any:
    """Read a graph from files."""
    return dg.read_graph(
        sources,
        weight=weight and {"false": False, "true": True}.get(weight.lower(), column(weight)),
        merge=merge,
        header=header,
        columns=[column(name) for name in columns.split(",")] if columns else None,
        encoding=encoding,
        decimal=decimal,
        **placement,
    )


@command(app)
def info(store: StorePath) -> Any:
    """Describe a store."""
    return dg.open(store)


@command(app)
def export(
    store: StorePath,
    file: Annotated[str, Argument(help="The file to write. Its ending names the format.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write a store's table to a file."""
    dg.export(dg.open(store), file, overwrite=overwrite)


def column(text: str) -> int | str:
    """A column's position or name."""
    return int(text) if text.strip().isdecimal() else text.strip()
