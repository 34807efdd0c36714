"""How results in memory travel: once to a cluster, and between its workers as futures.

They travel as tasks, because scattered data would die with its worker.
"""

import io
import pickle
import uuid
import weakref
from typing import Any

import cloudpickle
from distributed import Client, Future

from distgw.core.arrays import Array
from distgw.runtime import worker_cache
from distgw.storage.memory import MemoryStore
from distgw.storage.store import Header

_shipped: weakref.WeakKeyDictionary[MemoryStore, Future] = weakref.WeakKeyDictionary()
"""When the user lets go of a result its future goes too, and Dask frees the workers' copies."""


class FutureStore(MemoryStore):
    """Leaves each part on the worker that made it. The commit fetches those of the result."""

    def __init__(self) -> None:
        super().__init__()
        self.futures: dict[tuple[str, int], Future] = {}

    def read(self, round_name: str, index: int, name: str, *spans: slice) -> Array:
        if (round_name, index) in self.futures:
            self.write(round_name, index, self.futures[round_name, index].result())
        return super().read(round_name, index, name, *spans)

    def release(self, round_name: str) -> None:
        super().release(round_name)
        self.futures = {key: each for key, each in self.futures.items() if key[0] != round_name}

    def commit(self, header: Header) -> None:
        futures, self.futures = self.futures, {}
        for client in {future.client for future in futures.values()}:
            for key, part in zip(futures, client.gather([*futures.values()]), strict=True):
                self.write(*key, part)
        super().commit(header)


class Parcel:
    """A task's arguments, with a reference in place of each store in memory, however deep it lies.

    It is serialized as Dask serializes any task, and never stored.
    """

    def __init__(self, contents: Any, client: Client, inputs: list[Future]) -> None:
        """The futures that hold the stores' arrays are added to `inputs`."""
        stream, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        packer = _Packer(stream, buffer_callback=buffers.append)
        packer.client, packer.inputs = client, inputs
        packer.dump(contents)
        self.packed, self.buffers = stream.getvalue(), [bytes(each.raw()) for each in buffers]

    @property
    def nbytes(self) -> int:
        return len(self.packed) + sum(map(len, self.buffers))

    def open(self, inputs: tuple[Any, ...]) -> Any:
        """On a worker: the contents, given the values of those futures."""
        unpacker = _Unpacker(io.BytesIO(self.packed), buffers=self.buffers)
        unpacker.inputs = inputs
        return unpacker.load()


class _Packer(cloudpickle.Pickler):
    client: Client
    inputs: list[Future]

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, FutureStore) and not value.finished:
            return value.identity, {key: self._place(each) for key, each in value.futures.items()}
        if isinstance(value, MemoryStore) and value.finished:
            return self._place(_ship(self.client, value))
        return None

    def _place(self, future: Future) -> int:
        if future not in self.inputs:
            self.inputs.append(future)
        return self.inputs.index(future)


class _Unpacker(pickle.Unpickler):
    inputs: tuple[Any, ...]

    def persistent_load(self, reference: Any) -> MemoryStore:
        if isinstance(reference, int):
            return self.inputs[reference].store
        store = MemoryStore(reference[0])
        for (round_name, index), place in reference[1].items():
            store.write(round_name, index, self.inputs[place])
        return store


class Input:
    """A worker's copy of a store. What tasks derive from it is dropped along with it."""

    def __init__(self, store: MemoryStore) -> None:
        self.store = store
        weakref.finalize(self, worker_cache.forget, store.identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return Input, (self.store,)

    def __sizeof__(self) -> int:
        return self.store.nbytes


def _ship(client: Client, store: MemoryStore) -> Future:
    future = _shipped.get(store)
    if future is None or future.client is not client or future.status in ("cancelled", "error"):
        future = _shipped[store] = client.submit(Input, store, key=f"input-{uuid.uuid4().hex}")
    return future
