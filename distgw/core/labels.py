"""Node labels, which are either integers or text."""

import contextlib
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array
from distgw.core.digest import digest_array, digest_bytes
from distgw.core.errors import InputError

Labels: TypeAlias = Any
"""A NumPy array of integers, or an Arrow array of text. Both have `take` and `nbytes`."""

MAX_BYTES_JOINED = 1 << 25

_WHOLE = r"^-?((0|[1-9]\d*)\.0+|\d\.\d{15,}[eE][-+]\d\d)$"
"""A whole number as pandas and `numpy.savetxt` may write it."""


def as_labels(values: Array) -> Array:
    """Integers if all the values are whole numbers, and else text, as Python's objects."""
    kind = pd.api.types.infer_dtype(values, skipna=False)
    if values.dtype.kind in "iu" or (kind == "string" and values.dtype == object):
        return values
    if kind in ("floating", "mixed-integer-float"):
        refuse_rounded(values)
        if (values.astype(np.float64) % 1 == 0).all():
            if kind == "floating":
                return values.astype(np.int64)
            kind = "integer"
    if kind in ("integer", "empty"):
        low, high = int(values.min(initial=0)), int(values.max(initial=0))
        if -(2**63) <= low <= high < (2**63 if low < 0 else 2**64):
            return values.astype(np.int64 if high < 2**63 else np.uint64)
    return np.fromiter(map(spelled, values), object, len(values))


def refuse_rounded(values: Array) -> None:
    """Refuse labels that are floats so large that neighbouring integers round to the same one."""
    if values.dtype == object:
        values = np.array([value for value in values if isinstance(value, float)])
    if values.dtype.kind == "f":
        rounded = values[np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1)]
        if len(rounded):
            raise InputError(
                f"The label {rounded[0]} is a float, which rounds an id of this size, so distinct "
                "nodes may have become one. Load the column as integers (in pandas, with the dtype "
                "'Int64') or as text."
            )


def spelled(label: Any) -> str:
    """The text that stands for any object as a label."""
    return label.decode(errors="backslashreplace") if type(label) is bytes else str(_plain(label))


def _plain(label: Any) -> Any:
    """The same value without NumPy's types, which are written differently."""
    if type(label) is tuple:
        return tuple(map(_plain, label))
    if isinstance(label, np.datetime64):
        return pd.Timestamp(label)
    return label.item() if isinstance(label, np.generic) else label


def compact_labels(values: Iterable[Any]) -> Labels:
    """Any labels as integers or as Arrow text."""
    if isinstance(values, pa.Array):
        return values
    if isinstance(getattr(values, "dtype", None), pd.StringDtype):
        return as_text(values)
    labels = as_labels(as_vector(values))
    return as_text(labels) if labels.dtype == object else labels


def as_vector(values: Iterable[Any]) -> Array:
    """A one-dimensional array, in which a tuple is one item and no integer becomes a float."""
    if isinstance(values, pd.Index | pd.Series):
        return values.to_numpy(object if values.dtype.kind in "iu" and values.hasnans else None)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return values
    if isinstance(values, range):
        return np.arange(values.start, values.stop, values.step)
    return np.fromiter(values, object)


def first_distinct(candidates: Iterable[Any], otherwise: Array) -> Array:
    """The first of some node attributes that gives each node a label of its own."""
    for values in candidates:
        names = pd.Series(values, dtype=object).to_numpy()
        if not pd.isna(names).any() and not (names == "").any():
            labels = as_labels(names)
            if len(pd.unique(labels)) == len(labels):
                return labels
    return otherwise


def distinct_labels(names: Iterable[Any]) -> Array:
    """Labels for nodes that may be any objects."""
    labels = as_labels(as_vector(names))
    if (repeated := pd.Index(labels).duplicated()).any():
        raise InputError(
            f"Two nodes are both written {labels[repeated].tolist()[0]!r}, and labels are either "
            "integers or text. Rename one of them."
        )
    return labels


def is_text(labels: Labels) -> bool:
    return isinstance(labels, pa.Array) or labels.dtype == object


def as_text(values: Any) -> pa.Array:
    array = values if isinstance(values, pa.Array) else pa.array(values)
    texts = array.cast(pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def text_bytes(texts: pa.Array) -> Array:
    """All bytes of the texts, end to end. Searching them is far quicker than any pattern."""
    _, offsets, data = texts.buffers()
    first, last = np.frombuffer(offsets or bytes(8), np.int64)[
        [texts.offset, texts.offset + len(texts)]
    ]
    return np.frombuffer(data or b"", np.uint8)[first:last]


def has_any(texts: pa.Array, characters: bytes) -> bool:
    return any((text_bytes(texts) == character).any() for character in characters)


def digest_labels(labels: Labels) -> str:
    """As `digest_array`, but text that JSON would not escape is joined without Python's objects."""
    if not isinstance(labels, pa.Array) or labels.nbytes > MAX_BYTES_JOINED:
        return digest_array(labels)
    characters = text_bytes(labels)
    if not 32 <= characters.min(initial=32) <= characters.max(initial=32) < 127 or has_any(
        labels, b'"\\'
    ):
        return digest_array(labels)
    whole = pa.LargeListArray.from_arrays([0, len(labels)], labels)
    joined = pc.binary_join(whole, pa.scalar('", "', labels.type))[0].as_buffer()
    return digest_bytes(b"".join([b'["', joined, b'"]']))


def as_numpy(labels: Labels) -> Array:
    """Labels as users see them: text becomes Python's objects."""
    return labels.to_numpy(zero_copy_only=False) if isinstance(labels, pa.Array) else labels


def as_integers(texts: Labels) -> Array | None:
    """Text as int64 or uint64, if all of it is written just as those would be: not "007"."""
    texts = as_text(texts)
    for integer_type in (pa.int64(), pa.uint64()):
        with contextlib.suppress(pa.ArrowInvalid):
            texts[:100].cast(integer_type)  # Arrow words an error for every value that fails.
            integers = texts.cast(integer_type)
            if integers.cast(pa.large_string()).equals(texts):
                return np.asarray(integers.to_numpy())
    return None


def numbers_if_all(labels: Labels) -> Labels:
    """Labels from a format that has only text: integers, if all are whole numbers."""
    if not is_text(labels):
        return labels
    integers = as_integers(labels)
    if integers is None and as_integers(whole_numbers(as_text(labels[:100]))) is not None:
        integers = as_integers(whole_numbers(as_text(labels)))
    return labels if integers is None else integers


def whole_numbers(texts: pa.Array) -> pa.Array:
    """Whole numbers such as 7.0 and 7.000000000000000e+00 spelled as 7, and other text as it is."""
    whole = pc.match_substring_regex(texts, _WHOLE)
    values = pc.if_else(whole, texts, None).cast(pa.float64())
    exact = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**53))
    integers = pc.if_else(exact, values, None).cast(pa.int64()).cast(texts.type)
    return pc.coalesce(integers, texts)
