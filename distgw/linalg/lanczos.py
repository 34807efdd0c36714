"""Functions of a symmetric operator, by the Lanczos process.

The process builds the polynomials that are orthonormal under a vector's spectral measure. One over
the sum of their squares at x, the Christoffel function, bounds the measure's mass near x. So it
tells how much an error at x can still matter, even where no Ritz value has come near x yet.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.linalg

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.core.errors import InputError
from distgw.linalg.conjugate_gradients import ConvergenceError, TableMap, column_dots, column_scales

MAX_QUADRATURE_STEPS = 3000
GROWTH = 1.25
"""The factor by which the number of steps grows between two tests of convergence."""
N_GRID = 1024
ROUNDING = 1e-14
UNRESOLVED = 1e-3
"""The mass that a logarithm's quadrature may leave near zero, in eigenvalues."""


class Tridiagonal(NamedTuple):
    """The operator in the Lanczos basis of one vector."""

    diagonal: Array
    beside: Array
    """The last entry leads out of the basis. It is 0 if the basis spans an invariant subspace."""

    def eigenpairs(self) -> tuple[Array, Array]:
        values, vectors = scipy.linalg.eigh_tridiagonal(self.diagonal, self.beside[:-1])
        return np.where(abs(values) > 10 * ROUNDING * abs(values).max(), values, 0), vectors


def function_times(
    multiply: TableMap,
    function: Callable[[Array], Array],
    vectors: Array,
    bounds: tuple[float, float],
    rtol: float,
    max_steps: int,
) -> Array:
    """A function of the operator times columns that are not zero. `bounds` hold the spectrum.

    The process runs twice, first for the coefficients and then for the sum, so as to keep no basis.
    """
    starts, norms = _normalized(vectors)
    found = _converged(multiply, starts, partial(_coefficients, function, bounds, rtol), max_steps)
    coefficients = np.zeros((max(map(len, found)), len(norms)))
    for column, own in enumerate(found):
        coefficients[: len(own), column] = own
    total = np.zeros(vectors.shape)
    for row, (basis, _, _) in zip(coefficients, _steps(multiply, starts), strict=False):
        total += row * basis
    return np.asarray(total * norms)


def log_quadrature(multiply: TableMap, probes: Array) -> Array:
    """`z @ log(abs(A)) @ z` for each column z."""
    starts, norms = _normalized(probes)
    means = _converged(
        multiply, starts, partial(_mean_logarithm, UNRESOLVED / len(probes)), MAX_QUADRATURE_STEPS
    )
    return np.asarray(np.concatenate(means) * norms**2)


def _normalized(vectors: Array) -> tuple[Array, Array]:
    scales = column_scales(vectors)
    norms = np.linalg.norm(vectors / scales, axis=0) * scales
    return vectors / norms, norms


def _steps(multiply: TableMap, basis: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Each step's basis vectors, and its entries on and beside the diagonal."""
    last, beside, size = np.zeros(basis.shape), np.zeros(basis.shape[1]), np.zeros(basis.shape[1])
    while True:
        image = multiply(basis) - beside * last
        diagonal = column_dots(basis, image)
        image -= diagonal * basis
        size = np.maximum(size, abs(diagonal) + beside)
        beside = np.sqrt(column_dots(image, image))
        beside[beside <= ROUNDING * size] = 0
        yield basis, diagonal, beside
        image /= np.where(beside > 0, beside, np.inf)
        last, basis = basis, image


def _converged(
    multiply: TableMap, starts: Array, answer: Callable[[Tridiagonal], Array | None], max_steps: int
) -> list[Array]:
    """Each column's first answer that is not None."""
    found: dict[int, Array] = {}
    entries, next_test = [], 8
    for _, *step in islice(_steps(multiply, starts), max_steps):
        entries.append(step)
        if len(entries) < next_test:
            continue
        next_test = min(int(GROWTH * next_test), max_steps)
        for column, (diagonal, beside) in enumerate(np.transpose(entries)):
            size = np.append(beside[:-1] == 0, True).argmax() + 1
            if column not in found:
                own = answer(Tridiagonal(diagonal[:size].copy(), beside[:size].copy()))
                if own is None:
                    break
                found[column] = own
        else:
            return [found[column] for column in range(len(found))]
    raise ConvergenceError(
        f"The Lanczos process did not converge in {max_steps:,} steps. The function jumps, or is "
        "very steep, among the eigenvalues. Use a smoother one, a shift, or a larger error."
    )


def _coefficients(
    function: Callable[[Array], Array],
    bounds: tuple[float, float],
    rtol: float,
    matrix: Tridiagonal,
) -> Array | None:
    """The function's interpolant at the Ritz values, in the orthonormal polynomials."""
    values, vectors = matrix.eigenpairs()
    gains = function(values.clip(*bounds))
    if not np.isfinite(gains).all():
        raise InputError("The function is not finite over the whole range of the eigenvalues.")
    coefficients = np.asarray(vectors @ (gains * vectors[0]))
    if matrix.beside[-1] == 0:
        return coefficients
    spread = (1 + np.cos(np.linspace(0, np.pi, N_GRID))) / 2
    ranges = bounds, (values[0], values[-1])
    grid = np.concatenate([low + (high - low) * spread for low, high in ranges]).clip(*bounds)
    interpolated, root_mass = _evaluate(matrix, coefficients, grid)
    with np.errstate(all="ignore"):  # The grid may reach beyond the function's domain.
        errors = abs(function(grid) * root_mass - interpolated)
    allowed = rtol * scipy.linalg.norm(coefficients) / np.sqrt(len(values))
    is_done = errors[np.isfinite(errors)].max(initial=0) <= allowed + ROUNDING * abs(gains).max()
    return coefficients if is_done else None


def _mean_logarithm(max_mass: float, matrix: Tridiagonal) -> Array | None:
    if matrix.beside[-1] > 0 and _evaluate(matrix, matrix.diagonal, np.zeros(1))[1] ** 2 > max_mass:
        return None
    values, vectors = matrix.eigenpairs()
    if not values.all():
        raise ConvergenceError("The matrix is singular to working precision. Give it a shift.")
    return np.atleast_1d(vectors[0] ** 2 @ np.log(abs(values)))


@kernel
def _evaluate(matrix: Tridiagonal, coefficients: Array, points: Array) -> tuple[Array, Array]:
    """At each point, a sum of the polynomials times the Christoffel function's root; and that root.

    The polynomials grow exponentially outside the spectrum, so they are rescaled at each step.
    """
    last, current = np.zeros(len(points)), np.ones(len(points))
    total, root_mass = coefficients[0] * current, current.copy()
    for step in range(len(coefficients) - 1):
        before = matrix.beside[step - 1] if step else 0.0
        for at in range(len(points)):
            shifted = (points[at] - matrix.diagonal[step]) * current[at] - before * last[at]
            following = shifted / matrix.beside[step]
            shrink = 1 / np.sqrt(1 + following**2)
            last[at], current[at] = current[at] * shrink, following * shrink
            total[at] = (total[at] + coefficients[step + 1] * following) * shrink
            root_mass[at] *= shrink
    return total, root_mass
