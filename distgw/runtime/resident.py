"""What stays loaded in a process between tasks: graphs, and the tables prepared from them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dask.sizeof import sizeof

from distgw.runtime.memory import process_limit

T = TypeVar("T")

SHARE_OF_MEMORY = 0.5
"""Dask cannot spill this cache, so it keeps itself to this share of the process's limit."""


@dataclass
class _Entry:
    building: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None
    nbytes: int = 0


_entries: OrderedDict[tuple[str, Hashable], _Entry] = OrderedDict()
_lock = threading.RLock()  # The garbage collector may call `forget` while we hold it.


def hold(owner: str, name: Hashable, build: Callable[[], T]) -> T:
    """The value that `build` makes, made once however many threads ask for it."""
    with _lock:
        entry = _entries.pop((owner, name), None) or _Entry()
        _entries[owner, name] = entry
    with entry.building:
        if entry.value is None:
            entry.value = build()
            entry.nbytes = sizeof(entry.value)
            _evict_oldest()
    return entry.value


def forget(*owners: str) -> None:
    """Drop all that is held for these owners."""
    with _lock:
        for key in [key for key in list(_entries) if key[0] in owners]:
            _entries.pop(key, None)


def _evict_oldest() -> None:
    with _lock:
        entries = list(_entries.items())
        excess = sum(entry.nbytes for _, entry in entries) - SHARE_OF_MEMORY * process_limit()
        for key, entry in entries[:-1]:
            if excess > 0 and entry.nbytes:
                excess -= entry.nbytes
                _entries.pop(key, None)
