"""Puts values that users give by label in the order of the nodes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, name_some
from distgw.graph.labels import NodeResult


def as_floats(graph: NodeResult, signal: Any, what: str = "signal") -> Array:
    """A float64 vector, or a matrix of columns, in the order of the nodes. Gaps stay NaN.

    A Series, DataFrame or dictionary is aligned by label, and must name each node once.
    """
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
