"""Datasets by methods by trials, as one round of independent tasks."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from distgw.community.evaluation.baselines import Method, check_method, find
from distgw.community.evaluation.link_prediction import check_links, link_scores
from distgw.community.evaluation.scores import scores, sets_of
from distgw.core import checks
from distgw.core.arrays import Ragged
from distgw.core.errors import InputError
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeSets
from distgw.io.convert import as_graph
from distgw.runtime import Client, Facts, Footprint, Part, Result, Run
from distgw.runtime.run import run_job

Methods = Sequence[str] | Mapping[Any, Method]


class Study(Result):
    """The scores of every trial, on their way back from the tasks."""


def study(
    datasets: Mapping[Any, Any],
    methods: Methods = ("auto", "leiden"),
    *,
    n_trials: int = 10,
    observed: float | None = None,
    random_seed: int = 0,
    client: Client = None,
) -> pd.DataFrame:
    """A row for each `dataset`, `method` and `score`, with its `mean`, `stderr` and `n_trials`.

    Args:
        datasets: By name, a graph or a pair `(graph, truth)`.
        methods: Names: "auto", "mmf", "spectral", igraph's "leiden" and "infomap", or graph-tool's
            "nested_sbm". Or by any name: one of those, options for `communities`, or a function
            of a graph and a random seed that returns a partition.
        observed: Score link prediction and description instead, with this share of edges shown.
    """
    from dask.tokenize import tokenize

    listed = [methods] if isinstance(methods, str) else methods
    named = dict(listed) if isinstance(listed, Mapping) else {str(each): each for each in listed}
    if not (isinstance(datasets, Mapping) and datasets and named):
        raise InputError("Give at least one method, and datasets by name, such as {'mine': graph}.")
    for method in named.values():
        check_method(method)
    seeds = range(checks.seed(random_seed), random_seed + checks.whole("n_trials", n_trials))
    graphs, truths = zip(*(_dataset(each, client) for each in datasets.values()), strict=True)
    if observed is not None:
        observed = checks.number("observed", observed, 0, 1)
        for name, graph in zip(datasets, graphs, strict=True):
            check_links(name, graph)
    trials = list(itertools.product(range(len(graphs)), named.values(), seeds))

    def steps(run: Run) -> Facts:
        found = run.round("trials", _trial_part, trials, graphs, truths, observed)
        return {"trials": [facts["scores"] for facts in found]}

    plan = {f"graph {index}": graph for index, graph in enumerate(graphs)} | {
        "truths": truths,
        "methods": tokenize(list(named.values())),
        "seeds": [seeds.start, seeds.stop],
        "observed": observed,
    }
    # Each trial is a job of its own, which claims the memory of its tasks.
    footprint = Footprint(shared=max(graph.nbytes for graph in graphs))
    results = run_job(Study, plan, steps, footprint, None, False, client).summary["trials"]
    names = itertools.product(datasets, named, seeds)
    rows = [
        (dataset, method, score, value)
        for (dataset, method, _), figures in zip(names, results, strict=True)
        for score, value in figures
    ]
    keys = ["dataset", "method", "score"]
    table = pd.DataFrame(rows, columns=[*keys, "value"]).astype({"value": float})
    values = table.groupby(keys, sort=False)["value"]
    return values.agg(mean="mean", stderr="sem", n_trials="count").reset_index()


def link_prediction(
    graph: Any,
    methods: Methods = ("auto",),
    *,
    observed: float = 0.8,
    n_trials: int = 10,
    random_seed: int = 0,
    client: Client = None,
) -> pd.DataFrame:
    """Areas under the ROC curve, for communities that were found on the `observed` share of edges.

    A method that overfits scores low on `link_prediction`, which ranks the hidden edges; one that
    underfits scores low on `link_description`, which ranks the observed ones.
    """
    options: Facts = {"n_trials": n_trials, "random_seed": random_seed, "client": client}
    table = study({"the graph": graph}, methods, observed=observed, **options)
    return table.drop(columns="dataset")


def _dataset(source: Any, client: Client) -> tuple[Graph, Ragged | None]:
    graph, truth = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
    graph = as_graph(graph, client=client)
    return graph, None if truth is None else sets_of(graph, truth).positions


def _trial_part(
    graphs: Sequence[Graph],
    truths: Sequence[Ragged | None],
    observed: float | None,
    trial: tuple[int, Method, int],
) -> Part:
    dataset, method, random_seed = trial
    graph, truth = graphs[dataset], truths[dataset]
    if observed is None:
        true_sets = None if truth is None else NodeSets(graph.nodes, truth)
        figures = scores(graph, find(method, graph, random_seed), true_sets)
    else:
        figures = link_scores(graph, method, observed, random_seed)
    return {
        "scores": [[name, None if np.isnan(value) else value] for name, value in figures.items()]
    }
