"""What functions of a factorization need: its eigenvalues, and a Laplacian's null space."""

from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.errors import LimitError
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.storage.store import Part, Store

LARGEST_DENSE_CORE = 15_000


class Spectrum(NamedTuple):
    """The eigenvalues of a core-diagonal matrix, the core's first, and the core's eigenvectors."""

    values: Array
    vectors: Array

    @classmethod
    def of(cls, core: Any, diagonal: Array) -> "Spectrum":
        if core.shape[0] > LARGEST_DENSE_CORE:
            raise LimitError(
                f"The core has {core.shape[0]:,} rows, and solves and functions take at most "
                f"{LARGEST_DENSE_CORE:,}. Factorize to a smaller core_size."
            )
        values, vectors = np.linalg.eigh(core.toarray())
        values = np.concatenate([values, diagonal[len(values) :]])
        return cls(np.where(abs(values) > 1e-13 * abs(values).max(), values, 0), vectors)

    def inverted(self, shift: float) -> Array:
        """One over each shifted eigenvalue, and zero for those that are zero."""
        shifted = self.values + shift
        return np.asarray(np.divide(1, shifted, out=np.zeros_like(shifted), where=shifted != 0))

    def scaled(self, coefficients: Array, gains: Array) -> Array:
        """The coefficients, with their share in each eigenvector multiplied by its gain."""
        core = slice(len(self.vectors))
        result = coefficients * gains[:, None]
        result[core] = self.vectors @ (gains[core, None] * (self.vectors.T @ coefficients[core]))
        return np.asarray(result)


class NullSpace(NamedTuple):
    basis: Any
    """A sparse matrix with a unit row for each component."""

    @classmethod
    def read(cls, store: Store) -> "NullSpace":
        import scipy.sparse

        component, entry = (store.read("null", 0, name) for name in ("component", "entry"))
        return cls(scipy.sparse.coo_array((entry, (component, np.arange(len(entry))))).tocsr())

    @property
    def n_components(self) -> int:
        return int(self.basis.shape[0])

    def project(self, signal: Array) -> Array:
        return np.asarray(self.basis.T @ (self.basis @ signal))


def null_space_part(graph: Graph, laplacian: str) -> Part:
    """Each node's component, and its entry in that component's null vector."""
    component = components(graph.csr).label
    mass = np.where((graph.strength > 0) & (laplacian == "normalized"), graph.strength, 1.0)
    return {
        "component": component,
        "entry": np.sqrt(mass / np.bincount(component, mass)[component]),
    }
