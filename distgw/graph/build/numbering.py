"""From the labels of many edge blocks to one sorted list of nodes."""

import contextlib
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array, distinct
from distgw.core.labels import as_text, whole_numbers


def all_labels(label_arrays: Iterable[Array], untyped: bool) -> Array:
    """The sorted union, as int64, uint64 or text. One label of text makes them all text.

    If the text is `untyped`, as in a text file, it is read as integers where every label is one.
    """
    signed, others = _Union(_merge_integers), _Union(_merge_texts)
    has_text = False
    for labels in label_arrays:
        has_text |= labels.dtype == object
        (signed if labels.dtype.kind == "i" else others).add(labels)
    if not others.pieces:
        return signed.merged().astype(np.int64)
    others.add(signed.merged())
    texts = others.merged()
    if untyped or not has_text:
        integers = as_integers(texts)
        if integers is None and untyped and all(text[-1:].isdigit() for text in texts[:10]):
            integers = as_integers(whole_numbers(as_text(texts)))
        if integers is not None:
            return distinct(integers)
    ordered = as_text(texts).take(pc.sort_indices(as_text(texts)))
    return np.asarray(ordered.to_numpy(zero_copy_only=False))


def as_integers(texts: Array | pa.Array) -> Array | None:
    """Text as int64 or uint64, if all of it is written just as those would be: not "007"."""
    texts = as_text(texts)
    for integer_type in (pa.int64(), pa.uint64()):
        with contextlib.suppress(pa.ArrowInvalid):
            texts[:100].cast(integer_type)  # Arrow words an error for every value that fails.
            integers = texts.cast(integer_type)
            if integers.cast(pa.large_string()).equals(texts):
                return np.asarray(integers.to_numpy())
    return None


def positions_of(nodes: pd.Index, labels: Array, ends: Array) -> Array:
    """Where the `ends` of a block with these `labels` stand among all the nodes."""
    if labels.dtype == object:
        if len(ends) < len(labels):  # A sample: look up only what it holds.
            labels, ends = labels[ends], np.arange(len(ends))
        return np.asarray(nodes.get_indexer(_retyped(labels, nodes)).astype(np.int32)[ends])
    if isinstance(nodes, pd.RangeIndex):
        return (ends - np.int64(nodes.start)).astype(np.int32)
    if nodes.dtype == object:
        codes = pd.Index(labels).get_indexer(ends)
        return positions_of(nodes, _retyped(labels, nodes), codes)
    return np.asarray(nodes.get_indexer(ends.astype(nodes.dtype)).astype(np.int32))


class _Union:
    """A growing union that merges whenever it has doubled, so its memory follows the result."""

    def __init__(self, merge: Callable[[list[Array]], Array]) -> None:
        self.merge = merge
        self.pieces: list[Array] = []

    def add(self, labels: Array) -> None:
        self.pieces.append(labels)
        if sum(map(len, self.pieces)) > max(2 * len(self.pieces[0]), 1 << 22):
            self.pieces = [self.merged()]

    def merged(self) -> Array:
        return self.merge(self.pieces)


def _merge_integers(pieces: list[Array]) -> Array:
    return distinct(np.concatenate([np.empty(0, np.int32), *pieces]))


def _merge_texts(pieces: list[Array]) -> Array:
    union = pa.chunked_array(map(as_text, pieces), pa.large_string()).unique()
    return np.asarray(union.to_numpy(zero_copy_only=False))


def _retyped(labels: Array, nodes: pd.Index) -> Array:
    if labels.dtype == nodes.dtype:
        return labels
    texts = as_text(labels)
    if nodes.dtype == object:
        return np.asarray(texts.to_numpy(zero_copy_only=False))
    return np.asarray(whole_numbers(texts).cast(pa.from_numpy_dtype(nodes.dtype)))


def numbers_if_all(labels: Array) -> Array:
    """Labels from a format that has only text: integers, if all are written as such."""
    integers = as_integers(labels) if labels.dtype == object else None
    return labels if integers is None else integers
