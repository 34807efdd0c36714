"""Rows of the symmetric matrix that a stage works on."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen, offsets_of
from distgw.graph.csr import CSR
from distgw.runtime import Store


class Rows(NamedTuple):
    """Consecutive rows, whole. Their entries off the diagonal come in no order."""

    offsets: Array
    columns: Array
    values: Array
    diagonal: Array

    @classmethod
    def read(cls, store: Store, round_name: str, part: int, prefix: str) -> "Rows":
        return cls(*(store.read(round_name, part, f"{prefix}-{name}") for name in cls._fields))

    def items(self, prefix: str) -> Iterator[tuple[str, Array]]:
        """The arrays, as `read` finds them in a part."""
        return zip((f"{prefix}-{name}" for name in self._fields), self, strict=True)

    def frozen(self) -> "Rows":
        return Rows(*map(frozen, self))

    def between(self, start: int, stop: int) -> "Rows":
        offsets = self.offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        columns, values = self.columns[entries], self.values[entries]
        return Rows(offsets - offsets[0], columns, values, self.diagonal[start:stop])

    def off_diagonal(self) -> CSR:
        return CSR(self.offsets, self.columns, self.values)

    def to_scipy(self) -> Any:
        """The rows of a whole matrix, as a SciPy sparse array."""
        import scipy.sparse

        rest = self.off_diagonal().to_scipy()
        rest.check_format()
        return (rest + scipy.sparse.diags_array(self.diagonal)).tocsr()

    def to_dense(self) -> Array:
        dense = self.off_diagonal().to_scipy().toarray()
        np.fill_diagonal(dense, self.diagonal)
        return np.asarray(dense)

    def energy(self) -> float:
        """The sum of squares off the diagonal."""
        return float(self.values @ self.values)


def stacked(pieces: Sequence[Rows]) -> Rows:
    if len(pieces) == 1:
        return pieces[0].frozen()
    offsets, *others = zip(*pieces, strict=True)
    lengths = np.concatenate([np.diff(each) for each in offsets])
    return Rows(offsets_of(lengths), *map(np.concatenate, others)).frozen()
