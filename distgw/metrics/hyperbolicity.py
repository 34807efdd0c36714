"""Gromov's hyperbolicity: how far a graph's shortest paths are from those of a tree."""

from typing import Any

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, batches
from distgw.core.random import generator
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.traversal import shortest_lengths
from distgw.io.convert import as_graph
from distgw.metrics.four_point import defects, largest_defect
from distgw.runtime import Client, Facts, Footprint, Location, Part, Run, Store
from distgw.runtime.run import run_job

MAX_NODES_EXHAUSTIVE, DEFAULT_SAMPLE, LARGEST_SAMPLE = 512, 256, 4096
N_QUADRUPLES, ARCS_PER_TASK = 20_000, 1 << 25


class Hyperbolicity(NodeResult):
    """The largest and the typical defect of four nodes of one component."""

    @property
    def delta(self) -> float:
        """The hyperbolicity if `exact`, and otherwise a lower bound on it."""
        return float(self.summary["delta"])

    @property
    def exact(self) -> bool:
        return bool(self.summary["exact"])

    @property
    def mean_delta(self) -> float:
        """The mean defect of four random nodes, which one long cycle does not sway."""
        return float(self.summary["mean_delta"])

    @property
    def witness(self) -> Array:
        """Four nodes whose defect is `delta`, or none if that is 0."""
        return self.nodes[self.store.read("defects", 0, "witness")]


def hyperbolicity(
    graph: Any,
    *,
    sample_size: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Hyperbolicity:
    """The four-point hyperbolicity of shortest paths, on which an edge is 1 / weight long.

    Args:
        sample_size: The number of random nodes whose quadruples are all searched. By default
            every node up to 512, which is exact, and otherwise 256.
    """
    random_seed = checks.seed(random_seed)
    graph = as_graph(graph, client=client)
    if sample_size is None:
        sample_size = (
            MAX_NODES_EXHAUSTIVE if graph.n_nodes <= MAX_NODES_EXHAUSTIVE else DEFAULT_SAMPLE
        )
    size = min(checks.whole("sample_size", sample_size, 4, LARGEST_SAMPLE), graph.n_nodes)
    sample = np.sort(generator(random_seed, "sample").choice(graph.n_nodes, size, replace=False))
    pieces = batches(size, max(ARCS_PER_TASK // (graph.n_nodes + 2 * graph.n_edges), 1))

    def steps(run: Run) -> Facts:
        keep_labels(run, graph)
        run.round("distances", _shortest_paths, pieces, graph, sample)
        found = run.once("defects", _search, run.store, len(pieces), sample, random_seed)
        run.release("distances")
        exact = size == graph.n_nodes
        return {"n_nodes": graph.n_nodes, "sample_size": size, "exact": exact, **found}

    plan = {"graph": graph, "sample_size": size, "random_seed": random_seed}
    footprint = Footprint(graph.nbytes, 64 * graph.n_nodes + 48 * size**2, 8 * size**2)
    return run_job(Hyperbolicity, plan, steps, footprint, out, overwrite, client)


def _shortest_paths(graph: Graph, sample: Array, rows: range) -> Part:
    sources = sample[rows.start : rows.stop].tolist()
    return {"rows": np.stack([shortest_lengths(graph.csr, node, sample) for node in sources])}


def _search(store: Store, n_parts: int, sample: Array, random_seed: int) -> Part:
    distance = np.concatenate([store.read("distances", part, "rows") for part in range(n_parts)])
    distance = np.minimum(distance, distance.T)  # Sums from the two ends may round apart.
    component = np.isfinite(distance).argmax(axis=1)
    rng = generator(random_seed, "quadruples")
    delta, witness, mean = 0.0, sample[:0], 0.0
    for first in np.flatnonzero(np.bincount(component) >= 4):
        members = np.flatnonzero(component == first)
        within = distance[np.ix_(members, members)]
        defect, points = largest_defect(within)
        if defect > delta:
            delta, witness = defect, sample[members[points]]
        quadruples = rng.integers(len(members), size=(4, N_QUADRUPLES))
        mean += defects(within, *quadruples).mean() * len(members) / len(sample)
    longest = distance[np.isfinite(distance)].max()
    return {"delta": delta, "mean_delta": mean, "longest_distance": longest, "witness": witness}
