"""Edge blocks: the form in which every source hands its edges to `assemble`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array, distinct
from distgw.core.errors import InputError

SAMPLE_STRIDE = 61
"""Partitions are planned from one edge end in this many. Odd, so as to see both columns."""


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
    labels = ends if lone is None else np.concatenate([ends, _narrowed(lone)])
    return EdgeBlock(distinct(labels), ends, weights)


def text_block(ends: Any, weights: Array | None = None) -> EdgeBlock:
    """A block of edges between the text labels in an Arrow array."""
    coded = ends.dictionary_encode()
    return EdgeBlock(
        coded.dictionary.to_numpy(zero_copy_only=False), coded.indices.to_numpy(), weights
    )


def labelled_block(ends: Array, weights: Array | None = None) -> EdgeBlock:
    """A block of edges between labels of any type: what is not an integer becomes text."""
    ends = ends.reshape(-1)
    if pd.isna(ends).any():
        raise InputError(f"Edge {pd.isna(ends).argmax() // 2} lacks a node. Drop or fill that row.")
    if ends.dtype == object and pd.api.types.infer_dtype(ends) in ("integer", "floating"):
        ends = pd.to_numeric(ends)
    if ends.dtype.kind == "f" and (np.abs(ends) < 2**53).all() and (ends == np.rint(ends)).all():
        ends = ends.astype(np.int64)
    if ends.dtype.kind in "iu":
        return integer_block(ends, weights)
    return text_block(pa.array(pd.Series(ends).astype(str), pa.large_string()), weights)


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


def first_bad_weight(weights: Array) -> int | None:
    """The place of the first weight that is negative, infinite or not a number."""
    bad = ~((weights >= 0) & (weights < np.inf))
    return int(bad.argmax()) if bad.any() else None


def _narrowed(integers: Array) -> Array:
    low, high = int(integers.min(initial=0)), int(integers.max(initial=0))
    dtype = np.int32 if -(2**31) <= low <= high < 2**31 else np.int64 if high < 2**63 else np.uint64
    return integers.astype(dtype, copy=False)
