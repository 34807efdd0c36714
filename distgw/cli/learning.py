"""Commands that measure distances, embed nodes, propagate labels and link time series."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.command import GraphSource, RandomSeed, command, given

app = typer.Typer()


@command(app, stores=True)
def stretch(
    graph: GraphSource, n_trees: int | None = None, random_seed: RandomSeed = 0, **placement: Any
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


@command(app, stores=True)
def embed(
    graph: GraphSource,
    dimension: int | None = None,
    n_epochs: int | None = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Place the nodes in hyperbolic space. Without -o, print their coordinates."""
    options = given(dimension=dimension, n_epochs=n_epochs, random_seed=random_seed)
    found = dg.embed(graph, **options, **placement)
    return found if placement["out"] else found.to_frame()


@command(app, stores=True)
def propagate(
    graph: GraphSource,
    known: Annotated[str, Option(help="A file with a node and its label on each line.")],
    method: Annotated[
        str | None, Option(help="centered, harmonic, regularized, diffusion or trees.")
    ] = None,
    kind: Annotated[str | None, Option(help="classes or values.")] = None,
    basis: Annotated[str | None, Option(help="A store of an MMF or of tree wavelets.")] = None,
    scale: Annotated[float | None, Option(help="How far a kernel reaches.")] = None,
    noise: Annotated[float | None, Option(help="The known labels' relative variance.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Extend known classes or values to all nodes. Without -o, print them."""
    options = given(method=method, kind=kind, scale=scale, noise=noise, random_seed=random_seed)
    found = dg.propagate(
        graph, known, basis=dg.open(basis) if basis else None, **options, **placement
    )
    return found if placement["out"] else found.to_frame()


@command(app, "series-graph", stores=True)
def series_graph(
    series: Annotated[str, Argument(help="A wide or long table of time series.")],
    time: Annotated[str | None, Option(help="The column of times.")] = None,
    name: Annotated[str | None, Option(help="A long table's column of series.")] = None,
    value: Annotated[str | None, Option(help="A long table's column of readings.")] = None,
    n_neighbors: int | None = None,
    threshold: Annotated[float | None, Option(help="The semblance that an edge exceeds.")] = None,
    smoothing: Annotated[int | None, Option(help="Levels of Haar detail to remove.")] = None,
    periods: Annotated[list[float] | None, Option(help="In time steps. May be repeated.")] = None,
    min_overlap: Annotated[int | None, Option(help="The fewest shared times.")] = None,
    **placement: Any,
) -> Any:
    """Join time series that move in phase. Without -o, print the edges."""
    columns = given(time=time, name=name, value=value)
    picks = given(n_neighbors=n_neighbors, threshold=threshold, min_overlap=min_overlap)
    analysis = given(smoothing=smoothing, periods=periods)
    graph = dg.series_graph(series, **columns, **picks, **analysis, **placement)
    return graph if placement["out"] else graph.to_frame()
