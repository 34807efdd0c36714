"""What stays loaded in a process between tasks: graphs, and the tables prepared from them."""

import itertools
import threading
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dask.sizeof import sizeof

from distgw.runtime.memory import budget, process_limit

T = TypeVar("T")


SPARE_BYTES = 64 << 20
"""What earlier runs may leave behind that the next one's estimate does not count."""


@dataclass
class _Entry:
    building: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None
    nbytes: int = 0
    last_used: int = 0
    basic: bool = False


_entries: dict[tuple[str, Hashable], _Entry] = {}
"""In the order of completion, so that a graph comes before what is prepared from it."""

_clock = itertools.count()
_lock = threading.RLock()  # The garbage collector may call `forget` while we hold it.


def hold(owner: str, name: Hashable, build: Callable[[], T], *, basic: bool = False) -> T:
    """The value that `build` makes, made once however many threads ask for it.

    What is `basic` serves every plan that has the owner as an input, and is dropped last.
    """
    with _lock:
        entry = _entries.setdefault((owner, name), _Entry(basic=basic))
        entry.last_used = next(_clock)
    with entry.building:
        if entry.value is None:
            entry.value = build()
            entry.nbytes = sizeof(entry.value)
            with _lock:
                if _entries.pop((owner, name), None):  # Unless it was forgotten meanwhile.
                    _entries[owner, name] = entry
                trim(entry)
    return entry.value


def make_way(inputs: Collection[str], room: float) -> None:
    """Before a run: keep what is held for its `inputs` within `room` bytes, and little else."""
    spare = SPARE_BYTES
    with _lock:
        for key, entry in list(_entries.items()):
            if key[0] in inputs and (entry.basic or entry.nbytes <= room):
                room -= entry.nbytes
            elif entry.nbytes <= spare:
                spare -= entry.nbytes
            else:
                _entries.pop(key, None)


def forget(*owners: str) -> None:
    """Drop all that is held for these owners."""
    with _lock:
        for key in [key for key in list(_entries) if key[0] in owners]:
            _entries.pop(key, None)


def trim(newest: _Entry | None = None) -> None:
    """Drop what was used longest ago, until the rest fits the budget. Dask cannot spill it."""
    with _lock:
        entries = list(_entries.items())
        held = sum(entry.nbytes for _, entry in entries)
        excess = held - max(budget.room_for_cache(process_limit()), SPARE_BYTES)
        by_age = (
            sorted(entries, key=lambda item: (item[1].basic, item[1].last_used))
            if excess > 0
            else []
        )
        for key, entry in by_age:
            if excess > 0 and entry.nbytes and entry is not newest:
                excess -= entry.nbytes
                _entries.pop(key, None)
