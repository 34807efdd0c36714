"""In-memory results reach a cluster once, however many rounds and calls use them.

They travel as tasks, because scattered data would die with its worker.
"""

import io
import pickle
import uuid
import weakref
from typing import Any

import cloudpickle
from distributed import Client, Future

from distgw.runtime import worker_cache
from distgw.storage.memory import MemoryStore

_shipped: weakref.WeakKeyDictionary[MemoryStore, Future] = weakref.WeakKeyDictionary()
"""When the user lets go of a result its future goes too, and Dask frees the workers' copies."""


class Parcel:
    """A task's arguments, with a number in place of each in-memory result, however deep it lies.

    It is serialized as Dask serializes any task, and never stored.
    """

    def __init__(self, contents: Any, stores: list[MemoryStore]) -> None:
        """The results' stores are added to `stores`."""
        stream, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        packer = _Packer(stream, buffer_callback=buffers.append)
        packer.stores = stores
        packer.dump(contents)
        self.packed, self.buffers = stream.getvalue(), [bytes(each.raw()) for each in buffers]

    def open(self, inputs: tuple["Input", ...]) -> Any:
        """On a worker: the contents, given the `inputs` that were shipped for their stores."""
        unpacker = _Unpacker(io.BytesIO(self.packed), buffers=self.buffers)
        unpacker.inputs = inputs
        return unpacker.load()


class _Packer(cloudpickle.Pickler):
    stores: list[MemoryStore]

    def persistent_id(self, value: Any) -> int | None:
        if not (isinstance(value, MemoryStore) and value.finished):
            return None
        if value not in self.stores:
            self.stores.append(value)
        return self.stores.index(value)


class _Unpacker(pickle.Unpickler):
    inputs: tuple["Input", ...]

    def persistent_load(self, number: int) -> MemoryStore:
        return self.inputs[number].store


class Input:
    """A worker's copy of a store. What tasks derive from it is dropped along with it."""

    def __init__(self, store: MemoryStore) -> None:
        self.store = store
        weakref.finalize(self, worker_cache.forget, store.identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return Input, (self.store,)

    def __sizeof__(self) -> int:
        return self.store.nbytes


def ship(client: Client, store: MemoryStore) -> Future:
    """The future of a store's `Input` on the cluster."""
    future = _shipped.get(store)
    if future is None or future.client is not client or future.status in ("cancelled", "error"):
        future = _shipped[store] = client.submit(Input, store, key=f"input-{uuid.uuid4().hex}")
    return future
