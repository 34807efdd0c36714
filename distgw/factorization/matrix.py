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
    is_sparse = scipy.sparse.issparse(values)
    matrix: Any = (scipy.sparse.csr_array if is_sparse else np.asarray)(values, dtype=float)
    transposed = matrix.T.tocsr() if is_sparse else matrix.T.copy()
    _check_entries(matrix, transposed, precision)
    transposed += matrix
    pattern = _sparse_off_diagonal(transposed) if is_sparse else _dense_off_diagonal(transposed)
    pattern.weights[:] /= 2
    diagonal = frozen(matrix.diagonal().copy())
    return Matrix(pattern.frozen(), diagonal, frozen(np.ones(len(diagonal))), 1.0)


def _check_entries(matrix: Any, transposed: Any, precision: float) -> None:
    import scipy.sparse

    stored = transposed.data if scipy.sparse.issparse(transposed) else transposed
    largest = max(stored.max(initial=0), -stored.min(initial=0))
    if not np.isfinite(largest):
        entries = scipy.sparse.coo_array(matrix)
        at = np.isfinite(entries.data).argmin()
        raise InputError(
            f"Entry ({entries.row[at]}, {entries.col[at]}) of the matrix is {entries.data[at]}, "
            "and all must be finite. Fill or drop it."
        )
    if (asymmetry := matrix - transposed).max() > precision * largest:
        i, j = divmod(int(asymmetry.argmax()), matrix.shape[0])
        raise InputError(
            f"The matrix is not symmetric: entry ({i}, {j}) is {matrix[i, j]:g} and ({j}, {i}) is "
            f"{matrix[j, i]:g}. Factorize (A + A.T) / 2, or A.T @ A."
        )


def _sparse_off_diagonal(matrix: Any) -> CSR:
    matrix.sum_duplicates()
    matrix.data[matrix.indices == np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))] = 0
    matrix.eliminate_zeros()
    return CSR(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


def _dense_off_diagonal(matrix: Array) -> CSR:
    np.fill_diagonal(matrix, 0)
    is_entry = matrix != 0
    columns = np.broadcast_to(np.arange(len(matrix), dtype=np.int32), matrix.shape)
    return CSR(offsets_of(is_entry.sum(axis=1)), columns[is_entry], matrix[is_entry])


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
