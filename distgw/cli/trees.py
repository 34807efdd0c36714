"""Commands about spanning trees."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import GraphSource, NTrees, RandomSeed, command, given
from distgw.cli.output import DataRows

app = typer.Typer()


@command(app, stores=True)
def trees(
    graph: GraphSource, n_trees: NTrees = None, random_seed: RandomSeed = 0, **placement: Any
) -> Any:
    """Draw uniform spanning trees."""
    return dg.spanning_trees(graph, **given(n_trees=n_trees), random_seed=random_seed, **placement)


@command(app, stores=True, view=DataRows)
def resistance(
    graph: GraphSource,
    n_trees: NTrees = None,
    rtol: Annotated[float | None, Option(help="Draw until this RMS relative error.")] = None,
    method: Annotated[str | None, Option(help="trees or solve.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Estimate the effective resistance of every edge. Without -o, print them."""
    options = given(n_trees=n_trees, rtol=rtol, method=method, random_seed=random_seed)
    return dg.effective_resistance(graph, **options, **placement)
