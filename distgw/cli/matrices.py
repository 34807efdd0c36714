"""Commands that partition and factorize."""

import typer

app = typer.Typer()
