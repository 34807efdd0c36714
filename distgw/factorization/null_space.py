"""The null space of a Laplacian: one vector for each component."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.runtime import Part, Store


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


def projected(null_space: Any, signal: Array) -> Array:
    """The signal's part in the null space."""
    return np.asarray(null_space.T @ (null_space @ signal))
