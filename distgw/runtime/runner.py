"""Where tasks run: what threads and a cluster have in common, and the threads."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any, TypeVar

import dask
from dask.system import CPU_COUNT

from distgw.core.errors import DistgwError
from distgw.runtime.blas import serial_blas
from distgw.runtime.memory import Footprint, gate, process_limit
from distgw.storage.store import Facts, Store

T = TypeVar("T")
Written = Generator[tuple[int, Facts], None, None]

TINY_BYTES, QUICK_SECONDS = 1 << 18, 0.01
"""The tasks of a tiny job run in turn while they are quick: threads would fight for the GIL."""


class Cancelled(DistgwError):
    """The job was stopped on request."""


class Projection(Exception):
    """Ends a rehearsal, with the footprint of the job that would have started."""

    def __init__(self, footprint: Footprint) -> None:
        self.footprint = footprint


@dataclass(frozen=True)
class Round:
    """The work that makes one round of parts: part i is `function(*shared, pieces[i])`."""

    kind: str
    name: str
    function: Callable[..., Any]
    shared: tuple[Any, ...]
    footprint: Footprint

    def write(self, store: Store, index: int, piece: Any, memory_limit: int) -> Facts:
        with gate.admit(self.footprint, memory_limit), serial_blas:
            return store.write(self.name, index, self.function(*self.shared, piece))


class Runner(ABC):
    scratch: str | None = None
    """The folder for results that were given no `out=`, if they are not held in memory."""

    cancelled = rehearsing = False

    @abstractmethod
    def run(self, work: Round, store: Store, pieces: Mapping[int, Any]) -> Written:
        """Write the parts for `pieces`, and yield the index and facts of each as it ends."""

    @abstractmethod
    def call(self, function: Callable[..., T], *args: Any) -> T:
        """Call a function where the files are."""

    @abstractmethod
    def everywhere(self, function: Callable[..., T], *args: Any) -> dict[str, T]:
        """Call a quick function in every process that runs tasks, and return each one's answer."""

    @abstractmethod
    def reach(self, store: Store) -> Store:
        """The store, in a form that this process can use."""

    @abstractmethod
    def check_memory(self, footprint: Footprint, in_memory: bool) -> None:
        """Refuse a job that does not fit."""

    @abstractmethod
    def check_input(self, store: Store) -> None:
        """Refuse an input that the tasks cannot get at."""

    def call_aside(self, function: Callable[..., T], *args: Any) -> T:
        """Like `call`, for a quick function that must not wait behind tasks."""
        return self.call(function, *args)

    def memory_limit(self) -> int:
        """The bytes of a process that runs tasks."""
        return self.call(process_limit)

    def cancel(self) -> None:
        """From another thread: stop all that runs here, now or later."""
        self.cancelled = True

    def check_cancelled(self) -> None:
        if self.cancelled:
            raise Cancelled("The job was cancelled. Run it again to resume.")


class Threads(Runner):
    """Runs tasks in this process, on as many threads as Dask's `num_workers` setting says."""

    def run(self, work: Round, store: Store, pieces: Mapping[int, Any]) -> Written:
        limit = process_limit()

        def write(index: int) -> tuple[int, Facts]:
            self.check_cancelled()
            return index, work.write(store, index, pieces[index], limit)

        waiting, is_quick = deque(pieces), work.footprint.shared + work.footprint.task < TINY_BYTES
        n_threads = min(dask.config.get("num_workers", None) or CPU_COUNT, len(pieces))
        while waiting and (n_threads == 1 or is_quick):
            began, written = time.perf_counter(), write(waiting.popleft())
            is_quick = time.perf_counter() - began < QUICK_SECONDS
            yield written
        pool = ThreadPoolExecutor(max(n_threads, 1), thread_name_prefix="distgw")
        try:
            for task in as_completed([pool.submit(write, index) for index in waiting]):
                yield task.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def call(self, function: Callable[..., T], *args: Any) -> T:
        return function(*args)

    def everywhere(self, function: Callable[..., T], *args: Any) -> dict[str, T]:
        return {"this process": function(*args)}

    def reach(self, store: Store) -> Store:
        return store

    def check_memory(self, footprint: Footprint, in_memory: bool) -> None:
        footprint.check(process_limit(), in_memory)

    def check_input(self, store: Store) -> None:
        """Threads see all that this process sees."""
