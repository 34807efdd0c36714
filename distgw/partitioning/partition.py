"""Balanced k-way partitions."""

from typing import ClassVar

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, frozen
from distgw.core.options import Count, Seed
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.quotient import cut_weights
from distgw.graph.types import GraphLike
from distgw.io.convert import input_graph
from distgw.partitioning.multilevel import MAX_ARCS_FOR_METIS, cut_into
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, method


class Partition(NodeResult):
    """Parts with about equally many nodes, and little weight between them.

    Attributes
    ----------
    membership : ndarray of int32
        Each node's part, from 0.
    cut : float
        The total weight of the edges between parts.
    balance : float
        The size of the largest part over the mean size.

    Examples
    --------
    >>> dg.partition([(0, 1), (1, 2), (2, 3)], 2).cut
    1.0
    """

    dimensions: ClassVar = {"parts/membership": ("node",)}

    @property
    def membership(self) -> Array:
        """Each node's part, from 0."""
        return self.derived("membership", lambda: self.store.read("parts", 0, "membership"))

    @property
    def cut(self) -> float:
        """The total weight of the edges between parts."""
        return float(self.summary["cut"])

    @property
    def balance(self) -> float:
        """The size of the largest part over the mean size."""
        return float(self.summary["balance"])

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"node": self.nodes, "part": self.membership})


class PartitionPlan(Plan[Partition]):
    n_parts: Count
    random_seed: Seed

    def footprint(self, size: Size) -> Footprint:
        task = cutting_bytes(size.n_nodes, 2 * size.n_edges)
        return Footprint(size.graph_bytes, task, result=12 * size.n_nodes)

    def rounds(self, run: Run, graph: Graph) -> Facts:
        keep_labels(run, graph)
        found = run.once("parts", _cut, graph, self.n_parts, self.random_seed)
        return {"n_nodes": graph.n_nodes, "n_parts": self.n_parts, **found}


@method(PartitionPlan)
def partition(
    graph: GraphLike,
    n_parts: int,
    *,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Partition:
    """Cut a graph into parts of about equal size, with little weight between them.

    Parameters
    ----------
    $graph
    n_parts : int
        The number of parts. Their sizes are within about 3% of each other.
    $random_seed
    $out
    $client

    Returns
    -------
    Partition

    Examples
    --------
    >>> np.bincount(dg.partition(dg.generate.torus(4), 2).membership).tolist()
    [8, 8]
    """
    plan = PartitionPlan(n_parts, random_seed)
    graph = input_graph(graph, client=client)
    checks.whole("n_parts", n_parts, most=graph.n_nodes)
    return plan.run(out, overwrite, client, graph=graph)


def cutting_bytes(n_nodes: float, n_arcs: float) -> float:
    return 100 * n_nodes + 3 * n_arcs + 64 * min(n_arcs, MAX_ARCS_FOR_METIS)


def _cut(graph: Graph, n_parts: int, random_seed: int) -> Part:
    membership = frozen(cut_into(graph.csr, np.ones(graph.n_nodes, np.int64), n_parts, random_seed))
    cut = cut_weights(graph.csr, membership, n_parts).sum() / 2
    return {
        "membership": membership,
        "cut": cut,
        "cut_share": cut and 2 * cut / graph.strength.sum(),
        "balance": np.bincount(membership).max() * n_parts / graph.n_nodes,
    }
