"""Commands that find all of a graph's communities."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import GraphSource, RandomSeed, command, given

app = typer.Typer()


@command(app, stores=True)
def communities(
    graph: GraphSource,
    n_communities: Annotated[int | None, Option(help="Find exactly this many.")] = None,
    method: Annotated[str | None, Option(help="auto, mmf or spectral.")] = None,
    levels: Annotated[bool, Option("--levels", help="Print the scores of every level.")] = False,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Find communities at every scale, and pick one. Without -o, print each node's community."""
    options = given(n_communities=n_communities, method=method)
    found = dg.communities(graph, **options, random_seed=random_seed, **placement)
    if levels:
        return found.scores
    return found if placement["out"] else found.to_frame()
