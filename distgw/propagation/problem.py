"""A graph with known nodes, as the tasks of `propagate` share it."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.graph.csr import strengths
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.linalg.anchors import rescaled
from distgw.runtime import Store, held

T = TypeVar("T")


class Problem(NamedTuple):
    graph: Graph
    known: Array
    """The positions of the known nodes."""
    store: Store
    """The run's, under whose name a process keeps what its tasks share."""

    @property
    def component(self) -> Array:
        return self.graph.derived("component", lambda: components(self.graph.csr).label)

    @property
    def strength(self) -> Array:
        """In the weights' own unit, in which neither it nor its inverse overflows."""
        return self.shared("strength", lambda: frozen(strengths(rescaled(self.graph.csr))))

    @property
    def is_reached(self) -> Array:
        """Whether each node is in a component with a known one."""
        return np.isin(self.component, self.component[self.known], kind="table")

    def shared(self, name: str, build: Callable[[], T]) -> T:
        """What `build` makes, once in each process, until the run ends."""
        return held(self.store, "nodes", name, build)
