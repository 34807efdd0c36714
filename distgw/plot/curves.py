"""Line plots."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.plot.canvas import axes


def sweep_profile(conductance: Array, chosen_size: int, ax: Any = None) -> Any:
    ax = axes(ax)
    ax.plot(np.arange(1, len(conductance) + 1), conductance)
    ax.axvline(chosen_size, color="black", linestyle="--", label=f"community of {chosen_size:,}")
    ax.set(xlabel="nodes swept", ylabel="conductance")
    ax.legend()
    return ax
