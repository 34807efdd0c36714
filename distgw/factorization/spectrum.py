"""Functions of a factorization, from its eigenvalues and a Laplacian's exact null space."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array
from distgw.core.errors import InputError, LimitError
from distgw.factorization.factors import Transform
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.runtime import Part, Store

LARGEST_DENSE_CORE = 15_000
ROUNDING = 1e-13
"""An eigenvalue this small, relative to what it was computed from, is zero."""


class Spectrum(NamedTuple):
    transform: Transform
    values: Array
    """The eigenvalues, the core's first."""
    vectors: Array
    """The core's eigenvectors."""
    null_space: Any
    """For a graph, a sparse matrix with a unit row for each component. Otherwise None."""

    @classmethod
    def of(cls, transform: Transform, core: Any, diagonal: Array, null_space: Any) -> "Spectrum":
        if core.shape[0] > LARGEST_DENSE_CORE:
            raise LimitError(
                f"The core has {core.shape[0]:,} rows, and solves and functions take at most "
                f"{LARGEST_DENSE_CORE:,}. Factorize to a smaller core_size."
            )
        values, vectors = np.linalg.eigh(core.toarray())
        values = np.concatenate([values, diagonal[len(values) :]])
        values[abs(values) <= ROUNDING * abs(values).max()] = 0
        return cls(transform, values, vectors, null_space)

    def apply(self, function: Callable[[Array], Array], signal: Array) -> Array:
        if self.null_space is None:
            return self._filtered(signal, _gains(function, self.values))
        null_part = self._null_part(signal)
        rest = self._filtered(signal - null_part, _gains(function, self.values))
        return np.asarray(rest - self._null_part(rest) + _gains(function, np.zeros(1)) * null_part)

    def logdet(self, shift: float) -> float:
        n_null = 0 if self.null_space is None or shift else self.null_space.shape[0]
        with np.errstate(divide="ignore"):
            return float(np.log(np.sort(abs(_shifted(self.values, shift)))[n_null:]).sum())

    def _null_part(self, signal: Array) -> Array:
        return np.asarray(self.null_space.T @ (self.null_space @ signal))

    def _filtered(self, signal: Array, gains: Array) -> Array:
        """The signal, with its share in each eigenvector multiplied by that one's gain."""
        coefficients = self.transform.analyze(signal.reshape(len(signal), -1))
        core, scaled = slice(len(self.vectors)), coefficients * gains[:, None]
        scaled[core] = self.vectors @ (gains[core, None] * (self.vectors.T @ coefficients[core]))
        return self.transform.synthesize(scaled).reshape(signal.shape)


def inverted(values: Array, shift: float) -> Array:
    """One over each shifted value, and zero for those that the shift cancels."""
    shifted = _shifted(values, shift)
    return np.asarray(np.divide(1, shifted, out=np.zeros_like(shifted), where=shifted != 0))


def _shifted(values: Array, shift: float) -> Array:
    shifted = values + checks.number("shift", shift, -np.inf)
    return np.where(abs(shifted) > ROUNDING * abs(shift), shifted, 0)


def _gains(function: Callable[[Array], Array], values: Array) -> Array:
    # The user's function may work in place, or return one number.
    gains = np.broadcast_to(function(values.copy()), values.shape)
    if np.iscomplexobj(gains):
        raise InputError("The function must be real. Apply its real and imaginary parts in turn.")
    if not np.isfinite(gains).all():
        raise InputError("The function is not finite at every eigenvalue, zero included.")
    return gains


def read_null_space(store: Store) -> Any:
    import scipy.sparse

    component, entry = (store.read("null", 0, name) for name in ("component", "entry"))
    return scipy.sparse.coo_array((entry, (component, np.arange(len(entry))))).tocsr()


def null_space_part(graph: Graph, laplacian: str) -> Part:
    """Each node's component, and its entry in that component's null vector."""
    component = components(graph.csr).label
    mass = np.where((graph.strength > 0) & (laplacian == "normalized"), graph.strength, 1.0)
    return {
        "component": component,
        "entry": np.sqrt(mass / np.bincount(component, mass)[component]),
    }
