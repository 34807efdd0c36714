"""Resistances from spanning trees, with most of the noise conditioned away.

An edge is in the tree with probability weight times resistance. Given every other node's parent,
a node picks its own among the neighbours outside its subtree, in proportion to weight. So instead
of counting whether an edge appeared, credit it with that probability, from both of its ends.

The trees are rooted at their centroids. A node with most of the graph below it would otherwise
have few neighbours left, and earn a rare, huge credit. Uneven weights do the same anywhere, so they
are left to the slower estimator in `cuts`.

Trees are handled eight at a time, side by side, so that one cache miss serves them all:
`spans[node, FIRST or SIZE, lane]` holds their preorder intervals, and `shares[node, lane]` one over
the weight of the node's edges that leave its subtree.
"""

from typing import Any

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.core.simd import LANES, add, lane, load, splat, unless_within
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

FIRST, SIZE = 0, 1
LOOKAHEAD = 16


@kernel
def interleave(intervals: Array, spans: Array) -> None:
    """Fill `spans` from `intervals[lane, FIRST or SIZE, node]`."""
    for node in range(len(spans)):
        for tree in range(LANES):
            spans[node, FIRST, tree] = intervals[tree, FIRST, node]
            spans[node, SIZE, tree] = intervals[tree, SIZE, node]


@kernel
def find_shares(graph: CSR, spans: Array, shares: Array) -> None:
    for node in range(len(spans)):
        leaving = splat(0.0)
        for arc in arcs_of(graph, node):
            prefetch(spans, 2 * LANES * _upcoming(graph, arc))
            strength = splat(weight(graph, arc))
            leaving = add(leaving, _if_outside(strength, spans, node, neighbor(graph, arc)))
        for tree in range(LANES):
            shares[node, tree] = 1 / lane(leaving, tree) if lane(leaving, tree) else 0.0


@kernel
def credit_edges(
    edges: CSR, first_node: int, spans: Array, shares: Array, total: Array, squares: Array
) -> None:
    """Add each lane's estimate of each edge's resistance, and its square."""
    for row in range(len(edges.offsets) - 1):
        node = first_node + row
        for edge in arcs_of(edges, row):
            prefetch(spans, 2 * LANES * _upcoming(edges, edge))
            prefetch(shares, LANES * _upcoming(edges, edge))
            other = neighbor(edges, edge)
            outward = _if_outside(load(shares, LANES * node), spans, node, other)
            estimates = add(outward, _if_outside(load(shares, LANES * other), spans, other, node))
            edge_total = edge_squares = 0.0
            for tree in range(LANES):
                edge_total += lane(estimates, tree)
                edge_squares += lane(estimates, tree) ** 2
            total[edge] += edge_total
            squares[edge] += edge_squares


@helper
def _if_outside(values: Any, spans: Array, top: Integer, node: Integer) -> Any:
    """`values` for the trees in which `node` is outside the subtree of `top`, else zero."""
    return unless_within(values, spans, 2 * LANES * node, 2 * LANES * top)


@helper
def _upcoming(graph: CSR, arc: Integer) -> Integer:
    ahead: Integer = min(np.int64(arc) + LOOKAHEAD, len(graph.neighbors) - 1)
    return graph.neighbors[ahead]
