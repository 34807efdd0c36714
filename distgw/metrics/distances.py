"""Distances between any nodes: along random spanning trees, or by effective resistance."""

from collections.abc import Iterable
from typing import ClassVar, Literal, TypeAlias, cast

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import InputError
from distgw.core.options import Count, Seed
from distgw.electrical.estimators import CURRENTS, TREES
from distgw.electrical.resistance import MAX_NODES_EXACT
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.pairs import as_pairs
from distgw.graph.traversal import components
from distgw.graph.types import GraphLike, Label
from distgw.io.convert import as_graph
from distgw.metrics import pair_samples
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, Store, method

DEFAULT_DRAWS = {"tree": 64, "partition": 64, "resistance": 256}
MAX_PARTS, WORK_PER_TASK = 32, 1 << 21

Pairs: TypeAlias = tuple[Array, Array]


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

    def check(self) -> None:
        self.fill(n_draws=self.n_draws or DEFAULT_DRAWS[self.metric])

    def size(self, graph: Graph, pairs: Pairs) -> Size:
        return graph.size._replace(n_queries=len(pairs[0]))

    def footprint(self, size: Size) -> Footprint:
        return _footprint(size, self.metric, cast(int, self.n_draws))

    def rounds(self, run: Run, graph: Graph, pairs: Pairs) -> Facts:
        return _measure(run, graph, pairs, self.metric, cast(int, self.n_draws), self.random_seed)


class StretchPlan(Plan[Distances]):
    n_trees: Count
    random_seed: Seed

    def footprint(self, size: Size) -> Footprint:
        return _footprint(size._replace(n_queries=size.n_edges), "stretch", self.n_trees)

    def rounds(self, run: Run, graph: Graph) -> Facts:
        return _measure(run, graph, None, "stretch", self.n_trees, self.random_seed)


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
        6,000 nodes, and for at most `n_draws` pairs.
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
    graph = as_graph(graph, client=client)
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
        How many trees to draw. They are those of `spanning_trees`.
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
    return plan.run(out, overwrite, client, graph=as_graph(graph, client=client))


def _pieces(size: Size, metric: str, n_draws: int) -> tuple[list[range], bool, bool]:
    n_pairs = size.n_queries
    dense = metric == "resistance" and size.n_nodes <= MAX_NODES_EXACT
    if dense or (metric == "resistance" and (n_pairs <= n_draws or not size.n_edges)):
        return batches(n_pairs, n_pairs if dense else max(-(-n_pairs // MAX_PARTS), 4)), True, dense
    per_part = max(-(-n_draws // MAX_PARTS), WORK_PER_TASK // (size.n_nodes + n_pairs), 1)
    return batches(n_draws, per_part), False, False


def _footprint(size: Size, metric: str, n_draws: int) -> Footprint:
    pieces, exact, dense = _pieces(size, metric, n_draws)
    prepared = (CURRENTS if metric == "resistance" else TREES).prepared_bytes(size)
    return Footprint(
        shared=prepared + 24 * size.n_queries,
        task=64 * size.n_queries + (16 * size.n_nodes**2 if dense else 150 * size.n_nodes),
        result=40 * size.n_queries,
        intermediate=16 * size.n_queries * (1 if exact else len(pieces)),
    )


def _measure(
    run: Run, graph: Graph, pairs: Pairs | None, metric: str, n_draws: int, random_seed: int
) -> Facts:
    """Without `pairs`, the edges are measured."""
    n_pairs = graph.n_edges if pairs is None else len(pairs[0])
    pieces, exact, dense = _pieces(graph.size._replace(n_queries=n_pairs), metric, n_draws)
    keep_labels(run, graph)
    run.once("pairs", _keep_pairs, graph, pairs)
    if exact:
        run.round("samples", pair_samples.solved, pieces, graph, run.store, dense)
    else:
        run.round("samples", pair_samples.drawn, pieces, graph, run.store, metric, random_seed)
    found = run.once("values", _combine, run.store, metric, exact, [*map(len, pieces)])
    run.release("samples")
    sizes = {"n_nodes": graph.n_nodes, "n_pairs": n_pairs, "n_draws": None if exact else n_draws}
    return {"metric": metric, **sizes, **found}


def _keep_pairs(graph: Graph, pairs: Pairs | None) -> Part:
    sources, targets = graph.edges()[0].T if pairs is None else pairs
    parts = components(graph.csr)
    one, other = parts.label[sources], parts.label[targets]
    size = np.where(one == other, np.diff(parts.starts)[one], 0).astype(np.int32)
    return {"source": frozen(sources), "target": frozen(targets), "component_size": size}


def _combine(store: Store, metric: str, exact: bool, counts: list[int]) -> Part:
    def each(name: str) -> Iterable[Array]:
        return (store.read("samples", part, name) for part in range(len(counts)))

    if exact:
        mean = np.concatenate(list(each("mean")))
        stderr = np.zeros_like(mean)
    else:
        mean, stderr = pair_samples.pooled(zip(counts, each("mean"), each("spread"), strict=True))
    size = store.read("pairs", 0, "component_size")
    if metric == "partition":
        # The random root separates two nodes just when it is one of the inner nodes of their path.
        others = np.maximum(size - 2, 1)
        mean, stderr = np.where(size > 0, 1 - np.maximum(mean - 1, 0) / others, 0), stderr / others
    else:
        mean = np.where(size > 0, mean, np.inf)
    overall = float(mean[size > 0].mean()) if size.any() else None
    return {"mean": mean, "stderr": np.where(size > 0, stderr, 0), "average": overall}
