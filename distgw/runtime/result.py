"""The base of everything that a plan returns."""

import html
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from distgw.core.arrays import Array
from distgw.core.digest import digest_json
from distgw.core.errors import InputError
from distgw.core.urls import Location, absolute, redacted
from distgw.runtime import worker_cache
from distgw.runtime.choose import Client, choose_runner
from distgw.runtime.memory import Footprint, Size
from distgw.runtime.run import Run, carry_out
from distgw.storage.access import open_store
from distgw.storage.chunks import ArrayInfo
from distgw.storage.store import Dimensions, Facts, Header, Store

if TYPE_CHECKING:
    import dask.dataframe
    import xarray

R = TypeVar("R", bound="Result")
T = TypeVar("T")

RESULT_TYPES: dict[str, type["Result"]] = {}
"""Every subclass that has been imported, by the kind that its stores record."""

_COMMON_DIMENSIONS: dict[str, tuple[str, ...]] = {
    "nodes/labels": ("node",),
    "coordinates/points": ("node", "axis"),
}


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

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        RESULT_TYPES[cls.__name__] = cls

    @classmethod
    def all_dimensions(cls) -> Dimensions:
        return _COMMON_DIMENSIONS | dict(cls.dimensions)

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

    def save(self, url: Location, *, overwrite: bool = False, client: Client = None) -> Self:
        """Write the store that `out=url` would have written, and return the stored result."""

        def copy(run: Run) -> Facts:
            for name, count in self.header.rounds.items():
                pieces = zip(
                    range(count),
                    self.store.describe(name, count),
                    self.store.facts(name, count),
                    strict=True,
                )
                run.round(name, _copied_part, [*pieces], self.store, name)
            return self.header.summary

        arrays = [self.store.describe(*each) for each in self.header.rounds.items()]
        largest = max(
            (info["nbytes"] for parts in arrays for part in parts for info in part.values()),
            default=0,
        )
        needs = (self.all_dimensions(), [self.store], copy, Footprint(task=2 * largest))
        return self.for_user(
            *carry_out(self.header.plan, *needs, url, overwrite, choose_runner(client))
        )

    def to_xarray(self) -> "xarray.Dataset":
        """The stored arrays, joined over their parts, as a lazy dataset with named dimensions."""
        from distgw.storage.xarray_view import as_dataset

        return as_dataset(self.store, self.header, self.all_dimensions(), chunked=True)

    def to_dask(self) -> "dask.dataframe.DataFrame":
        """The table of `to_frame` as a Dask DataFrame, which loads a piece at a time."""
        import dask.dataframe

        if not hasattr(self, "to_frame"):
            raise InputError(f"A {type(self).__name__} has no table. Use to_xarray.")
        meta, pieces = self.partial_frame(0).iloc[:0], range(self.n_frames)
        return dask.dataframe.from_map(self.partial_frame, pieces, meta=meta)

    def __dask_tokenize__(self) -> str:
        return self.store.identity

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


def _copied_part(
    source: Store, round_name: str, piece: tuple[int, dict[str, ArrayInfo], Facts]
) -> Iterator[tuple[str, Any]]:
    index, arrays, facts = piece
    for name, info in arrays.items():
        read = source.read_text if info["dtype"] == "string" else source.read
        yield name, read(round_name, index, name)
    yield from facts.items()
