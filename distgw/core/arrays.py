"""Small helpers on arrays and ranges."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
Integer: TypeAlias = Any
"""An integer in a kernel, of whichever width and sign the caller has."""


def frozen(array: Array) -> Array:
    """A read-only, contiguous view. Numba compiles anew for each set of flags, so we keep one."""
    view = np.asarray(array, order="C").view()
    view.flags.writeable = False
    return view


def offsets_of(counts: npt.ArrayLike) -> Array:
    """Where each run starts, and the last one ends, given the runs' lengths."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def distinct(values: Array) -> Array:
    """The sorted distinct values: as `np.unique`, whose hash table is slower than a vector sort."""
    ordered = np.sort(values, axis=None)
    keep = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=keep[1:])
    return ordered[keep]


def batches(total: int, size: int, start: int = 0) -> list[range]:
    """Consecutive ranges of at most `size` that cover `start` to `total`."""
    return [range(first, min(first + size, total)) for first in range(start, total, size)]


def ranges_between(bounds: Sequence[int]) -> list[range]:
    """The ranges from each bound to the next."""
    return [range(start, stop) for start, stop in pairwise(bounds)]


class Ragged(NamedTuple):
    """Rows of different lengths: row i is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Array
    values: Array

    @classmethod
    def of(cls, rows: Sequence[Array], dtype: npt.DTypeLike) -> "Ragged":
        values = np.concatenate([np.empty(0, dtype), *rows], dtype=dtype)
        return cls(frozen(offsets_of([len(row) for row in rows])), frozen(values))

    @classmethod
    def grouping(cls, owners: Array, positions: Array, n_rows: int) -> "Ragged":
        """Row i holds the distinct `positions` whose owner is i, sorted."""
        pairs = distinct(owners.astype(np.int64) << 32 | positions)
        counts = np.bincount(pairs >> 32, minlength=n_rows)
        return cls(frozen(offsets_of(counts)), frozen(pairs.astype(np.int32)))

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    def row(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def rows(self, span: range) -> "Ragged":
        offsets = self.offsets[span.start : span.stop + 1]
        return Ragged(frozen(offsets - offsets[0]), frozen(self.values[offsets[0] : offsets[-1]]))

    def owners(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.offsets))
