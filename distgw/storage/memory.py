"""The store behind results that were given no `out=`."""

import uuid
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from distgw.core.arrays import Array, frozen
from distgw.storage.chunks import ArrayInfo, info_of
from distgw.storage.store import Facts, Header, Part, Status, Store, is_array, items_of


class MemoryStore(Store):
    """Holds the tasks' arrays as they are, without a copy."""

    def __init__(self, identity: str | None = None) -> None:
        self.identity = identity or uuid.uuid4().hex
        self.finished = False
        self._arrays: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        self._facts: dict[tuple[str, int], Facts] = {}

    def write(self, round_name: str, index: int, part: Part) -> Facts:
        items = dict(items_of(part))
        self._arrays[round_name][index] = {k: v for k, v in items.items() if is_array(v)}
        facts = self._facts[round_name, index] = facts_in(items)
        return facts

    def read(self, round_name: str, index: int, name: str, *spans: slice) -> Array:
        array = self._arrays[round_name][index][name]
        return frozen(np.asarray(array[spans[0]] if spans else array)[(slice(None), *spans[1:])])

    def read_text(self, round_name: str, index: int, name: str) -> pa.Array:
        return pa.array(self._arrays[round_name][index][name], pa.large_string())

    def describe(self, round_name: str, count: int) -> list[dict[str, ArrayInfo]]:
        parts = (self._arrays[round_name][index] for index in range(count))
        return [{name: info_of(array) for name, array in part.items()} for part in parts]

    def facts(self, round_name: str, count: int) -> list[Facts | None]:
        return [self._facts.get((round_name, index)) for index in range(count)]

    def release(self, round_name: str) -> None:
        self._arrays.pop(round_name, None)

    def commit(self, header: Header) -> None:
        self.finished = True

    def report(self, status: Status) -> None:
        """Nobody else can see this store."""

    @property
    def nbytes(self) -> int:
        parts = (part for parts in self._arrays.values() for part in parts.values())
        return sum(array.nbytes for part in parts for array in part.values())


def facts_in(part: Facts) -> Facts:
    return {name: value for name, value in part.items() if not is_array(value)}
