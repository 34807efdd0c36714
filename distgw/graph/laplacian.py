"""Solving with a graph's Laplacian."""

from typing import Any

import approx_chol
import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from distgw.core.arrays import Array
from distgw.core.errors import LimitError
from distgw.graph.graph import Graph
from distgw.graph.traversal import components

MOST_ITERATIONS = 2000


def laplacian(graph: Graph) -> Any:
    """The combinatorial Laplacian, as a SciPy CSR array."""
    return (scipy.sparse.diags_array(graph.strength) - graph.to_scipy()).tocsr()


def free_nodes(graph: Graph) -> Array:
    """All nodes but one of each component. With those held at zero, the Laplacian is definite."""
    parts = components(graph.csr)
    return np.delete(np.arange(graph.n_nodes), parts.order[parts.starts[:-1]])


class Solver:
    """Solves with a symmetric, diagonally dominant matrix, such as a grounded Laplacian.

    Conjugate gradients, preconditioned as in Gao, Kyng and Spielman, "Robust and Practical
    Solution of Laplacian Equations by Approximate Elimination".
    """

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix
        self._factor = approx_chol.factorize(matrix, approx_chol.Config(seed=0))

    def solve(self, right_side: Array, rtol: float = 1e-8) -> Array:
        solution, failed = scipy.sparse.linalg.cg(
            self._matrix, right_side, rtol=rtol, maxiter=MOST_ITERATIONS, M=self._factor
        )
        if failed:
            raise LimitError(
                f"The Laplacian solver did not converge in {MOST_ITERATIONS:,} iterations. "
                "The weights span too many orders of magnitude: clip them."
            )
        return np.asarray(solution)

    def __sizeof__(self) -> int:
        return int(60 * self._matrix.nnz)
