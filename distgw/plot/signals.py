"""Values on points."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.plot.canvas import axes


def signal_map(
    points: Array, values: Array | None, marked: Array | None, title: str, ax: Any = None
) -> Any:
    """Colour points by their values, grey where there is none, and ring the `marked` ones."""
    ax = axes(ax)
    size = float(np.clip(40_000 / len(points), 0.2, 60))
    dots = {"s": size, "linewidths": 0, "rasterized": len(points) > 10_000}
    known = np.zeros(len(points), bool) if values is None else np.isfinite(values)
    ax.scatter(*points[~known].T, color="darkgrey", **dots)
    if values is not None and known.any():
        shown = values[known]
        middle = np.median(shown)
        reach = np.abs(shown - middle).max() or 1.0
        scale = {"cmap": "coolwarm", "vmin": middle - reach, "vmax": middle + reach}
        ax.figure.colorbar(ax.scatter(*points[known].T, c=shown, **scale, **dots), ax=ax)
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
