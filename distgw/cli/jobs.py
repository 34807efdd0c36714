"""Commands about job files and clusters."""

import typer

app = typer.Typer()
