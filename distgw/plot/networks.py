"""Nodes and edges in the plane."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.plot.canvas import axes
from distgw.plot.dots import dots


def network(points: Array, ends: Array, colors: Array | None = None, ax: Any = None) -> Any:
    ax = axes(ax)
    # One line with gaps draws far faster than a collection of segments.
    path = np.full((len(ends), 3, 2), np.nan)
    path[:, :2] = points[ends]
    ax.plot(*path.reshape(-1, 2).T, color="0.7", linewidth=0.4, zorder=1)
    dots(ax, points, colors)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax
