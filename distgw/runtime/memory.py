"""Memory is estimated before a plan starts, and rationed while it runs."""

import contextlib
import functools
import importlib.util
import runpy
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import dask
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

    def check_here(self) -> None:
        """Refuse work that does not fit in this process, once the data have shown its size."""
        self.check(process_limit(), in_memory=False)


def process_limit() -> int:
    """The memory of this process: a worker's limit, `distgw.memory-limit`, or the machine's."""
    worker = current_worker()
    limit = worker and worker.memory_manager.memory_limit
    return int(limit or parse_bytes(dask.config.get("distgw.memory-limit", _machine_limit())))


def current_worker() -> Any:
    """The Dask worker whose task this thread runs, if any."""
    with contextlib.suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_worker()
    return None


@functools.cache
def _machine_limit() -> int:
    """Dask's own figure, which heeds a container's limit. Importing its package takes too long."""
    package: Any = importlib.util.find_spec("distributed")
    return int(runpy.run_path(str(Path(package.origin).with_name("system.py")))["MEMORY_LIMIT"])


class Budget:
    """The memory of a process, which its tasks and its cache share.

    A task starts only when its memory is free, however many threads are idle. The cache may use
    all that tasks leave, and so always has room for what their plan was admitted for.
    """

    def __init__(self) -> None:
        self._running: list[Footprint] = []
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def admit(self, footprint: Footprint, limit: int) -> Iterator[None]:
        """Wait until a task fits. `footprint.stored` is what its store keeps in this process."""

        def fits() -> bool:
            is_first = not (footprint.task and any(each.task for each in self._running))
            return is_first or _left([*self._running, footprint], limit) >= footprint.shared

        with self._changed:
            self._changed.wait_for(fits)
            self._running.append(footprint)
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(footprint)
                self._changed.notify_all()

    def room_for_cache(self, limit: int) -> float:
        running = self._running.copy()
        return max([_left(running, limit), *(each.shared for each in running)])


def _left(tasks: Sequence[Footprint], limit: int) -> float:
    stored = max((each.stored for each in tasks), default=0)
    return USABLE_SHARE * limit - INTERPRETER_BYTES - stored - sum(each.task for each in tasks)


budget = Budget()
