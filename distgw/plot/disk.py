"""The Poincare disk."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.plot.canvas import axes
from distgw.plot.dots import dots

MAX_EDGES = 20_000


def poincare_disk(points: Array, edges: Array, color: Any = None, ax: Any = None) -> Any:
    """Points in the unit disk, joined by geodesics. Of very many edges, an even share is drawn."""
    ax = axes(ax)
    from matplotlib.collections import LineCollection
    from matplotlib.patches import Circle

    ends = (points @ [1, 1j])[edges[:: len(edges) // MAX_EDGES + 1]]
    arcs = geodesics(ends[:, 0], ends[:, 1])
    opacity = min(0.6, 8 / np.sqrt(len(arcs) + 1))
    lines = [*np.stack([arcs.real, arcs.imag], axis=-1)]
    ax.add_collection(LineCollection(lines, colors="0.3", linewidths=0.5, alpha=opacity))
    ax.add_patch(Circle((0, 0), 1, fill=False, color="0.6", linewidth=0.6))
    dots(ax, points, color)
    ax.set(xlim=(-1.04, 1.04), ylim=(-1.04, 1.04), aspect="equal")
    ax.set_axis_off()
    return ax


def geodesics(starts: Array, ends: Array, n_points: int = 24) -> Array:
    """Points along the arc between each two complex numbers, a row for each arc."""
    # In the Klein disk a geodesic is a straight line. The steps shorten towards its ends, which
    # that disk squeezes.
    start, end = (2 * point[:, None] / (1 + abs(point[:, None]) ** 2) for point in (starts, ends))
    line = start + (end - start) * np.sin(np.linspace(0, np.pi / 2, n_points)) ** 2
    return np.asarray(line / (1 + np.sqrt(np.maximum(1 - abs(line) ** 2, 0))))
