"""Solves and functions for the matrix itself, to a tolerance."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg, minres

from distgw.core.arrays import Array, batches
from distgw.core.errors import option
from distgw.core.random import generator
from distgw.factorization.eigenvalues import ROUNDING, gains_of, inverted, real_gains, zeroed
from distgw.factorization.null_space import projected
from distgw.factorization.system import ShiftedMatrix
from distgw.linalg import conjugate_gradients
from distgw.linalg.conjugate_gradients import (
    ConvergenceError,
    IndefiniteError,
    TableMap,
    column_scales,
)
from distgw.linalg.lanczos import function_times

MAX_ITERATIONS, N_REFINEMENTS = 10_000, 3
ALWAYS_DIAGONALIZED_ROWS, MAX_DIAGONALIZED_ROWS = 300, 5000
COLUMNS_AT_ONCE = 8
EPSILON = float(np.finfo(float).eps)


def solution(system: ShiftedMatrix, signals: Array, rtol: float) -> Array:
    """By least squares, where the system is singular."""
    scales = column_scales(signals)
    null_space, signals = system.matrix.null_space, signals / scales
    null_part = projected(null_space, signals)
    try:
        found = _in_batches(partial(_iterated, system, rtol), signals - null_part, signals)
    except ConvergenceError:
        if system.network is not None or system.size > MAX_DIAGONALIZED_ROWS:
            raise
        found = _least_squares(system, signals - null_part, rtol)
    found -= projected(null_space, found)
    return np.asarray((found + null_part / system.shift if system.shift else found) * scales)


def function_of(
    system: ShiftedMatrix, function: Callable[[Array], Array], signals: Array, rtol: float
) -> Array:
    null_space = system.matrix.null_space
    null_part = projected(null_space, signals)
    null_gain = gains_of(function, np.zeros(1)) if null_space.shape[0] else 0
    rest = _function_of_rest(system, function, signals - null_part, signals, rtol)
    return np.asarray(rest - projected(null_space, rest) + null_gain * null_part)


def useful_preconditioner(system: ShiftedMatrix) -> TableMap:
    """The system's own, unless plain conjugate gradients beat it on a random right side.

    They do where there are few distinct eigenvalues, as in a complete graph.
    """
    null_space = system.matrix.null_space

    def precondition(residuals: Array) -> Array:
        null_part = projected(null_space, residuals)
        found = system.precondition(residuals - null_part)
        found -= projected(null_space, found)
        return np.asarray(found + null_part / system.shift if system.shift else found)

    trial = generator(0, "trial").normal(size=(system.size, 1))
    trial -= projected(null_space, trial)
    with suppress(IndefiniteError):
        ours = _count_iterations(system, precondition, trial, MAX_ITERATIONS)
        if _count_iterations(system, np.copy, trial, ours) == ours:
            return precondition
    return np.copy


def as_operator(size: int, apply: TableMap) -> Any:
    """A symmetric map of columns as a SciPy `LinearOperator`."""

    def on_columns(vectors: Array) -> Array:
        return apply(np.array(vectors, np.float64, order="C").reshape(size, -1))

    return LinearOperator((size, size), on_columns, on_columns, on_columns, np.float64, on_columns)


def _count_iterations(
    system: ShiftedMatrix, precondition: TableMap, trial: Array, limit: int
) -> int:
    """As SciPy counts them, since that is where the preconditioner goes."""
    steps: list[None] = []
    matrix, inverse = (as_operator(system.size, each) for each in (system.multiply, precondition))
    with np.errstate(all="ignore"):
        cg(
            matrix,
            trial,
            rtol=1e-8,
            maxiter=limit,
            M=inverse,
            callback=lambda _: steps.append(None),
        )
    return len(steps)


def _in_batches(work: TableMap, rests: Array, signals: Array) -> Array:
    """Work on what the null space leaves of each signal, unless that is just rounding."""
    wanted = np.flatnonzero(abs(rests).max(axis=0) > 8 * EPSILON * abs(signals).max(axis=0))
    found = np.zeros(rests.shape)
    for span in batches(len(wanted), COLUMNS_AT_ONCE):
        found[:, wanted[span]] = work(np.ascontiguousarray(rests[:, wanted[span]]))
    return found


def _iterated(system: ShiftedMatrix, rtol: float, right_sides: Array) -> Array:
    """Solve, and solve again for what is left until the residual is small as well."""
    found, left = np.zeros(right_sides.shape), right_sides
    sizes, tolerance = np.linalg.norm(right_sides, axis=0), rtol
    for _ in range(N_REFINEMENTS + 1):
        left = left - projected(system.matrix.null_space, left)
        found += _krylov_solution(system, left, tolerance)
        left = right_sides - system.multiply(found)
        # No vector of floats has a smaller residual than its own rounding gives.
        floor = 4 * EPSILON * np.linalg.norm(system.matrix.magnitudes(found), axis=0) / sizes
        floor = floor if system.network is not None else np.minimum(floor, np.sqrt(rtol))
        excess = (np.linalg.norm(left, axis=0) / sizes / np.maximum(rtol, floor)).max()
        if excess <= 1:
            return found
        tolerance = max(0.1 / excess, rtol)
    raise ConvergenceError(
        f"The solve did not reach {option('rtol', rtol)}, since the matrix is singular or nearly "
        f"so. Give a {option('shift')}, or allow a larger error."
    )


def _krylov_solution(system: ShiftedMatrix, right_sides: Array, rtol: float) -> Array:
    try:
        return conjugate_gradients.solve(
            system.multiply,
            right_sides,
            system.precondition,
            rtol=rtol,
            max_iterations=MAX_ITERATIONS,
        ).values
    except IndefiniteError:
        if system.network is not None or system.size <= MAX_DIAGONALIZED_ROWS // 5:
            raise
    # SciPy's test of convergence is relative to the solution, so the caller's has the last word.
    matrix = as_operator(system.size, system.multiply)
    options = {"rtol": EPSILON, "maxiter": MAX_ITERATIONS}
    return np.column_stack([minres(matrix, column, **options)[0] for column in right_sides.T])


def _least_squares(system: ShiftedMatrix, right_sides: Array, rtol: float) -> Array:
    values, vectors = np.linalg.eigh(system.dense())
    largest = abs(values).max() + abs(system.shift)
    gains = inverted(np.where(abs(values) > ROUNDING * largest, values, 0), 0.0)
    if (condition := largest * abs(gains).max()) * EPSILON > rtol:
        raise ConvergenceError(
            f"The matrix has a condition number of at least {condition:.0e}, which is too high for "
            f"{option('rtol', rtol)}. Give a {option('shift')}, or allow a larger error."
        )
    return np.asarray(vectors @ (gains[:, None] * (vectors.T @ right_sides)))


def _function_of_rest(
    system: ShiftedMatrix,
    function: Callable[[Array], Array],
    rests: Array,
    signals: Array,
    rtol: float,
) -> Array:
    if system.size > ALWAYS_DIAGONALIZED_ROWS:
        gains, bounds = partial(real_gains, function), system.matrix.bounds
        try:
            work = partial(function_times, system.multiply, gains, bounds=bounds, rtol=rtol)
            return _in_batches(work, rests, signals)
        except ConvergenceError:
            if system.size > MAX_DIAGONALIZED_ROWS:
                raise
    values, vectors = np.linalg.eigh(system.dense())
    scaled = gains_of(function, zeroed(values))[:, None] * (vectors.T @ rests)
    return np.asarray(vectors @ scaled)
