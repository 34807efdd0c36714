"""Distances between any nodes: along random spanning trees, or by effective resistance."""

from collections.abc import Iterable
from typing import ClassVar, Literal, TypeAlias, cast

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import InputError
from distgw.core.options import Count, Seed
from distgw.electrical import cuts
from distgw.electrical.method_choice import MAX_NODES_EXACT, exact_footprint
from distgw.electrical.moments import stored_moments
from distgw.electrical.random_currents import currents_footprint
from distgw.electrical.sampling import check_finite
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.pairs import as_pairs
from distgw.graph.traversal import components
from distgw.graph.types import GraphLike, Label
from distgw.io.convert import input_graph
from distgw.linalg.laplacian import COLUMNS_PER_SOLVE
from distgw.metrics import pair_samples
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, Store, method
from distgw.trees.spanning import sampler_bytes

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

    revision: ClassVar = 2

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

    revision: ClassVar = 2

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


def _draws_by_part(size: Size, n_draws: int) -> list[range]:
    per_part = WORK_PER_TASK // (size.n_nodes + size.n_queries)
    return batches(n_draws, max(-(-n_draws // MAX_PARTS), per_part, 1))


def _solves_by_part(n_solves: int) -> list[range]:
    return batches(n_solves, COLUMNS_PER_SOLVE * -(-n_solves // (COLUMNS_PER_SOLVE * MAX_PARTS)))


def _footprint(size: Size, metric: str, n_draws: int) -> Footprint:
    n_parts = len(_draws_by_part(size, n_draws))
    if metric != "resistance":
        shared = cuts.cuts_bytes(size) if size.weighted else sampler_bytes(size)
        work = Footprint(shared, cuts.TASK_BYTES_PER_NODE * size.n_nodes)
    elif size.n_nodes <= MAX_NODES_EXACT:
        work, n_parts = exact_footprint(size), 1
    else:
        work, n_parts = currents_footprint(size), max(n_parts, len(_solves_by_part(n_draws)))
    return Footprint(
        shared=work.shared + 24 * size.n_queries,
        task=work.task + (120 if metric == "resistance" else 64) * size.n_queries,
        result=40 * size.n_queries,
        intermediate=16 * size.n_queries * n_parts,
    )


def _measure(
    run: Run, graph: Graph, pairs: Pairs | None, metric: str, n_draws: int, random_seed: int
) -> Facts:
    """Without `pairs`, the edges are measured."""
    n_pairs = graph.n_edges if pairs is None else len(pairs[0])
    keep_labels(run, graph)
    run.once("pairs", _keep_pairs, graph, pairs)
    found = _solve(run, graph, pairs, n_draws) if pairs and metric == "resistance" else None
    sizes = {"n_nodes": graph.n_nodes, "n_pairs": n_pairs, "n_draws": None if found else n_draws}
    if found is None:
        tasks = _draws_by_part(graph.size._replace(n_queries=n_pairs), n_draws)
        run.round("samples", pair_samples.drawn, tasks, graph, run.store, metric, random_seed)
        found = run.once("values", _mean_of_samples, graph, run.store, metric, tasks)
    run.release("samples")
    return {"metric": metric, **sizes, **found}


def _solve(run: Run, graph: Graph, pairs: Pairs, max_solves: int) -> Facts | None:
    """Write exact resistances, unless they take more solves than random currents would."""
    n_pairs, n_sites = len(pairs[0]), len(pair_samples.sites_of(*pairs))
    by_site = False
    if graph.n_nodes <= MAX_NODES_EXACT:
        parts = [run.once("samples", pair_samples.from_matrix, graph, run.store)]
    elif min(n_pairs, n_sites) <= max_solves:
        by_site = n_sites < n_pairs
        solve = pair_samples.solved_sites if by_site else pair_samples.solved_pairs
        parts = run.round(
            "samples", solve, _solves_by_part(min(n_pairs, n_sites)), graph, run.store
        )
    else:
        return None
    return run.once("values", _sum_of_terms, graph, run.store, len(parts), by_site)


def _keep_pairs(graph: Graph, pairs: Pairs | None) -> Part:
    sources, targets = graph.edges()[0].T if pairs is None else pairs
    parts = components(graph.csr)
    one, other = parts.label[sources], parts.label[targets]
    size = np.where(one == other, np.diff(parts.starts)[one], 0).astype(np.int32)
    return {"source": frozen(sources), "target": frozen(targets), "component_size": size}


def _sum_of_terms(graph: Graph, store: Store, n_parts: int, by_site: bool) -> Part:
    def total(name: str) -> Array:
        return np.asarray(sum(store.read("samples", part, name) for part in range(n_parts)))

    resistance = total("term")
    if by_site:
        resistance = pair_samples.resolved(graph, store, resistance, total("to_ground"))
    return _values(graph, store, resistance, np.zeros_like(resistance), np.inf)


def _mean_of_samples(graph: Graph, store: Store, metric: str, tasks: list[range]) -> Part:
    moments = stored_moments(store, "samples", tasks)
    if metric != "partition":
        stderr = moments.cautious_stderr if graph.weighted else moments.stderr
        return _values(graph, store, moments.mean, stderr, np.inf)
    # The random root separates two nodes just when it is one of the inner nodes of their path.
    others = np.maximum(store.read("pairs", 0, "component_size") - 2, 1)
    similarity = 1 - np.maximum(moments.mean - 1, 0) / others
    return _values(graph, store, similarity, moments.stderr / others, 0)


def _values(graph: Graph, store: Store, mean: Array, stderr: Array, if_apart: float) -> Part:
    check_finite(graph, mean)
    joined = store.read("pairs", 0, "component_size") > 0
    return {
        "mean": np.where(joined, mean, if_apart),
        "stderr": np.where(joined, stderr, 0),
        "average": float(mean[joined].mean()) if joined.any() else None,
    }
