"""Signals on the nodes' coordinates, which results carry along from their graph."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.graph.labels import NodeResult
from distgw.io.signals import aligned
from distgw.plot.signals import signal_map
from distgw.runtime import Part, Run, Store


def keep_coordinates(run: Run, source: NodeResult) -> None:
    """Copy an input's coordinates, if it has any, into the run's own store."""
    if source.n_parts("coordinates"):
        run.once("coordinates", _copy_coordinates, source.store)


def draw(
    nodes: NodeResult,
    signal: Any,
    coordinates: Any,
    title: str,
    ax: Any,
    signs: Array | None = None,
    column: int = 0,
) -> Any:
    if coordinates is None:
        if not nodes.n_parts("coordinates"):
            raise InputError(
                f"This graph has no coordinates. Give a point a node in {option('coordinates')}."
            )
        coordinates = nodes.store.read("coordinates", 0, "points")
    points = aligned(nodes, coordinates, "coordinates").reshape(nodes.n_nodes, -1)
    values = None if signal is None else aligned(nodes, signal)
    if values is not None and values.ndim == 2:
        values = values[:, column]
    return signal_map(np.pad(points, [(0, 0), (0, 1)])[:, :2], values, signs, title, ax)


def _copy_coordinates(source: Store) -> Part:
    return {"points": source.read("coordinates", 0, "points")}
