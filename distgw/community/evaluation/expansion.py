"""How well seed expansion recovers true communities."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from distgw.community.evaluation.scores import CommunitiesLike
from distgw.community.local.expand import MAX_SIZE, TELEPORT, TOLERANCE, expand
from distgw.community.local.plan import ExpansionMethod
from distgw.core import checks
from distgw.core.arrays import Array, Ragged
from distgw.core.errors import InputError, option
from distgw.core.options import GIVEN, Count, Given, Probability, Seed
from distgw.core.random import generator
from distgw.electrical.resistance import Resistances
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeSets
from distgw.graph.types import GraphLike
from distgw.io.convert import input_graph
from distgw.io.node_sets import as_communities, as_seed_sets
from distgw.runtime import Client, Facts, Footprint, Plan, Run, Size, method, plan_of
from distgw.runtime.table import Table, keep_table


class ExpansionTrialsPlan(Plan[Table]):
    revision = 2

    methods: tuple[ExpansionMethod, ...]
    n_trials: Count
    n_seeds: Count
    min_size: Count
    teleport: Probability
    tolerance: Probability
    max_size: Count
    resistances: Given | None
    random_seed: Seed

    def check(self) -> None:
        if not self.methods:
            raise InputError("methods must name at least one method, such as 'auto'.")

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        names = ("teleport", "tolerance", "max_size", "random_seed")
        options = {name: vars(self)[name] for name in names}
        resistances = {"germination": self.resistances}
        return {
            name: plan_of(expand, method=name, resistances=resistances.get(name), **options)
            for name in self.methods
        }

    def footprint(self, size: Size) -> Footprint:
        return Footprint(shared=size.graph_bytes)

    def rounds(
        self,
        run: Run,
        graph: Graph,
        truth: Ragged | None = None,
        resistances: Resistances | None = None,
    ) -> Facts:
        communities = graph.truth if truth is None else NodeSets(graph.nodes, truth)
        if communities is None:
            raise InputError(
                f"This graph carries no true communities. Give them with {option('truth')}."
            )
        draw = self.n_trials, self.n_seeds, self.min_size, self.random_seed
        wanted, seed_sets = draw_trials(communities, *draw)
        seeds, rows = as_seed_sets(graph, seed_sets), []
        for name, plan in self.dependencies(graph.size).items():
            given = resistances if name == "germination" else None
            find = partial(plan.run, client=run.runner, graph=graph, resistances=given)
            find(seeds=seeds.rows(range(1)))  # So that compiling and preparing are not timed.
            start = time.perf_counter()
            found = find(seeds=seeds)
            seconds = time.perf_counter() - start
            rows.append({"method": name, **score_sets(found, wanted), "seconds": seconds})
        return keep_table(run, pd.DataFrame(rows).set_index("method"))


@method(ExpansionTrialsPlan)
def expansion(
    graph: GraphLike,
    truth: CommunitiesLike | None = None,
    *,
    methods: Sequence[ExpansionMethod] = ("auto", "ppr", "germination"),
    n_trials: int = 200,
    n_seeds: int = 3,
    min_size: int = 8,
    teleport: float = TELEPORT,
    tolerance: float = TOLERANCE,
    max_size: int = MAX_SIZE,
    resistances: Resistances | None = None,
    random_seed: int = 0,
    client: Client = None,
) -> pd.DataFrame:
    """Score `expand` on random seeds from random true communities.

    Parameters
    ----------
    $graph
    truth : lists of labels, classes or path, optional
        The true communities, or each node's class, or a file of either. By default `graph.truth`.
    methods : sequence of str, default ("auto", "ppr", "germination")
        The methods of `expand` to score, all on the same trials.
    n_trials : int, default 200
        How many communities to draw, with replacement.
    n_seeds : int, default 3
        How many seeds to draw from each.
    min_size : int, default 8
        Smaller true communities are never drawn.
    teleport, tolerance, max_size, resistances : optional
        As for `expand`.
    $random_seed
    $client

    Returns
    -------
    DataFrame
        A row for each method, with the mean `f1` and its standard error, `precision`, `recall`,
        `size`, and the `seconds` that all trials took, apart from preparing the graph.

    Examples
    --------
    >>> graph = dg.generate.hierarchical(400, branching=[8], mixing=0.1)
    >>> table = dg.evaluate.expansion(graph, methods=["auto"], n_trials=10)
    >>> bool(table.loc["auto", "f1"] > 0.9)
    True
    """
    draw, given = (n_trials, n_seeds, min_size), None if resistances is None else GIVEN
    names = cast(tuple[ExpansionMethod, ...], methods)
    plan = ExpansionTrialsPlan(names, *draw, teleport, tolerance, max_size, given, random_seed)
    graph = input_graph(graph, client=client)
    true_sets = None if truth is None else as_communities(graph, truth).positions
    return plan.run(client=client, graph=graph, truth=true_sets, resistances=resistances).to_frame()


def draw_trials(
    truth: NodeSets, n_trials: int, n_seeds: int, min_size: int, random_seed: int
) -> tuple[list[Array], list[Array]]:
    """For each trial, one of the distinct true communities, and seeds from it."""
    least = max(checks.whole("min_size", min_size), checks.whole("n_seeds", n_seeds))
    large = np.flatnonzero(np.diff(truth.positions.offsets) >= least)
    eligible = list({truth.positions.row(i).tobytes(): i for i in large.tolist()}.values())
    if not eligible:
        raise InputError(f"No true community has {least} nodes. Lower min_size or n_seeds.")
    random = generator(checks.seed(random_seed), "trials")
    wanted = [truth[i] for i in random.choice(eligible, checks.whole("n_trials", n_trials))]
    return wanted, [random.choice(members, n_seeds, replace=False) for members in wanted]


def score_sets(found: Any, wanted: Sequence[Array]) -> dict[str, float]:
    """The mean agreement of each found set with the wanted one."""
    counts = [(_n_common(a, b), len(a), len(b)) for a, b in zip(found, wanted, strict=True)]
    common, size, true_size = np.array(counts).T
    f1 = pd.Series(2 * common / (size + true_size))
    return {
        "f1": f1.mean(),
        "f1_stderr": f1.sem(),
        "precision": (common / np.maximum(size, 1)).mean(),
        "recall": (common / true_size).mean(),
        "size": size.mean(),
    }


def _n_common(ours: Array, theirs: Array) -> int:
    if np.asarray(ours).dtype == object:  # On text, `isin` is quadratic.
        return len({*ours} & {*theirs})
    return int(np.isin(ours, theirs).sum())
