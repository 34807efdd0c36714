"""Checks of options. Each returns the value as a plain Python type, fit for a plan."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from distgw.core.errors import InputError


def whole(name: str, value: object, least: int = 1, most: int = 2**63 - 1) -> int:
    """An integer from `least` to `most`, both included."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least:,}, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} can be at most {most:,}, not {int(value):,}.")
    return int(value)


def number(
    name: str, value: object, low: float = 0, high: float = math.inf, *, closed: bool = False
) -> float:
    """A finite number between `low` and `high`, which are allowed only if `closed`."""
    given = float(value) if isinstance(value, Real) else math.nan
    if not (low < given < high or (closed and math.isfinite(given) and given in (low, high))):
        interval = f"[{low:g}, {high:g}]" if closed else f"({low:g}, {high:g})"
        raise InputError(f"{name} must be a finite number in {interval}, not {value!r}.")
    return given


def choice(name: str, value: object, choices: Collection[str]) -> str:
    """One of the `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def seed(random_seed: object) -> int:
    """A valid `random_seed`."""
    return whole("random_seed", random_seed, least=0)
