"""The points that a user gives the nodes of a graph as it is made."""

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.tokenize import tokenize

from distgw.core.arrays import Array
from distgw.core.errors import InputError, name_some
from distgw.core.labels import Labels
from distgw.core.urls import absolute
from distgw.graph.alignment import as_index, labelled
from distgw.graph.labels import NodeResult
from distgw.io.content import one_file
from distgw.io.signals import aligned
from distgw.runtime import Facts, Part, Run, Store
from distgw.runtime.runner import Runner
from distgw.storage.store import Header


class Coordinates(NamedTuple):
    """A file's URL or values in memory, and a digest that stands for them in a plan."""

    source: Any
    digest: str

    @classmethod
    def of(cls, source: Any, order: Labels | None, runner: Runner) -> "Coordinates | None":
        """A bare array follows the `order` in which the user listed the nodes, if there is one."""
        if source is None:
            return None
        if isinstance(source, str | os.PathLike):
            file = runner.call(one_file, absolute(source))
            return cls(absolute(source), file.version)
        points = labelled(None, source, "coordinates")
        is_bare = not isinstance(points, pd.Series | pd.DataFrame)
        if is_bare and order is not None and np.shape(points)[:1] == (len(order),):
            points = pd.DataFrame(points, as_index(order))
        return cls(points, tokenize(points))


def with_coordinates(run: Run, summary: Facts, coordinates: Coordinates | None) -> Facts:
    """Store any coordinates beside the graph that has just been built, and return its summary."""
    if coordinates is not None:
        run.once("coordinates", _points, run.store, summary, coordinates.source)
    return summary


def finite_points(nodes: NodeResult, source: Any, what: str) -> Array:
    """A row of coordinates for each node."""
    points = aligned(nodes, source, what).reshape(nodes.n_nodes, -1)
    if len(unplaced := np.flatnonzero(~np.isfinite(points).all(axis=1))):
        raise InputError(
            f"The points {name_some(nodes.labels_at(unplaced).tolist())} lack finite coordinates. "
            "Fill them in, or drop those nodes."
        )
    return points.copy()


def _points(store: Store, summary: Facts, source: Any) -> Part:
    nodes = NodeResult(store, Header({}, summary, {}))
    return {"points": finite_points(nodes, source, "table of coordinates")}
