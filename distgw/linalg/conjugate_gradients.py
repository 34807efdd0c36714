"""Preconditioned conjugate gradients, for several right sides at once.

The right sides are the columns of a table, so one product with the operator serves them all. Each
column takes its own steps, and its result does not depend on the others.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.core.errors import LimitError

MAX_RESTARTS = 4
ROWS_PER_STRIP = 64
"""Kernels treat this many rows as one long one, which the compiler vectorizes at any width."""

TableMap: TypeAlias = Callable[[Array], Array]
"""A linear map of tables. It leaves its argument alone, and may reuse the table that it returns."""


class ConvergenceError(LimitError):
    """An iterative solve did not reach its tolerance."""


class IndefiniteError(ConvergenceError):
    """Conjugate gradients met an operator or a preconditioner that is not positive definite."""


class Solution(NamedTuple):
    values: Array
    n_iterations: int


class Recurrence:
    """The state of conjugate gradients. It updates `solution` and `residual` in place.

    Rounding the search directions to a narrower `direction_type` costs no accuracy, since the
    solution and the residual both follow the rounded direction.
    """

    def __init__(
        self,
        multiply: TableMap,
        precondition: TableMap,
        solution: Array,
        residual: Array,
        direction_type: type = np.float64,
    ) -> None:
        self._multiply, self._precondition = multiply, precondition
        self.solution, self.residual = solution, residual
        self.correction = _as_table(precondition(residual))
        """The preconditioned residual, which is the error if the preconditioner is exact."""
        self.error_energy = column_dots(residual, self.correction)
        self._direction: Array = self.correction.astype(direction_type)
        self.steps: list[Array] = []
        self.momenta: list[Array] = []

    def step(self, active: Array) -> Array:
        """Advance the `active` columns, and return the energy that each one's error has lost."""
        if self.steps:
            _turn(self._direction.ravel(), self.correction.ravel(), _strip(self.momenta[-1]))
        image = _as_table(self._multiply(self._direction))
        curvature, before = column_dots(self._direction, image), self.error_energy
        if not ((curvature > 0) & (before > 0))[active].all():
            raise IndefiniteError("The matrix is not positive definite, to working precision.")
        step = np.divide(before, curvature, out=np.zeros(len(active)), where=active)
        _add_multiple(self.solution.ravel(), self._direction.ravel(), _strip(step))
        _add_multiple(self.residual.ravel(), image.ravel(), _strip(-step))
        self.correction = _as_table(self._precondition(self.residual))
        self.error_energy = column_dots(self.residual, self.correction)
        self.steps.append(step)
        self.momenta.append(np.divide(self.error_energy, before, out=0 * step, where=active))
        return np.asarray(step * before)

    def least_ritz_value(self, column: int) -> float:
        """An estimate from above of the preconditioned operator's least eigenvalue."""
        from scipy.linalg import eigvalsh_tridiagonal

        steps, momenta = np.array(self.steps)[:, column], np.array(self.momenta)[:-1, column]
        diagonal = 1 / steps + np.append(0, momenta / steps[:-1])
        beside, top = np.sqrt(np.abs(momenta)) / steps[:-1], diagonal.max()
        least = eigvalsh_tridiagonal(diagonal / top, beside / top, "i", (0, 0))[0]
        return float(top * max(least, np.finfo(float).eps))


def solve(
    multiply: TableMap,
    right_sides: Array,
    precondition: TableMap | None = None,
    *,
    rtol: float = 1e-8,
    max_iterations: int = 2000,
) -> Solution:
    """Solve with a symmetric positive definite operator, to a relative error in its energy norm.

    The error's energy is at most the preconditioned residual's over the least eigenvalue, for
    which the least Ritz value stands in. The last word is with a residual computed afresh.
    """
    scale = column_scales(right_sides)
    wanted = _as_table(right_sides / scale)
    solution, residual = np.zeros(wanted.shape), wanted.copy()
    energy, least = np.zeros(len(scale)), np.full(len(scale), np.finfo(float).max)
    n_iterations = 0
    for _ in range(MAX_RESTARTS + 1):
        state = Recurrence(multiply, precondition or (lambda table: table), solution, residual)
        active = ~(np.abs(state.error_energy) / least <= rtol**2 * energy) | (energy == 0)
        active &= residual.any(axis=0)
        if not active.any():
            return Solution(solution * scale, n_iterations)
        while active.any() and n_iterations < max_iterations:
            energy += state.step(active)
            n_iterations += 1
            # Half the tolerance leaves room for the drift of the recurrence's residual.
            allowed, left = (rtol / 2) ** 2 * energy, np.abs(state.error_energy)
            for column in np.flatnonzero(active & (left / least <= allowed)).tolist():
                least[column] = min(least[column], state.least_ritz_value(column))
                active[column] = left[column] / least[column] > allowed[column]
        if active.any():
            break
        residual = _as_table(wanted - multiply(solution))
    raise ConvergenceError(
        f"Conjugate gradients did not reach a relative error of {rtol:g} in {n_iterations:,} "
        "iterations, since the matrix is too close to singular. Allow a larger error."
    )


def column_dots(one: Array, other: Array) -> Array:
    """The inner product of each column of one table with the same column of another."""
    sums = np.zeros((ROWS_PER_STRIP, one.shape[1]))
    _add_products(sums.ravel(), one.ravel(), other.ravel())
    return np.asarray(sums.cumsum(axis=0)[-1])  # `sum` would group the terms by the table's shape.


def column_peaks(table: Array) -> Array:
    """The largest magnitude in each column."""
    peaks = np.zeros((ROWS_PER_STRIP, table.shape[1]))
    _raise_peaks(peaks.ravel(), _as_table(table).ravel())
    return np.asarray(peaks.max(axis=0))


def column_scales(table: Array) -> Array:
    """For each column, the power of two that divides its largest magnitude to between 1 and 2."""
    return np.asarray(np.ldexp(0.5, np.frexp(column_peaks(table))[1]))


def _as_table(values: Array) -> Array:
    return np.require(values, np.float64, ["C", "W"])


def _strip(factors: Array) -> Array:
    return np.tile(factors, ROWS_PER_STRIP)


@kernel
def _add_products(sums: Array, one: Array, other: Array) -> None:
    for start in range(0, len(one), len(sums)):
        for lane in range(np.uint64(min(len(sums), len(one) - start))):
            sums[lane] += one[np.uint64(start) + lane] * other[np.uint64(start) + lane]


@kernel
def _raise_peaks(peaks: Array, values: Array) -> None:
    for start in range(0, len(values), len(peaks)):
        for lane in range(np.uint64(min(len(peaks), len(values) - start))):
            peaks[lane] = max(peaks[lane], abs(values[np.uint64(start) + lane]))


@kernel
def _add_multiple(total: Array, values: Array, factors: Array) -> None:
    for start in range(0, len(total), len(factors)):
        for lane in range(np.uint64(min(len(factors), len(total) - start))):
            total[np.uint64(start) + lane] += factors[lane] * values[np.uint64(start) + lane]


@kernel
def _turn(direction: Array, correction: Array, momenta: Array) -> None:
    for start in range(0, len(direction), len(momenta)):
        for lane in range(np.uint64(min(len(momenta), len(direction) - start))):
            place = np.uint64(start) + lane
            direction[place] = correction[place] + momenta[lane] * direction[place]
