"""Node labels, which are either integers or text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array
from distgw.core.errors import InputError

_WHOLE = r"^-?((0|[1-9]\d*)\.0+|\d\.\d{15,}[eE][-+]\d\d)$"
"""A whole number as pandas and `numpy.savetxt` may write it."""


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
    labels = as_labels(np.fromiter(names, object))
    if (repeated := pd.Index(labels).duplicated()).any():
        raise InputError(
            f"Two nodes are both written {labels[repeated][0]!r}, and labels are either integers "
            "or text. Rename one of them."
        )
    return labels


def as_text(values: Array | pa.Array) -> pa.Array:
    return pa.array(values).cast(pa.large_string())


def whole_numbers(texts: pa.Array) -> pa.Array:
    """Whole numbers such as 7.0 and 7.000000000000000e+00 spelled as 7, and other text as it is."""
    whole = pc.match_substring_regex(texts, _WHOLE)
    values = pc.if_else(whole, texts, None).cast(pa.float64())
    exact = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**53))
    spelled = pc.if_else(exact, values, None).cast(pa.int64()).cast(texts.type)
    return pc.coalesce(spelled, texts)
