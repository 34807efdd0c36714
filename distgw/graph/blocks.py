"""Edge blocks: the form in which every source hands its edges to `assemble`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array, batches, distinct
from distgw.core.errors import InputError
from distgw.graph.columns import WeightOption

EDGES_A_BLOCK = 1 << 21
SAMPLE_STRIDE = 61
"""Partitions are planned from one edge end in this many. Odd, so as to see both columns."""

BAD_WEIGHT = "a weight must be a finite number that is not negative. Mend it, or pass weight=False."


class EdgeBlock(NamedTuple):
    """Some edges, with loops and repeats as they came."""

    labels: Array
    """The distinct labels, with those of any isolated nodes: integers, or text as objects."""
    ends: Array
    """Source, target, source, target...: integer labels themselves, else indices of `labels`."""
    weights: Array | None = None


def integer_block(
    ends: Array, weights: Array | None = None, lone: Array | None = None
) -> EdgeBlock:
    """A block of edges between integer labels. `lone` names nodes that may have no edge."""
    ends = _narrowed(ends.reshape(-1))
    if lone is None:
        return EdgeBlock(distinct(ends), ends, weights)
    lone = _narrowed(lone)
    ends = ends.astype(np.uint64) if lone.dtype == np.uint64 else ends  # Or they meet as floats.
    return EdgeBlock(distinct(np.concatenate([ends, lone])), ends, weights)


def text_block(ends: Any, weights: Array | None = None) -> EdgeBlock:
    """A block of edges between the text labels in an Arrow array."""
    coded = ends.dictionary_encode()
    return EdgeBlock(
        coded.dictionary.to_numpy(zero_copy_only=False), coded.indices.to_numpy(), weights
    )


def indexed_block(labels: Array, ends: Array, weights: Array | None = None) -> EdgeBlock:
    """A block of all these distinct labels, and of edges whose `ends` are indices of them."""
    if labels.dtype == object:
        return EdgeBlock(labels, ends.reshape(-1), weights)
    return integer_block(labels[ends], weights, labels)


def labelled_block(ends: Array, weights: Array | None = None) -> EdgeBlock:
    """A block of edges between labels of any type: what is not an integer becomes text."""
    labels = as_labels(ends.reshape(-1))
    if labels.dtype == object:
        return text_block(pa.array(labels, pa.large_string()), weights)
    return integer_block(labels, weights)


def table_block(columns: Sequence[Any], where: str, first_row: int = 0) -> EdgeBlock:
    """A block from the sources, the targets and perhaps the weights of a pandas or Arrow table."""
    series = [c if isinstance(c, pd.Series) else c.to_pandas() for c in columns]
    if (lacking := series[0].isna().to_numpy() | series[1].isna().to_numpy()).any():
        row = first_row + lacking.argmax()
        raise InputError(f"{where}, edge {row}: a node is missing. Drop or fill that row.")
    weights = as_weights(series[2], where, first_row) if len(series) > 2 else None
    if all(isinstance(column.dtype, pd.StringDtype) for column in series[:2]):
        texts = pa.table({"ends": pd.concat(series[:2])})["ends"]
        block = text_block(texts.cast(pa.large_string()).combine_chunks(), weights)
        return block._replace(ends=block.ends.reshape(2, -1).T.reshape(-1))
    ends = [as_labels(column.to_numpy()) for column in series[:2]]
    # As objects where the types differ, since NumPy would pass large integers through floats.
    dtype = np.result_type(*ends) if ends[0].dtype.kind == ends[1].dtype.kind else np.dtype(object)
    return labelled_block(np.column_stack([end.astype(dtype) for end in ends]), weights)


def matrix_block(matrix: Any, weight: WeightOption, where: str) -> EdgeBlock:
    """A block from an adjacency matrix. One of only ones and zeros has no weights."""
    import scipy.sparse

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{where} must be square and real for a graph, not {matrix.shape} of {matrix.dtype}."
        )
    if not scipy.sparse.issparse(matrix):
        matrix = scipy.sparse.csr_array(matrix, dtype=np.float64)
    entries = matrix.tocsr(copy=True)
    entries.sum_duplicates()  # In SciPy, repeated entries of a matrix add up.
    entries.eliminate_zeros()
    entries = entries.tocoo()
    unweighted = weight is False or (entries.data == 1).all()
    weights = None if unweighted else as_weights(entries.data, where)
    ends = np.column_stack([entries.row, entries.col]).reshape(-1)
    return EdgeBlock(np.arange(matrix.shape[0]), ends, weights)


def as_labels(values: Array) -> Array:
    """Integers if all the values are whole numbers that are known exactly, and else text."""
    kind = pd.api.types.infer_dtype(values, skipna=False)
    if values.dtype.kind in "iu" or (kind == "string" and values.dtype == object):
        return values
    if kind in ("floating", "mixed-integer-float"):
        floats = values.astype(np.float64)
        if (np.abs(floats) < 2**53).all() and (floats == np.rint(floats)).all():
            return floats.astype(np.int64)
    if kind in ("integer", "empty"):
        low, high = int(values.min(initial=0)), int(values.max(initial=0))
        if -(2**63) <= low <= high < (2**63 if low < 0 else 2**64):
            return values.astype(np.int64 if high < 2**63 else np.uint64)
    return np.fromiter(map(str, values), object, len(values))


def as_weights(values: Any, where: str, first_row: int = 0) -> Array:
    given = pd.Series(values)
    try:
        weights = given.to_numpy(np.float64)
    except (TypeError, ValueError, OverflowError):
        weights = pd.to_numeric(given.astype(str), errors="coerce").to_numpy(np.float64)
    if (bad := bad_weights(weights)).any():
        row = int(bad.argmax())
        raise InputError(f"{where}, edge {first_row + row}: not {given.iloc[row]}; {BAD_WEIGHT}")
    return weights


def bad_weights(weights: Array) -> Array:
    """Which weights are negative, infinite or not a number."""
    return ~((weights >= 0) & (weights < np.inf))


def slices(block: EdgeBlock) -> Iterator[EdgeBlock]:
    """A block in pieces that suit a task. Only the first names the nodes that have no edge."""
    for edges in batches(max(len(block.ends) // 2, 1), EDGES_A_BLOCK):
        ends = block.ends[2 * edges.start : 2 * edges.stop]
        weights = None if block.weights is None else block.weights[edges.start : edges.stop]
        if edges.start == 0:
            yield EdgeBlock(block.labels, ends, weights)
        elif block.labels.dtype == object:
            codes, used = pd.factorize(ends)
            yield EdgeBlock(block.labels[used], codes, weights)
        else:
            yield EdgeBlock(block.labels[:0], ends, weights)


def block_items(blocks: Iterable[EdgeBlock]) -> Iterator[tuple[str, Any]]:
    """The part that holds these blocks, one at a time."""
    sizes, weighted = [], []
    for number, block in enumerate(blocks):
        yield f"labels-{number}", block.labels
        yield f"ends-{number}", block.ends
        yield f"sample-{number}", block.ends[::SAMPLE_STRIDE].copy()
        if block.weights is not None:
            yield f"weights-{number}", block.weights
        sizes.append(len(block.ends) // 2)
        weighted.append(block.weights is not None)
    yield "sizes", sizes
    yield "weighted", weighted


def _narrowed(integers: Array) -> Array:
    low, high = int(integers.min(initial=0)), int(integers.max(initial=0))
    dtype = np.int32 if -(2**31) <= low <= high < 2**31 else np.int64 if high < 2**63 else np.uint64
    return integers.astype(dtype, copy=False)
