"""The matrix to be factorized. A Laplacian is never formed whole: its rows are made on demand."""

from typing import Any, Literal, NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen, offsets_of
from distgw.core.compiled import kernel
from distgw.core.errors import InputError
from distgw.factorization.rows import Rows
from distgw.graph.csr import CSR, arcs_of, neighbor, weight
from distgw.graph.graph import Graph

Laplacian = Literal["normalized", "combinatorial"]
MAX_MAGNITUDE = 1e40


class Matrix(NamedTuple):
    """Off the diagonal, entry (i, j) is `sign * scale[i] * scale[j]` times the pattern's weight."""

    pattern: CSR
    diagonal: Array
    scale: Array
    sign: float

    def rows(self, wanted: Array | None = None, new_index: Array | None = None) -> Rows:
        """All rows, or those `wanted`, with each column renumbered as `new_index` says."""
        if wanted is None or new_index is None:
            wanted = new_index = np.arange(len(self.diagonal), dtype=np.int32)
        offsets = offsets_of(np.diff(self.pattern.offsets)[wanted])
        columns, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
        _fill_rows(self, frozen(wanted), frozen(new_index), columns, values)
        return Rows(offsets, columns, values, self.diagonal[wanted]).frozen()


def laplacian_of(graph: Graph, kind: str) -> Matrix:
    return laplacian_of_links(graph.csr, graph.strength, kind)


def laplacian_of_links(links: CSR, strength: Array, kind: str) -> Matrix:
    if np.isinf(strength).any():
        raise InputError("The sum of some node's weights overflows. Divide them by a constant.")
    if kind == "combinatorial":
        return Matrix(links, strength, frozen(np.ones(len(strength))), -1.0)
    scale = np.where(strength > 0, strength, 1) ** -0.5
    return Matrix(links, frozen(np.sign(strength)), frozen(scale), -1.0)


def symmetric_matrix(values: Any) -> Matrix:
    """A sparse or dense matrix, checked. Asymmetry within its precision is averaged away."""
    import scipy.sparse

    if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.shape[0]:
        raise InputError(f"The matrix must be square and not empty, and is {values.shape}.")
    if values.dtype.kind not in "biuf":
        raise InputError(f"The matrix must hold real numbers, not {values.dtype}.")
    precision = 1e-10 if values.dtype.kind != "f" else max(100 * np.finfo(values.dtype).eps, 1e-10)
    matrix = scipy.sparse.csr_array(values.astype(np.float64))
    if not np.isfinite(matrix.data).all():
        entries, at = matrix.tocoo(), np.isfinite(matrix.data).argmin()
        raise InputError(
            f"Entry ({entries.row[at]}, {entries.col[at]}) of the matrix is {entries.data[at]}, "
            "and all must be finite. Fill or drop it."
        )
    asymmetry = (matrix - matrix.T).tocoo()
    if asymmetry.data.max(initial=0) > precision * np.abs(matrix.data).max(initial=0):
        i, j = (ends[asymmetry.data.argmax()] for ends in asymmetry.coords)
        raise InputError(
            f"The matrix is not symmetric: entry ({i}, {j}) is {matrix[i, j]:g} and ({j}, {i}) is "
            f"{matrix[j, i]:g}. Factorize (A + A.T) / 2, or A.T @ A."
        )
    upper = scipy.sparse.triu(matrix + matrix.T, 1, "csr") / 2
    rest = (upper + upper.T).tocsr()  # SciPy's sums drop the entries that are zero.
    pattern = CSR(rest.indptr.astype(np.int64), rest.indices.astype(np.int32), rest.data).frozen()
    return Matrix(pattern, frozen(matrix.diagonal()), frozen(np.ones(rest.shape[0])), 1.0)


def check_magnitude(matrix: Matrix) -> None:
    """The choice of rotations takes fourth powers of the entries, which must stay in range."""
    largest = abs(matrix.diagonal).max()
    if matrix.sign > 0:  # No entry of a Laplacian is larger than its diagonal.
        largest = max(largest, abs(matrix.pattern.weights).max(initial=0))
    if largest and not 1 / MAX_MAGNITUDE <= largest <= MAX_MAGNITUDE:
        raise InputError(
            f"The matrix's largest entry is {largest:.3g}, and must lie between "
            f"{1 / MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}. Divide the matrix or the weights by it."
        )


@kernel
def _fill_rows(
    matrix: Matrix, wanted: Array, new_index: Array, columns: Array, values: Array
) -> None:
    place = 0
    for row in wanted:
        for arc in arcs_of(matrix.pattern, row):
            column = neighbor(matrix.pattern, arc)
            # The two scales' own product may overflow. Their order keeps the matrix symmetric.
            one, other = matrix.scale[row], matrix.scale[column]
            entry = weight(matrix.pattern, arc) * max(one, other) * min(one, other)
            columns[place], values[place] = new_index[column], matrix.sign * entry
            place += 1
