"""From the labels of many edge blocks to one list of nodes, and each end's position in it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, distinct
from distgw.core.labels import Labels, as_integers, as_text, is_text, numbers_if_all
from distgw.graph.build.edge_blocks import NO_INTEGERS, StoredBlock
from distgw.graph.dictionary import Spans, TextDictionary, sorted_order
from distgw.graph.labels import index_of
from distgw.runtime import Footprint, Run, Store, held

COPIES_OF_TEXT = 2.5
"""The task that numbers text labels holds them as they came and sorted, and a hash table."""


class Numbering(NamedTuple):
    """How tasks find the nodes and their positions. Text labels are loaded only to be stored."""

    listed: range | Labels | None = None
    """The nodes of a source that lists them. Its edges' ends are positions already."""
    has_codes: bool = False
    """Whether a round has coded each block's labels."""
    is_text: bool = False

    @property
    def needs_labels(self) -> bool:
        return self.listed is None and not self.has_codes

    def labels(self, store: Store, blocks: Sequence[StoredBlock]) -> Labels:
        if isinstance(self.listed, range):
            return np.arange(self.listed.start, self.listed.stop)
        if self.listed is not None:
            return as_text(self.listed) if is_text(self.listed) else _widened(self.listed)
        if self.has_codes:
            return (store.read_text if self.is_text else store.read)("codes", 0, "labels")
        return _union(block.read(store, "labels") for block in blocks)

    def for_tasks(self) -> "Numbering":
        """The same without the list of nodes, which `positions` does not need."""
        return self if self.listed is None else self._replace(listed=range(0))

    def positions(self, store: Store, block: StoredBlock, name: str, nodes: Any = None) -> Array:
        """Where a block's "ends" or "sample" stand among the nodes."""
        ends = block.read(store, name)
        if self.listed is not None:
            return np.asarray(ends)
        if self.has_codes:
            if block.label_type != "text":
                ends = np.searchsorted(distinct(block.read(store, "ends")), ends)
            rank = held(store, "codes", "rank", lambda: store.read("codes", 0, "rank"))
            return np.asarray(rank[store.read("codes", 0, _codes_name(block))][ends])
        if nodes is None:
            nodes = held(
                store, "nodes", "index", lambda: index_of(store.read("nodes", 0, "labels"))
            )
        if isinstance(nodes, pd.RangeIndex):
            return np.asarray((ends - np.int64(nodes.start)).astype(np.int32))
        return np.asarray(nodes.get_indexer(ends.astype(np.int64)).astype(np.int32))


def number_blocks(run: Run, blocks: Sequence[StoredBlock], untyped: bool) -> Numbering:
    """Code the blocks' labels in the round "codes", unless all are signed integers.

    One label of text makes them all text. If the text is `untyped`, as in a text file, it is read
    as integers where every label is one.
    """
    if all(block.label_type.startswith("int") for block in blocks):
        return Numbering()
    return Numbering(None, True, run.once("codes", _code, run.store, blocks, untyped)["is_text"])


def _code(store: Store, blocks: Sequence[StoredBlock], untyped: bool) -> Iterator[tuple[str, Any]]:
    """A code for each label of each block, the position of each code, and the sorted labels."""
    dictionary = TextDictionary()
    for block in blocks:
        codes = dictionary.add(Spans.of(as_text(block.read(store, "labels"))))
        if block.label_type != "text":
            codes = dictionary.add(Spans.of(as_text(distinct(block.read(store, "ends")))))
        Footprint(COPIES_OF_TEXT * dictionary.text_bytes).check_here()
        yield _codes_name(block), codes
    labels = dictionary.texts
    del dictionary  # Frees its hash table.
    if untyped:
        labels = numbers_if_all(labels)
    elif all(block.label_type != "text" for block in blocks):
        labels = labels if (integers := as_integers(labels)) is None else integers
    rank: Array
    if is_text(labels):
        order, rank = sorted_order(labels), np.empty(len(labels), np.int32)
        labels, rank[order] = labels.take(order), np.arange(len(order), dtype=np.int32)
    else:
        labels, rank = np.unique(labels, return_inverse=True)
    yield from {"labels": labels, "rank": rank.astype(np.int32), "is_text": is_text(labels)}.items()


def _codes_name(block: StoredBlock) -> str:
    return f"codes-{block.round_name}-{block.part}-{block.number}"


def _union(label_arrays: Iterator[Array]) -> Array:
    """The sorted union. It is merged whenever it has doubled, so its memory follows the result."""
    pieces = [NO_INTEGERS]
    for labels in label_arrays:
        pieces.append(labels)
        if sum(map(len, pieces)) > max(2 * len(pieces[0]), 1 << 22):
            pieces = [distinct(np.concatenate(pieces))]
    return distinct(np.concatenate(pieces)).astype(np.int64)


def _widened(integers: Array) -> Array:
    return integers if integers.max(initial=0) >= 2**63 else integers.astype(np.int64, copy=False)
