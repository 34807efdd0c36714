"""The `distgw` command."""

import sys
from typing import Annotated

import typer

from distgw.cli import (
    communities,
    demo,
    embedding,
    expansion,
    factorization,
    generate,
    graphs,
    jobs,
    metrics,
    partitioning,
    propagation,
    series,
    signals,
    trees,
)
from distgw.core.errors import DistgwError, Spelling
from distgw.core.version import __version__

app = typer.Typer(
    help="Multiresolution analysis of large graphs, on local threads or a Dask cluster.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (
    graphs,
    trees,
    expansion,
    communities,
    signals,
    factorization,
    partitioning,
    metrics,
    embedding,
    propagation,
    series,
    jobs,
    demo,
):
    app.add_typer(module.app)
app.add_typer(generate.app, name="generate")


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        typer.echo(f"distgw {__version__}")
        raise typer.Exit


def main() -> None:
    Spelling.as_flags = True
    try:
        app(prog_name="distgw")
    except DistgwError as error:
        sys.exit(f"distgw: {error}")
    finally:
        Spelling.as_flags = False
