"""Resistances from the cuts of spanning trees, for any weights and any pair of nodes.

Removing an edge from a tree leaves two sides. Given those, the edge is any of the graph's edges
between them, in proportion to weight. So if each edge of a random tree is 1 / (the weight of its
cut) long, the path between two nodes has their effective resistance as its mean. No one term can
exceed that resistance, however weak an edge is.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.graph.csr import NO_WEIGHTS
from distgw.graph.graph import Graph
from distgw.runtime import Size
from distgw.trees.kruskal import listed_edges
from distgw.trees.sampler import within_range
from distgw.trees.spanning import draw_trees, sampler_bytes
from distgw.trees.tree_paths import (
    Paths,
    fundamental_cuts,
    heavy_paths,
    inverse,
    path_lengths,
    with_lengths,
)

TASK_BYTES_PER_NODE = 110

PILOT_DRAWS = range(-7, 0)
"""An edge is *likely* if most of these trees have it. They are independent of the sampled ones."""

LIKELY_SHARE = 1e-3
"""How much of their credit likely edges still give each other, so that no estimate is zero."""


class ScaledEdges(NamedTuple):
    """Each edge once, in the order of the graph's `to_frame()`."""

    sources: Array
    targets: Array
    weights: Array
    """Divided by 2**exponent, or empty if the graph is unweighted."""
    exponent: int


def edge_list(graph: Graph) -> ScaledEdges:
    def build() -> ScaledEdges:
        csr, exponent = within_range(graph.csr)
        return ScaledEdges(*listed_edges(csr), exponent)

    return graph.derived("edge list", build)


def inverse_cuts(graph: Graph, paths: Paths) -> Array:
    """By place, the lengths whose sums along a random tree's paths estimate resistances."""
    edges = edge_list(graph)
    with np.errstate(over="ignore"):
        return np.asarray(np.ldexp(inverse(fundamental_cuts(paths, *edges[:3])), -edges.exponent))


def mean_length_paths(graph: Graph, parent: Array) -> Paths:
    """A random tree in which each edge's 1 / weight gives way to the mean of that over its cut.

    Paths keep their mean length, but a weak edge counts in every tree that it could be in, and not
    just in the rare one that has it.
    """
    paths, edges = heavy_paths(parent), edge_list(graph)
    counts = fundamental_cuts(paths, edges.sources, edges.targets, NO_WEIGHTS)
    return with_lengths(paths, counts * inverse_cuts(graph, paths))


def edge_resistances(graph: Graph, random_seed: int, draws: range) -> Iterator[Array]:
    """For each draw, a sample of the resistance of every edge of a weighted graph.

    A path length is the credit that an edge gets from the tree edges that it could replace. The
    edges of a long ring would give each other half of theirs, all in the rare tree that lacks one.
    So likely edges keep what they would give to likely edges, which by symmetry changes no mean.
    """
    edges = edge_list(graph)
    is_likely = graph.derived(("likely", random_seed), lambda: _find_likely(graph, random_seed))
    likely, others = (
        [frozen(column[mask]) for column in edges[:3]] for mask in (is_likely, ~is_likely)
    )
    for parent in draw_trees(graph, random_seed, draws):
        sample = np.empty(graph.n_edges)
        sample[is_likely], sample[~is_likely] = _credits(parent, likely, others)
        with np.errstate(over="ignore"):
            np.ldexp(sample, -edges.exponent, out=sample)
        yield sample


def _credits(
    parent: Array, likely: Sequence[Array], others: Sequence[Array]
) -> tuple[Array, Array]:
    paths, (sources, targets, weights) = heavy_paths(parent), likely
    likely_cuts = fundamental_cuts(paths, *likely)
    lengths = inverse(likely_cuts + fundamental_cuts(paths, *others))
    to_others = path_lengths(with_lengths(paths, lengths), *others[:2])
    present = in_tree(parent, sources, targets)
    places = np.maximum(paths.place[sources[present]], paths.place[targets[present]])
    kept = (1 - LIKELY_SHARE) * (likely_cuts[places] * lengths[places]) / weights[present]
    lengths[places] *= LIKELY_SHARE
    to_likely = path_lengths(with_lengths(paths, lengths), sources, targets)
    to_likely[present] += kept
    return to_likely, to_others


def _find_likely(graph: Graph, random_seed: int) -> Array:
    count = np.zeros(graph.n_edges, np.uint8)
    for parent in draw_trees(graph, random_seed, PILOT_DRAWS):
        count += in_tree(parent, *edge_list(graph)[:2])
    return frozen(count > len(PILOT_DRAWS) // 2)


def in_tree(parent: Array, sources: Array, targets: Array) -> Array:
    """Which of these edges a forest has."""
    return np.asarray((parent[sources] == targets) | (parent[targets] == sources))


def cuts_bytes(size: Size) -> int:
    """The memory that the tasks of a process share."""
    return sampler_bytes(size) + (16 if size.weighted else 8) * size.n_edges
