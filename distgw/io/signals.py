"""Values on nodes, as users give them."""

import contextlib
import os
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.labels import as_text
from distgw.graph.alignment import as_floats, labelled
from distgw.graph.labels import NodeResult
from distgw.io.node_tables import read_node_table
from distgw.tables.numerals import are_numbers


def aligned(graph: NodeResult, signal: Any, what: str = "signal") -> Array:
    """A float64 vector or matrix in the order of the nodes, from any file or object."""
    return as_floats(graph, as_signal(graph, signal, what), what)


def as_signal(graph: NodeResult, source: Any, what: str = "signal") -> Any:
    """A file or table as its columns of numbers, indexed by label. An array stays one.

    Columns of names or remarks are passed over. If one column is left, it is a Series.
    """
    is_file = isinstance(source, str | os.PathLike)
    table = read_node_table(graph, source) if is_file else labelled(graph, source, what)
    if not isinstance(table, pd.DataFrame):
        return table
    table = table if is_file else _with_numbers(table)
    are_kept = [dtype.kind in "biufc" for dtype in table.dtypes]
    for name, column in table.loc[:, [not is_kept for is_kept in are_kept]].items():
        _refuse_numbers(name, column.dropna().astype(str), what, is_needed=not any(are_kept))
    numbers = table.loc[:, are_kept]
    return numbers.squeeze("columns") if is_file or not all(are_kept) else numbers


def _with_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Columns of objects as floats, where all are numbers: decimals, or numbers as text."""
    table = table.copy(deep=False)
    for place in np.flatnonzero([dtype.kind == "O" for dtype in table.dtypes]):
        with contextlib.suppress(TypeError, ValueError):
            table.isetitem(place, table.iloc[:, place].to_numpy(np.float64, na_value=np.nan))
    return table


def _refuse_numbers(name: object, cells: pd.Series, what: str, is_needed: bool) -> None:
    """Refuse a column of text that is meant as readings."""
    if len(cells) and (is_needed or cells.str.fullmatch(r"\W*\d[\d\W]*").mean() >= 0.5):
        unread = cells[~are_numbers(as_text(cells))]
        example = unread if len(unread) else cells
        raise InputError(
            f"The {what} must hold plain numbers, and its column {name!r} has the text "
            f"{example.iloc[0]!r} for the node {example.index[0]}. Mend it, or leave it empty."
        )
