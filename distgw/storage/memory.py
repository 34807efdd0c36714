"""The store behind results that were given no `out=`."""

import uuid
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.storage.store import Facts, Header, Part, Store, items_of


class MemoryStore(Store):
    """Holds the tasks' arrays as they are, without a copy."""

    def __init__(self) -> None:
        self.identity = uuid.uuid4().hex
        self.finished = False
        self._arrays: dict[str, dict[tuple[int, str], Array]] = defaultdict(dict)
        self._facts: dict[tuple[str, int], Facts] = {}

    def write(self, round_name: str, index: int, part: Part) -> Facts:
        facts = {}
        for name, value in items_of(part):
            if isinstance(value, np.ndarray):
                self._arrays[round_name][index, name] = value
            else:
                facts[name] = value
        self._facts[round_name, index] = facts
        return facts

    def read(self, round_name: str, index: int, name: str) -> Array:
        return frozen(self._arrays[round_name][index, name])

    def facts(self, round_name: str, count: int) -> list[Facts | None]:
        return [self._facts.get((round_name, index)) for index in range(count)]

    def release(self, round_name: str) -> None:
        self._arrays.pop(round_name, None)

    def commit(self, header: Header, scaffolding: Sequence[str]) -> None:
        for round_name in scaffolding:
            self.release(round_name)
        self.finished = True

    def report(self, status: Facts) -> None:
        """Nobody else can see this store."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for arrays in self._arrays.values() for array in arrays.values())
