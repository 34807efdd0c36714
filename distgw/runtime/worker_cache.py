"""What stays loaded in a process between tasks: graphs, and the tables prepared from them."""

import itertools
import threading
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dask.sizeof import sizeof

from distgw.runtime.memory import process_limit

T = TypeVar("T")

SHARE_OF_MEMORY = 0.5
"""Dask cannot spill this cache, so it keeps itself to this share of the process's limit."""

SPARE_BYTES = 64 << 20
"""What earlier jobs may leave behind that the next one's estimate does not count."""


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

    What is `basic` serves every job that has the owner as an input, so none of them drops it.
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
                _evict_stalest(entry)
    return entry.value


def make_way(inputs: Collection[str], room: float) -> None:
    """Before a job: keep what is held for its `inputs` within `room` bytes, and little else."""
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


def _evict_stalest(newest: _Entry) -> None:
    entries = list(_entries.items())
    excess = sum(entry.nbytes for _, entry in entries) - SHARE_OF_MEMORY * process_limit()
    for key, entry in sorted(entries, key=lambda item: item[1].last_used) if excess > 0 else []:
        if excess > 0 and entry.nbytes and entry is not newest:
            excess -= entry.nbytes
            _entries.pop(key, None)
