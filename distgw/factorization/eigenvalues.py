"""Functions of eigenvalues that were computed with rounding errors."""

from collections.abc import Callable

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array
from distgw.core.errors import InputError

ROUNDING = 1e-13
"""An eigenvalue this small, relative to what it was computed from, is zero."""


def inverted(values: Array, shift: float) -> Array:
    """One over each shifted value, and zero for those that the shift cancels."""
    shifted = _shifted(values, shift)
    return np.asarray(np.divide(1, shifted, out=np.zeros_like(shifted), where=shifted != 0))


def _shifted(values: Array, shift: float) -> Array:
    shifted = values + checks.number("shift", shift, -np.inf)
    return np.where(abs(shifted) > ROUNDING * abs(shift), shifted, 0)


def real_gains(function: Callable[[Array], Array], values: Array) -> Array:
    # The user's function may work in place, or return one number.
    gains = np.broadcast_to(function(values.copy()), values.shape)
    if np.iscomplexobj(gains):
        raise InputError("The function must be real. Apply its real and imaginary parts in turn.")
    return gains.astype(np.float64)


def gains_of(function: Callable[[Array], Array], values: Array) -> Array:
    gains = real_gains(function, values)
    if not np.isfinite(gains).all():
        raise InputError("The function is not finite at every eigenvalue, zero included.")
    return gains


def zeroed(values: Array) -> Array:
    """The eigenvalues, with exact zeros for those that are zero but for rounding."""
    return np.where(abs(values) > ROUNDING * abs(values).max(), values, 0)


def log_product(values: Array, shift: float, n_skipped: int) -> float:
    """The log of the absolute product of the shifted values, without the smallest few."""
    with np.errstate(divide="ignore"):
        return float(np.log(np.sort(abs(_shifted(values, shift)))[n_skipped:]).sum())
