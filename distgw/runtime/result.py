"""The base of everything that a job returns."""

import html
import weakref
from collections.abc import Callable, Hashable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Self, TypeVar, cast

from distgw.core.arrays import Array
from distgw.core.digest import digest_json
from distgw.core.urls import Location, absolute, redacted
from distgw.runtime import worker_cache
from distgw.runtime.choose import Client, choose_runner
from distgw.runtime.memory import Size
from distgw.storage.access import open_store
from distgw.storage.store import Header, Store

R = TypeVar("R", bound="Result")
T = TypeVar("T")


class Result:
    """An immutable handle on a finished store. Its arrays load when they are first used.

    A subclass's name is the `kind` in its stores, and the name under which distgw exports it.
    """

    dimensions: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The names of each stored array's axes, by "round/array", where `*` matches any text.

    Parts are joined along the first axis, or stacked if there is one name more than an array has
    axes. An array whose name ends in "offsets" has the name of the rows that it bounds.
    """

    store: Store
    header: Header

    def __init__(self, store: Store, header: Header) -> None:
        vars(self).update(store=store, header=header)

    @classmethod
    def for_user(cls, store: Store, header: Header) -> Self:
        """A handle that frees what is derived from it when the user lets go of it."""
        result = cls(store, header)
        weakref.finalize(result, worker_cache.forget, store.identity)
        return result

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.store, self.header)

    @property
    def url(self) -> str | None:
        """Where the result is stored, or None if it is in memory."""
        return self.store.url and redacted(self.store.url)

    @property
    def fingerprint(self) -> str:
        """Equal for results of the same inputs and options."""
        return digest_json(self.header.plan)

    @property
    def summary(self) -> Mapping[str, Any]:
        """The figures that describe the result."""
        return MappingProxyType(self.header.summary)

    @property
    def size(self) -> Size:
        """What plans need to know of this input to estimate their memory."""
        return Size(self.summary.get("n_nodes", 0), self.summary.get("n_edges", 0))

    @property
    def n_frames(self) -> int:
        """The number of pieces in which `to_dask` loads the table."""
        return 1

    def partial_frame(self, piece: int) -> Any:
        """One piece of the rows of `to_frame`."""
        return cast(Any, self).to_frame()

    def n_parts(self, round_name: str) -> int:
        return self.header.rounds.get(round_name, 0)

    def parts(self, round_name: str, name: str) -> list[Array]:
        """One array from every part of a round."""
        return [self.store.read(round_name, i, name) for i in range(self.n_parts(round_name))]

    def derived(self, name: Hashable, build: Callable[[], T], *, basic: bool = False) -> T:
        """What `build` makes from this result, kept in this process for later tasks and calls."""
        return worker_cache.hold(self.store.identity, name, build, basic=basic)

    def __repr__(self) -> str:
        width = max(map(len, self._card()), default=0)
        lines = [f"  {name:<{width}}  {value}" for name, value in self._card().items()]
        return "\n".join([type(self).__name__, *lines])

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{html.escape(name)}</th><td>{html.escape(value)}</td></tr>"
            for name, value in self._card().items()
        )
        return f"<table><caption><b>{type(self).__name__}</b></caption>{rows}</table>"

    def _card(self) -> dict[str, str]:
        shown = {**self.summary, "store": self.url}
        return {name: display(value) for name, value in shown.items() if value is not None}


def open_result(url: Location, result_type: Callable[[str], type[R]], client: Client) -> R:
    """The result stored at `url`, as the type that `result_type` gives for its kind."""
    runner = choose_runner(client)
    store, header = runner.call(open_store, absolute(url))
    return result_type(header.plan["kind"]).for_user(runner.reach(store), header)


def display(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)
