"""Commands that embed nodes and propagate labels."""

import typer

app = typer.Typer()
