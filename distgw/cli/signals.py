"""Commands about wavelets and signals."""

import typer

app = typer.Typer()
