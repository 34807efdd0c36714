"""Solving with a graph's Laplacian."""

from typing import Any

import approx_chol
import numpy as np
import scipy.linalg.lapack
import scipy.sparse
import scipy.sparse.linalg

from distgw.core.arrays import Array
from distgw.core.errors import LimitError
from distgw.graph.graph import Graph
from distgw.graph.traversal import components

MAX_ITERATIONS = 2000


def laplacian(graph: Graph) -> Any:
    """The combinatorial Laplacian, as a SciPy CSR array."""
    return (scipy.sparse.diags_array(graph.strength) - graph.to_scipy()).tocsr()


def free_nodes(graph: Graph) -> Array:
    """All nodes but one of each component. With those held at zero, the Laplacian is definite."""
    parts = components(graph.csr)
    return np.delete(np.arange(graph.n_nodes), parts.order[parts.starts[:-1]])


def exact_resistances(graph: Graph, sources: Array, targets: Array) -> Array:
    """Between nodes of one component, from the dense inverse of the grounded Laplacian."""
    free = free_nodes(graph)
    # Grounded nodes all stand in the last row and column, which are cut off from the rest.
    place = np.full(graph.n_nodes, len(free))
    place[free] = np.arange(len(free))
    matrix = scipy.sparse.block_diag([laplacian(graph)[free][:, free], [[1.0]]]).toarray(order="F")
    factor, failed = scipy.linalg.lapack.dpotrf(matrix, overwrite_a=True)
    upper, _ = scipy.linalg.lapack.dpotri(factor, overwrite_c=True)
    upper[-1, -1] = 0
    one, other = place[sources], place[targets]
    to_ground = upper[one, one] + upper[other, other]
    resistance = to_ground - 2 * upper[np.minimum(one, other), np.maximum(one, other)]
    if failed or (resistance < 1e-12 * to_ground)[one != other].any():
        raise LimitError(
            "The weights span more than about 12 orders of magnitude, so an exact solve would "
            "lose every digit. Clip them."
        )
    return np.asarray(resistance)


def grounded_solver(graph: Graph) -> tuple[Array, "Solver"]:
    """The free nodes and the solver for their potentials, prepared once in each process."""
    free = graph.derived("free nodes", lambda: free_nodes(graph))
    return free, graph.derived("solver", lambda: Solver(laplacian(graph)[free][:, free]))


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
            self._matrix, right_side, rtol=rtol, maxiter=MAX_ITERATIONS, M=self._factor
        )
        if failed:
            raise LimitError(
                f"The Laplacian solver did not converge in {MAX_ITERATIONS:,} iterations. "
                "The weights span too many orders of magnitude: clip them."
            )
        return np.asarray(solution)

    def __sizeof__(self) -> int:
        return int(60 * self._matrix.nnz)
