"""What a store is: rounds of parts, then a commit.

A part holds named arrays and a few facts (JSON values). It counts as written only once its
receipt is, so a part that was cut short is simply written again.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from distgw.core.arrays import Array
from distgw.core.errors import StoreError

Facts: TypeAlias = dict[str, Any]
Part: TypeAlias = Facts | Iterator[tuple[str, Any]]
"""Arrays and facts by name. A task that yields the pairs holds only one array at a time."""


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


class Store(ABC):
    """The parts of one job."""

    identity: str
    """Differs between stores whose contents may differ. Caches go by it."""

    url: str | None = None

    @abstractmethod
    def write(self, round_name: str, index: int, part: Part) -> Facts:
        """Store a part, and return its facts."""

    @abstractmethod
    def read(self, round_name: str, index: int, name: str) -> Array:
        """One array of a part, verified and read-only."""

    @abstractmethod
    def facts(self, round_name: str, count: int) -> list[Facts | None]:
        """The facts of a round's parts, with None for each that is not written yet."""

    @abstractmethod
    def release(self, round_name: str) -> None:
        """Free a round's arrays. Its facts stay, so that a rerun does not do it again."""

    @abstractmethod
    def commit(self, header: Header, scaffolding: Sequence[str]) -> None:
        """Mark the store as finished, and delete the rounds that were only `scaffolding`."""

    @abstractmethod
    def report(self, status: Facts) -> None:
        """Leave word of the job's progress for others to read."""


def as_stored(facts: Facts) -> Facts:
    """The facts as a store gives them back: lists for tuples, and text for keys."""
    return json.loads(json.dumps(facts))


def items_of(part: Part | Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    """A part's names and values, with NumPy's scalars as Python's."""
    for name, value in part.items() if isinstance(part, Mapping) else part:
        yield name, value.item() if isinstance(value, np.generic) else value
