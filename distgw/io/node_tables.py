"""Tables with a row for each node: signals, classes and coordinates."""

import contextlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.labels import as_labels, as_text
from distgw.graph.labels import NodeResult
from distgw.io.columns import Column, find_column, names_nodes
from distgw.io.content import seekable
from distgw.io.files import File, explained
from distgw.io.formats.dispatch import NETWORK_READERS, format_of
from distgw.io.text.cells import are_labels, one_file, read_cells
from distgw.io.text.sheets import Sheet
from distgw.io.text.spelling import in_label_type
from distgw.runtime import Location

ROWS_JUDGED = 1000


def read_node_table(
    graph: NodeResult,
    location: Location,
    *,
    node: Column | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """A text or Parquet table, indexed by labels of the graph's type, in the file's order.

    A GML, GraphML, Pajek or graph-tool file gives the attributes of its nodes. Rows for nodes that
    the graph lacks are kept, so that `table.loc[graph.nodes]` serves a subgraph.

    Columns of numbers are floats and the others text, both with NaN for gaps. A lone column with
    a row for each node is taken to follow `graph.nodes`.

    Args:
        node: The column of labels, by name or position. By default it is the one named "node" or
            "id", or else the first that holds labels of the graph.
    """
    file = one_file(location)
    kind = format_of(file)
    if kind in NETWORK_READERS:
        network = NETWORK_READERS[kind](file, encoding)
        table = pd.DataFrame(dict(network.node_attributes), range(len(network.labels)))
        labels = in_label_type(as_text(network.labels), graph.nodes)
        return table.apply(_floats_if_all).set_axis(_index(graph, file, labels))
    if kind == "parquet":
        return _from_parquet(graph, file, node)
    cells = read_cells(graph, file, only_labels=False, header=header, encoding=encoding)
    return table_of(graph, cells, node, decimal)


def table_of(
    graph: NodeResult, sheet: Sheet, node: Column | None = None, decimal: str | None = None
) -> pd.DataFrame:
    sheet = sheet.as_table()
    file, names = sheet.file, sheet.names
    if sheet.width == 1 and node is None:
        if names and names_nodes(names[0]):
            raise InputError(f"{file.name} lists nodes and no values. Add a column of them.")
        if len(sheet.lines) != graph.n_nodes:
            raise InputError(
                f"{file.name} has one column of {len(sheet.lines):,} rows, and the graph has "
                f"{graph.n_nodes:,} nodes. Put each node's label in front of its value."
            )
        return sheet.frame([0], decimal).set_axis(graph.index)
    columns = [sheet.column(index) for index in range(sheet.width)]
    chosen = _node_column(graph, file, names, columns, node)
    index = _index(graph, file, in_label_type(columns[chosen], graph.nodes))
    first = 1 if names and not names[0] else 0  # pandas and R number their rows.
    kept = [column for column in range(first, sheet.width) if column != chosen]
    return sheet.frame(kept, decimal).set_axis(index)


def parquet_table(file: File) -> pd.DataFrame:
    with seekable(file) as stream, explained(file.name, also=(pa.ArrowException, ValueError)):
        table = pd.read_parquet(stream)
    pa.default_memory_pool().release_unused()  # Arrow would keep twice the table's size.
    return table


def _from_parquet(graph: NodeResult, file: File, node: Column | None) -> pd.DataFrame:
    table = parquet_table(file)
    with explained(file.name, also=(pa.ArrowException,)):
        if table.index.name or not isinstance(table.index, pd.RangeIndex) or table.shape[1] == 1:
            table = table.reset_index(names=table.index.name or "node", allow_duplicates=True)
        heads = [_as_text(column) for _, column in table.head(ROWS_JUDGED).items()]
        chosen = _node_column(graph, file, [*map(str, table.columns)], heads, node)
        column, table = table.iloc[:, chosen], table.drop(columns=table.columns[chosen])
        as_they_are = column.dtype == graph.nodes.dtype == np.int64
        labels = column.to_numpy() if as_they_are else in_label_type(_as_text(column), graph.nodes)
    floats = dict.fromkeys(table.select_dtypes("number").columns, np.float64)
    return table.astype(floats).set_axis(_index(graph, file, labels))


def _as_text(column: pd.Series) -> pa.Array:
    return as_text(column if pd.api.types.is_integer_dtype(column) else column.astype(str))


def _node_column(
    graph: NodeResult,
    file: File,
    names: Sequence[str] | None,
    columns: Sequence[pa.Array],
    node: Column | None,
) -> int:
    if node is not None:
        return find_column(node, names, len(columns), file.name)
    if names is None:
        return 0
    named = [index for index, name in enumerate(names) if names_nodes(name)]
    for index in [*named, 0]:
        if are_labels(graph, columns[index][:ROWS_JUDGED]).any():
            return index
    distinct = (i for i, column in enumerate(columns) if len(column.unique()) == len(column))
    return next((i for i in distinct if are_labels(graph, columns[i]).all()), [*named, 0][0])


def _index(graph: NodeResult, file: File, labels: Array) -> pd.Index:
    index = pd.Index(labels, name="node", dtype=labels.dtype)
    if graph.nodes.dtype != object and index.inferred_type == "integer":
        index = pd.Index(as_labels(labels), name="node")
    same_kind = (index.dtype == object) == (graph.nodes.dtype == object)
    lookups = (graph.index.get_indexer(rows) for rows in (index[:ROWS_JUDGED], index))
    if not (same_kind and any((found >= 0).any() for found in lookups)):
        graph.positions(index, f"nodes of {file.name}")  # Names those that cannot be nodes.
    return index


def _floats_if_all(values: pd.Series) -> pd.Series:
    with contextlib.suppress(ValueError):
        return values.astype(np.float64)
    return values
