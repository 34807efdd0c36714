"""Memory is projected before a job starts, and rationed while it runs."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import NamedTuple

import dask
import psutil
from dask.utils import format_bytes, parse_bytes

from distgw.core.errors import LimitError, option

INTERPRETER_BYTES = 464 << 20
"""What Python, the libraries and the compiler take in a process that has run every method."""

USABLE_SHARE = 0.8
"""A Dask worker pauses at this share of its limit."""


class Size(NamedTuple):
    """The size of a plan's inputs, from which its footprint follows."""

    n_nodes: int
    n_edges: int = 0
    weighted: bool = False
    n_bases: int = 0
    n_queries: int = 1
    """How many seed sets, signals, pairs of nodes, classes or time steps there are."""
    other_bytes: float = 0
    """The memory of any further inputs that tasks load."""

    @property
    def graph_bytes(self) -> int:
        """The memory of the graph's rows."""
        return 8 * self.n_nodes + 2 * self.n_edges * (12 if self.weighted else 4)


class Footprint(NamedTuple):
    """The bytes that a plan needs at its peak."""

    shared: float = 0
    """Once in each process: the graph, and what is prepared from it."""
    task: float = 0
    """For each running task."""
    result: float = 0
    """In the finished store."""
    intermediate: float = 0
    """In the store, until later rounds release them."""

    @property
    def stored(self) -> float:
        return self.result + self.intermediate

    def peak(self, n_threads: int = 1) -> int:
        """The bytes of a process that runs `n_threads` tasks at once."""
        return int(INTERPRETER_BYTES + self.shared + n_threads * self.task)

    def needed(self, in_memory: bool = False) -> int:
        """The least memory limit under which the plan runs."""
        return int((self.peak() + in_memory * self.stored) / USABLE_SHARE)

    def check(self, limit: int, in_memory: bool) -> None:
        """Refuse a plan that does not fit in `limit` bytes even with one task at a time."""
        needed = self.needed(in_memory)
        if needed > limit:
            remedy = (
                f"Give {option('out')} to keep the result on disk, or use" if in_memory else "Use"
            )
            raise LimitError(
                f"This call needs about {format_bytes(needed)} of memory in one process, and the "
                f"limit is {format_bytes(limit)}. {remedy} processes with more memory."
            )


def process_limit() -> int:
    """The memory of this process: a worker's limit, `distgw.memory-limit`, or the machine's."""
    if "distributed" in sys.modules:
        with contextlib.suppress(ValueError):  # Not in a worker.
            if limit := sys.modules["distributed"].get_worker().memory_manager.memory_limit:
                return int(limit)
    return parse_bytes(dask.config.get("distgw.memory-limit", psutil.virtual_memory().total))


class Gate:
    """Lets a task start only when its memory is free, however many threads are idle."""

    def __init__(self) -> None:
        self._taken = 0
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def admit(self, footprint: Footprint, limit: int) -> Iterator[None]:
        room, share = USABLE_SHARE * limit - footprint.peak(), int(footprint.task)
        with self._changed:
            self._changed.wait_for(lambda: self._taken <= max(room, 0))
            self._taken += share
        try:
            yield
        finally:
            with self._changed:
                self._taken -= share
                self._changed.notify_all()


gate = Gate()
