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
