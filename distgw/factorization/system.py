"""The kept matrix plus a multiple of the identity, and its preconditioner."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.factorization.factors import Transform
from distgw.factorization.kept_matrix import KeptMatrix
from distgw.factorization.two_level import MAX_CORE_SIZE, kernel_preconditioner
from distgw.graph.csr import CSR
from distgw.linalg.aggregation import Conductances
from distgw.linalg.anchors import needs_anchors
from distgw.linalg.conjugate_gradients import IndefiniteError, TableMap
from distgw.linalg.laplacian import LaplacianSolver, with_ground
from distgw.linalg.multigrid import Multigrid

N_RELAXATIONS = 50
NEGLIGIBLE = 1e-20
"""A shift this far under the weakest link changes no digit outside the null space."""


@dataclass(eq=False)
class ShiftedMatrix:
    """What it prepares is made on first use. The factors serve the preconditioner of a kernel."""

    matrix: KeptMatrix
    shift: float
    factors: Transform
    frequencies: Array
    stage_starts: Array
    core_size: int

    @property
    def size(self) -> int:
        return self.matrix.size

    @cached_property
    def network(self) -> Conductances | None:
        """The system as conductances, if none of them is negative. It is then semidefinite."""
        if not self.matrix.has_only_conductances:
            return None
        network = self._shifted_network()
        return network if (network.excess >= 0).all() else None

    @property
    def is_singular(self) -> bool:
        """Whether it is known to be. The null space is then the matrix's."""
        return self.shift == 0 and self.matrix.null_space.shape[0] > 0

    def multiply(self, vectors: Array) -> Array:
        if self.network is None:
            return np.asarray(self.matrix.operand @ vectors + self.shift * vectors)
        scale = self.matrix.scale[:, None]
        product = self.network.multiply(scale * vectors)
        product *= scale
        return product

    def dense(self) -> Array:
        rows = self.matrix.rows
        return rows._replace(diagonal=rows.diagonal + self.shift).to_dense()

    @cached_property
    def eigenpairs(self) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(self.dense())
        return values, vectors

    @cached_property
    def precondition(self) -> TableMap:
        """A positive definite approximate inverse. Raises IndefiniteError if there is none."""
        if self.network is not None:
            return _scaled_cycle(self.network, self.matrix.scale)
        rows = self.matrix.rows
        if self.matrix.is_graph or (rows.diagonal + self.shift <= 0).any():
            raise IndefiniteError("The matrix is not positive definite.")
        if self.matrix.has_only_conductances:
            return self._adapted_cycle()
        if rows.values.sum() < -rows.diagonal.sum() / 2:  # Constants are smooth, as in stiffness.
            return _scaled_cycle(self._shifted_network(), self.matrix.scale)
        n_scaling = min(self.core_size, MAX_CORE_SIZE)
        scaling = self.factors.to_scipy(self.stage_starts, n_scaling)
        return kernel_preconditioner(
            self.matrix.operand, rows, self.shift, self.factors, self.frequencies, scaling
        )

    @cached_property
    def unshifted(self) -> "ShiftedMatrix | None":
        """The matrix alone, if the shift is too small to matter outside the null space.

        There such a shift would only blow up rounding errors.
        """
        if self.network is None or not self.shift or self.matrix.network.excess.any():
            return None
        weakest = self.network.links.weights.min(initial=1.0) * self.matrix.scale.min() ** 2
        return replace(self, shift=0.0) if self.shift < NEGLIGIBLE * weakest else None

    @cached_property
    def solver_for_stiff_weights(self) -> LaplacianSolver | None:
        """Where a potential in float64 cannot hold the drops across the strongest links."""
        if self.network is None or not needs_anchors(self.network.links):
            return None
        return LaplacianSolver(with_ground(*self.network), [self.size])

    def _shifted_network(self) -> Conductances:
        links, excess = self.matrix.network
        return Conductances(
            links, frozen(excess + self.shift / self.matrix.scale / self.matrix.scale)
        )

    def _adapted_cycle(self) -> TableMap:
        """For a scaled Laplacian, whose smoothest vector is not constant. Relaxation finds it."""
        rows = self.matrix.rows
        conductances, diagonal = -rows.off_diagonal().to_scipy(), rows.diagonal + self.shift
        smooth = diagonal**-0.5
        for _ in range(N_RELAXATIONS):
            smooth = (smooth + conductances @ smooth / diagonal) / 2
        owners = np.repeat(smooth, np.diff(rows.offsets))
        weights = frozen(-rows.values * owners * smooth[rows.columns])
        excess = frozen(smooth * (diagonal * smooth - conductances @ smooth))
        return _scaled_cycle(
            Conductances(CSR(rows.offsets, rows.columns, weights), excess), 1 / smooth
        )


def solver_bytes(n_rows: int, n_entries: int) -> int:
    """The peak memory of a batch of solves, with the matrix and its preconditioner."""
    return 80 * n_entries + 1000 * n_rows


def _scaled_cycle(network: Conductances, scale: Array) -> TableMap:
    cycle, inverse = Multigrid(network), 1 / scale[:, None]
    return lambda residuals: inverse * cycle(inverse * residuals)


def as_operator(size: int, apply: TableMap) -> Any:
    """A symmetric map of columns as a SciPy `LinearOperator`."""
    from scipy.sparse.linalg import LinearOperator

    def on_columns(vectors: Array) -> Array:
        return apply(np.array(vectors, np.float64, order="C").reshape(size, -1))

    return LinearOperator((size, size), on_columns, on_columns, on_columns, np.float64, on_columns)
