"""A store as an xarray Dataset of whole arrays, which read only the chunks that are indexed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from distgw.core.arrays import Array, offsets_of, ranges_between
from distgw.storage.chunks import ArrayInfo, numpy_dtype, region_of
from distgw.storage.store import Dimensions, Header, Store, axis_names


class JoinedArray(BackendArray):
    """One array of a round, with its parts end to end along the first axis, or stacked."""

    def __init__(
        self,
        store: Store,
        round_name: str,
        name: str,
        infos: Mapping[int, ArrayInfo],
        stacked: bool,
    ) -> None:
        self.store, self.round_name, self.name, self.parts = store, round_name, name, [*infos]
        self.stacked, self.is_offsets = stacked, name.endswith("offsets")
        shapes = [[1] * stacked + info["shape"] for info in infos.values()]
        self.bounds = offsets_of([shape[0] - self.is_offsets for shape in shapes])
        self.shape = (int(self.bounds[-1]), *shapes[0][1:])
        self.dtype = np.result_type(*map(numpy_dtype, infos.values()))

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._read
        )

    def _read(self, key: tuple[int | slice, ...]) -> Array:
        spans = [
            slice(each.start, each.stop) if isinstance(each, slice) else slice(each, each + 1)
            for each in key
        ]
        rows, *others = region = region_of(self.shape, *spans)
        values = np.empty([span.stop - span.start for span in region], self.dtype)
        for part, span in zip(self.parts, ranges_between(self.bounds.tolist()), strict=True):
            start, stop = max(rows.start, span.start), min(rows.stop, span.stop)
            if start < stop:
                own = slice(start - span.start, stop - span.start + self.is_offsets)
                found = self.store.read(
                    self.round_name, part, self.name, *[own] * (not self.stacked), *others
                )
                values[start - rows.start : stop - rows.start] = (
                    np.diff(found) if self.is_offsets else found
                )
        return values[
            tuple(slice(None, None, each.step) if isinstance(each, slice) else 0 for each in key)
        ]


def as_dataset(
    store: Store, header: Header, dimensions: Dimensions, *, chunked: bool
) -> xr.Dataset:
    """Offsets count from 0 in each part, so they appear as the `lengths` of their rows."""
    arrays = dict(_joined_arrays(store, header, dimensions))
    n_uses, lengths, variables = Counter(name for _, name in arrays), dict[str, int](), {}
    for (round_name, name), (axes, array) in arrays.items():
        # Rounds such as the levels of true communities use one name for axes of different lengths.
        axes = [
            axis if lengths.setdefault(axis, n) == n else f"{round_name}_{axis}"
            for axis, n in zip(axes, array.shape, strict=True)
        ]
        sizes = {axes[0]: tuple(np.diff(array.bounds).tolist())}
        variable = xr.Variable(
            axes, indexing.LazilyIndexedArray(array), encoding={"preferred_chunks": sizes}
        )
        if chunked:
            variable = variable.chunk(sizes, name=f"{name}-{store.identity}-{round_name}")
        title = name if n_uses[name] == 1 else f"{round_name}_{name}"
        variables[
            "node"
            if (round_name, name) == ("nodes", "labels")
            else title.replace("offsets", "lengths")
        ] = variable
    attributes = {key: value for key, value in header.summary.items() if value is not None}
    return xr.Dataset(variables, attrs={"kind": header.plan["kind"], **attributes})


def _joined_arrays(
    store: Store, header: Header, dimensions: Dimensions
) -> Iterator[tuple[tuple[str, str], tuple[Sequence[str], JoinedArray]]]:
    for round_name in sorted(header.rounds, key=lambda name: (name != "nodes", name)):
        parts = store.describe(round_name, header.rounds[round_name])
        for name in sorted({name for part in parts for name in part}):
            infos = {index: part[name] for index, part in enumerate(parts) if name in part}
            ndim = len(next(iter(infos.values()))["shape"])
            axes = axis_names(dimensions, round_name, name, ndim)
            yield (
                (round_name, name),
                (axes, JoinedArray(store, round_name, name, infos, len(axes) > ndim)),
            )
