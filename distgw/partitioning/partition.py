"""Balanced k-way partitions."""

from typing import Any

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, frozen
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.quotient import cut_weights
from distgw.io.convert import as_graph
from distgw.partitioning.multilevel import cut_into
from distgw.runtime import Client, Facts, Footprint, Location, Part, Run
from distgw.runtime.run import run_job


class Partition(NodeResult):
    """Parts with about equally many nodes, and little weight between them."""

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


def partition(
    graph: Any,
    n_parts: int,
    *,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Partition:
    """Cut a graph into `n_parts` whose sizes are within about 3% of each other."""
    random_seed = checks.seed(random_seed)
    graph = as_graph(graph, client=client)
    n_parts = checks.whole("n_parts", n_parts, most=graph.n_nodes)

    def steps(run: Run) -> Facts:
        keep_labels(run, graph)
        found = run.once("parts", _cut, graph, n_parts, random_seed)
        return {"n_nodes": graph.n_nodes, "n_parts": n_parts, **found}

    plan = {"graph": graph, "n_parts": n_parts, "random_seed": random_seed}
    task = cutting_bytes(graph.n_nodes, 2 * graph.n_edges)
    footprint = Footprint(graph.nbytes, task, result=12 * graph.n_nodes)
    return run_job(Partition, plan, steps, footprint, out, overwrite, client)


def cutting_bytes(n_nodes: float, n_arcs: float) -> float:
    return 100 * n_nodes + 3 * n_arcs


def _cut(graph: Graph, n_parts: int, random_seed: int) -> Part:
    membership = frozen(cut_into(graph.csr, np.ones(graph.n_nodes, np.int64), n_parts, random_seed))
    cut = cut_weights(graph.csr, membership, n_parts).sum() / 2
    return {
        "membership": membership,
        "cut": cut,
        "cut_share": cut and 2 * cut / graph.strength.sum(),
        "balance": np.bincount(membership).max() * n_parts / graph.n_nodes,
    }
