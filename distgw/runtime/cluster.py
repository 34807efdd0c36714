"""Runs tasks on a Dask cluster, whose files the client may not be able to see."""

import functools
import logging
import uuid
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any, TypeVar

import dask
from dask.utils import format_bytes
from distributed import Client, KilledWorker, as_completed

from distgw.core.arrays import Array, frozen
from distgw.core.errors import ClusterError, LimitError
from distgw.core.version import __version__
from distgw.runtime.memory import Footprint, process_limit
from distgw.runtime.runner import Round, Runner, Written
from distgw.storage.memory import MemoryStore
from distgw.storage.store import Facts, Header, Part, Store, items_of

T = TypeVar("T")

MOST_BYTES_THROUGH_CLIENT = 512 << 20

log = logging.getLogger("distgw")


class Cluster(Runner):
    def __init__(self, client: Client) -> None:
        self.client = client

    def run(self, work: Round, store: Store, pieces: Mapping[int, Any]) -> Written:
        name = f"{work.kind.lower()}-{work.name}-{uuid.uuid4().hex}"
        # The shared arguments travel once, as a task: scattered data would die with its worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GiB"}):
            task = _Task(work, None if store.url is None else store, versions())
            shared = self.client.submit(_Task.identity, task, key=f"plan-{name}")
            futures = self.client.map(
                _Task.run,
                [shared] * len(pieces),
                [_Piece(index, piece) for index, piece in pieces.items()],
                key=[(name, index) for index in pieces],
            )
        try:
            for _, (index, part) in as_completed(futures, with_results=True):
                yield index, part if store.url else store.write(work.name, index, part)
        except KilledWorker as error:
            raise ClusterError(
                f"Workers died repeatedly on the task {error.task}, most likely for lack of "
                "memory. Give each worker more, and run the same call again to resume."
            ) from error
        finally:
            if self.client.status == "running":
                self.client.cancel([*futures, shared])

    def call(self, function: Callable[..., T], *args: Any) -> T:
        self._wait_for_a_worker()
        key = f"{function.__name__.strip('_')}-{uuid.uuid4().hex}"
        return self.client.submit(functools.partial(function, *args), key=key, priority=10).result()

    def everywhere(self, function: Callable[..., Any], *args: Any) -> None:
        self.client.run(function, *args, on_error="ignore")  # A worker may leave at any time.

    def reach(self, store: Store) -> Store:
        return store if isinstance(store, MemoryStore) else _OnWorkers(store, self)

    def check_memory(self, footprint: Footprint, in_memory: bool) -> None:
        if in_memory and footprint.stored > MOST_BYTES_THROUGH_CLIENT:
            raise LimitError(
                f"This job stores about {format_bytes(int(footprint.stored))}, and at most "
                f"{format_bytes(MOST_BYTES_THROUGH_CLIENT)} may pass through the client. Give "
                "out=, or name a shared folder in the Dask setting distgw.scratch."
            )
        footprint.check(self.call(process_limit), in_memory=False)

    def check_input(self, store: Store) -> None:
        if isinstance(store, MemoryStore) and store.nbytes > MOST_BYTES_THROUGH_CLIENT:
            raise LimitError(
                f"An input holds {format_bytes(store.nbytes)} in the client's memory, and at most "
                f"{format_bytes(MOST_BYTES_THROUGH_CLIENT)} is shipped to workers. Make it with "
                "out=, so that they can load it themselves."
            )

    def scratch(self) -> str | None:
        return dask.config.get("distgw.scratch", None)

    def _wait_for_a_worker(self) -> None:
        if not self.client.nthreads():
            log.warning("Waiting for a first worker to join the cluster.")


@functools.cache
def versions() -> dict[str, str]:
    """The versions that decide a part's bytes, none of which Dask's own check covers."""
    return {"distgw": __version__, "numba": version("numba"), "zarr": version("zarr")}


class _Piece:
    """Hides a task's argument from Dask, which would search lists and tuples for its own keys."""

    def __init__(self, index: int, value: Any) -> None:
        self.index, self.value = index, value


class _Task:
    """What all tasks of a round share. Without a store, the parts return to the client."""

    def __init__(self, work: Round, store: Store | None, versions: dict[str, str]) -> None:
        self.work, self.store, self.versions = work, store, versions

    def identity(self) -> "_Task":
        return self

    def run(self, piece: _Piece) -> tuple[int, Facts]:
        # Checked in every task, because a worker may join at any time.
        if self.versions != versions():
            raise ClusterError(
                f"A worker has {versions()} and the client has {self.versions}. "
                "Install the same versions everywhere."
            )
        limit = process_limit()
        self.work.footprint.check(limit, in_memory=False)
        store = self.store or _Return()
        return piece.index, self.work.write(store, piece.index, piece.value, limit)


class _Return(MemoryStore):
    """Hands back the whole part, arrays and all, in place of its facts."""

    def write(self, round_name: str, index: int, part: Part) -> Facts:
        return dict(items_of(part))


class _OnWorkers(Store):
    """A store that the client uses by asking a worker. Sent to a worker, it is the store itself."""

    def __init__(self, store: Store, cluster: Cluster) -> None:
        self._store, self._call = store, cluster.call
        self.identity, self.url = store.identity, store.url

    def __reduce__(self) -> Any:
        return self._store.__reduce__()

    def write(self, round_name: str, index: int, part: Part) -> Facts:
        return self._call(self._store.write, round_name, index, part)

    def read(self, round_name: str, index: int, name: str) -> Array:
        return frozen(self._call(self._store.read, round_name, index, name))

    def facts(self, round_name: str, count: int) -> list[Facts | None]:
        return self._call(self._store.facts, round_name, count)

    def release(self, round_name: str) -> None:
        self._call(self._store.release, round_name)

    def commit(self, header: Header, scaffolding: Sequence[str]) -> None:
        self._call(self._store.commit, header, scaffolding)

    def report(self, status: Facts) -> None:
        self._call(self._store.report, status)
