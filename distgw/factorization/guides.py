"""Distances that choose which indices a factorization rotates together.

Each keeps a few numbers for every node, and so answers for any pair without a distance matrix.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import InputError, name_some
from distgw.embedding.embed import embed
from distgw.embedding.result import Embedding
from distgw.graph.graph import Graph
from distgw.graph.signals import aligned
from distgw.runtime.choose import Client
from distgw.trees import paths
from distgw.trees.sketch import Sketch, resistance_sketch
from distgw.trees.spanning import SpanningTrees, spanning_trees

GUIDES = ("resistance", "tree", "hyperbolic")
DIMENSION = 8
PAIRS_AT_ONCE = 1 << 13


class Guide(ABC):
    """Picklable, and usable inside a task."""

    @property
    @abstractmethod
    def plan(self) -> Any:
        """What identifies the guide in a job's plan: a result, or an array."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """What it keeps in each process that uses it."""

    @abstractmethod
    def _measure(self, a: Array, b: Array) -> Array: ...

    def distance(self, a: Array, b: Array) -> Array:
        """Between two equally long arrays of node positions, pair by pair."""
        a, b = (frozen(np.asarray(ends, np.int32)) for ends in (a, b))
        found = np.empty(len(a))
        for span in batches(len(a), PAIRS_AT_ONCE):
            some = slice(span.start, span.stop)
            found[some] = self._measure(a[some], b[some])
        return found


def make_guide(graph: Graph, guide: Any, random_seed: int, client: Client) -> Guide:
    """The guide that `guide` names, or that of an `Embedding` or of the user's coordinates."""
    if isinstance(guide, Embedding):
        if not np.array_equal(guide.nodes, graph.nodes):
            raise InputError("The guide embeds other nodes than the graph's. Embed this graph.")
        return _Hyperbolic(guide)
    if not isinstance(guide, str):
        return _Euclidean(_checked_coordinates(graph, guide))
    options: dict[str, Any] = {"random_seed": random_seed, "client": client}
    if checks.choice("guide", guide, GUIDES) == "hyperbolic":
        return _Hyperbolic(embed(graph, dimension=DIMENSION, **options))
    # Small graphs can afford more draws, and so less noise.
    n_draws = min(max((1 << 22) // graph.n_nodes, 16), 64)
    if guide == "tree":
        return _Trees(spanning_trees(graph, n_trees=n_draws, **options), graph)
    return _Resistance(resistance_sketch(graph, 2 * n_draws, **options))


@dataclass(frozen=True, eq=False)
class _Euclidean(Guide):
    points: Array

    @property
    def plan(self) -> Array:
        return self.points

    @property
    def nbytes(self) -> int:
        return self.points.nbytes

    def _measure(self, a: Array, b: Array) -> Array:
        return np.asarray(np.linalg.norm(self.points[a] - self.points[b], axis=1))


@dataclass(frozen=True)
class _Hyperbolic(Guide):
    embedding: Embedding

    @property
    def plan(self) -> Embedding:
        return self.embedding

    @property
    def nbytes(self) -> int:
        return int(8 * self.embedding.n_nodes * (self.embedding.summary["dimension"] + 1))

    def _measure(self, a: Array, b: Array) -> Array:
        return self.embedding.polar.distance(a, b)


@dataclass(frozen=True)
class _Resistance(Guide):
    sketch: Sketch

    @property
    def plan(self) -> Sketch:
        return self.sketch

    @property
    def nbytes(self) -> int:
        return self.sketch.nbytes

    def _measure(self, a: Array, b: Array) -> Array:
        return self.sketch.resistance(a, b)


@dataclass(frozen=True)
class _Trees(Guide):
    trees: SpanningTrees
    graph: Graph

    @property
    def plan(self) -> SpanningTrees:
        return self.trees

    @property
    def nbytes(self) -> int:
        return (paths.BYTES_A_NODE + 4) * len(self.trees) * self.trees.n_nodes

    def _measure(self, a: Array, b: Array) -> Array:
        lengths = (paths.path_lengths(self._tree(i), a, b) for i in range(len(self.trees)))
        return np.asarray(sum(lengths) / len(self.trees))

    def _tree(self, index: int) -> paths.Paths:
        lengths = self.graph.csr if self.graph.weighted else None
        return self.trees.derived(
            ("paths", index), lambda: paths.heavy_paths(self.trees.parents[index], lengths)
        )


def _checked_coordinates(graph: Graph, coordinates: Any) -> Array:
    points = aligned(graph, coordinates, "guide").reshape(graph.n_nodes, -1)
    if (faulty := ~np.isfinite(points).all(axis=1)).any():
        raise InputError(
            f"The guide has no finite coordinates for {name_some(graph.nodes[faulty].tolist())}. "
            "Give every node a point."
        )
    return points
