"""Where the descent starts: a breadth-first forest, with a cone of directions for each subtree."""

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.embedding.geometry import Polar, margin_at
from distgw.graph.csr import CSR, arcs_of, neighbor, weight
from distgw.graph.graph import Graph
from distgw.graph.traversal import components, search
from distgw.trees.ordering import bottom_up, preorder_intervals
from distgw.trees.roots import choose_roots


def tree_layout(graph: Graph, dimension: int, radius: float, rng: np.random.Generator) -> Array:
    """Points for `descend`, within `radius`.

    A node lies as far out as its cone is narrow, so radii grow with log(n) and not with depth.
    """
    roots = choose_roots(graph.csr, graph.strength, components(graph.csr))
    parent = frozen(_breadth_first(graph.csr, graph.strength, roots))
    first, size = preorder_intervals(parent)
    width = (size / graph.n_nodes) ** (1 / (dimension - 1))
    if dimension == 2:
        angle = 2 * np.pi * (first + size / 2) / graph.n_nodes
        direction = np.column_stack([np.cos(angle), np.sin(angle)])
    else:
        direction = rng.normal(size=(graph.n_nodes, dimension)) * width[:, None]
        _add_ancestors(parent, direction)
        direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    # The more siblings a node has, the farther out it must be for its parent to be the nearest.
    polar = Polar(np.minimum(np.log(width[parent] / width**2 + 0.1), radius), direction)
    return np.column_stack([polar.in_ball(), margin_at(polar.radius)])


@kernel
def _breadth_first(graph: CSR, strength: Array, roots: Array) -> Array:
    """Each node's parent: of its neighbours nearer the root, the best by weight times degree."""
    depth, parent = np.full(len(strength), -1, np.int32), np.empty(len(strength), np.int32)
    queue = np.empty_like(depth)
    for root in roots:
        search(graph, root, depth, queue, 0, len(depth))
    for node in range(len(parent)):
        parent[node], best = node, -np.inf
        for arc in arcs_of(graph, node):
            other = neighbor(graph, arc)
            merit = weight(graph, arc) * float(strength[other])
            if depth[other] < depth[node] and merit > best:
                parent[node], best = other, merit
    return parent


@kernel
def _add_ancestors(parent: Array, rows: Array) -> None:
    """Add to each row those of its ancestors, but for the root's, which all would share."""
    for node in bottom_up(parent)[::-1]:
        if parent[parent[node]] != parent[node]:
            for axis in range(rows.shape[1]):
                rows[node, axis] += rows[parent[node], axis]
