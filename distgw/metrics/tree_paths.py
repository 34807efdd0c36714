"""Lengths of the paths between nodes of a forest.

The forest is cut into heavy paths (Sleator and Tarjan, "A Data Structure for Dynamic Trees"), of
which the way to a root crosses at most log2(n), however deep the tree is.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.core.errors import StoreError
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor
from distgw.trees.ordering import bottom_up

HEAD, HEAD_DEPTH, EXIT, DEPTH = range(4)
BYTES_PER_NODE = 24


class Paths(NamedTuple):
    steps: Array
    """For each node, in one cache line: the head of its heavy path, that head's depth and parent,
    and its own depth."""
    height: Array
    """The sum of 1 / weight from each node to its root, or empty if edges are only counted."""


def heavy_paths(parent: Array, graph: CSR | None = None) -> Paths:
    """Prepare a forest for `path_lengths`. Given the graph, an edge is 1 / weight long."""
    if parent.dtype != np.int32 or parent.view(np.uint32).max() >= len(parent):
        raise StoreError("A stored tree names nodes that its graph does not have.")
    order = frozen(bottom_up(parent))
    steps = np.zeros((len(parent), 4), np.int32)
    _cut(parent, order, steps)
    height = _heights(graph, parent, order) if graph and len(graph.weights) else np.empty(0)
    return Paths(frozen(steps), frozen(height))


@kernel
def path_lengths(paths: Paths, sources: Array, targets: Array) -> Array:
    """The length of the path between each source and its target: infinite if there is none."""
    steps, height = paths
    lengths = np.empty(len(sources))
    for pair in range(len(sources)):
        ahead = min(pair + 8, len(sources) - 1)
        prefetch(steps, 4 * sources[ahead])
        prefetch(steps, 4 * targets[ahead])
        source, target = sources[pair], targets[pair]
        top = _common_ancestor(steps, source, target)
        if top < 0:
            lengths[pair] = np.inf
        elif len(height):
            lengths[pair] = (height[source] - height[top]) + (height[target] - height[top])
        else:
            lengths[pair] = steps[source, DEPTH] + steps[target, DEPTH] - 2 * steps[top, DEPTH]
    return lengths


@helper
def _common_ancestor(steps: Array, one: Integer, other: Integer) -> Integer:
    """The lowest common ancestor, or -1."""
    while steps[one, HEAD] != steps[other, HEAD]:
        if steps[one, HEAD_DEPTH] < steps[other, HEAD_DEPTH]:
            one, other = other, one
        if steps[one, HEAD_DEPTH] == 0:
            return -1
        one = steps[one, EXIT]
    return one if steps[one, DEPTH] < steps[other, DEPTH] else other


@kernel
def _cut(parent: Array, order: Array, steps: Array) -> None:
    size, heaviest = np.ones(len(parent), np.int32), np.full(len(parent), -1, np.int32)
    for node in order:
        above = parent[node]
        size[above] += size[node]
        if heaviest[above] < 0 or size[node] > size[heaviest[above]]:
            heaviest[above] = node
    for node in range(len(parent)):
        steps[node, HEAD] = node
    for node in order[::-1]:
        above = parent[node]
        steps[node, DEPTH] = steps[above, DEPTH] + 1
        if heaviest[above] == node:
            for field in (HEAD, HEAD_DEPTH, EXIT):
                steps[node, field] = steps[above, field]
        else:
            steps[node, HEAD_DEPTH], steps[node, EXIT] = steps[node, DEPTH], above


@kernel
def _heights(graph: CSR, parent: Array, order: Array) -> Array:
    height = np.zeros(len(parent))
    for node in range(len(parent)):
        for arc in arcs_of(graph, node):
            if neighbor(graph, arc) == parent[node]:
                height[node] = 1 / graph.weights[arc]
    for node in order[::-1]:
        height[node] += height[parent[node]]
    return height
