"""The `distgw` command."""

import re
import sys
from typing import Annotated

import typer

from distgw.cli import (
    communities,
    demo,
    expansion,
    factorization,
    generate,
    graphs,
    jobs,
    learning,
    series,
    signals,
    trees,
)
from distgw.core.errors import DistgwError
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
    learning,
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
    try:
        app(prog_name="distgw")
    except DistgwError as error:
        sys.exit(f"distgw: {as_flags(str(error))}")


def as_flags(message: str) -> str:
    """A message with Python's keywords spelled as options: `weight=2` becomes `--weight 2`."""

    def flag(keyword: re.Match[str]) -> str:
        name, value = keyword[1].replace("_", "-"), keyword[2].strip("'")
        if value in ("True", "False") and name != "weight":
            return f"--{name}" if value == "True" else f"--no-{name}"
        return f"--{name} {value.replace('False', 'false')}".strip()

    return re.sub(r"(?<=[ (])([a-z_]+)=('[^']*'|[\w.-]*\w|)", flag, f" {message}")[1:]
