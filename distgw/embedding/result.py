"""Hyperbolic coordinates."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.embedding.geometry import Polar
from distgw.graph.alignment import in_node_order
from distgw.graph.labels import NodeResult
from distgw.graph.pairs import as_pairs
from distgw.io.convert import as_graph
from distgw.plot.disk import poincare_disk


class Embedding(NodeResult):
    """A point of hyperbolic space for each node.

    Attributes
    ----------
    coordinates : ndarray of float64
        A row for each node, in the Poincare ball.
    precision : float or None
        The mean average precision with which distances pick out a node's neighbours.

    Examples
    --------
    >>> points = dg.embed([(0, 1), (1, 2), (2, 3)])
    >>> points.distance(0, 1) < points.distance(0, 3)
    True
    """

    dimensions: ClassVar = {"points/radius": ("node",), "points/direction": ("node", "axis")}

    @property
    def polar(self) -> Polar:
        """Each node's `radius`, its distance from the origin, and its `direction`."""
        stored = (self.store.read("points", 0, name) for name in Polar._fields)
        return self.derived("polar", lambda: Polar(*stored))

    @property
    def coordinates(self) -> Array:
        """A row for each node, in the Poincare ball."""
        return self.polar.in_ball()

    @property
    def precision(self) -> float | None:
        """The mean average precision with which distances pick out a node's neighbours."""
        return self.summary["precision"]

    def distance(self, sources: Any, targets: Any) -> Any:
        """The hyperbolic distance between two nodes, or between two lists of them, pair by pair."""
        found = self.polar.distance(*as_pairs(self, sources, targets))
        return found.item() if self.is_label(sources) and self.is_label(targets) else found

    def to_frame(self) -> pd.DataFrame:
        """One row a node: `node`, `radius`, and the coordinates `x0`, `x1` and so on."""
        columns = {f"x{axis}": values for axis, values in enumerate(self.coordinates.T)}
        return pd.DataFrame({"node": self.nodes, "radius": self.polar.radius, **columns})

    def plot(self, graph: Any = None, *, color: Any = None, ax: Any = None) -> Any:
        """Draw the Poincare disk, with the edges of `graph` if it is given.

        `color` is a class or a number for each node. More dimensions are projected on the two in
        which the points spread most.
        """
        points = self.coordinates
        if points.shape[1] > 2:
            points = points @ np.linalg.eigh(points.T @ points)[1][:, -2:]
        edges = np.empty((0, 2), np.int32)
        if graph is not None:
            table = as_graph(graph).to_frame()
            edges = np.column_stack(as_pairs(self, table["source"], table["target"]))
        color = None if color is None else in_node_order(self, color, "color", gaps=True)
        if color is not None and len(color) != self.n_nodes:
            raise InputError(f"color needs {self.n_nodes:,} values, and has {len(color):,}.")
        return poincare_disk(points, edges, color, ax)
