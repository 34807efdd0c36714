"""A sparse factor of a positive definite matrix's inverse.

Each variable is regressed on the few earlier ones that it is most correlated with. This is
Vecchia's approximation in statistics, and the factorized sparse approximate inverse of Kolotilina
and Yeremin in linear algebra. It works best from coarse to fine, which is the order of an MMF.
"""

from typing import Any

import numpy as np

from distgw.core.arrays import Array, batches, frozen
from distgw.core.compiled import helper, kernel
from distgw.factorization.candidates import entries_of, keep_best
from distgw.factorization.rows import Rows
from distgw.linalg.conjugate_gradients import IndefiniteError

N_PARENTS = 24
ENTRIES_PER_CALL = 1 << 23
ROUNDING = 1e-14


def inverse_factor(rows: Rows, shift: float, order: Array) -> Any:
    """A sparse G, triangular in this `order`, with `G.T @ G` near the shifted matrix's inverse."""
    import scipy.sparse

    rows, size = rows._replace(diagonal=frozen(rows.diagonal + shift)), len(order)
    rank, inverse_root = np.argsort(order), np.maximum(rows.diagonal, 1e-300) ** -0.5
    columns, values = np.zeros((size, N_PARENTS + 1), np.int32), np.zeros((size, N_PARENTS + 1))
    mean_length = len(rows.values) // size + N_PARENTS
    for span in batches(size, max(ENTRIES_PER_CALL // mean_length, 1)):
        if not _regress(rows, rank, inverse_root, span.start, span.stop, columns, values):
            raise IndefiniteError("The matrix is not positive definite, to working precision.")
    offsets = np.arange(0, values.size + 1, N_PARENTS + 1)
    factor = scipy.sparse.csr_array((values.ravel(), columns.ravel(), offsets), (size, size))
    factor.eliminate_zeros()
    return factor


@kernel
def _regress(
    rows: Rows, rank: Array, scale: Array, start: int, stop: int, columns: Array, values: Array
) -> bool:
    """Fill in some rows of the factor. Returns False if the matrix is not positive definite."""
    scores, slot = np.empty(N_PARENTS), np.full(len(rank), N_PARENTS + 1, np.uint8)
    block = np.empty((N_PARENTS + 1, N_PARENTS + 2))
    for row in range(start, stop):
        family = columns[row]
        scores[:] = 0
        for place in entries_of(rows, row):
            other = np.uint32(rows.columns[place])
            score = abs(rows.values[place]) * scale[other] * (rank[other] < rank[row])
            keep_best(scores, family, score, other)
        size = int(np.count_nonzero(scores)) + 1
        family[size - 1] = row
        _gather(rows, family, size, slot, block)
        if not _last_row_of_inverse_factor(block, size, values[row]):
            return False
    return True


@helper
def _gather(rows: Rows, family: Array, size: int, slot: Array, block: Array) -> None:
    """Copy the entries among the family. All others land in the block's spare column."""
    for a in range(size):
        slot[family[a]] = a
    for a in range(size):
        for b in range(size):
            block[a, b] = 0
        block[a, a] = rows.diagonal[family[a]]
        for place in entries_of(rows, family[a]):
            block[a, slot[np.uint32(rows.columns[place])]] = rows.values[place]
    for a in range(size):
        slot[family[a]] = N_PARENTS + 1


@helper
def _last_row_of_inverse_factor(block: Array, size: int, result: Array) -> bool:
    """The block becomes its Cholesky factor, and `result` the last row of that one's inverse."""
    for a in range(size):
        for b in range(a + 1):
            left = block[a, b]
            for c in range(b):
                left -= block[a, c] * block[b, c]
            if a == b and not left > ROUNDING * abs(block[a, a]):
                return False
            block[a, b] = np.sqrt(left) if a == b else left / block[b, b]
    result[size - 1] = 1
    for a in range(size - 1, -1, -1):
        result[a] /= block[a, a]
        for b in range(a):
            result[b] -= block[a, b] * result[a]
    return True
