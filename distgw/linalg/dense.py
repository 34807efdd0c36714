"""All resistances of a small graph, exact to rounding whatever its weights.

Elimination takes each pivot as the sum of the node's remaining edges, as in Grassmann, Taksar and
Heyman, "Regenerative Analysis and Steady State Distributions for Markov Chains", so it never
subtracts. The nodes are then put back in reverse order. A node with the pivot d, whose edges have
the shares p of it, has the resistance `1 / d + (R p)[u] - p R p / 2` to each later node u. The
term that is subtracted is at most about n times the result, where an inverse can lose every digit.
"""

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.compiled import kernel
from distgw.graph.csr import CSR
from distgw.graph.traversal import components
from distgw.linalg.anchors import weight_unit

NODES_PER_BLOCK = 48


def resistance_matrix(graph: CSR) -> Array:
    """The effective resistance between every two nodes, which is infinite across components."""
    unit, component = weight_unit(graph), components(graph).label
    matrix, pivots = graph.to_scipy().toarray(), np.zeros(len(component))
    matrix /= unit
    blocks = [slice(span.start, span.stop) for span in batches(len(matrix), NODES_PER_BLOCK)]
    for block in blocks:
        done, rest = slice(block.start), slice(block.start, None)
        matrix[block, rest] += (pivots[done, None] * matrix[done, block]).T @ matrix[done, rest]
        _eliminate_block(matrix, pivots, block.start, block.stop)
    for block in reversed(blocks):
        later = slice(block.stop, None)
        means = matrix[block, later] @ matrix[later, later]
        _restore_block(matrix, pivots, block.start, means)
        matrix[later, block] = matrix[block, later].T
    for block in blocks:
        matrix[block][component[block, None] != component] = np.inf
    matrix /= unit
    return matrix


def dense_seconds(n_nodes: int) -> float:
    """Roughly the time of `resistance_matrix` on one core."""
    return 3e-11 * n_nodes**3 + 4e-8 * n_nodes**2


@kernel
def _eliminate_block(matrix: Array, pivots: Array, start: int, stop: int) -> None:
    """Right of the diagonal, each row's weights become shares of their sum, the pivot."""
    for node in range(start, stop):
        row, pivot = matrix[node], 0.0
        for other in range(node + 1, len(row)):
            pivot += row[other]
        pivots[node] = pivot
        for other in range(node + 1, len(row) if pivot > 0 else 0):
            row[other] /= pivot
        for later in range(node + 1, stop):
            weight = pivot * row[later]
            for other in range(np.uint64(later + 1), np.uint64(len(row))):
                matrix[later, other] += weight * row[other]


@kernel
def _restore_block(matrix: Array, pivots: Array, start: int, means: Array) -> None:
    """Rows of shares become rows of resistances. `means` is `R p` over the nodes past the block."""
    stop, size = start + len(means), len(matrix)
    mean = np.zeros(size)
    for node in range(stop - 1, start - 1, -1):
        shares = matrix[node]
        for other in range(stop, size):
            mean[other] = means[node - start, other - stop]
        for later in range(node + 1, stop):
            share, total = shares[later], 0.0
            for other in range(np.uint64(stop), np.uint64(size)):
                mean[other] += share * matrix[later, other]
            for other in range(np.uint64(node + 1), np.uint64(size)):
                total += shares[other] * matrix[later, other]
            mean[later] = total
        own = 1 / pivots[node] if pivots[node] > 0 else 0.0
        for other in range(node + 1, size):
            own -= shares[other] * mean[other] / 2
        for other in range(node + 1, size):
            matrix[node, other] = own + mean[other]
        for later in range(node + 1, stop):
            matrix[later, node] = matrix[node, later]
        matrix[node, node] = 0
