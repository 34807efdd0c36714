"""Values on points."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.plot.canvas import axes

MARKS = {1: ("high", "o", "darkred"), -1: ("low", "s", "navy")}
"""The name, the marker and the colour for the regions of each sign."""


def signal_map(
    points: Array, values: Array | None, signs: Array | None, title: str, ax: Any = None
) -> Any:
    """Colour points by their values, cross those that have none, and mark those with a sign."""
    ax = axes(ax)
    size, raster = np.clip(40_000 / len(points), 0.2, 60), {"rasterized": len(points) > 10_000}
    if values is None or not (known := np.isfinite(values)).any():
        ax.scatter(*points.T, s=size, color="lightgrey", linewidths=0, **raster)
    else:
        ax.scatter(*points[~known].T, s=size / 3, color="0.4", marker="x", linewidths=0.5, **raster)
        shown = values[known]
        norm, extend = _colour_scale(shown)
        # Ordinary values get small dots, so as not to hide the others.
        sizes = size * (0.4 + np.abs(2 * norm(shown.clip(norm.vmin, norm.vmax)) - 1))
        style = {"cmap": "coolwarm", "norm": norm, "linewidths": 0, **raster}
        drawn = ax.scatter(*points[known].T, c=shown, s=sizes, **style)
        bar = ax.figure.colorbar(drawn, ax=ax, shrink=0.7, extend=extend)
        if shown.min() >= 0 > norm.vmin:  # Counts and rates have no negative part to show.
            bar.ax.set_ylim(bottom=0)
    if signs is not None and signs.any():
        _mark(ax, points, signs, max(2 * size, 8))
    ax.set(title=title, aspect="equal", xticks=[], yticks=[])
    return ax


def _colour_scale(values: Array) -> tuple[Any, str]:
    """A scale whose middle is the ordinary value, and the ends at which values run past it.

    That value is 0 for a signal that swings about it, as a wavelet does, and otherwise the median.
    A few outliers do not set the range.
    """
    from matplotlib.colors import Normalize

    low, high = values.min(), values.max()
    middle = 0 if low < 0 < high and abs(values.mean()) < values.std() / 2 else np.median(values)
    distances = np.abs(values - middle)
    unusual = distances[distances > 1e-9 * distances.max()]
    reach = min(distances.max(), 2 * np.quantile(unusual, 0.98)) if len(unusual) else 1.0
    ends = int(low < middle - reach * 1.001) + 2 * int(high > middle + reach * 1.001)
    return Normalize(middle - reach, middle + reach), ("neither", "min", "max", "both")[ends]


def _mark(ax: Any, points: Array, signs: Array, size: float) -> None:
    for sign, (name, marker, colour) in MARKS.items():
        if (marked := signs == sign).any():
            style = {"marker": marker, "facecolors": "none", "edgecolors": colour, "lw": 0.8}
            ax.scatter(*points[marked].T, s=size, label=name, **style)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False)


def power_curve(strengths: Array, power: Array, needed: float, bound: float, ax: Any = None) -> Any:
    ax = axes(ax)
    ax.step(strengths, power, where="post")
    ax.axvline(needed, color="black", linestyle="--", label=f"needed: {needed:.3g}")
    if np.isfinite(bound):
        ax.axvline(bound, color="grey", linestyle=":", label=f"bound for one tree: {bound:.3g}")
    ax.set(xlabel="signal strength", ylabel="power", ylim=(0, 1.02))
    ax.legend()
    return ax
