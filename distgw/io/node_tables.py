"""Tables with a row for each node: signals, classes and coordinates."""

import contextlib
import os
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.labels import as_text
from distgw.core.options import Options
from distgw.graph.alignment import as_index, by_node, in_label_type, in_node_order, labelled
from distgw.graph.labels import NodeResult
from distgw.graph.types import SignalLike
from distgw.io.content import check_encoding, one_file
from distgw.io.files import File
from distgw.io.formats.dispatch import NETWORK_READERS, format_of
from distgw.io.formats.parquet import parquet_table
from distgw.io.text.layout import TextOptions, find_layout
from distgw.io.text.sheets import Sheet, read_sheet
from distgw.runtime import method
from distgw.tables.columns import ROWS_JUDGED, Column, column_named
from distgw.tables.frames import from_arrow
from distgw.tables.header import NodeTable, Row, SetTable
from distgw.tables.names import names_nodes
from distgw.tables.node_columns import node_column


class NodeTableOptions(Options):
    node: Column | None
    align: bool
    header: bool | None
    encoding: str | None
    decimal: Literal[".", ","] | None

    def check(self) -> None:
        check_encoding(self.encoding)


@method(NodeTableOptions)
def read_node_table(
    graph: NodeResult,
    location: SignalLike,
    *,
    node: Column | None = None,
    align: bool = False,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> pd.DataFrame:
    """Read a table with a row for each node, and index it by the graph's labels.

    Parameters
    ----------
    graph : Graph
        A graph, or any result that has its `nodes`.
    location : path or table
        A text, Excel or Parquet file, or a table in memory. A GML, GraphML, GEXF, Pajek or
        graph-tool file gives the attributes of its nodes. A file's lone column with a row for each
        node is taken to follow `graph.nodes`.
    node : str or int, optional
        The column of labels, by name or position. By default it is the one named "node" or "id",
        or else the one that holds the graph's labels.
    align : bool, default False
        Whether to give exactly one row for each of `graph.nodes`. Rows of other nodes are then left
        out, and nodes without a row get NaN.
    header, encoding, decimal : optional
        For a text file, as in `read_graph`.

    Returns
    -------
    DataFrame
        A file's columns of numbers are floats and the others text, both with NaN for gaps. Without
        `align`, all rows are kept in their order.

    Examples
    --------
    >>> rates = pd.DataFrame({"county": ["c", "a", "z"], "rate": [0.3, 0.1, 0.9]})
    >>> dg.read_node_table(dg.as_graph([("a", "b"), ("b", "c")]), rates, align=True).rate.tolist()
    [0.1, nan, 0.3]
    """
    NodeTableOptions(node, align, header, encoding, decimal)
    if isinstance(location, str | os.PathLike):
        file = one_file(location)
        where, table = file.name, _read(graph, file, node, TextOptions(header, encoding, decimal))
    else:
        where, table = "the table", _in_memory(graph, location, node)
    if (
        not (graph.find(table.index[:ROWS_JUDGED]) >= 0).any()
        and (graph.find(table.index) < 0).all()
    ):
        graph.positions(table.index, f"nodes of {where}")
    if not align:
        return table
    ours = table[graph.find(table.index) >= 0].rename_axis("node")
    return in_node_order(graph, ours, "table", gaps=True).set_axis(graph.index)


def kind_for(graph: NodeResult, kind: type[NodeTable] = NodeTable) -> NodeTable:
    """What the labels of a graph tell about a text file that speaks of its nodes."""

    def are_labels(texts: Row) -> Array:
        return graph.find(in_label_type(graph, pa.array(texts, pa.large_string()))) >= 0

    def has_marked_labels() -> bool:
        marked = (pc.starts_with(graph.node_labels, mark) for mark in "#%")
        return graph.has_text_labels and any(pc.any(each).as_py() for each in marked)

    return kind(are_labels, graph.has_text_labels, has_marked_labels)


def read_cells(graph: NodeResult, file: File, *, sets: bool = False) -> Sheet:
    """The cells of a text file with a node and its values on each row, or else with `sets`."""
    kind = kind_for(graph, SetTable if sets else NodeTable)
    return read_sheet(file, find_layout(file, kind, TextOptions()))


def table_of(
    graph: NodeResult, sheet: Sheet, node: Column | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """A text table, indexed by its column of nodes."""
    file, names = sheet.as_table().file, sheet.names
    if sheet.width == 1 and node is None:
        if names and names_nodes(names[0]):
            raise InputError(f"{file.name} lists nodes and no values. Add a column of them.")
        if len(sheet.lines) != graph.n_nodes:
            raise InputError(
                f"{file.name} has one column of {len(sheet.lines):,} rows, and the graph has "
                f"{graph.n_nodes:,} nodes. Put each node's label in front of its value."
            )
        return sheet.frame([0], decimal).set_axis(graph.index)

    def find(column: int, n_rows: int | None) -> Array:
        return graph.find(in_label_type(graph, sheet.head(n_rows).column(column)))

    chosen, n_nodes = 0, None if graph.has_text_labels else graph.n_nodes
    if node is not None:
        chosen = column_named(node, names, sheet.width, file.name)
    elif names:
        chosen = node_column(file.name, names, range(sheet.width), find, n_nodes)
    first = 1 if names and not names[0] else 0  # pandas and R number their rows.
    kept = [column for column in range(first, sheet.width) if column != chosen]
    return sheet.frame(kept, decimal).set_axis(as_index(in_label_type(graph, sheet.column(chosen))))


def _read(graph: NodeResult, file: File, node: Column | None, options: TextOptions) -> pd.DataFrame:
    kind = format_of(file)
    if kind in NETWORK_READERS:
        network = NETWORK_READERS[kind](file, options.encoding)
        table = pd.DataFrame(dict(network.node_attributes), range(len(network.labels)))
        labels = in_label_type(graph, as_text(network.labels))
        return table.apply(_floats_if_all).set_axis(as_index(labels))
    if kind == "parquet":
        table = _in_memory(graph, parquet_table(file), node)
        return table.astype(dict.fromkeys(table.select_dtypes("number").columns, np.float64))
    sheet = read_sheet(file, find_layout(file, kind_for(graph), options))
    return table_of(graph, sheet, node, options.decimal)


def _in_memory(graph: NodeResult, source: object, node: Column | None) -> pd.DataFrame:
    table = from_arrow(source) if node is not None else labelled(graph, source, "table")
    if not isinstance(table, pd.Series | pd.DataFrame):
        raise InputError(f"Give a path or a table with labels, not a {type(source).__name__}.")
    table = pd.DataFrame(table)
    table = table if node is None else by_node(graph, table, "The table", node)
    return table.set_axis(as_index(table.index))


def _floats_if_all(values: pd.Series) -> pd.Series:
    with contextlib.suppress(ValueError):
        return values.astype(np.float64)
    return values
