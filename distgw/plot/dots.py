"""Points coloured by a class or by a number, with the key to the colours."""

from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array

MAX_COLORS = 20


def dots(ax: Any, points: Array, color: Any = None) -> None:
    """A point that has no value is grey."""
    import matplotlib as mpl

    style = {"s": np.clip(8000 / len(points), 1, 30), "linewidths": 0, "zorder": 2}
    if color is None:
        ax.scatter(*points.T, **style)
        return
    values, style["plotnonfinite"] = np.asarray(color), True
    codes, classes = pd.factorize(values, sort=True)
    # Floats are classes only if they count 0, 1, 2... up to a few, as a membership does.
    counts = np.array_equal(classes, np.arange(min(len(classes), MAX_COLORS)))
    if values.dtype.kind == "f" and not counts:
        shades = mpl.colormaps["viridis"].with_extremes(bad="lightgrey")
        ax.figure.colorbar(ax.scatter(*points.T, c=values, cmap=shades, **style), ax=ax, shrink=0.7)
        return
    shades = mpl.colormaps["tab10" if len(classes) <= 10 else "tab20"]
    colors = np.where(codes[:, None] < 0, [0.83, 0.83, 0.83, 1], shades(codes % shades.N))
    ax.scatter(*points.T, c=colors, **style)
    if len(classes) <= MAX_COLORS:
        _legend(ax, [f"{name:g}" if values.dtype.kind == "f" else name for name in classes], shades)


def _legend(ax: Any, names: list[Any], shades: Any) -> None:
    from matplotlib.lines import Line2D

    marks = [Line2D([], [], color=shades(i), marker="o", linestyle="") for i in range(len(names))]
    legend = ax.legend(marks, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)  # A class may well be named "$5 to $10".
