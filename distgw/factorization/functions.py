"""Functions of the matrix itself, to a tolerance."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from distgw.core.arrays import Array
from distgw.factorization import solving
from distgw.factorization.eigenvalues import gains_of, real_gains, zeroed
from distgw.factorization.null_space import projected
from distgw.factorization.solving import outside_null_space, solution_of_rest
from distgw.factorization.system import ShiftedMatrix
from distgw.linalg.conjugate_gradients import ConvergenceError
from distgw.linalg.lanczos import function_times

ALWAYS_DIAGONALIZED_ROWS = 300
MAX_PRODUCTS, MAX_SOLVES = 3000, 200
STEEP = 1e-5
"""A function that changes within this share of the spectrum would take over 1,000 products."""

Gains: TypeAlias = Callable[[Array], Array]


def function_of(system: ShiftedMatrix, function: Gains, signals: Array, rtol: float) -> Array:
    null_space = system.matrix.null_space
    null_gain = gains_of(function, np.zeros(1)) if null_space.shape[0] else 0
    rest = _function_of_rest(system, partial(real_gains, function), signals, rtol)
    return np.asarray(rest + null_gain * projected(null_space, signals))


def _function_of_rest(system: ShiftedMatrix, function: Gains, signals: Array, rtol: float) -> Array:
    top = system.matrix.bounds[1]
    if system.network is not None and top > 0 and (knee := _knee(function, top)) < STEEP * top:
        return outside_null_space(
            system, partial(_by_solves, replace(system, shift=knee), function, rtol), signals
        )
    if system.size > ALWAYS_DIAGONALIZED_ROWS:
        try:
            return outside_null_space(
                system, partial(_by_products, system, function, rtol), signals
            )
        except ConvergenceError:
            if system.size > solving.MAX_DIAGONALIZED_ROWS:
                raise
    values, vectors = system.eigenpairs
    scaled = vectors * gains_of(function, zeroed(values))
    return outside_null_space(system, lambda rest: scaled @ (vectors.T @ rest), signals)


def _knee(function: Gains, top: float) -> float:
    """The last point at which a function is far from its value at the top of the spectrum."""
    points = top * np.geomspace(1, 1e-60, 241)
    with np.errstate(all="ignore"):
        gains = function(points)
        distances = np.nan_to_num(abs(gains - gains[0]))
    return float(points[np.argmax(distances >= distances.max() / 2)])


def _by_products(system: ShiftedMatrix, function: Gains, rtol: float, vectors: Array) -> Array:
    return function_times(
        system.multiply, function, vectors, system.matrix.bounds, rtol, MAX_PRODUCTS
    )


def _by_solves(system: ShiftedMatrix, function: Gains, rtol: float, vectors: Array) -> Array:
    """The same function of the shifted inverse, in whose spectrum the knee lies in the middle.

    See van den Eshof and Hochbruck, "Preconditioning Lanczos Approximations to the Matrix
    Exponential". A solve's error is relative to the inverse's norm, so it needs some room.
    """
    shift, inverse = system.shift, partial(solution_of_rest, system, rtol=rtol / 100)

    def of_inverse(values: Array) -> Array:
        return function(np.maximum(shift / values - shift, 0))

    bounds = shift / (system.matrix.bounds[1] + shift), 1.0
    return function_times(
        lambda x: shift * inverse(x), of_inverse, vectors, bounds, rtol, MAX_SOLVES
    )
