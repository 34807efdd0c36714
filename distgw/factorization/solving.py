"""Solves with the matrix itself, to a tolerance."""

from functools import partial

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.errors import option
from distgw.factorization.eigenvalues import ROUNDING, inverted
from distgw.factorization.null_space import projected
from distgw.factorization.system import ShiftedMatrix, as_operator
from distgw.linalg import conjugate_gradients
from distgw.linalg.conjugate_gradients import (
    ConvergenceError,
    IndefiniteError,
    TableMap,
    column_peaks,
    column_scales,
)

MAX_ITERATIONS, N_REFINEMENTS = 10_000, 3
MAX_DIAGONALIZED_ROWS = 5000
"""Up to here, what iteration cannot do is done by a dense eigendecomposition."""
COLUMNS_AT_ONCE = 8
EPSILON = float(np.finfo(float).eps)


def solution(system: ShiftedMatrix, signals: Array, rtol: float) -> Array:
    """By least squares, where the system is singular."""
    found = solution_of_rest(system, signals, rtol)
    if system.shift:
        found += projected(system.matrix.null_space, signals) / system.shift
    return found


def solution_of_rest(system: ShiftedMatrix, signals: Array, rtol: float) -> Array:
    """For the part of the signals that is outside the matrix's null space."""
    system = system.unshifted or system
    try:
        return outside_null_space(system, partial(_iterated, system, rtol), signals)
    except ConvergenceError:
        if system.network is not None or system.size > MAX_DIAGONALIZED_ROWS:
            raise
    return outside_null_space(
        system, partial(_least_squares, system, rtol), signals, signals.shape[1]
    )


def outside_null_space(
    system: ShiftedMatrix, work: TableMap, signals: Array, at_once: int = COLUMNS_AT_ONCE
) -> Array:
    """A linear map of what the null space leaves of each signal, unless that is just rounding."""
    null_space, scales = system.matrix.null_space, column_scales(signals)
    found = signals / scales
    found -= projected(null_space, found)
    is_zero = column_peaks(found) <= 16 * EPSILON
    found[:, is_zero], wanted = 0, np.flatnonzero(~is_zero)
    for span in batches(len(wanted), at_once):
        found[:, wanted[span]] = work(np.ascontiguousarray(found[:, wanted[span]]))
    found -= projected(null_space, found)
    return np.asarray(found * scales)


def _iterated(system: ShiftedMatrix, rtol: float, right_sides: Array) -> Array:
    """Solve, and solve again for what is left until the residual is small as well."""
    if (solver := system.solver_for_stiff_weights) is not None:
        scale = system.matrix.scale[:, None]
        currents = np.vstack([right_sides / scale, np.zeros(right_sides.shape[1])])
        return np.asarray(solver.solve(currents, rtol).values[:-1] / scale)
    found, left = np.zeros(right_sides.shape), right_sides
    sizes, tolerance = np.linalg.norm(right_sides, axis=0), rtol
    for _ in range(N_REFINEMENTS + 1):
        left = left - projected(system.matrix.null_space, left)
        try:
            found += _krylov_solution(system, left, tolerance)
        except ConvergenceError as error:
            if isinstance(error, IndefiniteError) or tolerance >= np.sqrt(rtol):
                raise
            tolerance = np.sqrt(rtol)  # Rounding may have stood in the way. Go in two steps.
            continue
        left = right_sides - system.multiply(found)
        excess = (np.linalg.norm(left, axis=0) / _allowed(system, found, sizes, rtol)).max()
        if excess <= 1:
            return found
        tolerance = max(0.1 / excess, tolerance)
    raise ConvergenceError(
        f"The solve did not reach {option('rtol', rtol)}, since the matrix is singular or nearly "
        f"so. Give a {option('shift')}, or allow a larger error."
    )


def _allowed(system: ShiftedMatrix, found: Array, sizes: Array, rtol: float) -> Array:
    """The residuals that pass. No vector of floats does better than its own rounding allows.

    A large rounding error may also come from a singular matrix, so that excuse has a limit.
    """
    rounding = EPSILON * np.linalg.norm(system.matrix.magnitudes(found), axis=0)
    limit = np.sqrt(rtol) * sizes if system.network is None else np.inf
    return np.asarray(np.clip(4 * rounding, rtol * sizes, limit))


def _krylov_solution(system: ShiftedMatrix, right_sides: Array, rtol: float) -> Array:
    from scipy.sparse.linalg import minres

    try:
        return conjugate_gradients.solve(
            system.multiply,
            right_sides,
            system.precondition,
            rtol=rtol,
            max_iterations=MAX_ITERATIONS,
        ).values
    except IndefiniteError:
        # Diagonalizing a small matrix is quicker than MINRES.
        is_small = system.size <= MAX_DIAGONALIZED_ROWS // (1 if system.matrix.is_dense else 5)
        if system.network is not None or is_small:
            raise
    # SciPy's test of convergence is relative to the solution, so the caller's has the last word.
    matrix = as_operator(system.size, system.multiply)
    options = {"rtol": EPSILON, "maxiter": MAX_ITERATIONS}
    return np.column_stack([minres(matrix, column, **options)[0] for column in right_sides.T])


def _least_squares(system: ShiftedMatrix, rtol: float, right_sides: Array) -> Array:
    values, vectors = system.eigenpairs
    largest = abs(values).max() + abs(system.shift)
    if abs(values).min() * rtol < EPSILON * largest:
        # The matrix may be ill conditioned only because its rows have different units.
        dense = system.dense()
        scale = np.maximum(abs(dense).max(axis=1) + abs(system.shift), 1e-300)[:, None] ** -0.5
        dense *= scale * scale.T
        if abs(np.linalg.eigvalsh(dense)).min() * np.sqrt(rtol) > EPSILON * np.linalg.norm(
            dense, 1
        ):
            return np.asarray(scale * np.linalg.solve(dense, scale * right_sides))
    gains = inverted(np.where(abs(values) > ROUNDING * largest, values, 0), 0.0)
    if (condition := largest * abs(gains).max()) * EPSILON > np.sqrt(rtol):
        raise ConvergenceError(
            f"The matrix has a condition number of at least {condition:.0e}, which is too high for "
            f"{option('rtol', rtol)}. Give a {option('shift')}, or allow a larger error."
        )
    return np.asarray(vectors @ (gains[:, None] * (vectors.T @ right_sides)))
