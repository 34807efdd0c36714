"""Matplotlib is an extra, imported only when something is drawn."""

from typing import Any

from distgw.core.errors import DistgwError


def axes(ax: Any = None) -> Any:
    """The given axes, or those of a new figure."""
    try:
        import matplotlib.pyplot as plt
    except ImportError:
        raise DistgwError("Plots need Matplotlib: pip install matplotlib") from None
    return ax or plt.subplots(layout="constrained")[1]


def count_scale(ax: Any) -> None:
    """Give the x axis ticks that read 2 or 1,000, and logarithmic ones if its range is wide."""
    from matplotlib.ticker import LogLocator

    low, high = ax.dataLim.intervalx
    if high < 10 * low:
        ax.locator_params("x", integer=True)
        return
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    ax.xaxis.set_major_formatter("{x:,.12g}")
    ax.xaxis.set_minor_formatter("")
