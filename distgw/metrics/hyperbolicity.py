"""Gromov's hyperbolicity: how far a graph's shortest paths are from those of a tree."""

from typing import Annotated, ClassVar

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.options import Between, Seed
from distgw.core.random import generator
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.traversal import shortest_lengths
from distgw.graph.types import GraphLike
from distgw.io.convert import input_graph
from distgw.metrics.four_point import defects, largest_defect
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, Store, method

MAX_NODES_EXHAUSTIVE, DEFAULT_SAMPLE, LARGEST_SAMPLE = 512, 256, 4096
N_QUADRUPLES, ARCS_PER_TASK = 20_000, 1 << 25


class Hyperbolicity(NodeResult):
    """The largest and the typical defect of four nodes of one component.

    Examples
    --------
    >>> square = dg.hyperbolicity([(0, 1), (1, 2), (2, 3), (0, 3)])
    >>> square.delta, sorted(square.witness.tolist())
    (1.0, [0, 1, 2, 3])
    """

    dimensions: ClassVar = {"defects/witness": ("corner",)}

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


class HyperbolicityPlan(Plan[Hyperbolicity]):
    sample_size: Annotated[int, Between(4, LARGEST_SAMPLE)] | None
    random_seed: Seed

    def footprint(self, size: Size) -> Footprint:
        table = 8 * self._n_sampled(size) ** 2
        return Footprint(size.graph_bytes, 64 * size.n_nodes + 6 * table, 8 * size.n_nodes, table)

    def identity(self, graph: Graph) -> Facts:
        return vars(self) | {"graph": graph, "sample_size": self._n_sampled(graph.size)}

    def rounds(self, run: Run, graph: Graph) -> Facts:
        size, rng = self._n_sampled(graph.size), generator(self.random_seed, "sample")
        sample = np.sort(rng.choice(graph.n_nodes, size, replace=False))
        pieces = batches(size, max(ARCS_PER_TASK // (graph.n_nodes + 2 * graph.n_edges), 1))
        keep_labels(run, graph)
        run.round("distances", _shortest_paths, pieces, graph, sample)
        found = run.once("defects", _search, run.store, len(pieces), sample, self.random_seed)
        run.release("distances")
        exact = size == graph.n_nodes
        return {"n_nodes": graph.n_nodes, "sample_size": size, "exact": exact, **found}

    def _n_sampled(self, size: Size) -> int:
        default = size.n_nodes if size.n_nodes <= MAX_NODES_EXHAUSTIVE else DEFAULT_SAMPLE
        return min(self.sample_size or default, size.n_nodes)


@method(HyperbolicityPlan)
def hyperbolicity(
    graph: GraphLike,
    *,
    sample_size: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Hyperbolicity:
    """The four-point hyperbolicity of shortest paths, on which an edge is 1 / weight long.

    Parameters
    ----------
    $graph
    sample_size : int, optional
        The number of random nodes whose quadruples are all searched, from 4 to 4,096. By default
        every node of a graph of up to 512, which is exact, and otherwise 256.
    $random_seed
    $out
    $client

    Returns
    -------
    Hyperbolicity
        The largest defect, four nodes that attain it, and the mean defect.

    Examples
    --------
    >>> dg.hyperbolicity(dg.generate.torus(4)).delta
    2.0
    """
    plan = HyperbolicityPlan(sample_size, random_seed)
    return plan.run(out, overwrite, client, graph=input_graph(graph, client=client))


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
