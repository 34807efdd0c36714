"""A graph as kernels see it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen, offsets_of
from distgw.core.compiled import helper, kernel

NO_WEIGHTS = frozen(np.empty(0))


class CSR(NamedTuple):
    """Compressed rows. Every edge is two arcs, one from each end, and each row is sorted."""

    offsets: Array
    """int64: node v's arcs are `offsets[v]` to `offsets[v + 1]`."""
    neighbors: Array
    """int32: the node that each arc leads to."""
    weights: Array
    """float64: each arc's weight, or empty if the graph is unweighted."""

    def frozen(self) -> "CSR":
        return CSR(*map(frozen, self))

    def to_scipy(self) -> Any:
        """The adjacency matrix, with arrays of its own."""
        import scipy.sparse

        n_nodes, n_arcs = len(self.offsets) - 1, len(self.neighbors)
        values = self.weights.copy() if len(self.weights) else np.ones(n_arcs)
        offsets = self.offsets.astype(np.int32 if n_arcs < 2**31 else np.int64)
        return scipy.sparse.csr_array((values, self.neighbors.copy(), offsets), (n_nodes, n_nodes))


def joined(row_ranges: Iterable[CSR], n_arcs: int, weighted: bool) -> CSR:
    """Consecutive ranges of rows as one. Only one range need be in memory at a time."""
    neighbors, weights = np.empty(n_arcs, np.int32), np.empty(n_arcs * weighted)
    degrees, start = [], 0
    for rows in row_ranges:
        neighbors[start : start + len(rows.neighbors)] = rows.neighbors
        weights[start : start + len(rows.weights)] = rows.weights
        degrees.append(np.diff(rows.offsets))
        start += len(rows.neighbors)
    return CSR(offsets_of(np.concatenate(degrees)), neighbors, weights).frozen()


def are_rows(offsets: Array, nodes: Array, n_nodes: int) -> bool:
    """Whether kernels, which check no bounds, can safely walk these compressed rows."""
    return bool(
        (offsets.dtype, offsets.ndim, nodes.dtype, nodes.ndim) == (np.int64, 1, np.int32, 1)
        and [*offsets[:1], *offsets[-1:]] == [0, len(nodes)]
        and (np.diff(offsets) >= 0).all()
        and nodes.view(np.uint32).max(initial=0) < n_nodes
    )


@helper
def arcs_of(graph: CSR, node: Integer) -> range:
    # Unsigned indices spare every access the test for a negative one.
    return range(np.uint64(graph.offsets[node]), np.uint64(graph.offsets[node + 1]))


@helper
def neighbor(graph: CSR, arc: Integer) -> Integer:
    return np.uint32(graph.neighbors[arc])


@helper
def weight(graph: CSR, arc: Integer) -> float:
    return float(graph.weights[arc]) if len(graph.weights) else 1.0


@helper
def degree(graph: CSR, node: Integer) -> int:
    return graph.offsets[node + 1] - graph.offsets[node]


@kernel
def strengths(graph: CSR) -> Array:
    """Each node's weighted degree."""
    strength = np.zeros(len(graph.offsets) - 1)
    for node in range(len(strength)):
        if len(graph.weights):
            for arc in arcs_of(graph, node):
                strength[node] += graph.weights[arc]
        else:
            strength[node] = degree(graph, node)
    return strength


@kernel
def upper_half(rows: CSR, first_node: int) -> CSR:
    """The arcs that lead to a later node, so each edge once. Row 0 belongs to `first_node`."""
    offsets = np.zeros_like(rows.offsets)
    neighbors = np.empty(len(rows.neighbors) + 1, np.int32)
    weights = np.empty(len(rows.weights) + 1)
    count = 0
    for row in range(len(offsets) - 1):
        for arc in arcs_of(rows, row):
            neighbors[count] = rows.neighbors[arc]
            if len(rows.weights):
                weights[count] = rows.weights[arc]
            count += rows.neighbors[arc] > first_node + row
        offsets[row + 1] = count
    return CSR(offsets, neighbors[:count].copy(), weights[: min(count, len(rows.weights))].copy())


@kernel
def on_both_arcs(graph: CSR, edge_values: Array) -> Array:
    """Values given in the order of `upper_half`, spread to both arcs of each edge."""
    arc_values = np.empty(len(graph.neighbors), edge_values.dtype)
    next_lower = graph.offsets[:-1].copy()
    edge = 0
    for node in range(len(next_lower)):
        for arc in range(next_lower[node], graph.offsets[node + 1]):
            other = neighbor(graph, arc)
            arc_values[arc] = arc_values[next_lower[other]] = edge_values[edge]
            next_lower[other] += 1
            edge += 1
    return arc_values
