"""Datasets by methods by trials, as one round of independent tasks."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from distgw.community.evaluation.baselines import Method, check_method, find, our_options
from distgw.community.evaluation.link_prediction import check_links, link_scores
from distgw.community.evaluation.scores import scores
from distgw.community.multiscale.communities import communities
from distgw.core.arrays import Ragged
from distgw.core.errors import InputError
from distgw.core.options import Count, Probability, Seed
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeSets
from distgw.graph.types import GraphLike
from distgw.io.convert import input_graph
from distgw.io.node_sets import as_communities
from distgw.runtime import Client, Facts, Footprint, Part, Plan, Result, Run, Size, method, plan_of

Methods = Sequence[str] | Mapping[Any, Method]


class Study(Result):
    """The scores of every trial, on their way back from the tasks."""


class StudyPlan(Plan[Study]):
    revision = 2

    methods: object
    """By name, each a `Method`."""
    n_trials: Count
    observed: Probability | None
    random_seed: Seed

    def check(self) -> None:
        listed: Any = [self.methods] if isinstance(self.methods, str) else self.methods
        named = dict(listed) if isinstance(listed, Mapping) else {str(m): m for m in listed}
        if not named:
            raise InputError("methods must name at least one method, such as 'auto'.")
        for each in named.values():
            check_method(each)
        self.fill(methods=named)

    @property
    def named_methods(self) -> dict[Any, Method]:
        return cast(dict[Any, Method], self.methods)

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        ours = {str(name): our_options(each) for name, each in self.named_methods.items()}
        return {name: plan_of(communities, **o) for name, o in ours.items() if o is not None}

    def size(self, truths: object = None, **graphs: Graph) -> Size:
        return max((graph.size for graph in graphs.values()), key=lambda size: size.graph_bytes)

    def footprint(self, size: Size) -> Footprint:
        """Each trial runs a plan of its own, which claims the memory of its tasks."""
        return Footprint(shared=size.graph_bytes)

    def identity(self, **inputs: Any) -> Facts:
        from dask.tokenize import tokenize

        return vars(self) | inputs | {"methods": tokenize(list(self.named_methods.values()))}

    def rounds(
        self, run: Run, truths: Sequence[Ragged | None] | None = None, **graphs: Graph
    ) -> Facts:
        seeds = range(self.random_seed, self.random_seed + self.n_trials)
        trials = list(itertools.product(range(len(graphs)), self.named_methods.values(), seeds))
        shared = list(graphs.values()), truths or [None] * len(graphs), self.observed
        found = run.round("trials", _trial_part, trials, *shared)
        return {"trials": [facts["scores"] for facts in found]}


@method(StudyPlan)
def study(
    datasets: Mapping[Any, Any],
    methods: Methods = ("auto", "leiden"),
    *,
    n_trials: int = 10,
    observed: float | None = None,
    random_seed: int = 0,
    client: Client = None,
) -> pd.DataFrame:
    """Compare methods of finding communities on several graphs.

    Parameters
    ----------
    datasets : dict
        By name, a graph or a pair `(graph, truth)`.
    methods : sequence of str or dict, default ("auto", "leiden")
        Names: "auto", "mmf", "spectral", igraph's "leiden" and "infomap", or graph-tool's
        "nested_sbm". In a dictionary, under any name: one of those, options for `communities`, or
        a function of a graph and a random seed that returns a partition.
    n_trials : int, default 10
        How often each method runs on each graph, with consecutive seeds.
    observed : float, optional
        Score link prediction and description instead, with this share of the edges shown.
    $random_seed
    $client

    Returns
    -------
    DataFrame
        A row for each `dataset`, `method` and `score`, with its `mean`, `stderr` and `n_trials`.

    Examples
    --------
    >>> graph = dg.generate.hierarchical(200, branching=[4], mixing=0.1)
    >>> table = dg.evaluate.study({"blocks": graph}, ["auto"], n_trials=2)
    >>> float(table.set_index("score").loc["ari", "mean"])
    1.0
    """
    plan = StudyPlan(methods, n_trials, observed, random_seed)
    if not (isinstance(datasets, Mapping) and datasets):
        raise InputError("Give datasets by name, such as {'mine': graph}.")
    graphs, truths = zip(*(_dataset(each, client) for each in datasets.values()), strict=True)
    if observed is not None:
        for name, graph in zip(datasets, graphs, strict=True):
            check_links(name, graph)
    inputs = {f"graph {index}": graph for index, graph in enumerate(graphs)}
    results = plan.run(None, False, client, truths=truths, **inputs).summary["trials"]
    names = itertools.product(datasets, plan.named_methods, range(plan.n_trials))
    rows = [
        (dataset, name, score, value)
        for (dataset, name, _), figures in zip(names, results, strict=True)
        for score, value in figures
    ]
    keys = ["dataset", "method", "score"]
    table = pd.DataFrame(rows, columns=[*keys, "value"]).astype({"value": float})
    values = table.groupby(keys, sort=False)["value"]
    return values.agg(mean="mean", stderr="sem", n_trials="count").reset_index()


@method(StudyPlan)
def link_prediction(
    graph: GraphLike,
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

    Parameters
    ----------
    $graph
    methods : sequence of str or dict, default ("auto",)
        As for `study`.
    observed : float, default 0.8
        The share of the edges that the methods see.
    n_trials : int, default 10
        How many times the edges are split.
    $random_seed
    $client

    Returns
    -------
    DataFrame
        A row for each `method` and `score`, with its `mean`, `stderr` and `n_trials`.

    Examples
    --------
    >>> dg.evaluate.link_prediction(dg.generate.planted(200), n_trials=2)["score"].tolist()
    ['link_prediction', 'link_description']
    """
    options: Facts = {"n_trials": n_trials, "random_seed": random_seed, "client": client}
    table = study({"the graph": graph}, methods, observed=observed, **options)
    return table.drop(columns="dataset")


def _dataset(source: Any, client: Client) -> tuple[Graph, Ragged | None]:
    graph, truth = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
    graph = input_graph(graph, client=client)
    return graph, None if truth is None else as_communities(graph, truth).positions


def _trial_part(
    graphs: Sequence[Graph],
    truths: Sequence[Ragged | None],
    observed: float | None,
    trial: tuple[int, Method, int],
) -> Part:
    dataset, finder, random_seed = trial
    graph, truth = graphs[dataset], truths[dataset]
    if observed is None:
        true_sets = None if truth is None else NodeSets(graph.nodes, truth)
        figures = scores(graph, find(finder, graph, random_seed), true_sets)
    else:
        figures = link_scores(graph, finder, observed, random_seed)
    return {
        "scores": [[name, None if np.isnan(value) else value] for name, value in figures.items()]
    }
