"""The command that cuts a graph into parts."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import GraphSource, RandomSeed, command
from distgw.cli.output import DataRows

app = typer.Typer()


@command(app, stores=True, view=DataRows)
def partition(
    graph: GraphSource,
    n_parts: Annotated[int, Option(help="The number of parts.")],
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Cut a graph into balanced parts. Without -o, print each node's part."""
    return dg.partition(graph, n_parts, random_seed=random_seed, **placement)
