"""A Laplacian preconditioned by its approximate factor, in the coordinates of `anchors.py`.

Nodes are numbered in the order of elimination, and `edges` holds each edge once, in the row of its
earlier end. Currents are always summed from the flows on edges: a strength times a potential would
round away the weak edges.
"""

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor, weight
from distgw.linalg.anchors import (
    Anchors,
    above,
    anchor_of,
    cut_weights,
    deliver,
    find_anchors,
    needs_anchors,
)
from distgw.linalg.conjugate_gradients import Recurrence
from distgw.linalg.elimination import Factor, eliminate
from distgw.linalg.refinement import System, Unmet
from distgw.linalg.table_rows import Lanes, get_row, set_row, zero_row

ARCS_AHEAD = 24
MASKED_BELOW = 1e-4


class FactoredSystem(System):
    amplification = 4.0
    """The least Ritz value was over a third on meshes, expanders, and social and web graphs."""

    def __init__(self, graph: CSR, unit: float, held: Array, strength: Array) -> None:
        self.place, self.factor = eliminate(graph, unit, held)
        self.edges = _ordered_edges(graph, unit, self.place).frozen()
        self.inverse_pivots, self.n_free = self.factor.inverse_pivots, len(strength) - len(held)
        if needs_anchors(graph):
            self.anchors = find_anchors(self.edges, self.n_free)
            self.cuts = cut_weights(self.edges, self.anchors)
        else:
            self.cuts = np.empty(len(strength) + 1)
            self.cuts[self.place] = strength
        self.cuts[self.n_free :] = 0

    def recurrence(self, potentials: Array, residual: Array, scratch: Array) -> Recurrence:
        lanes = (0,) * scratch.shape[1]

        def multiply(direction: Array) -> Array:
            scratch.fill(0)
            _multiply(lanes, self.edges, self.anchors, direction, scratch)
            return scratch

        def precondition(currents: Array) -> Array:
            np.copyto(scratch, currents)
            _pass_on(lanes, self.factor, self.anchors, scratch, 1)
            _substitute_back(lanes, self.factor, self.anchors, scratch)
            return scratch

        return Recurrence(multiply, precondition, potentials, residual)

    def drain(self, potentials: Array, currents: Array, scratch: Array) -> None:
        scratch.fill(0)
        _drain((0,) * scratch.shape[1], self.edges, self.anchors, potentials, currents, scratch)
        currents += scratch

    def mask(self, residual: Array, scratch: Array, unmet: Unmet) -> bool:
        """Where only potentials or currents are wrong, keep what adds most to their error."""
        lanes, columns = (0,) * scratch.shape[1], np.flatnonzero(unmet.any & ~unmet.energy)
        if self.anchors is None or not len(columns):
            return False
        free = slice(self.n_free)
        np.copyto(scratch, residual)
        _pass_on(lanes, self.factor, self.anchors, scratch, 1)
        for column in columns:
            passed = scratch[free, column]
            harm = np.abs(passed) * (self.inverse_pivots[free] if unmet.potentials[column] else 1)
            passed[harm < MASKED_BELOW * harm.max()] = 0
        _pass_on(lanes, self.factor, self.anchors, scratch, -1)
        for column in columns:
            residual[free, column] = scratch[free, column]
        return True

    def remainder(self, vectors: Array) -> Array:
        """Multiply by the Laplacian between inverses of the factor, which is close to the identity.

        That matrix is symmetric, and has a row for each free node.
        """
        lanes, roots = (0,) * vectors.shape[1], np.sqrt(self.inverse_pivots[: self.n_free, None])
        potentials, currents = np.zeros((2, len(self.cuts), len(lanes)))
        potentials[: self.n_free] = vectors / roots
        _substitute_back(lanes, self.factor, self.anchors, potentials)
        _multiply(lanes, self.edges, self.anchors, potentials, currents)
        _pass_on(lanes, self.factor, self.anchors, currents, 1)
        return np.asarray(currents[: self.n_free] * roots)

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in (*self.edges, *self.factor, self.cuts, self.place))


@kernel
def _ordered_edges(graph: CSR, unit: float, place: Array) -> CSR:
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
def _multiply(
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
def _drain(
    lanes: Lanes,
    edges: CSR,
    anchors: Anchors | None,
    potentials: Array,
    currents: Array,
    lost: Array,
) -> None:
    """Subtract from `currents` what `_multiply` adds, and keep the rounding errors in `lost`."""
    for node in range(len(potentials)):
        own, base = get_row(lanes, potentials, node), anchor_of(anchors, node)
        for arc in arcs_of(edges, node):
            other = neighbor(edges, arc)
            inflow = weight(edges, arc) * (above(lanes, anchors, potentials, other, base) - own)
            deliver(lanes, anchors, currents, lost, other, base, -1.0 * inflow)
            deliver(lanes, None, currents, lost, node, base, inflow)


@kernel
def _pass_on(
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
def _substitute_back(lanes: Lanes, factor: Factor, anchors: Anchors | None, table: Array) -> None:
    """Turn the currents that `_pass_on` leaves into potentials, in place."""
    n_rows = len(factor.offsets) - 1
    for node in range(n_rows, len(table)):
        set_row(table, node, zero_row(lanes))
    for node in range(n_rows - 1, -1, -1):
        total, base = zero_row(lanes), anchor_of(anchors, node)
        for entry in range(np.uint64(factor.offsets[node]), np.uint64(factor.offsets[node + 1])):
            other = np.uint32(factor.neighbors[entry])
            total += factor.shares[entry] * above(lanes, anchors, table, other, base)
        set_row(table, node, total + factor.inverse_pivots[node] * get_row(lanes, table, node))
