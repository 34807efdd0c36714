"""In-memory results reach a cluster once, however many rounds and calls use them.

They travel as tasks, because scattered data would die with its worker.
"""

import uuid
import weakref
from typing import Any

from distributed import Client, Future

from distgw.runtime import resident
from distgw.runtime.result import Result
from distgw.storage.memory import MemoryStore

_shipped: weakref.WeakKeyDictionary[MemoryStore, Future] = weakref.WeakKeyDictionary()
"""When the user lets go of a result its future goes too, and Dask frees the workers' copies."""


def ship(client: Client, shared: tuple[Any, ...]) -> tuple[tuple[Any, ...], list[Future]]:
    """A round's shared arguments without their in-memory results, and futures of those."""
    futures: list[Future] = []

    def stand_in(value: Any) -> Any:
        store = value.store if isinstance(value, Result) else value
        if not (isinstance(store, MemoryStore) and store.finished):
            return value
        futures.append(_future_of(client, store))
        return _StandIn(len(futures) - 1, value)

    return tuple(map(stand_in, shared)), futures


def receive(shared: tuple[Any, ...], inputs: tuple["Input", ...]) -> tuple[Any, ...]:
    """On a worker: the arguments as they were before `ship`."""
    return tuple(each.restore(inputs) if isinstance(each, _StandIn) else each for each in shared)


class Input:
    """A worker's copy of a store. What tasks derive from it is dropped along with it."""

    def __init__(self, store: MemoryStore) -> None:
        self.store = store
        weakref.finalize(self, resident.forget, store.identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return Input, (self.store,)

    def __sizeof__(self) -> int:
        return self.store.nbytes


class _StandIn:
    def __init__(self, position: int, value: Any) -> None:
        self.position = position
        self.handle = (type(value), value.header) if isinstance(value, Result) else None

    def restore(self, inputs: tuple[Input, ...]) -> Any:
        store = inputs[self.position].store
        return self.handle[0](store, self.handle[1]) if self.handle else store


def _future_of(client: Client, store: MemoryStore) -> Future:
    future = _shipped.get(store)
    if future is None or future.client is not client or future.status in ("cancelled", "error"):
        future = _shipped[store] = client.submit(Input, store, key=f"input-{uuid.uuid4().hex}")
    return future
