"""The preconditioner that users hand to SciPy."""

from contextlib import suppress

import numpy as np

from distgw.core.arrays import Array
from distgw.core.random import generator
from distgw.factorization.null_space import projected
from distgw.factorization.solving import MAX_ITERATIONS
from distgw.factorization.system import ShiftedMatrix, as_operator
from distgw.linalg.conjugate_gradients import IndefiniteError, TableMap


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


def _count_iterations(
    system: ShiftedMatrix, precondition: TableMap, trial: Array, limit: int
) -> int:
    """As SciPy counts them, since that is where the preconditioner goes."""
    from scipy.sparse.linalg import cg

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
