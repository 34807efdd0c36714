"""Values on points."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.plot.canvas import axes


def signal_map(
    points: Array, values: Array | None, marked: Array | None, title: str, ax: Any = None
) -> Any:
    """Colour points by their values, cross those that have none, and ring the `marked` ones."""
    ax = axes(ax)
    size, raster = np.clip(40_000 / len(points), 0.2, 60), {"rasterized": len(points) > 10_000}
    if values is None or not (known := np.isfinite(values)).any():
        ax.scatter(*points.T, s=size, color="lightgrey", linewidths=0, **raster)
    else:
        ax.scatter(*points[~known].T, s=size / 3, color="0.4", marker="x", linewidths=0.5, **raster)
        shown = values[known]
        # Where signs differ, as in a wavelet, the colours must tell them apart.
        middle = 0 if shown.min() <= 0 <= shown.max() else np.median(shown)
        reach = np.abs(shown - middle).max() or 1.0
        scale = {"cmap": "coolwarm", "vmin": middle - reach, "vmax": middle + reach}
        # Ordinary values get small dots, so as not to hide the others.
        sizes = size * (0.4 + np.abs(shown - middle) / reach)
        drawn = ax.scatter(*points[known].T, c=shown, s=sizes, linewidths=0, **scale, **raster)
        ax.figure.colorbar(drawn, ax=ax, shrink=0.7)
    if marked is not None:
        ax.scatter(*points[marked].T, s=2 * size, facecolors="none", edgecolors="black", lw=0.6)
    ax.set(title=title, aspect="equal", xticks=[], yticks=[])
    return ax


def power_curve(strengths: Array, power: Array, needed: float, bound: float, ax: Any = None) -> Any:
    ax = axes(ax)
    ax.step(strengths, power, where="post")
    ax.axvline(needed, color="black", linestyle="--", label=f"needed: {needed:.3g}")
    if np.isfinite(bound):
        ax.axvline(bound, color="grey", linestyle=":", label=f"bound for one tree: {bound:.3g}")
    ax.set(xlabel="signal strength", ylabel="power", ylim=(0, 1.02))
    ax.legend()
    return ax
