"""Values on nodes, as users give them."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, name_some
from distgw.core.urls import Location
from distgw.graph.io.numerals import are_numbers
from distgw.graph.io.spelling import as_text
from distgw.graph.labels import NodeResult


def aligned(graph: NodeResult, signal: Any, what: str = "signal") -> Array:
    """A float64 vector, or a matrix of columns, in the order of the nodes. Gaps stay NaN.

    A Series, DataFrame, dictionary or file is aligned by label, and must name each node once.
    """
    if isinstance(signal, str | os.PathLike):
        signal = read_signal(graph, signal, what)
    signal = in_node_order(graph, signal, what)
    try:
        if np.iscomplexobj(signal):
            raise TypeError("these are complex. Give the real and imaginary parts as two columns.")
        if isinstance(signal, pd.Series | pd.DataFrame):
            signal = signal.to_numpy(np.float64, na_value=np.nan)
        values = np.asarray(signal).astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must hold numbers: {error}") from None
    if values.ndim not in (1, 2) or len(values) != graph.n_nodes or not values.size:
        raise InputError(
            f"The {what} needs a row for each of the {graph.n_nodes:,} nodes, and has the shape "
            f"{values.shape}."
        )
    return frozen(values)


def in_node_order(graph: NodeResult, values: Any, what: str) -> Any:
    """A Series, DataFrame or dictionary sorted by node. Anything else is taken to be so already."""
    if isinstance(values, Mapping):
        values = pd.Series(values)
    if isinstance(values, pd.Series | pd.DataFrame):
        return values.iloc[_rows_by_node(graph, values.index, what)]
    return values


def read_signal(
    graph: NodeResult, location: Location, what: str = "signal"
) -> pd.Series | pd.DataFrame:
    """A file's columns of numbers. Those of names or remarks are passed over."""
    from distgw.graph.io.tables import read_node_table  # The readers need the Graph class.

    table = read_node_table(graph, location)
    numbers = table.select_dtypes(["number", "bool"])
    for name, column in table.drop(columns=numbers.columns).items():
        cells = column.dropna().astype(str)
        unread = cells[~are_numbers(as_text(cells.to_numpy(object)))]
        if len(unread) and (numbers.empty or cells.str.fullmatch(r"\W*\d[\d\W]*").mean() >= 0.5):
            raise InputError(
                f"The {what} must hold plain numbers, and its column {name!r} has "
                f"{unread.iloc[0]!r} for the node {unread.index[0]}. Mend it, or leave it empty."
            )
    return numbers.squeeze("columns")


def _rows_by_node(graph: NodeResult, labels: pd.Index, what: str) -> Array:
    positions = graph.positions(labels, f"nodes of the {what}")
    counts = np.bincount(positions, minlength=graph.n_nodes)
    for faulty, problem in ((counts > 1, "repeats"), (counts == 0, "lacks")):
        if faulty.any():
            raise InputError(
                f"The {what} {problem} the nodes {name_some(graph.nodes[faulty].tolist())}. "
                "Give each node one row, with NaN where a reading is missing."
            )
    rows = np.empty_like(positions)
    rows[positions] = np.arange(len(rows), dtype=rows.dtype)
    return rows
