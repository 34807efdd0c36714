"""A preconditioner for kernel and covariance matrices, from the factorization's core.

The scaling functions of the core span most of the leading eigenvectors, and the core is the matrix
on that span. So that part is solved exactly, as in Mandel's balancing preconditioner. The rest is
left to a sparse inverse, or to the wavelets' diagonal if the core has left little but noise.
"""

from typing import Any

import numpy as np
import scipy.linalg

from distgw.core.arrays import Array, batches
from distgw.factorization.factors import Transform
from distgw.factorization.rows import Rows
from distgw.factorization.sparse_inverse import inverse_factor
from distgw.linalg.conjugate_gradients import IndefiniteError, TableMap

MAX_CORE_SIZE = 2000
COLUMNS_AT_ONCE = 16


def kernel_preconditioner(
    matrix: Any, rows: Rows, shift: float, factors: Transform, frequencies: Array, scaling: Any
) -> TableMap:
    """For `matrix`, which `rows` holds too, plus `shift`. `scaling` has a function in each row."""
    factor = inverse_factor(rows, shift, factors.order)
    images = (scaling @ matrix + shift * scaling).T
    whitening = _inverse_root(scaling @ images)
    variances = frequencies + shift
    for span in batches(len(whitening), COLUMNS_AT_ONCE):
        variances -= (factors.analyze(images @ whitening[:, span]) ** 2).sum(axis=1)
    variances[: len(whitening)] = whitening.diagonal() ** -2
    # Each is the nearest of its kind in Kullback-Leibler divergence, and the nearer of the two has
    # the smaller determinant.
    is_noise = (
        variances.min() > 0 and np.log(variances).sum() < -2 * np.log(factor.diagonal()).sum()
    )

    def fine(residuals: Array) -> Array:
        if is_noise:
            return factors.synthesize(factors.analyze(residuals) / variances[:, None])
        return np.asarray(factor.T @ (factor @ residuals))

    def precondition(residuals: Array) -> Array:
        coarse = whitening @ (whitening.T @ (scaling @ residuals))
        found = fine(residuals - images @ coarse)
        coarse -= whitening @ (whitening.T @ (images.T @ found))
        return np.asarray(found + scaling.T @ coarse)

    return precondition


def _inverse_root(core: Any) -> Array:
    """An upper triangular R such that `R @ R.T` is the inverse."""
    dense = core if isinstance(core, np.ndarray) else core.toarray()
    try:
        return np.asarray(scipy.linalg.inv(scipy.linalg.cholesky(dense)))
    except np.linalg.LinAlgError:
        raise IndefiniteError("The matrix is not positive definite.") from None
