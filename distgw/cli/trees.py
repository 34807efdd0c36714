"""Commands about spanning trees, and the graph as an electrical network."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import GraphSource, NTrees, RandomSeed, command, given
from distgw.cli.inputs import labels
from distgw.cli.output import DataRows

app = typer.Typer()

Rtol = Annotated[float | None, Option(help="Draw until this RMS relative error.")]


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
    rtol: Rtol = None,
    method: Annotated[str | None, Option(help="auto, trees or solve.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Estimate the effective resistance of every edge. Without -o, print them."""
    options = given(n_trees=n_trees, rtol=rtol, method=method, random_seed=random_seed)
    return dg.effective_resistance(graph, **options, **placement)


@command(app, stores=True, view=DataRows)
def currents(
    graph: GraphSource,
    source: Annotated[list[str], Option(help="A node where current enters. May be repeated.")],
    sink: Annotated[list[str], Option(help="A node where it leaves. May be repeated.")],
    **placement: Any,
) -> Any:
    """Send a unit current between two sets of nodes. Without -o, print each edge's share."""
    read = dg.as_graph(graph)
    return dg.currents(read, labels(read, source), labels(read, sink), **placement)


@command(app, "electrical-closeness", stores=True, view=DataRows)
def electrical_closeness(
    graph: GraphSource, rtol: Rtol = None, random_seed: RandomSeed = 0, **placement: Any
) -> Any:
    """Find one over each node's mean resistance to the others. Without -o, print them."""
    return dg.electrical_closeness(graph, **given(rtol=rtol), random_seed=random_seed, **placement)


@command(app, stores=True)
def sparsify(
    graph: GraphSource,
    n_edges: Annotated[int | None, Option(help="About how many: by default 8 a node.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Keep some edges, weighted so that the Laplacian is nearly the same."""
    return dg.sparsify(graph, n_edges=n_edges, random_seed=random_seed, **placement)
