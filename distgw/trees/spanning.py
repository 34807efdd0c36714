"""Uniform spanning trees."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import LimitError
from distgw.core.random import stream
from distgw.core.urls import Location
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.io.convert import as_graph
from distgw.runtime.choose import Client
from distgw.runtime.job import Job, run_job
from distgw.runtime.memory import Footprint
from distgw.storage.store import Facts, Part
from distgw.trees.walk_graph import prepare
from distgw.trees.wilson import draw_tree

MAX_STEPS, MAX_STEPS_PER_NODE = 2_000_000_000, 500
NODES_PER_TASK = 1 << 22


class SpanningTrees(NodeResult):
    """Independent random spanning trees: forests, if the graph has several components."""

    def __len__(self) -> int:
        return int(self.summary["n_trees"])

    @property
    def parents(self) -> "Parents":
        """`parents[i][v]` is v's parent in tree i, as a position in `nodes`. A root is its own."""
        return Parents(self)

    def to_frame(self) -> pd.DataFrame:
        """The trees' edges: `tree`, `source` (the child) and `target` (its parent)."""
        parents = np.asarray(self.parents)
        tree, child = np.nonzero(parents != np.arange(self.n_nodes))
        source, target = self.nodes[child], self.nodes[parents[tree, child]]
        return pd.DataFrame({"tree": tree, "source": source, "target": target})


class Parents(Sequence[Array]):
    """The parent arrays, which load as they are indexed. `np.asarray` loads them all."""

    def __init__(self, trees: SpanningTrees) -> None:
        self._trees = trees
        self.shape = (len(trees), trees.n_nodes)

    def __len__(self) -> int:
        return len(self._trees)

    def __getitem__(self, which: Any) -> Any:
        if not isinstance(which, int | np.integer):
            return np.asarray(self)[which]
        trees = self._trees
        part, row = divmod(range(len(self))[which], trees.header.plan["trees_a_part"])
        return trees.derived(part, lambda: trees.store.read("trees", part, "parents"))[row]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.concatenate(self._trees.parts("trees", "parents"), dtype=dtype)


def spanning_trees(
    graph: Any,
    *,
    n_trees: int = 1,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> SpanningTrees:
    """Draw spanning trees, each with probability in exact proportion to its weights' product.

    Tree i depends only on the graph, `random_seed` and i.
    """
    n_trees, random_seed = checks.whole("n_trees", n_trees), checks.seed(random_seed)
    graph = as_graph(graph, client=client)
    trees_per_part = min(max(NODES_PER_TASK // graph.n_nodes, 1), 4096)

    def steps(job: Job) -> Facts:
        keep_labels(job, graph)
        job.run("trees", _draw_part, batches(n_trees, trees_per_part), graph, random_seed)
        return {"n_nodes": graph.n_nodes, "n_trees": n_trees}

    plan = {
        "graph": graph,
        "n_trees": n_trees,
        "random_seed": random_seed,
        "trees_a_part": trees_per_part,
    }
    footprint = Footprint(
        shared=sampler_bytes(graph),
        task=8 * graph.n_nodes * (trees_per_part + 1),
        stored=4 * graph.n_nodes * (n_trees + 2),
    )
    return run_job(SpanningTrees, plan, steps, footprint, out, overwrite, client)


def draw_trees(graph: Graph, random_seed: int, draws: range) -> Iterator[Array]:
    """In a task: the parent array of each of these draws."""
    walk_graph, chains = graph.derived("walk_graph", lambda: prepare(graph.csr, graph.strength))
    max_steps = MAX_STEPS + MAX_STEPS_PER_NODE * graph.n_nodes
    cells = np.empty(len(walk_graph.node_of), np.uint32)
    for draw in draws:
        parent = np.empty(graph.n_nodes, np.int32)
        if not draw_tree(
            walk_graph, chains, stream(random_seed, "tree", draw), max_steps, cells, parent
        ):
            raise LimitError(
                f"A random walk took over {max_steps:,} steps to draw one tree, which is the "
                "limit. Weights that differ by many orders of magnitude trap walks, and so do very "
                "long, thin strips. Clip the weights, or for resistances use method='solve'."
            )
        yield frozen(parent)


def sampler_bytes(graph: Graph) -> int:
    """The memory of the graph and of what `draw_trees` prepares from it."""
    return int(2.2 * graph.nbytes) + 70 * graph.n_nodes


def _draw_part(graph: Graph, random_seed: int, draws: range) -> Part:
    row = np.dtype((np.int32, graph.n_nodes))
    return {"parents": np.fromiter(draw_trees(graph, random_seed, draws), row, len(draws))}
