"""Commands that measure distances."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import GraphSource, NTrees, RandomSeed, command, given
from distgw.cli.inputs import labels, pairs_in
from distgw.cli.output import DataRows
from distgw.core.errors import InputError

app = typer.Typer()


@command(app, stores=True, view=DataRows)
def distances(
    graph: GraphSource,
    pairs: Annotated[str | None, Option(help="A file with two nodes on each line.")] = None,
    source: Annotated[str | None, Option(help="In place of pairs, a node to start from.")] = None,
    target: Annotated[
        list[str] | None, Option(help="A node to reach: by default all. May be repeated.")
    ] = None,
    metric: Annotated[str | None, Option(help="tree, partition or resistance.")] = None,
    n_draws: Annotated[int | None, Option(help="How many trees or currents to draw.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Measure the distances between pairs of nodes. Without -o, print them."""
    if bool(pairs) == bool(source) or (pairs and target):
        raise InputError("Give either --pairs FILE, or --source NODE and any --target.")
    read = dg.as_graph(graph)
    if pairs:
        sources, targets = pairs_in(read, pairs)
    else:
        sources = labels(read, [str(source)])[0]
        targets = labels(read, target) if target else read.nodes
    options = given(metric=metric, n_draws=n_draws, random_seed=random_seed)
    return dg.distances(read, sources, targets, **options, **placement)


@command(app, stores=True)
def stretch(
    graph: GraphSource, n_trees: NTrees = None, random_seed: RandomSeed = 0, **placement: Any
) -> Any:
    """Measure how much random spanning trees lengthen each edge."""
    return dg.stretch(graph, **given(n_trees=n_trees), random_seed=random_seed, **placement)


@command(app, stores=True)
def hyperbolicity(
    graph: GraphSource,
    sample_size: Annotated[int | None, Option(help="How many nodes are searched.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Measure how far shortest paths are from those of a tree."""
    return dg.hyperbolicity(graph, sample_size=sample_size, random_seed=random_seed, **placement)
