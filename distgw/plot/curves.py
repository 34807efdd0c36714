"""Line plots."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.plot.canvas import axes, count_scale


def sweep_profile(conductance: Array, chosen_size: int, ax: Any = None) -> Any:
    ax = axes(ax)
    ax.plot(np.arange(1, len(conductance) + 1), conductance)
    ax.axvline(chosen_size, color="black", linestyle="--", label=f"community of {chosen_size:,}")
    ax.set(xlabel="nodes swept", ylabel="conductance")
    ax.locator_params("x", integer=True)
    ax.legend()
    return ax


def error_curve(core_sizes: Array, errors: Array, ax: Any = None) -> Any:
    ax = axes(ax)
    ax.plot(core_sizes, errors, marker="o")
    ax.set(xlabel="core size", ylabel="relative Frobenius error")
    count_scale(ax)
    return ax
