"""Edge blocks: the form in which every source hands its edges to `assemble`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array, batches, distinct
from distgw.core.labels import Labels, as_labels, as_text, is_text
from distgw.graph.dictionary import Spans, TextDictionary
from distgw.runtime import Store

EDGES_PER_BLOCK = 1 << 21
SAMPLE_STRIDE = 61
"""Partitions are planned from one edge end in this many. Odd, so as to see both columns."""

NO_INTEGERS = np.empty(0, np.int32)


class EdgeBlock(NamedTuple):
    """Some edges, with loops and repeats as they came."""

    labels: Labels
    """The labels of the edges' ends, and of any isolated nodes."""
    ends: Array
    """Source, target, source, target...: integer labels themselves, else indices of `labels`."""
    weights: Array | None = None

    @property
    def indices(self) -> Array:
        """The ends as indices of `labels`, whichever type those have."""
        if is_text(self.labels):
            return self.ends
        if len(self.labels) and np.array_equal(self.labels, np.arange(len(self.labels))):
            return self.ends
        return np.asarray(pd.Index(self.labels).get_indexer(self.ends))


class StoredBlock(NamedTuple):
    """Where an edge block is stored, and what it holds."""

    round_name: str
    part: int
    number: int
    size: int
    weighted: bool
    label_type: str

    def read(self, store: Store, name: str) -> Any:
        read = store.read_text if (name, self.label_type) == ("labels", "text") else store.read
        return read(self.round_name, self.part, f"{name}-{self.number}")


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


def positions_block(ends: Array, weights: Array | None = None) -> EdgeBlock:
    """A block of a source that lists its nodes apart, and whose ends are positions in that list."""
    return EdgeBlock(NO_INTEGERS, ends.reshape(-1).astype(np.int32, copy=False), weights)


def indexed_block(labels: Labels, ends: Array, weights: Array | None = None) -> EdgeBlock:
    """A block of all these distinct labels, and of edges whose `ends` are indices of them."""
    if is_text(labels):
        return EdgeBlock(as_text(labels), ends.reshape(-1), weights)
    labels = _narrowed(labels)
    return EdgeBlock(labels, labels[ends.reshape(-1)], weights)


def labelled_block(sources: Labels, targets: Labels, weights: Array | None = None) -> EdgeBlock:
    """A block from two columns of labels. If either is text, both are."""
    if not (is_text(sources) or is_text(targets)):
        ends = np.column_stack([sources, targets])
        if ends.dtype.kind == "f":  # Signed and unsigned integers have no common type.
            ends = as_labels(np.column_stack([sources.astype(object), targets]).reshape(-1))
        if not is_text(ends):
            return integer_block(ends, weights)
    dictionary = TextDictionary()
    codes = [dictionary.add(Spans.of(as_text(column))) for column in (sources, targets)]
    return EdgeBlock(dictionary.texts, np.column_stack(codes).reshape(-1), weights)


def with_sides(block: EdgeBlock) -> EdgeBlock:
    """A bipartite block, in which the sources' labels start with L and the targets' with R."""
    sides = [pd.factorize(column) for column in block.indices.reshape(-1, 2).T]
    labels = side_labels(*(block.labels.take(used) for _, used in sides))
    ends = np.column_stack([sides[0][0], sides[1][0] + len(sides[0][1])]).astype(np.int32)
    return EdgeBlock(labels, ends.reshape(-1), block.weights)


def side_labels(left: Labels, right: Labels) -> pa.Array:
    """The labels of a bipartite graph's two sides, kept apart by a letter in front."""
    pairs = zip((left, right), "LR", strict=True)
    return pa.concat_arrays([pc.binary_replace_slice(as_text(x), 0, 0, side) for x, side in pairs])


def slices(block: EdgeBlock) -> Iterator[EdgeBlock]:
    """A block in pieces that suit a task. Only the first names the nodes that have no edge."""
    for edges in batches(max(len(block.ends) // 2, 1), EDGES_PER_BLOCK):
        ends = block.ends[2 * edges.start : 2 * edges.stop]
        weights = None if block.weights is None else block.weights[edges.start : edges.stop]
        if edges.start == 0:
            yield EdgeBlock(block.labels, ends, weights)
        elif is_text(block.labels):
            codes, used = pd.factorize(ends)
            yield EdgeBlock(block.labels.take(used), codes, weights)
        else:
            yield EdgeBlock(block.labels[:0], ends, weights)


def block_items(blocks: Iterable[EdgeBlock]) -> Iterator[tuple[str, Any]]:
    """The part that holds these blocks, one at a time."""
    descriptions = []
    for number, (labels, ends, weights) in enumerate(blocks):
        labels = as_text(labels) if is_text(labels) else labels
        yield f"labels-{number}", labels
        yield f"ends-{number}", ends
        yield f"sample-{number}", ends[::SAMPLE_STRIDE].copy()
        if weights is not None:
            yield f"weights-{number}", weights
        label_type = "text" if is_text(labels) else labels.dtype.name
        descriptions.append([len(ends) // 2, weights is not None, label_type])
    yield "blocks", descriptions


def stored_blocks(round_name: str, parts: Iterable[Any]) -> list[StoredBlock]:
    """The blocks in a round that was made of `block_items`, from the facts of its parts."""
    return [
        StoredBlock(round_name, part, number, *description)
        for part, facts in enumerate(parts)
        for number, description in enumerate(facts["blocks"])
    ]


def _narrowed(integers: Array) -> Array:
    low, high = int(integers.min(initial=0)), int(integers.max(initial=0))
    dtype = np.int32 if -(2**31) <= low <= high < 2**31 else np.int64 if high < 2**63 else np.uint64
    return integers.astype(dtype, copy=False)
