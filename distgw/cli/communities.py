"""Commands that find all of a graph's communities."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.command import GraphSource, NTrials, RandomSeed, command, given
from distgw.cli.inputs import stored
from distgw.cli.output import DataRows
from distgw.core.errors import InputError
from distgw.core.urls import redacted

app = typer.Typer()


@command(app, stores=True, view=DataRows)
def communities(
    graph: GraphSource,
    n_communities: Annotated[int | None, Option(help="Find exactly this many.")] = None,
    resolution: Annotated[float | None, Option(help="Find one level, at this resolution.")] = None,
    method: Annotated[str | None, Option(help="auto, mmf or spectral.")] = None,
    n_reps: Annotated[int | None, Option(help="mmf: the number of factorizations.")] = None,
    k: Annotated[int | None, Option(help="mmf: the most indices in a rotation.")] = None,
    f_drop: Annotated[float | None, Option(help="mmf: the share of them that retire.")] = None,
    t_drop: Annotated[str | None, Option(help="mmf: retire by loss, frequency or detail.")] = None,
    clustering: Annotated[str | None, Option(help="mmf: louvain or linkage.")] = None,
    levels: Annotated[bool, Option("--levels", help="Print the scores of every level.")] = False,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Find communities at every scale, and pick one. Without -o, print each node's community."""
    options = given(n_communities=n_communities, method=method, clustering=clustering)
    options |= given(resolution=resolution, n_reps=n_reps, k=k, f_drop=f_drop, t_drop=t_drop)
    found = dg.communities(graph, **options, random_seed=random_seed, **placement)
    return found.scores.reset_index() if levels else found


@command(app)
def score(
    graph: GraphSource,
    found: Annotated[str, Option(help="A store or file of communities.")],
    truth: Annotated[str | None, Option(help="The true ones, if the graph has none.")] = None,
) -> Any:
    """Score communities on their graph, and against true ones."""
    return dg.evaluate.scores(graph, stored(found), stored(truth))


@command(app)
def study(
    graphs: Annotated[list[str], Argument(help="Graph stores, or graph files.")],
    method: Annotated[
        list[str] | None,
        Option(help="auto, mmf, spectral, leiden, infomap or nested_sbm. May be repeated."),
    ] = None,
    truth: Annotated[
        list[str] | None, Option(help="True communities: a file for each graph.")
    ] = None,
    n_trials: NTrials = None,
    observed: Annotated[
        float | None, Option(help="Predict links from this share of edges.")
    ] = None,
    random_seed: RandomSeed = 0,
) -> Any:
    """Compare methods of finding communities, with standard errors."""
    if truth and len(truth) != len(graphs):
        raise InputError(f"Give --truth once for each of the {len(graphs)} graphs, or not at all.")
    sources = zip(graphs, truth, strict=True) if truth else graphs
    datasets = dict(zip(map(redacted, graphs), sources, strict=True))
    options = given(methods=method, n_trials=n_trials, observed=observed)
    return dg.evaluate.study(datasets, **options, random_seed=random_seed)
