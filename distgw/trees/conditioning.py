"""Resistances from spanning trees, with most of the noise conditioned away.

An edge is in the tree with probability weight times resistance. Given every other node's parent,
a node picks its own among the neighbours outside its subtree, in proportion to weight. So instead
of counting whether an edge appeared, credit it with that probability, from both of its ends.

Trees are handled eight at a time, side by side, so that one cache miss serves them all:
`spans[node, FIRST or SIZE, lane]` holds their preorder intervals, and `shares[node, lane]` one over
the weight of the node's edges that leave its subtree.
"""

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import fast_math_kernel, helper, kernel
from distgw.core.machine import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

LANES = 8
FIRST, SIZE = 0, 1
LOOKAHEAD = 16


@kernel
def interleave(intervals: Array, spans: Array) -> None:
    """Fill `spans` from `intervals[lane, FIRST or SIZE, node]`."""
    for node in range(len(spans)):
        for lane in range(LANES):
            spans[node, FIRST, lane] = intervals[lane, FIRST, node]
            spans[node, SIZE, lane] = intervals[lane, SIZE, node]


@fast_math_kernel
def find_shares(graph: CSR, spans: Array, shares: Array) -> None:
    leaving = np.empty(LANES)
    for node in range(len(spans)):
        leaving[:] = 0
        for arc in arcs_of(graph, node):
            prefetch(spans, 2 * LANES * _upcoming(graph, arc))
            other, strength = neighbor(graph, arc), weight(graph, arc)
            for lane in range(LANES):
                leaving[lane] += strength * _is_outside(spans, node, other, lane)
        for lane in range(LANES):
            shares[node, lane] = 1 / leaving[lane] if leaving[lane] else 0.0


@fast_math_kernel
def credit_edges(
    edges: CSR, first_node: int, spans: Array, shares: Array, total: Array, squares: Array
) -> None:
    """Add each lane's estimate of each edge's resistance, and its square."""
    for row in range(len(edges.offsets) - 1):
        node = np.uint64(first_node + row)
        for edge in arcs_of(edges, row):
            prefetch(spans, 2 * LANES * _upcoming(edges, edge))
            prefetch(shares, LANES * _upcoming(edges, edge))
            other, edge_total, edge_squares = neighbor(edges, edge), 0.0, 0.0
            for lane in range(LANES):
                estimate = shares[node, lane] * _is_outside(spans, node, other, lane)
                estimate += shares[other, lane] * _is_outside(spans, other, node, lane)
                edge_total, edge_squares = edge_total + estimate, edge_squares + estimate**2
            total[edge] += edge_total
            squares[edge] += edge_squares


@helper
def _is_outside(spans: Array, top: Integer, node: Integer, lane: int) -> bool:
    """Whether `node` is outside the subtree of `top`. An earlier rank wraps to a huge one."""
    rank = np.uint32(spans[node, FIRST, lane] - spans[top, FIRST, lane])
    return bool(rank >= spans[top, SIZE, lane])


@helper
def _upcoming(graph: CSR, arc: Integer) -> Integer:
    ahead: Integer = min(np.int64(arc) + LOOKAHEAD, len(graph.neighbors) - 1)
    return graph.neighbors[ahead]
