"""The levels of a hierarchy."""

from collections.abc import Mapping
from typing import Any

from distgw.core.arrays import Array
from distgw.plot.canvas import axes, count_scale


def level_scores(counts: Array, curves: Mapping[str, Array], picked: int, ax: Any = None) -> Any:
    ax = axes(ax)
    for name, values in curves.items():
        ax.plot(counts, values, marker="o", label=name)
    ax.axvline(counts[picked], color="black", linestyle="--", label=f"picked: {counts[picked]:,}")
    ax.set(xlabel="communities")
    count_scale(ax)
    ax.legend()
    return ax
