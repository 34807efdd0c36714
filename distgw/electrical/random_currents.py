"""Kernels for resistances from random currents.

Spielman and Srivastava, "Graph Sparsification by Effective Resistances": send the square root of
each edge's weight through it, with a random sign. The squared voltage across an edge then has the
edge's resistance as its mean.
"""

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.core.random import bits
from distgw.graph.csr import CSR, arcs_of, neighbor, weight


@kernel
def random_currents(graph: CSR, key: np.uint64) -> Array:
    """The net current into each node."""
    current = np.zeros(len(graph.offsets) - 1)
    for node in range(len(current)):
        for arc in arcs_of(graph, node):
            if neighbor(graph, arc) > node:
                flow = np.copysign(np.sqrt(weight(graph, arc)), np.int64(bits(key, arc)))
                current[node] += flow
                current[neighbor(graph, arc)] -= flow
    return current


@kernel
def credit_voltages(
    edges: CSR, first_node: int, potentials: Array, total: Array, squares: Array
) -> None:
    """Add each edge's squared voltage under each column of `potentials`, and its square."""
    for row in range(len(edges.offsets) - 1):
        for edge in arcs_of(edges, row):
            for probe in range(potentials.shape[1]):
                voltage = (
                    potentials[first_node + row, probe] - potentials[neighbor(edges, edge), probe]
                )
                total[edge] += voltage**2
                squares[edge] += voltage**4
