"""The plane rotation of two rows that leaves the least energy in the one to be retired."""

import numpy as np

from distgw.core.compiled import helper

NEWTON_STEPS = 3


@helper
def best_turn(
    energy: float, other_energy: float, overlap: float, entry: float, gap: float
) -> tuple[float, float, float]:
    """The least energy left in the first row, and the cosine and sine of twice the angle.

    The energies and `overlap` are the two rows' Gram matrix over all other columns; `entry` joins
    the two, and `gap` is the first one's diagonal less the other's. In the doubled angle the energy
    is linear plus the square of the turned `entry`: a trust-region problem on the unit circle,
    whose multiplier Newton's method finds from below.
    """
    tilt, stiffness = (energy - other_energy) / 2, entry**2 + gap**2 / 4
    # Axes along which the turned entry is largest, and zero.
    axis_cos, axis_sin = 1.0, 0.0
    if stiffness > 0:
        axis_cos, axis_sin = entry / np.sqrt(stiffness), -gap / 2 / np.sqrt(stiffness)
    along, across = tilt * axis_cos + overlap * axis_sin, overlap * axis_cos - tilt * axis_sin
    multiplier = max(abs(across), abs(along) - 2 * stiffness)
    if multiplier > 1e-100:
        for _ in range(NEWTON_STEPS):
            stiff, soft = 1 / (2 * stiffness + multiplier), 1 / multiplier
            x, y = (along * stiff) ** 2, (across * soft) ** 2
            multiplier += (np.sqrt(x + y) - 1) * (x + y) / (x * stiff + y * soft)
    x = min(max(-along / max(2 * stiffness + multiplier, 1e-100), -1.0), 1.0)
    y = -np.copysign(np.sqrt(1 - x * x), across)
    left = (energy + other_energy) / 2 + along * x + across * y + stiffness * x * x
    return max(left, 0.0), x * axis_cos - y * axis_sin, x * axis_sin + y * axis_cos


@helper
def jacobi_turn(entry: float, gap: float) -> tuple[float, float]:
    """The doubled angle that zeroes `entry` and leaves the lesser diagonal in the first row."""
    length = np.hypot(entry, gap / 2)
    return (-gap / 2 / length, -entry / length) if length > 0 else (1.0, 0.0)


@helper
def halved(double_cos: float, double_sin: float) -> tuple[float, float]:
    """The cosine and sine of half an angle, exactly normalized."""
    cos, sin = (1 + double_cos, double_sin) if double_cos >= 0 else (double_sin, 1 - double_cos)
    length = np.sqrt(cos * cos + sin * sin)
    return cos / length, sin / length


@helper
def detail_turn(first: float, second: float) -> tuple[float, float]:
    """The cosine and sine of the angle that moves a vector's two entries into the second row."""
    length = np.hypot(first, second)
    return (second / length, -first / length) if length > 0 else (1.0, 0.0)


@helper
def loss_at(
    energy: float,
    other_energy: float,
    overlap: float,
    entry: float,
    gap: float,
    cos: float,
    sin: float,
) -> float:
    """The energy left in the first row at a given angle. The rest is as for `best_turn`."""
    outside = cos**2 * energy + sin**2 * other_energy + 2 * cos * sin * overlap
    return max(outside, 0.0) + ((cos**2 - sin**2) * entry - cos * sin * gap) ** 2
