"""Uniform spanning trees."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, batches
from distgw.core.options import Count, Seed
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.types import GraphLike
from distgw.io.convert import input_graph
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, method
from distgw.trees.down_up import TOTAL_VARIATION
from distgw.trees.sampler import draw_tree

NODES_PER_TASK = 1 << 22


class SpanningTrees(NodeResult):
    """Independent random spanning trees: forests, if the graph has several components.

    Attributes
    ----------
    parents : sequence of ndarray of int32
        For each tree, the position in `nodes` of each node's parent. A root is its own parent.

    Examples
    --------
    >>> trees = dg.spanning_trees([("a", "b"), ("b", "c")])
    >>> trees.to_frame().shape
    (2, 3)
    """

    dimensions: ClassVar = {"trees/parents": ("tree", "node")}

    def __len__(self) -> int:
        return int(self.summary["n_trees"])

    @property
    def parents(self) -> "Parents":
        """`parents[i][v]` is v's parent in tree i, as a position in `nodes`. A root is its own."""
        return Parents(self)

    def to_frame(self) -> pd.DataFrame:
        """The trees' edges: `tree`, `source` (the child) and `target` (its parent)."""
        return pd.concat(map(self.partial_frame, range(self.n_frames)), ignore_index=True)

    @property
    def n_frames(self) -> int:
        return self.n_parts("trees")

    def partial_frame(self, piece: int) -> pd.DataFrame:
        parents = self.store.read("trees", piece, "parents")
        row, child = np.nonzero(parents != np.arange(self.n_nodes))
        tree = row + piece * self.header.plan["trees_a_part"]
        source, target = self.nodes[child], self.nodes[parents[row, child]]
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


class SpanningTreesPlan(Plan[SpanningTrees]):
    n_trees: Count
    random_seed: Seed

    revision: ClassVar = 2

    def footprint(self, size: Size) -> Footprint:
        return Footprint(
            shared=sampler_bytes(size),
            task=8 * size.n_nodes * (_trees_per_part(size) + 1),
            result=4 * size.n_nodes * (self.n_trees + 2),
        )

    def identity(self, graph: Graph) -> Facts:
        return vars(self) | {"graph": graph, "trees_a_part": _trees_per_part(graph.size)}

    def rounds(self, run: Run, graph: Graph) -> Facts:
        keep_labels(run, graph)
        draws = batches(self.n_trees, _trees_per_part(graph.size))
        parts = run.round("trees", _draw_part, draws, graph, self.random_seed)
        is_exact = all(facts["is_exact"] for facts in parts)
        law = "exact" if is_exact else f"within total variation {TOTAL_VARIATION:g}"
        return {"n_nodes": graph.n_nodes, "n_trees": self.n_trees, "law": law}


@method(SpanningTreesPlan)
def spanning_trees(
    graph: GraphLike,
    *,
    n_trees: int = 1,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> SpanningTrees:
    """Draw random spanning trees, each with probability proportional to its weights' product.

    Tree i depends only on the graph, `random_seed` and i. Any graph takes nearly linear time. The
    summary's `law` is "exact" or, where walks stay trapped, says that each tree's law is within a
    total variation of 1e-6 of that.

    Parameters
    ----------
    $graph
    n_trees : int, default 1
        The number of independent trees to draw.
    $random_seed
    $out
    $client

    Returns
    -------
    SpanningTrees
        The trees as arrays of parents. A graph of several components gives forests.

    Examples
    --------
    >>> trees = dg.spanning_trees(dg.generate.torus(4), n_trees=3)
    >>> trees.parents.shape
    (3, 16)
    """
    plan = SpanningTreesPlan(n_trees, random_seed)
    return plan.run(out, overwrite, client, graph=input_graph(graph, client=client))


def _trees_per_part(size: Size) -> int:
    return min(max(NODES_PER_TASK // size.n_nodes, 1), 4096)


def draw_trees(
    graph: Graph, random_seed: int, draws: range, *, rough: bool = False
) -> Iterator[Array]:
    """In a task: the parent array of each of these draws.

    With `rough`, a tree that needs the down-up walk gets about a twelfth of its steps.
    """
    return (draw_tree(graph, random_seed, draw, rough)[0] for draw in draws)


def sampler_bytes(size: Size) -> int:
    """The memory of the graph and of what `draw_trees` prepares from it."""
    return int(2.2 * size.graph_bytes) + 70 * size.n_nodes


def _draw_part(graph: Graph, random_seed: int, draws: range) -> Part:
    parents, is_exact = np.empty((len(draws), graph.n_nodes), np.int32), np.empty(len(draws), bool)
    for row, draw in enumerate(draws):
        parents[row], is_exact[row] = draw_tree(graph, random_seed, draw)
    return {"parents": parents, "is_exact": bool(is_exact.all())}
