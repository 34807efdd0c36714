"""Distances that choose which indices a factorization rotates together.

Each keeps a few numbers for every node, and so answers for any pair without a distance matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, cast

import numpy as np

from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import InputError, name_some
from distgw.electrical.sketch import Sketch, SketchPlan
from distgw.embedding.embed import embed
from distgw.embedding.result import Embedding
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult
from distgw.io.signals import aligned
from distgw.runtime import Plan, Size, plan_of
from distgw.trees import tree_paths
from distgw.trees.spanning import SpanningTrees, SpanningTreesPlan

GuideName = Literal["resistance", "tree", "hyperbolic"]
DIMENSION = 8
PAIRS_AT_ONCE = 1 << 13


@dataclass(frozen=True, eq=False)
class Guide:
    """Picklable, and usable inside a task."""

    identity: Any
    """What stands for the guide in a plan: a result, or an array."""
    measure: Callable[[Array, Array], Array]
    nbytes: int = 0
    """The memory of coordinates that the user gave."""

    def distance(self, a: Array, b: Array) -> Array:
        """Between two equally long arrays of node positions, pair by pair."""
        a, b = (frozen(np.asarray(ends, np.int32)) for ends in (a, b))
        found = np.empty(len(a))
        for span in batches(len(a), PAIRS_AT_ONCE):
            some = slice(span.start, span.stop)
            found[some] = self.measure(a[some], b[some])
        return found


def guide_plan(name: str, size: Size, random_seed: int) -> Plan[Any]:
    """The plan of the result from which a named guide measures its distances."""
    if name == "resistance":
        return SketchPlan(2 * _n_draws(size), random_seed)
    if name == "tree":
        return SpanningTreesPlan(_n_draws(size), random_seed)
    return cast(Plan[Any], plan_of(embed, dimension=DIMENSION, random_seed=random_seed))


def guide_bytes(name: str | None, size: Size) -> int:
    """What a named guide keeps in each process that uses it."""
    per_node = {
        "resistance": 16 * _n_draws(size),
        "tree": (tree_paths.BYTES_PER_NODE + 4) * _n_draws(size),
        "hyperbolic": 8 * (DIMENSION + 1),
    }
    return per_node.get(name or "", 0) * size.n_nodes


def guide_of(graph: Graph, data: Any) -> Guide:
    """The guide of a result of `guide_plan`, or of the user's embedding or coordinates."""
    if isinstance(data, Sketch):
        return Guide(data, data.resistance)
    if isinstance(data, NodeResult) and not data.has_nodes_of(graph):
        raise InputError("The guide has other nodes than the graph's. Make it from this graph.")
    if isinstance(data, SpanningTrees):
        return Guide(data, partial(_along_trees, data, graph))
    if isinstance(data, Embedding):
        nbytes = 8 * data.n_nodes * (data.summary["dimension"] + 1)
        return Guide(data, partial(_hyperbolic, data), nbytes)
    points = _checked_coordinates(graph, data)
    return Guide(points, partial(_euclidean, points), points.nbytes)


def _n_draws(size: Size) -> int:
    """Small graphs can afford more draws, and so less noise."""
    return min(max((1 << 22) // max(size.n_nodes, 1), 16), 64)


def _euclidean(points: Array, a: Array, b: Array) -> Array:
    return np.asarray(np.linalg.norm(points[a] - points[b], axis=1))


def _hyperbolic(embedding: Embedding, a: Array, b: Array) -> Array:
    return embedding.polar.distance(a, b)


def _along_trees(trees: SpanningTrees, graph: Graph, a: Array, b: Array) -> Array:
    def tree(index: int) -> tree_paths.Paths:
        lengths = graph.csr if graph.weighted else None
        return trees.derived(
            ("paths", index), lambda: tree_paths.heavy_paths(trees.parents[index], lengths)
        )

    total = sum(tree_paths.path_lengths(tree(index), a, b) for index in range(len(trees)))
    return np.asarray(total / len(trees))


def _checked_coordinates(graph: Graph, coordinates: Any) -> Array:
    points = aligned(graph, coordinates, "guide").reshape(graph.n_nodes, -1)
    if (faulty := ~np.isfinite(points).all(axis=1)).any():
        raise InputError(
            f"The guide has no finite coordinates for {name_some(graph.nodes[faulty].tolist())}. "
            "Give every node a point."
        )
    return points
