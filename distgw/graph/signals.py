"""Values on nodes, as users give them."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, name_some
from distgw.graph.labels import NodeResult


def aligned(graph: NodeResult, signal: Any, what: str = "signal") -> Array:
    """A float64 vector, or a matrix of columns, in the order of the nodes. Gaps stay NaN.

    A Series, DataFrame, dictionary or file is aligned by label, and must name each node once.
    """
    if isinstance(signal, str | os.PathLike):
        from distgw.graph.io.tables import read_node_table

        signal = read_node_table(graph, signal).squeeze("columns")
    if isinstance(signal, Mapping):
        signal = pd.Series(signal)
    if isinstance(signal, pd.Series | pd.DataFrame):
        signal = signal.iloc[_rows_by_node(graph, signal.index, what)]
    try:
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


def _rows_by_node(graph: NodeResult, labels: pd.Index, what: str) -> Array:
    positions = graph.positions(labels, f"nodes of the {what}")
    counts = np.bincount(positions, minlength=graph.n_nodes)
    for faulty, problem in ((counts > 1, "repeats"), (counts == 0, "lacks")):
        if faulty.any():
            raise InputError(
                f"The {what} {problem} the nodes {name_some(graph.nodes[faulty].tolist())}. "
                "Give each node one row, with NaN where a reading is missing."
            )
    return np.argsort(positions)
