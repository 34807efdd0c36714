"""Frozen classes of options, whose fields are checked by their annotations."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
)

import numpy as np

from distgw.core import checks
from distgw.core.errors import InputError
from distgw.core.urls import redacted


class Between(NamedTuple):
    """The range of a number. An integer may equal its bounds, and a float only if `closed`."""

    low: float
    high: float = float("inf")
    closed: bool = False


class Given(str):
    """Stands in a plan for an option that was given as data, such as the user's own trees."""


GIVEN = Given("given")

Count = Annotated[int, Between(1)]
Seed = Annotated[int, Between(0)]
Positive = Annotated[float, Between(0)]
NonNegative = Annotated[float, Between(0, closed=True)]
Probability = Annotated[float, Between(0, 1)]
Fraction = Annotated[float, Between(0, 1, closed=True)]


@dataclass_transform(frozen_default=True)
class Options:
    """A subclass is a frozen dataclass that refuses any value which its annotations rule out."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(frozen=True)(cls)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(cast(Any, self)):
            self.fill(**{field.name: checked(field.name, getattr(self, field.name), field.type)})
        self.check()

    def check(self) -> None:
        """Refuse options that do not go together, and `fill` defaults that depend on others."""

    def fill(self, **values: object) -> None:
        """Set fields. Only `check` may call this."""
        vars(self).update(values)


def checked(name: str, value: Any, annotation: Any) -> Any:
    """The value as a plain Python object, if it is one that the annotation allows."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return checks.choice(name, value, arguments)
    if origin is Annotated:
        low, high, closed = arguments[1]
        if arguments[0] is int:
            return checks.whole(name, value, low, min(high, 2**63 - 1))
        return checks.number(name, value, low, high, closed=closed)
    if origin in (tuple, Sequence):
        items = value if np.ndim(value) else [value]
        return tuple(checked(name, item, arguments[0]) for item in items)
    allowed = alternatives(annotation)
    if value is None and NoneType in allowed:
        return None
    if Given in allowed:
        is_data = not isinstance(value, str if get_origin(allowed[0]) is Literal else Real)
        if is_data or allowed[0] is Given or isinstance(value, Given):
            return GIVEN
    if get_origin(allowed[0]):
        return checked(name, value, allowed[0])
    plain = value.item() if isinstance(value, np.generic) else value
    if allowed[0] is bool and plain in (0, 1):
        return bool(plain)
    if not isinstance(plain, tuple(allowed)):
        kinds = " or ".join(kind.__name__ for kind in allowed if kind is not NoneType)
        raise InputError(f"{name} must be of type {kinds}, not {redacted(repr(value))}.")
    return plain


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, or else the annotation alone."""
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
