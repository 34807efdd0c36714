"""Tables in memory: those of pandas, and of any library that has Arrow's interface."""

import re
import sys
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.core.labels import as_vector, spelled
from distgw.tables.columns import ROWS_JUDGED, EdgeOptions, Head
from distgw.tables.names import Certainty, named_ends

_UNNAMED = re.compile(r"Unnamed: 0|__index_level_\d+__")
"""What pandas calls an index without a name, once it has been in a file."""


def is_a(source: object, module: str, *names: str) -> bool:
    """A library that is not loaded has made no object, and need not be loaded to find that out."""
    loaded = sys.modules.get(module)
    return any(isinstance(source, getattr(loaded, name, ())) for name in names)


def is_sparse(source: object) -> bool:
    return is_a(source, "scipy.sparse", "sparray", "spmatrix")


def from_arrow(source: Any) -> Any:
    """A table of Polars, DuckDB or Arrow as a DataFrame, and a lone column as an array."""
    if isinstance(source, pd.DataFrame | pd.Series) or not hasattr(source, "__arrow_c_stream__"):
        return source
    if isinstance(source, pa.Table):
        return source.to_pandas()
    stream = pa.chunked_array(source)
    if pa.types.is_struct(stream.type):
        return pa.Table.from_struct_array(stream).to_pandas()
    return stream.to_numpy(zero_copy_only=False)


def column_names(titles: Any) -> list[str]:
    return ["" if _UNNAMED.fullmatch(spelled(title)) else spelled(title) for title in titles]


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with any named levels of its index as its first columns, as a file has them."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def head_of(frame: pd.DataFrame, where: str) -> Head:
    def cells(column: int) -> list[str]:
        values = frame.iloc[:ROWS_JUDGED, column]
        texts = values.astype(str).str.removesuffix(".0" * (values.dtype.kind == "f"))
        return list(texts.where(values.notna(), ""))

    width = frame.shape[1]
    is_numbered = list(frame.columns) == [*range(width)]
    return Head(where, None if is_numbered else column_names(frame.columns), width, cells)


def as_adjacency(frame: pd.DataFrame, options: EdgeOptions, where: str) -> pd.DataFrame | None:
    """The table as a matrix whose index labels the nodes, or None if it is a table of edges."""
    names = column_names(frame.columns)
    is_named = any(ends.certainty == Certainty.SURE for ends in named_ends(names[:100]))
    if options.columns is not None or not isinstance(options.weight, bool | None):
        return None
    if frame.shape[1] == len(frame) + 1 > 2 and {*map(spelled, frame.iloc[:, 0])} == {*names[1:]}:
        frame, names = frame.iloc[:, 1:].set_axis(frame.iloc[:, 0]), names[1:]
    if frame.empty or not all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return None
    is_square, is_numbered = len(frame) == len(names), names == [*map(str, range(len(names)))]
    if is_square and not is_numbered and {*map(spelled, as_vector(frame.index))} == {*names}:
        order = pd.Index(names).get_indexer_for([*map(spelled, as_vector(frame.index))])
        return frame.iloc[:, order].set_axis(frame.index, axis="columns")
    if is_named or not frame.index.is_unique:
        return None
    if options.bipartite and frame.columns.name is not None:  # A pivot table.
        return frame
    if frame.index.dtype.kind not in "iu":
        if (options.bipartite and frame.index.name is None) or (is_square and is_numbered):
            return frame
        if is_square and len(frame) > 2:
            raise InputError(
                f"{where} is square, and its rows have other names than its columns. Give both the "
                f"nodes' labels or, for two kinds of node, pass {option('bipartite', True)}."
            )
    elif is_square and is_numbered:
        is_labelled = {*frame.index} == {*range(len(frame))}
        matrix = frame.iloc[:, frame.index] if is_labelled else frame
        return matrix if is_adjacency(matrix.to_numpy()) else None
    elif is_square and len(frame) > 2 and looks_like_adjacency(frame.to_numpy()):
        return frame.set_axis(frame.columns)
    return None


def is_adjacency(array: Array) -> bool:
    """Two or three edges make a square array too. They are told apart by symmetry."""
    if array.shape[0] != array.shape[1] or array.dtype.kind not in "biufc":
        return False
    return len(array) not in (2, 3) or (_is_symmetric(array) and not array.trace())


def looks_like_adjacency(array: Array) -> bool:
    """Whether a square table's values show that it is no list of a few edges with many columns."""
    return _is_symmetric(array) or (len(array) > 3 and not array.diagonal().any())


def _is_symmetric(array: Array) -> bool:
    return np.array_equal(array, array.T)
