"""The command that embeds nodes."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import GraphSource, RandomSeed, command, given
from distgw.cli.output import DataRows

app = typer.Typer()


@command(app, stores=True, view=DataRows)
def embed(
    graph: GraphSource,
    dimension: Annotated[int | None, Option(help="The coordinates of a node.")] = None,
    n_epochs: Annotated[int | None, Option(help="Passes over the edges.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Place the nodes in hyperbolic space. Without -o, print their coordinates."""
    options = given(dimension=dimension, n_epochs=n_epochs, random_seed=random_seed)
    return dg.embed(graph, **options, **placement)
