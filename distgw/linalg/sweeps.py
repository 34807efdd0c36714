"""The solver's passes over a graph and its factor, in the coordinates of `anchors.py`.

`edges` holds each edge once, in the row of its earlier end. Currents are always summed from the
flows on edges: a degree times a potential would round away the weak edges.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor, weight
from distgw.linalg.anchors import Anchors, above, anchor_of, deliver
from distgw.linalg.elimination import Factor
from distgw.linalg.table_rows import Lanes, get_row, set_row, zero_row

ARCS_AHEAD = 24


@kernel
def ordered_edges(graph: CSR, unit: float, place: Array) -> CSR:
    """The `edges` of a graph whose nodes move to these places, with an empty row for the ground."""
    n_edges, order = len(graph.neighbors) // 2, np.empty_like(place)
    for node, row in enumerate(place):
        order[row] = node
    offsets, neighbors = np.zeros(len(place) + 2, np.int64), np.empty(n_edges + 1, np.int32)
    weights, count = np.empty(len(graph.weights) // 2 + 1), 0
    for row in range(len(order)):
        prefetch(graph.offsets, order[min(row + 16, len(order) - 1)])
        prefetch(graph.neighbors, graph.offsets[order[min(row + 8, len(order) - 1)]])
        for arc in arcs_of(graph, order[row]):
            neighbors[count] = other = place[neighbor(graph, arc)]
            if len(graph.weights):
                weights[count] = graph.weights[arc] / unit
            count += int(other > row)
        offsets[row + 1] = count
    offsets[-1] = count
    return CSR(offsets, neighbors[:-1], weights[:-1])


@kernel
def multiply(
    lanes: Lanes, edges: CSR, anchors: Anchors | None, potentials: Array, currents: Array
) -> None:
    """Add to `currents` those that must enter the nodes to keep up these potentials."""
    last_arc = np.uint64(len(edges.neighbors) - 1)
    for node in range(len(potentials)):
        own, base = get_row(lanes, potentials, node), anchor_of(anchors, node)
        total = get_row(lanes, currents, node)
        for arc in arcs_of(edges, node):
            if len(lanes) > 1:
                coming = len(lanes) * neighbor(edges, min(arc + np.uint64(ARCS_AHEAD), last_arc))
                prefetch(potentials, coming)
                prefetch(currents, coming)
            other = neighbor(edges, arc)
            inflow = weight(edges, arc) * (above(lanes, anchors, potentials, other, base) - own)
            deliver(lanes, anchors, currents, None, other, base, inflow)
            total -= inflow
        set_row(currents, node, total)


@kernel
def drain(
    lanes: Lanes,
    edges: CSR,
    anchors: Anchors | None,
    potentials: Array,
    currents: Array,
    lost: Array,
) -> None:
    """Subtract from `currents` what `multiply` adds, and keep the rounding errors in `lost`."""
    for node in range(len(potentials)):
        own, base = get_row(lanes, potentials, node), anchor_of(anchors, node)
        for arc in arcs_of(edges, node):
            other = neighbor(edges, arc)
            inflow = weight(edges, arc) * (above(lanes, anchors, potentials, other, base) - own)
            deliver(lanes, anchors, currents, lost, other, base, -1.0 * inflow)
            deliver(lanes, None, currents, lost, node, base, inflow)


@kernel
def pass_on(
    lanes: Lanes, factor: Factor, anchors: Anchors | None, currents: Array, sign: int
) -> None:
    """Forward substitution: each node in turn shares out its current. A sign of -1 undoes it."""
    n_rows = len(factor.offsets) - 1
    for step in range(n_rows):
        node = step if sign > 0 else n_rows - 1 - step
        current, base = sign * get_row(lanes, currents, node), anchor_of(anchors, node)
        for entry in range(np.uint64(factor.offsets[node]), np.uint64(factor.offsets[node + 1])):
            other = np.uint32(factor.neighbors[entry])
            deliver(lanes, anchors, currents, None, other, base, factor.shares[entry] * current)


@kernel
def substitute_back(lanes: Lanes, factor: Factor, anchors: Anchors | None, table: Array) -> None:
    """Turn the currents that `pass_on` leaves into potentials, in place."""
    n_rows = len(factor.offsets) - 1
    for node in range(n_rows, len(table)):
        set_row(table, node, factor.inverse_pivots[node] * get_row(lanes, table, node))
    for node in range(n_rows - 1, -1, -1):
        total, base = zero_row(lanes), anchor_of(anchors, node)
        for entry in range(np.uint64(factor.offsets[node]), np.uint64(factor.offsets[node + 1])):
            other = np.uint32(factor.neighbors[entry])
            total += factor.shares[entry] * above(lanes, anchors, table, other, base)
        set_row(table, node, total + factor.inverse_pivots[node] * get_row(lanes, table, node))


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


class Sizes(NamedTuple):
    """For each column, what its errors are measured against."""

    energy: Array
    current: Array
    """The largest that enters at a node."""
    diagonal_energy: Array
    diagonal_current: Array
    """These two count only the Laplacian's diagonal, and so bound the effects of rounding."""


@kernel
def sizes(cuts: Array, potentials: Array, currents: Array, residual: Array) -> Sizes:
    found = np.zeros((4, potentials.shape[1]))
    for lane in range(potentials.shape[1]):
        energy = current = diagonal_energy = diagonal_current = 0.0
        for node in range(len(potentials) - 1):
            potential, net = potentials[node, lane], currents[node, lane] - residual[node, lane]
            alone = cuts[node] * potential if node < len(cuts) else 0.0
            energy, current = energy + potential * net, max(current, abs(net))
            diagonal_energy += potential * alone
            diagonal_current = max(diagonal_current, abs(alone))
        found[0, lane], found[1, lane] = energy, current
        found[2, lane], found[3, lane] = diagonal_energy, diagonal_current
    return Sizes(found[0], found[1], found[2], found[3])
