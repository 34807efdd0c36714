"""Edges in the plane, drawn as heavily as their values say."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.plot.canvas import axes


def edge_map(
    points: Array,
    ends: Array,
    values: Array,
    label: str,
    ax: Any = None,
) -> Any:
    """Edges get darker and wider with their `values`."""
    ax = axes(ax)
    from matplotlib.collections import LineCollection

    order, largest = np.argsort(values), values.max(initial=0) or 1.0
    widths = 0.3 + 2.5 * values[order] / largest
    lines = LineCollection(list(points[ends[order]]), cmap="inferno_r", linewidths=widths)
    lines.set(array=values[order], clim=(0, largest), rasterized=len(ends) > 10_000)
    ax.add_collection(lines)
    ax.figure.colorbar(lines, ax=ax, shrink=0.7, label=label)
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax
