"""The null space of a Laplacian: one vector for each component."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.factorization.matrix import laplacian_of
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.runtime import Part, Store


def null_space_of(component: Array, entries: Array) -> Any:
    """A sparse array with a unit row for each component. A node of component -1 is in none."""
    import scipy.sparse

    nodes = np.flatnonzero(component >= 0)
    rows, n_rows = component[nodes], component.max() + 1
    places = rows, nodes
    return scipy.sparse.csr_array((_unit(rows, entries[nodes]), places), (n_rows, len(component)))


def read_null_space(store: Store) -> Any:
    return null_space_of(*(store.read("null", 0, name) for name in ("component", "entry")))


def null_space_part(graph: Graph, laplacian: str) -> Part:
    """Each node's component, and its entry in that component's null vector."""
    component = components(graph.csr).label
    return {
        "component": component,
        "entry": _unit(component, 1 / laplacian_of(graph, laplacian).scale),
    }


def projected(null_space: Any, signal: Array) -> Array:
    """The signal's part in the null space."""
    return np.asarray(null_space.T @ (null_space @ signal))


def _unit(component: Array, entries: Array) -> Array:
    """The entries, scaled to a norm of 1 in each component. No square overflows or vanishes."""
    shares = entries / np.bincount(component, entries)[component]
    return np.asarray(shares / np.sqrt(np.bincount(component, shares**2))[component])
