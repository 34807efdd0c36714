"""Distances that choose which indices a factorization rotates together.

Each keeps a few numbers for every node, and so answers for any pair without a distance matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import InputError, name_some
from distgw.electrical.sketch import resistance_sketch
from distgw.embedding.embed import embed
from distgw.embedding.result import Embedding
from distgw.graph.graph import Graph
from distgw.io.signals import aligned
from distgw.metrics import tree_paths
from distgw.runtime import Client
from distgw.trees.spanning import SpanningTrees, spanning_trees

GUIDES = ("resistance", "tree", "hyperbolic")
DIMENSION = 8
PAIRS_AT_ONCE = 1 << 13


@dataclass(frozen=True, eq=False)
class Guide:
    """Picklable, and usable inside a task."""

    plan: Any
    """What identifies the guide in a job's plan: a result, or an array."""
    nbytes: int
    """What it keeps in each process that uses it."""
    measure: Callable[[Array, Array], Array]

    def distance(self, a: Array, b: Array) -> Array:
        """Between two equally long arrays of node positions, pair by pair."""
        a, b = (frozen(np.asarray(ends, np.int32)) for ends in (a, b))
        found = np.empty(len(a))
        for span in batches(len(a), PAIRS_AT_ONCE):
            some = slice(span.start, span.stop)
            found[some] = self.measure(a[some], b[some])
        return found


def make_guide(graph: Graph, guide: Any, random_seed: int, client: Client) -> Guide:
    """The guide that `guide` names, or that of an `Embedding` or of the user's coordinates."""
    if isinstance(guide, Embedding):
        if not np.array_equal(guide.nodes, graph.nodes):
            raise InputError("The guide embeds other nodes than the graph's. Embed this graph.")
        nbytes = 8 * guide.n_nodes * (guide.summary["dimension"] + 1)
        return Guide(guide, nbytes, partial(_hyperbolic, guide))
    if not isinstance(guide, str):
        points = _checked_coordinates(graph, guide)
        return Guide(points, points.nbytes, partial(_euclidean, points))
    options: dict[str, Any] = {"random_seed": random_seed, "client": client}
    if checks.choice("guide", guide, GUIDES) == "hyperbolic":
        return make_guide(graph, embed(graph, dimension=DIMENSION, **options), **options)
    # Small graphs can afford more draws, and so less noise.
    n_draws = min(max((1 << 22) // graph.n_nodes, 16), 64)
    if guide == "tree":
        trees = spanning_trees(graph, n_trees=n_draws, **options)
        nbytes = (tree_paths.BYTES_PER_NODE + 4) * n_draws * graph.n_nodes
        return Guide(trees, nbytes, partial(_along_trees, trees, graph))
    sketch = resistance_sketch(graph, 2 * n_draws, **options)
    return Guide(sketch, sketch.nbytes, sketch.resistance)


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
