"""Runs tasks on a Dask cluster, whose files the client may not be able to see."""

import contextlib
import logging
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

import dask
from dask.utils import format_bytes
from distributed import Client, Future, KilledWorker, as_completed
from distributed.comm import CommClosedError

from distgw.core.arrays import Array, frozen
from distgw.core.errors import ClusterError, LimitError, option
from distgw.runtime.memory import Footprint
from distgw.runtime.runner import Round, Runner, Written
from distgw.runtime.shipping import Parcel, ship
from distgw.runtime.tasks import Call, Piece, Task, unwrap, versions
from distgw.storage.memory import MemoryStore
from distgw.storage.store import Facts, Header, Part, Store

T = TypeVar("T")

MAX_BYTES_THROUGH_CLIENT = 512 << 20

_NO_ADVICE_TO_SCATTER = {"distributed.admin.large-graph-warning-threshold": "1 GiB"}

log = logging.getLogger("distgw")
_submitting = threading.Lock()


class Cluster(Runner):
    def __init__(self, client: Client) -> None:
        self.client = client
        self.scratch = dask.config.get("distgw.scratch", None)
        self._awaited: dict[int, set[Future]] = {}

    @property
    def connected(self) -> bool:
        return bool(self.client.status == "running")

    def run(self, work: Round, store: Store, pieces: Mapping[int, Any]) -> Written:
        with self._awaiting() as futures:
            futures.update(self._submit(work, store, pieces))
            self.check_cancelled()
            for future, outcome in as_completed(futures, self.client.loop, with_results=True):
                futures.remove(future)
                future.release()  # Or Dask would run it again if its worker died.
                index, part = unwrap(outcome)
                yield index, part if store.url else store.write(work.name, index, part)

    def call(self, function: Callable[..., T], *args: Any) -> T:
        key = f"{function.__name__.strip('_')}-{uuid.uuid4().hex}"
        with self._awaiting() as futures:
            if not self.has_workers():
                log.warning("Waiting for a worker to join the cluster.")
            futures.add(future := self.client.submit(Call(function, args), key=key, priority=10))
            self.check_cancelled()
            outcome = future.result()
            futures.clear()
        return unwrap(outcome)

    def call_aside(self, function: Callable[..., T], *args: Any) -> T:
        with self._explained():
            for worker in self.client.nthreads():
                answers = self._broadcast(Call(function, args).aside, workers=[worker])
                if answers:
                    return unwrap(answers[worker])
        raise ClusterError(
            "The cluster has no worker just now. Add one, or leave out the scheduler."
        )

    def everywhere(self, function: Callable[..., T], *args: Any) -> dict[str, T]:
        with self._explained():
            return self._broadcast(Call(function, args).aside)

    def has_workers(self) -> bool:
        with self._explained():
            return bool(self.client.nthreads())

    def cancel(self) -> None:
        super().cancel()
        for futures in list(self._awaited.values()):
            self._cancel(futures)

    def reach(self, store: Store) -> Store:
        return store if isinstance(store, MemoryStore) else _OnWorkers(store, self)

    def check_memory(self, footprint: Footprint, in_memory: bool) -> None:
        if in_memory and footprint.stored > MAX_BYTES_THROUGH_CLIENT:
            raise LimitError(
                f"This job stores about {format_bytes(int(footprint.stored))}, and at most "
                f"{format_bytes(MAX_BYTES_THROUGH_CLIENT)} may pass through the client. Give "
                f"{option('out')}, or name a shared folder in the Dask setting distgw.scratch."
            )
        footprint.check(self.memory_limit(), in_memory=False)

    def check_input(self, store: Store) -> None:
        if isinstance(store, MemoryStore) and store.nbytes > MAX_BYTES_THROUGH_CLIENT:
            raise LimitError(
                f"An input holds {format_bytes(store.nbytes)} in the client's memory, and at most "
                f"{format_bytes(MAX_BYTES_THROUGH_CLIENT)} is shipped to workers. Make it with "
                f"{option('out')}, so that they can load it themselves."
            )

    def _submit(self, work: Round, store: Store, pieces: Mapping[int, Any]) -> list[Future]:
        name = f"{work.kind.lower()}-{work.name}-{uuid.uuid4().hex}"
        # Dask's setting is process-wide, and threads must restore it in order.
        with _submitting, dask.config.set(_NO_ADVICE_TO_SCATTER):
            stores: list[MemoryStore] = []
            task = Task(Parcel(work, stores), store if store.url else None, versions())
            inputs = [ship(self.client, each) for each in stores]
            plan = self.client.submit(Task.identity, task, key=f"plan-{name}")
            return self.client.map(
                Task.run,
                [plan] * len(pieces),
                [Piece(index, piece) for index, piece in pieces.items()],
                *([future] * len(pieces) for future in inputs),
                key=[(name, index) for index in pieces],
            )

    def _broadcast(self, function: Any, workers: list[str] | None = None) -> dict[str, Any]:
        # A worker may leave at any time.
        return self.client.run(function, workers=workers, on_error="ignore")

    def _cancel(self, futures: set[Future]) -> None:
        if futures and self.connected:
            with contextlib.suppress(OSError):
                self.client.cancel(list(futures))

    @contextlib.contextmanager
    def _awaiting(self) -> Iterator[set[Future]]:
        """A set for futures, which are cancelled when the wait ends, as on an interrupt."""
        futures: set[Future] = set()
        self._awaited[id(futures)] = futures
        try:
            with self._explained():
                yield futures
        finally:
            self._cancel(self._awaited.pop(id(futures)))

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


class _OnWorkers(Store):
    """A store that the client uses by asking a worker. Sent to a worker, it is the store itself."""

    def __init__(self, store: Store, cluster: Cluster) -> None:
        self._store, self._cluster = store, cluster
        self.identity, self.url = store.identity, store.url

    def __reduce__(self) -> Any:
        return self._store.__reduce__()

    def write(self, round_name: str, index: int, part: Part) -> Facts:
        return self._cluster.call(self._store.write, round_name, index, part)

    def read(self, round_name: str, index: int, name: str) -> Array:
        if not self._cluster.connected:  # A result outlives its client, if it is in sight.
            return self._store.read(round_name, index, name)
        return frozen(self._cluster.call(self._store.read, round_name, index, name))

    def facts(self, round_name: str, count: int) -> list[Facts | None]:
        if not self._cluster.connected:
            return self._store.facts(round_name, count)
        return self._cluster.call(self._store.facts, round_name, count)

    def release(self, round_name: str) -> None:
        self._cluster.call(self._store.release, round_name)

    def commit(self, header: Header, scaffolding: Sequence[str]) -> None:
        self._cluster.call(self._store.commit, header, scaffolding)

    def report(self, status: Facts) -> None:
        self._cluster.call_aside(self._store.report, status)
