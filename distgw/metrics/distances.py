"""Distances between any nodes: along random spanning trees, or by effective resistance."""

from collections.abc import Iterable
from typing import ClassVar, Literal, cast

import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.options import Count, Seed
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult
from distgw.graph.pairs import as_pairs
from distgw.graph.types import GraphLike, Label
from distgw.io.convert import input_graph
from distgw.metrics import pair_rounds
from distgw.metrics.pair_rounds import Pairs
from distgw.runtime import Client, Facts, Footprint, Location, Plan, Run, Size, method

DEFAULT_DRAWS = {"tree": 64, "partition": 64, "resistance": 256}


class Distances(NodeResult):
    """A value for each pair of nodes, in the order in which the pairs were given.

    Attributes
    ----------
    values, stderr : ndarray of float64
        Each pair's value, and its standard error.

    Examples
    --------
    >>> dg.distances([("a", "b"), ("b", "c")], "a", ["b", "c"]).values
    array([1., 2.])
    """

    dimensions: ClassVar = {"pairs/*": ("pair",), "values/*": ("pair",)}

    def __len__(self) -> int:
        return int(self.summary["n_pairs"])

    @property
    def values(self) -> Array:
        return self.store.read("values", 0, "mean")

    @property
    def stderr(self) -> Array:
        """The standard error of each value: 0 where it is exact."""
        return self.store.read("values", 0, "stderr")

    def to_frame(self) -> pd.DataFrame:
        """`source`, `target`, then `distance`, `similarity` or `stretch`, and `stderr`."""
        ends = {end: self.nodes[self.store.read("pairs", 0, end)] for end in ("source", "target")}
        names = {"partition": "similarity", "stretch": "stretch"}
        name = names.get(self.summary["metric"], "distance")
        return pd.DataFrame({**ends, name: self.values, "stderr": self.stderr})


class DistancesPlan(Plan[Distances]):
    """Its input `pairs` holds the positions of the sources and of the targets."""

    metric: Literal["tree", "partition", "resistance"]
    n_draws: Count | None
    random_seed: Seed

    revision: ClassVar = 2

    def check(self) -> None:
        self.fill(n_draws=self.n_draws or DEFAULT_DRAWS[self.metric])

    def size(self, graph: Graph, pairs: Pairs) -> Size:
        return graph.size._replace(n_queries=len(pairs[0]))

    def footprint(self, size: Size) -> Footprint:
        return pair_rounds.footprint(size, self.metric, cast(int, self.n_draws))

    def rounds(self, run: Run, graph: Graph, pairs: Pairs) -> Facts:
        return pair_rounds.measure(
            run, graph, pairs, self.metric, cast(int, self.n_draws), self.random_seed
        )


class StretchPlan(Plan[Distances]):
    n_trees: Count
    random_seed: Seed

    revision: ClassVar = 2

    def footprint(self, size: Size) -> Footprint:
        return pair_rounds.footprint(size._replace(n_queries=size.n_edges), "stretch", self.n_trees)

    def rounds(self, run: Run, graph: Graph) -> Facts:
        return pair_rounds.measure(run, graph, None, "stretch", self.n_trees, self.random_seed)


@method(DistancesPlan)
def distances(
    graph: GraphLike,
    sources: Label | Iterable[Label],
    targets: Label | Iterable[Label],
    *,
    metric: Literal["tree", "partition", "resistance"] = "tree",
    n_draws: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Distances:
    """The distance from each source to its target: infinite if they are in different components.

    Parameters
    ----------
    $graph
    sources, targets : label or sequence of labels
        As many nodes on each side, or a single one on either.
    metric : {"tree", "partition", "resistance"}, default "tree"
        "tree" is the mean length of the path in a random spanning tree, where an edge is
        1 / weight long. "partition" is a similarity from 0 to 1: the chance that a random third
        node of the component is off that path. "resistance" is the effective resistance.
    n_draws : int, optional
        How many trees (default 64) or random currents (256) to draw. Resistances are exact up to
        6,000 nodes, and if there are at most `n_draws` pairs, or that many distinct nodes in them.
    $random_seed
    $out
    $client

    Returns
    -------
    Distances
        A value and its standard error for each pair.

    Examples
    --------
    >>> square = [(0, 1), (1, 2), (2, 3), (0, 3)]
    >>> dg.distances(square, 0, [1, 2], metric="resistance").values.round(6)
    array([0.75, 1.  ])
    """
    plan = DistancesPlan(metric, n_draws, random_seed)
    graph = input_graph(graph, client=client)
    pairs = as_pairs(graph, sources, targets)
    if not len(pairs[0]):
        raise InputError("There are no pairs. Give at least one source and one target.")
    return plan.run(out, overwrite, client, graph=graph, pairs=pairs)


@method(StretchPlan)
def stretch(
    graph: GraphLike,
    *,
    n_trees: int = 64,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Distances:
    """For each edge, how many times longer the way between its ends is in a random spanning tree.

    Parameters
    ----------
    $graph
    n_trees : int, default 64
        How many trees to draw.
    $random_seed
    $out
    $client

    Returns
    -------
    Distances
        The stretch of each edge. The summary's `average` is over trees and edges.

    Examples
    --------
    >>> round(dg.stretch([(0, 1), (1, 2), (0, 2)]).summary["average"], 3)
    1.333
    """
    plan = StretchPlan(n_trees, random_seed)
    return plan.run(out, overwrite, client, graph=input_graph(graph, client=client))
