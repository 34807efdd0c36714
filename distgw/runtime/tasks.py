"""What workers run. Dask logs a failed task with its arguments, so these keep theirs unseen."""

import asyncio
import functools
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from distgw.core.errors import ClusterError, DistgwError, LimitError, spelling
from distgw.core.version import __version__
from distgw.runtime.memory import process_limit
from distgw.runtime.shipping import Parcel
from distgw.storage.memory import MemoryStore, facts_in
from distgw.storage.store import Facts, Part, Store, items_of


class Call:
    """A function with its arguments. A user's mistake is returned, as no fault of the worker."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.function, self.args, self.as_flags = function, args, spelling.as_flags

    def __call__(self) -> Any:
        spelling.as_flags = self.as_flags
        try:
            return self.function(*self.args)
        except DistgwError as error:
            return error

    async def aside(self) -> Any:
        """Holds up neither the worker's event loop nor its tasks, and returns any error."""
        (outcome,) = await asyncio.gather(asyncio.to_thread(self), return_exceptions=True)
        return outcome


class Piece:
    """Hides a task's argument from Dask, which would search lists and tuples for its own keys."""

    def __init__(self, index: int, value: Any) -> None:
        self.index, self.value = index, value


class TooSmall(LimitError):
    """A task reached a worker that cannot hold it, such as one that joined in mid-round."""


class Task:
    """What all tasks of a round share. Without a store, a task returns its whole part."""

    def __init__(self, work: Parcel, store: Store | None, versions: dict[str, str]) -> None:
        self.work, self.store, self.versions = work, store, versions
        self.as_flags = spelling.as_flags

    def identity(self) -> "Task":
        return self

    def run(self, piece: Piece, *inputs: Any) -> Any:
        spelling.as_flags = self.as_flags
        return Call(self._write, (piece, inputs))()

    def _write(self, piece: Piece, inputs: tuple[Any, ...]) -> Facts:
        check_versions(self.versions)  # In every task, because a worker may join at any time.
        work, limit = self.work.open(inputs), process_limit()
        if work.footprint.needed(in_memory=self.store is None) > limit:
            raise TooSmall
        return work.write(self.store or _Return(), piece.index, piece.value, limit)


def facts_or_error(outcome: Any) -> Any:
    """What the client gets of a part that stays on its worker."""
    return outcome if isinstance(outcome, BaseException) else facts_in(outcome)


@functools.cache
def versions() -> dict[str, str]:
    """The versions that decide a part's bytes, none of which Dask's own check covers."""
    return {"distgw": __version__, "numba": version("numba"), "zarr": version("zarr")}


def check_versions(of_client: dict[str, str]) -> None:
    if of_client != versions():
        raise ClusterError(
            f"A worker has {versions()} and the client has {of_client}. "
            "Install the same versions everywhere."
        )


class _Return(MemoryStore):
    """Hands back the whole part, arrays and all, in place of its facts."""

    def write(self, round_name: str, index: int, part: Part) -> Facts:
        return dict(items_of(part))
