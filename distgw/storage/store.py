"""What a store is: rounds of parts, then a commit.

A part holds named arrays and a few facts (JSON values). It counts as written only once its
receipt is, so a part that was cut short is simply written again.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
import pyarrow as pa

from distgw.core.arrays import Array
from distgw.core.errors import StoreError
from distgw.storage.chunks import ArrayInfo

Facts: TypeAlias = dict[str, Any]
Part: TypeAlias = Facts | Iterator[tuple[str, Any]]
"""Arrays and facts by name. A task that yields the pairs holds only one array at a time."""

Dimensions: TypeAlias = Mapping[str, tuple[str, ...]]


class DamageError(StoreError):
    """An array that a store should hold is missing, or fails its checksum."""


class OccupiedError(StoreError):
    """A store holds a finished result of another plan."""


@dataclass(frozen=True)
class Header:
    """What a finished store says about itself."""

    plan: Facts
    summary: Facts
    rounds: dict[str, int]


class Status(TypedDict, total=False):
    """How a run stands, as it last reported."""

    state: Literal["claiming", "running", "finished", "failed", "dead"]
    kind: str
    heartbeat: float
    round: str
    done: int
    parts: int
    error: str
    damaged: bool


class Store(ABC):
    """The parts of one run."""

    identity: str
    """Differs between stores whose contents may differ. Caches go by it."""

    url: str | None = None

    sources: frozenset[str] = frozenset()
    """For a result that was given no location, the stores that it was made from."""

    @abstractmethod
    def write(self, round_name: str, index: int, part: Part) -> Facts:
        """Store a part, and return its facts."""

    @abstractmethod
    def read(self, round_name: str, index: int, name: str, *spans: slice) -> Array:
        """One array of a part, verified and read-only. `spans` limit its first axes to a range."""

    @abstractmethod
    def read_text(self, round_name: str, index: int, name: str) -> pa.Array:
        """An array of text as Arrow holds it, without a Python object for each value."""

    @abstractmethod
    def describe(self, round_name: str, count: int) -> list[dict[str, ArrayInfo]]:
        """The arrays of each of a round's parts, without reading them."""

    @abstractmethod
    def facts(self, round_name: str, count: int) -> list[Facts | None]:
        """The facts of a round's parts, with None for each that is not written yet."""

    @abstractmethod
    def release(self, round_name: str) -> None:
        """Free a round's arrays. Its facts stay, so that a resumed run does not repeat it."""

    @abstractmethod
    def commit(self, header: Header) -> None:
        """Mark the store as finished, and delete the rounds that the header does not list."""

    @abstractmethod
    def report(self, status: Status) -> None:
        """Record the run's progress for others to read."""


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray | pa.Array)


def axis_names(dimensions: Dimensions, round_name: str, name: str, ndim: int) -> tuple[str, ...]:
    """The declared names of an array's axes, or else names of its own."""
    declared = (
        axes for key, axes in dimensions.items() if fnmatchcase(f"{round_name}/{name}", key)
    )
    axes = next(declared, ())
    return axes if len(axes) >= ndim else tuple(f"{name}_{axis}" for axis in range(ndim))


def as_stored(facts: Facts) -> Facts:
    """The facts as a store gives them back: lists for tuples, and text for keys."""
    return json.loads(json.dumps(facts))


def items_of(part: Part | Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    """A part's names and values, with NumPy's scalars as Python's."""
    for name, value in part.items() if isinstance(part, Mapping) else part:
        yield name, value.item() if isinstance(value, np.generic) else value
