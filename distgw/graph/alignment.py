"""Puts each value that a user gives on its node.

Whatever carries labels is matched by them. A bare array follows the order of `nodes`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, name_some, option
from distgw.core.labels import Labels, as_labels, as_numpy, as_text, as_vector
from distgw.graph.labels import NodeResult
from distgw.tables.columns import Column, column_named
from distgw.tables.frames import column_names, from_arrow, is_a, is_sparse
from distgw.tables.node_columns import node_column
from distgw.tables.spelling import as_meant, integers_or_text, unescaped


def as_floats(graph: NodeResult, signal: Any, what: str = "signal") -> Array:
    """A float64 vector, or a matrix of columns, in the order of the nodes. Gaps are NaN."""
    signal = in_node_order(graph, signal, what)
    try:
        if np.iscomplexobj(signal):
            raise TypeError("these are complex. Give the real and imaginary parts as two columns.")
        if isinstance(signal, pd.Series) and np.ndim(signal.iloc[0]):  # A point for each node.
            signal = signal.tolist()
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


def in_node_order(graph: NodeResult, values: Any, what: str, *, gaps: bool = False) -> Any:
    """Values with a row for each node in turn. With `gaps`, nodes may be left out, and get NaN."""
    values = labelled(graph, values, what)
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values.toarray() if is_sparse(values) else values
    positions = row_positions(graph, values.index, what)
    counts = np.bincount(positions, minlength=graph.n_nodes)
    for faulty, problem in ((counts > 1, "repeats"), ((counts == 0) & (not gaps), "lacks")):
        if faulty.any():
            raise InputError(
                f"The {what} {problem} the nodes {name_some(graph.nodes[faulty].tolist())}. "
                "Give each node one row, with NaN where a reading is missing."
                + f" {_align_advice()} adds those rows."
                * (problem == "lacks")
            )
    return values.set_axis(positions).reindex(pd.RangeIndex(graph.n_nodes))


def labelled(graph: NodeResult | None, values: Any, what: str) -> Any:
    """Values that carry labels as a Series or DataFrame indexed by them; the rest as an array.

    A table is indexed by its column of nodes, and is a Series if only one other column is left.
    """
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(float if values.dtype.kind in "biuf" else object), np.nan)
    if is_a(values, "xarray", "DataArray") and values.ndim in (1, 2):
        values = values.transpose("node", ...) if "node" in values.dims else values
        return values.to_pandas() if values.dims[0] in values.indexes else values.to_numpy()
    if isinstance(values, Mapping):
        return pd.Series(list(values.values()), as_index(list(values)))
    table = from_arrow(values)
    if not isinstance(table, pd.DataFrame) or graph is None:
        return table
    indexed = by_node(graph, table, f"The {what}")
    has_no_index = table is not values and isinstance(table.index, pd.RangeIndex)
    if indexed is table and has_no_index and len(table) == graph.n_nodes:
        return table.set_axis(graph.index)
    return indexed.squeeze("columns") if indexed.shape[1] < table.shape[1] else indexed


def by_node(
    graph: NodeResult, table: pd.DataFrame, where: str, node: Column | None = None
) -> pd.DataFrame:
    """A table indexed by its column of nodes. If that is its index already, the table itself."""
    if table.index.nlevels > 1 and "node" in table.index.names:
        table = table.reset_index()
    titles = column_names(table.columns)

    def labels(column: int, n_rows: int | None = None) -> Any:
        values = table.iloc[:n_rows, column - 1] if column else table.index[:n_rows]
        is_text = not graph.has_text_labels and pd.api.types.infer_dtype(values) == "string"
        return in_label_type(graph, as_text(values.fillna(""))) if is_text else values

    if node is not None:
        chosen = 1 + column_named(node, titles, len(titles), where)
    else:
        is_set = table.index.name is not None and (graph.find(labels(0, 1000)) >= 0).any()
        names = ["node" if is_set and "node" not in titles else "", *titles]
        candidates = [
            column + 1
            for column, (title, dtype) in enumerate(table.dtypes.items())
            if dtype.kind in "iuO" and isinstance(title, str)
        ]
        n_nodes = None if graph.has_text_labels else graph.n_nodes
        chosen = node_column(where, names, candidates, lambda *a: graph.find(labels(*a)), n_nodes)
    found = labels(chosen)
    if chosen == 0 and isinstance(found, pd.Index) and "" not in titles:
        return table
    kept = [i for i, title in enumerate(titles) if i != chosen - 1 and title]
    return table.iloc[:, kept].set_axis(as_index(found))


def as_index(labels: Any) -> pd.Index:
    """An index named "node", in which a tuple is one label."""
    values = as_vector(as_numpy(labels))
    if values.dtype == object and pd.api.types.infer_dtype(values, skipna=False) == "integer":
        values = as_labels(values)
    return pd.Index(values, values.dtype, name="node", tupleize_cols=False)


def row_positions(graph: NodeResult, labels: pd.Index, what: str) -> Array:
    """The node of each row of a table by node."""
    remedy = f" If they are meant to be left out, {_align_advice()} does so."
    return graph.positions(labels, f"nodes of the {what}", remedy)


def _align_advice() -> str:
    if option("align", True).startswith("--"):
        return "`distgw node-table GRAPH FILE --align -o NEW.csv`"
    return f"read_node_table(graph, table, {option('align', True)})"


def in_label_type(graph: NodeResult, texts: pa.Array) -> Labels:
    """Text from a file as labels of the graph's type. What cannot be one stays text."""
    if not graph.has_text_labels:
        return integers_or_text(texts, graph.node_labels.dtype)
    written, meant = unescaped(texts), as_meant(texts)
    if written.equals(meant):
        return meant
    return pc.if_else(graph.find(written) >= 0, written, meant)  # Its accents may be apart too.
