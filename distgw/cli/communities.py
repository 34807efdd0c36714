"""Commands that find all of a graph's communities."""

import typer

app = typer.Typer()
