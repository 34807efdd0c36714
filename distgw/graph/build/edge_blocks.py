"""Edge blocks: the form in which every source hands its edges to `assemble`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array, batches, distinct
from distgw.core.labels import as_labels

EDGES_PER_BLOCK = 1 << 21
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


def slices(block: EdgeBlock) -> Iterator[EdgeBlock]:
    """A block in pieces that suit a task. Only the first names the nodes that have no edge."""
    for edges in batches(max(len(block.ends) // 2, 1), EDGES_PER_BLOCK):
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
