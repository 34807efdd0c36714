"""A user's points, from an array, a table or a file."""

import os
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.io.convert import as_graph
from distgw.io.coordinates import finite_points
from distgw.io.node_lists import listed_nodes
from distgw.tables.frames import from_arrow


def labelled_points(points: Any) -> tuple[Array, Array]:
    """The sorted labels, and the point of each."""
    points = from_arrow(points)
    if not isinstance(points, str | os.PathLike):
        if np.ndim(points) not in (1, 2) or len(points) < 2:
            raise InputError("Give two points or more, one in each row, or the number to draw.")
        points = pd.DataFrame(points)
    lone = as_graph(np.empty((0, 2), int), nodes=listed_nodes(points))
    if (pd.to_numeric(pd.Series(lone.nodes[:1000]), errors="coerce") % 1 > 0).mean() > 0.5:
        raise InputError(
            f"The points are labelled by numbers such as {lone.nodes[0]}, which look like "
            "coordinates. Put a label in front of each point."
        )
    return lone.nodes, finite_points(lone, points, "table of points")
