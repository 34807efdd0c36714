"""Runs tasks on a Dask cluster, whose files the client may not be able to see."""

import asyncio
import concurrent.futures
import contextlib
import logging
import math
import os
import queue
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import dask
from dask.utils import format_bytes
from distributed import Client, Future, KilledWorker
from distributed.comm import CommClosedError, get_address_host

from distgw.core.arrays import Array, frozen
from distgw.core.errors import ClusterError, LimitError, option
from distgw.runtime.memory import INTERPRETER_BYTES, Footprint, process_limit
from distgw.runtime.runner import Round, Runner, Written, unwrap
from distgw.runtime.shipping import FutureStore, Parcel
from distgw.runtime.status import COMPILING, announce_compiling
from distgw.runtime.tasks import Call, Piece, Task, TooSmall, facts_or_error, versions
from distgw.runtime.workers import Placement, Worker, placements, workers_of
from distgw.storage.memory import MemoryStore
from distgw.storage.store import Facts, Store

T = TypeVar("T")

MAX_BYTES_THROUGH_CLIENT = 512 << 20
MAX_BYTES_IN_EACH_TASK = 1 << 16
PATIENCE_SECONDS = 1
"""After this long without an answer, we look for tasks that are stuck on a frozen worker."""

_NO_ADVICE_TO_SCATTER = {"distributed.admin.large-graph-warning-threshold": "1 GiB"}

log = logging.getLogger("distgw")
_submitting = threading.Lock()
_listening: weakref.WeakSet[Client] = weakref.WeakSet()

Submit = Callable[[list[int], Facts], list[Future]]
"""Submits the tasks of these indices, with these options of `Client.map`."""


class Cluster(Runner):
    def __init__(self, client: Client) -> None:
        if client.asynchronous:
            raise ClusterError(
                "distgw cannot use an asynchronous client. Make it without that option."
            )
        self.client = client
        self.scratch = dask.config.get("distgw.scratch", None)
        if self.connected and client not in _listening:
            _listening.add(client)
            client.subscribe_topic(COMPILING, lambda event: announce_compiling())

    @property
    def connected(self) -> bool:
        return bool(self.client.status == "running")

    def run(self, work: Round, store: Store, pieces: Mapping[int, Any]) -> Written:
        name, inputs = f"{work.kind.lower()}-{work.name}", list[Future]()
        parts: dict[Future, Future] = {}

        def submit(indices: list[int], where: Facts) -> list[Future]:
            group = f"{name}-{uuid.uuid4().hex}"
            shared = ([each] * len(indices) for each in inputs)
            own = [self._piece(index, pieces[index]) for index in indices]
            keys = [(group, index) for index in indices]
            futures = self.client.map(Task.run, [task] * len(own), own, *shared, key=keys, **where)
            if not isinstance(store, FutureStore):
                return futures
            keys = [(f"facts-{group}", index) for index in indices]
            facts = self.client.map(facts_or_error, futures, key=keys, priority=10)
            parts.update(zip(facts, futures, strict=True))
            return facts

        with self._explained(), _quietly():
            parcel = Parcel(work, self.client, inputs)
            task: Any = Task(parcel, store if store.url else None, versions())
            if parcel.nbytes > MAX_BYTES_IN_EACH_TASK and len(pieces) > 1:
                task = self.client.submit(
                    Task.identity, task, key=f"plan-{name}-{uuid.uuid4().hex}"
                )
        for index, future, facts in self._completed(
            submit, [*pieces], work.footprint, not store.url
        ):
            if isinstance(store, FutureStore):
                store.futures[work.name, index] = parts.pop(future)
            yield index, facts if store.url else store.write(work.name, index, facts)

    def call(self, function: Callable[..., T], *args: Any) -> T:
        def submit(_: list[int], where: Facts) -> list[Future]:
            key = f"{function.__name__.strip('_')}-{uuid.uuid4().hex}"
            return [self.client.submit(Call(function, args), key=key, priority=10, **where)]

        ((_, _, value),) = self._completed(submit, [0], Footprint(shared=-INTERPRETER_BYTES), False)
        return value

    def call_aside(self, function: Callable[..., T], *args: Any) -> T:
        """Asks one worker, and another each time that none has answered for a while."""
        asked, workers = set[Any](), self.workers()
        while workers or asked:
            if workers:
                asked.add(self._ask(Call(function, args), workers.pop(0).address))
            done, asked = concurrent.futures.wait(asked, PATIENCE_SECONDS, "FIRST_COMPLETED")
            with self._explained():
                for answers in (each.result() for each in done):
                    for outcome in answers.values():
                        return unwrap(outcome)
        raise ClusterError(
            "The cluster has no worker just now. Add one, or leave out the scheduler."
        )

    def everywhere(
        self, function: Callable[..., T], *args: Any, seconds: float | None = None
    ) -> dict[str, T]:
        call = Call(function, args)
        asked = [self._ask(call, each.address) for each in self.workers() if not each.is_frozen]
        with self._explained():
            answers = (each.result() for each in concurrent.futures.wait(asked, seconds).done)
            return {who: unwrap(outcome) for each in answers for who, outcome in each.items()}

    def workers(self) -> list[Worker]:
        with self._explained():
            return workers_of(self.client)

    def reach(self, store: Store) -> Store:
        return store if isinstance(store, MemoryStore) else cast(Store, _OnWorkers(store, self))

    def memory_store(self) -> MemoryStore:
        return FutureStore()

    def memory_limit(self) -> int:
        largest = max((each.memory_limit for each in self.workers()), default=math.inf)
        return int(largest) if largest < math.inf else self.call(process_limit)

    def temporary_folder(self, footprint: Footprint) -> str | None:
        is_small = footprint.stored <= MAX_BYTES_THROUGH_CLIENT
        if is_small and footprint.needed(in_memory=True) <= self.memory_limit():
            return None
        hosts = [each.address for each in self.workers()]
        if not all(h.startswith("inproc") or get_address_host(h) == "127.0.0.1" for h in hosts):
            return None
        folder = tempfile.mkdtemp(
            prefix="distgw-", dir=dask.config.get("temporary-directory", None)
        )
        if self.call(os.path.isdir, folder):  # Or the workers are behind a tunnel.
            return folder
        Path(folder).rmdir()
        return None

    def check(self, footprint: Footprint, inputs: Iterable[Store], in_memory: bool) -> None:
        most = format_bytes(MAX_BYTES_THROUGH_CLIENT)
        for store in inputs:
            if isinstance(store, MemoryStore) and store.nbytes > MAX_BYTES_THROUGH_CLIENT:
                raise LimitError(
                    f"An input holds {format_bytes(store.nbytes)} in the client's memory, and at "
                    f"most {most} is shipped to workers. Make it with {option('out')}, so that "
                    "they can load it themselves."
                )
        if in_memory and footprint.result > MAX_BYTES_THROUGH_CLIENT:
            raise LimitError(
                f"The result takes about {format_bytes(int(footprint.result))}, and at most {most} "
                f"may pass through the client. Give {option('out')}, or name a shared folder in "
                "the Dask setting distgw.scratch."
            )
        super().check(footprint, inputs, in_memory)

    def _completed(
        self, submit: Submit, indices: list[int], footprint: Footprint, in_memory: bool
    ) -> Iterator[tuple[int, Future, Any]]:
        """Each task's outcome as it ends. A stuck one is submitted again, and the first counts."""
        ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
        pending: dict[Future, tuple[int, Placement]] = {}
        left, copied = set(indices), set[Future]()

        def start(some: list[int]) -> None:
            if not (workers := self.workers()):
                log.warning("Waiting for a worker to join the cluster.")
            for place in placements(some, workers, footprint.needed(in_memory)):
                is_loose = bool(place.workers) and not place.is_strict
                with _quietly():
                    futures = submit(
                        place.indices, {"workers": place.workers, "allow_other_workers": is_loose}
                    )
                for index, future in zip(place.indices, futures, strict=True):
                    pending[future] = index, place
                    future.add_done_callback(ended.put)

        try:
            with self._explained():
                start(indices)
                while left:
                    self.check_cancelled()
                    try:
                        futures = [ended.get(timeout=PATIENCE_SECONDS)]
                    except queue.Empty:
                        stuck = (
                            self._stuck({f: p for f, (i, p) in pending.items() if i in left})
                            - copied
                        )
                        copied |= stuck
                        if stuck:
                            start(sorted({pending[future][0] for future in stuck}))
                        continue
                    futures += [ended.get() for _ in range(ended.qsize())]
                    for future, outcome in zip(futures, self.client.gather(futures), strict=True):
                        index, _ = pending.pop(future)
                        future.release()  # Or Dask would run it again if its worker died.
                        if isinstance(outcome, TooSmall):
                            footprint.check(self.memory_limit(), in_memory)
                            start([index])
                        elif index in left:
                            left.remove(index)
                            yield index, future, unwrap(outcome)
        finally:
            if pending and self.connected:
                with contextlib.suppress(OSError):
                    self.client.cancel([*pending])

    def _piece(self, index: int, piece: Any) -> Any:
        """A piece that is a future becomes a dependency, so that its task goes to the data."""
        if isinstance(piece, Future):
            return self.client.submit(Piece, index, piece, pure=False)
        return Piece(index, piece)

    def _stuck(self, places: Mapping[Future, Placement]) -> set[Future]:
        """The tasks that are on a frozen worker, or are bound to workers that have left."""
        workers = self.workers()
        alive = {each.address for each in workers if not each.is_frozen}
        frozen = [each.address for each in workers if each.is_frozen]
        held = (
            {str(key) for keys in self.client.processing(frozen).values() for key in keys}
            if frozen
            else ()
        )
        return {
            future
            for future, place in places.items()
            if str(future.key).replace("facts-", "", 1) in held
            or (place.is_strict and alive.isdisjoint(place.workers or ()))
        }

    def _ask(self, call: Call, worker: str) -> concurrent.futures.Future[dict[str, Any]]:
        async def ask() -> Any:  # A worker that has left gives no answer.
            return await cast(Any, self.client.run(call.aside, workers=[worker], on_error="ignore"))

        return asyncio.run_coroutine_threadsafe(ask(), cast(Any, self.client.loop).asyncio_loop)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        lost = ClusterError(
            "The client is closed, its scheduler is gone, or its tasks were cancelled. Connect "
            "again and repeat the call: what was stored is not redone."
        )
        if not self.connected:
            raise lost
        try:
            yield
        except KilledWorker as error:
            raise ClusterError(
                f"Workers died repeatedly on the task {error.task}, most likely for lack of "
                "memory. Give each worker more, and run the same call again to resume."
            ) from error
        except Exception as error:
            if self.connected and not isinstance(error, CancelledError | CommClosedError):
                raise
            self.check_cancelled()
            raise lost from error


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    # Dask's setting is process-wide, and threads must restore it in order.
    with _submitting, dask.config.set(_NO_ADVICE_TO_SCATTER):
        yield


class _OnWorkers:
    """A store that the client uses by asking a worker. Sent to a worker, it is the store itself."""

    def __init__(self, store: Store, cluster: Cluster) -> None:
        self._store, self._cluster = store, cluster
        self.identity, self.url, self.sources = store.identity, store.url, store.sources

    def __reduce__(self) -> Any:
        return self._store.__reduce__()

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._store, name)
        if not self._cluster.connected and name not in ("write", "release", "commit", "report"):
            return method  # A result outlives its client, if its storage is in sight.
        return partial(self._cluster.call_aside if name == "report" else self._cluster.call, method)

    def read(self, *args: Any) -> Array:
        return frozen(self.__getattr__("read")(*args))
