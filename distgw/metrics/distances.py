"""Distances between any nodes: along random spanning trees, or by effective resistance."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import InputError
from distgw.electrical.estimators import CURRENTS, TREES
from distgw.electrical.resistance import MAX_NODES_EXACT
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.pairs import as_pairs
from distgw.graph.traversal import components
from distgw.io.convert import as_graph
from distgw.metrics import pair_samples
from distgw.runtime import Client, Facts, Footprint, Location, Part, Run, Store
from distgw.runtime.run import run_job

DEFAULT_DRAWS = {"tree": 64, "partition": 64, "stretch": 64, "resistance": 256}
MAX_PARTS, WORK_PER_TASK = 32, 1 << 21


class Distances(NodeResult):
    """A value for each pair of nodes, in the order in which the pairs were given."""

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


def distances(
    graph: Any,
    sources: Any,
    targets: Any,
    *,
    metric: str = "tree",
    n_draws: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Distances:
    """The distance from each source to its target: infinite if they are in different components.

    Args:
        sources, targets: As many node labels on each side, or a single one on either.
        metric: "tree" is the mean length of the path in a random spanning tree, where an edge is
            1 / weight long. "partition" is a similarity from 0 to 1: the chance that a random
            third node of the component is off that path. "resistance" is the effective resistance.
        n_draws: How many trees (default 64) or random currents (256) to draw. Resistances are
            exact up to 6,000 nodes, and for at most `n_draws` pairs.
    """
    metric = checks.choice("metric", metric, ("tree", "partition", "resistance"))
    graph = as_graph(graph, client=client)
    pairs = as_pairs(graph, sources, targets)
    return _measure(graph, pairs, metric, n_draws, random_seed, out, overwrite, client)


def stretch(
    graph: Any,
    *,
    n_trees: int = 64,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Distances:
    """For each edge, how many times longer the way between its ends is in a random spanning tree.

    The trees are those of `spanning_trees`. The summary's `average` is over trees and edges.
    """
    n_trees = checks.whole("n_trees", n_trees)
    graph = as_graph(graph, client=client)
    return _measure(graph, None, "stretch", n_trees, random_seed, out, overwrite, client)


def _measure(
    graph: Graph,
    pairs: tuple[Array, Array] | None,
    metric: str,
    n_draws: int | None,
    random_seed: int,
    out: Location | None,
    overwrite: bool,
    client: Client,
) -> Distances:
    """Without `pairs`, the edges are measured."""
    count = checks.whole("n_draws", DEFAULT_DRAWS[metric] if n_draws is None else n_draws)
    random_seed = checks.seed(random_seed)
    n_pairs = graph.n_edges if pairs is None else len(pairs[0])
    if pairs is not None and not n_pairs:
        raise InputError("There are no pairs. Give at least one source and one target.")
    dense = metric == "resistance" and graph.n_nodes <= MAX_NODES_EXACT
    exact = dense or (metric == "resistance" and (n_pairs <= count or not graph.n_edges))
    draws_per_part = max(-(-count // MAX_PARTS), WORK_PER_TASK // (graph.n_nodes + n_pairs), 1)
    pieces = batches(count, draws_per_part)
    if exact:
        pieces = batches(n_pairs, n_pairs if dense else max(-(-n_pairs // MAX_PARTS), 4))

    def steps(run: Run) -> Facts:
        keep_labels(run, graph)
        run.once("pairs", _keep_pairs, graph, pairs)
        if exact:
            run.round("samples", pair_samples.solved, pieces, graph, run.store, dense)
        else:
            run.round("samples", pair_samples.drawn, pieces, graph, run.store, metric, random_seed)
        found = run.once("values", _combine, run.store, metric, exact, [*map(len, pieces)])
        run.release("samples")
        sizes = {"n_nodes": graph.n_nodes, "n_pairs": n_pairs, "n_draws": None if exact else count}
        return {"metric": metric, **sizes, **found}

    plan: Facts = {"graph": graph, "pairs": pairs, "metric": metric}
    plan |= {"n_draws": count, "random_seed": random_seed}
    footprint = Footprint(
        shared=(CURRENTS if metric == "resistance" else TREES).prepared_bytes(graph.size)
        + 24 * n_pairs,
        task=64 * n_pairs + (16 * graph.n_nodes**2 if dense else 150 * graph.n_nodes),
        result=n_pairs * (40 + 16 * (1 if exact else len(pieces))),
    )
    return run_job(Distances, plan, steps, footprint, out, overwrite, client)


def _keep_pairs(graph: Graph, pairs: tuple[Array, Array] | None) -> Part:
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
