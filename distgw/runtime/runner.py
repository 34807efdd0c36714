"""Where tasks run: what threads and a cluster have in common, and the threads."""

import contextlib
import queue
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import dask
from dask.system import CPU_COUNT

from distgw.core.errors import DistgwError
from distgw.runtime import worker_cache
from distgw.runtime.blas import serial_blas
from distgw.runtime.memory import Footprint, budget, process_limit
from distgw.storage.memory import MemoryStore
from distgw.storage.store import Facts, Store

T = TypeVar("T")
Written = Generator[tuple[int, Facts], None, None]

TINY_BYTES, QUICK_SECONDS = 1 << 18, 0.01
"""The tasks of a tiny plan run in turn while they are quick: threads would fight for the GIL."""


class Cancelled(DistgwError):
    """The run was stopped on request."""


@dataclass(frozen=True)
class Round:
    """The work that makes one round of parts: part i is `function(*shared, pieces[i])`."""

    kind: str
    name: str
    function: Callable[..., Any]
    shared: tuple[Any, ...]
    footprint: Footprint

    def write(self, store: Store, index: int, piece: Any, memory_limit: int) -> Facts:
        held = self.footprint._replace(result=0, intermediate=0) if store.url else self.footprint
        with budget.admit(held, memory_limit), serial_blas:
            worker_cache.trim()
            return store.write(self.name, index, self.function(*self.shared, piece))


class Runner(ABC):
    scratch: str | None = None
    """The folder for results that were given no `out=`, if they are not held in memory."""

    cancelled = False

    @abstractmethod
    def run(self, work: Round, store: Store, pieces: Mapping[int, Any]) -> Written:
        """Write the parts for `pieces`, and yield the index and facts of each as it ends."""

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """Call a function where the files are."""
        return function(*args)

    def call_aside(self, function: Callable[..., T], *args: Any) -> T:
        """Like `call`, for a quick function that must not wait behind tasks."""
        return function(*args)

    def everywhere(
        self, function: Callable[..., T], *args: Any, seconds: float | None = None
    ) -> dict[str, T]:
        """Call a function in every process that runs tasks, and wait so long for the answers."""
        return {"this process": function(*args)}

    def reach(self, store: Store) -> Store:
        """The store, in a form that this process can use."""
        return store

    def memory_store(self) -> MemoryStore:
        """A new store for a result that has no location."""
        return MemoryStore()

    def temporary_folder(self, footprint: Footprint) -> str | None:
        """A new folder for a result that has no location and is too large to be held in memory."""
        return None

    def check(self, footprint: Footprint, inputs: Iterable[Store], in_memory: bool) -> None:
        """Refuse a plan that does not fit, or whose inputs the tasks cannot reach."""
        footprint.check(self.memory_limit(), in_memory)

    def memory_limit(self) -> int:
        """The bytes of the largest process that runs tasks."""
        return process_limit()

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
        while waiting and is_quick:
            began, written = time.perf_counter(), write(waiting.popleft())
            is_quick = time.perf_counter() - began < QUICK_SECONDS
            yield written
        yield from self._in_background(write, waiting)

    def _in_background(self, function: Callable[[int], T], waiting: deque[Any]) -> Iterator[T]:
        """A kernel cannot be interrupted. So this thread only waits, and can leave at once."""
        outcomes: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def serve() -> None:
            for index in iter(waiting.popleft, None):
                try:
                    outcomes.put(function(index))
                except BaseException as error:
                    outcomes.put(error)

        n_left = len(waiting)
        n_threads = min(dask.config.get("num_workers", None) or CPU_COUNT, n_left)
        waiting.extend([None] * n_threads)
        threads = [
            threading.Thread(target=serve, name="distgw", daemon=True) for _ in range(n_threads)
        ]
        for thread in threads:
            thread.start()
        try:
            while n_left:
                self.check_cancelled()
                with contextlib.suppress(queue.Empty):
                    outcome, n_left = outcomes.get(timeout=0.2), n_left - 1
                    yield unwrap(outcome)
        finally:
            waiting.extendleft([None] * n_threads)
            if not isinstance(sys.exception(), KeyboardInterrupt | GeneratorExit | Cancelled):
                for thread in threads:
                    thread.join()


def unwrap(outcome: Any) -> Any:
    """The value that a task returned, or else the error that it returned in its place."""
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome
