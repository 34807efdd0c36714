"""Potentials that keep their digits when weights span many orders of magnitude.

Within a group of nodes that is joined by weights of 1 and attached by one of 1e-30, potentials
agree to 30 digits, and so do the currents that enter and leave. Floats hold neither difference.
So a node's potential is stored relative to that of its anchor, the last node of the tightest
group in which it is not itself the last. Likewise a node's current is stored as the total of its
own and of all nodes that it anchors, directly or not. In these coordinates a flow within a group
never touches the numbers that describe the group as a whole.

The groups are the components of the edges above each of a series of thresholds. Nodes are
numbered with the free ones first, then the held ones, and last the ground, at potential 0.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.core.union_find import root_of
from distgw.graph.csr import CSR, arcs_of, neighbor
from distgw.linalg.table_rows import Lanes, TableRow, get_row, set_row, zero_row

BAND = 2.0**20
"""The ratio of successive thresholds. Weights within one band need no anchors."""


class Anchors(NamedTuple):
    of: Array
    """Each node's anchor, which is a later node. That of a held node is the ground."""
    n_free: int


def weight_unit(graph: CSR) -> float:
    """A power of two midway between the extreme weights. In this unit nothing overflows."""
    if not len(graph.weights):
        return 1.0
    low, high = np.frexp([graph.weights.min(), graph.weights.max()])[1]
    return float(np.ldexp(0.5, max((low + high) // 2, -1000)))  # Its inverse must be finite too.


def rescaled(graph: CSR) -> CSR:
    """The graph with its weights in their unit."""
    return graph._replace(weights=frozen(graph.weights / weight_unit(graph)))


def needs_anchors(graph: CSR) -> bool:
    return bool(len(graph.weights) and graph.weights.max() / BAND > graph.weights.min())


def find_anchors(edges: CSR, n_free: int) -> Anchors:
    """`edges` has each edge in the row of its earlier end, and an empty row for the ground."""
    n_rows = len(edges.offsets) - 1
    anchor, leader = np.full(n_rows, n_rows - 1, np.int32), np.arange(n_rows, dtype=np.int32)
    heaviest = edges.weights.max()
    while heaviest > 0:
        heaviest = _join_band(edges, heaviest, n_free, leader, anchor)
    return Anchors(frozen(anchor), n_free)


@kernel
def _join_band(edges: CSR, heaviest: float, n_free: int, leader: Array, anchor: Array) -> float:
    """Merge groups along one band of edges, and return the heaviest weight that is left."""
    left = 0.0
    for node in range(n_free):
        for arc in arcs_of(edges, node):
            if edges.weights[arc] < heaviest / BAND:
                left = max(left, edges.weights[arc])
            elif edges.weights[arc] <= heaviest:
                one, other = root_of(leader, node), root_of(leader, np.int64(neighbor(edges, arc)))
                if min(one, other) < n_free:
                    leader[min(one, other)] = max(one, other)
    for node in range(n_free):
        if anchor[node] == len(anchor) - 1 and leader[node] != node:
            anchor[node] = root_of(leader, node)
    return left


@helper
def anchor_of(anchors: Anchors | None, node: Integer) -> int:
    if anchors is None:
        return 0
    return int(anchors.of[node])


@helper
def above(
    lanes: Lanes, anchors: Anchors | None, potentials: Array, node: Integer, base: Integer
) -> TableRow:
    """How far a node's potential is above that of `base`. Without anchors, that is the ground."""
    if anchors is None:
        return get_row(lanes, potentials, node)
    total, one, other = zero_row(lanes), np.int64(node), np.int64(base)
    while one != other:
        if min(one, other) >= anchors.n_free:
            return total + (get_row(lanes, potentials, one) - get_row(lanes, potentials, other))
        if one < other:
            total, one = total + get_row(lanes, potentials, one), np.int64(anchors.of[one])
        else:
            total, other = total - get_row(lanes, potentials, other), np.int64(anchors.of[other])
    return total


@helper
def deliver(
    lanes: Lanes,
    anchors: Anchors | None,
    currents: Array,
    lost: Array | None,
    node: Integer,
    base: Integer,
    flow: TableRow,
) -> None:
    """Add a flow to a node's current, and take it from that of `base`.

    Without anchors, `base` is the ground. What the sums lose to rounding is added to `lost`.
    """
    if anchors is None:
        _add(lanes, currents, lost, node, flow)
        return
    one, other = np.int64(node), np.int64(base)
    while one != other:
        if one < other:
            _add(lanes, currents, lost, one, flow)
            one = np.int64(anchors.of[one])
        else:
            _add(lanes, currents, lost, other, -1.0 * flow)
            other = np.int64(anchors.of[other])


@helper
def _add(lanes: Lanes, sums: Array, lost: Array | None, index: Integer, term: TableRow) -> None:
    before = get_row(lanes, sums, index)
    after = before + term
    set_row(sums, index, after)
    if lost is not None:  # Knuth's two-sum.
        added = after - before
        error = (before - (after - added)) + (term - added)
        set_row(lost, index, get_row(lanes, lost, index) + error)


@kernel
def cut_weights(edges: CSR, anchors: Anchors) -> Array:
    """For each node, the weight of the edges that leave it and the nodes that it anchors."""
    cuts = np.zeros(len(anchors.of))
    for node in range(anchors.n_free):
        for arc in arcs_of(edges, node):
            one, other = np.int64(node), np.int64(neighbor(edges, arc))
            while one != other:
                cuts[min(one, other)] += edges.weights[arc]
                one, other = np.int64(anchors.of[min(one, other)]), max(one, other)
    return cuts


@kernel
def inject(
    lanes: Lanes,
    anchors: Anchors | None,
    ends: tuple[Array, Array],
    amounts: Array,
    currents: Array,
    lost: Array,
) -> None:
    """Add currents that enter at the first node of each pair and leave at the second."""
    for pair in range(len(amounts)):
        source, target, flow = ends[0][pair], ends[1][pair], get_row(lanes, amounts, pair)
        deliver(lanes, anchors, currents, lost, source, target, flow)
        if anchors is None:
            deliver(lanes, anchors, currents, lost, target, target, -1.0 * flow)


@kernel
def drops(
    lanes: Lanes, anchors: Anchors | None, ends: tuple[Array, Array], potentials: Array
) -> Array:
    """How far the first node of each pair is above the second."""
    found = np.empty((len(ends[0]), len(lanes)))
    for pair in range(len(found)):
        source, target = ends[0][pair], ends[1][pair]
        drop = above(lanes, anchors, potentials, source, target)
        if anchors is None:
            drop -= get_row(lanes, potentials, target)
        set_row(found, pair, drop)
    return found
