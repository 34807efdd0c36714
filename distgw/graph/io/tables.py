"""Tables with a row for each node: signals, classes and coordinates."""

import contextlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.urls import Location
from distgw.graph.blocks import as_labels
from distgw.graph.columns import Column, find_column, names_nodes
from distgw.graph.io.cells import Cells, are_labels, one_file, read_cells
from distgw.graph.io.content import seekable
from distgw.graph.io.files import File, explained
from distgw.graph.io.formats import NETWORK_READERS, format_of
from distgw.graph.io.headers import NUMBER
from distgw.graph.io.layout import decimal_mark
from distgw.graph.io.rows import as_numbers
from distgw.graph.io.spelling import as_meant, in_label_type
from distgw.graph.labels import NodeResult

GAPS = pa.array(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "None"])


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
        labels = pa.array(network.labels).cast(pa.large_string())
        return table.apply(_floats_if_all).set_axis(_index(graph, file, labels))
    if kind == "parquet":
        return _from_parquet(graph, file, node)
    cells = read_cells(graph, file, only_labels=False, header=header, encoding=encoding)
    return table_of(graph, cells, node, decimal)


def table_of(
    graph: NodeResult, cells: Cells, node: Column | None = None, decimal: str | None = None
) -> pd.DataFrame:
    names, widths = cells.names, cells.widths
    if names and (widths == len(names) + 1).all() and not any(map(names_nodes, names)):
        names = ["", *names]  # R leaves the column of row names out of the header.
    width = len(names) if names else int(widths.max())
    if (widths > width).any():
        raise cells.fault(
            int((widths > width).argmax()),
            f"there are more fields than the header's {width}. Quote what holds the separator.",
        )
    if width * len(widths) > 100 * len(cells.texts):
        raise cells.fault(int(widths.argmax()), f"this row has {width} fields, and most have few.")
    columns = [cells.column(index) for index in range(width)]
    if width == 1 and node is None:
        if names and names_nodes(names[0]):
            raise InputError(f"{cells.file.name} lists nodes and no values. Add a column of them.")
        if len(widths) != graph.n_nodes:
            raise InputError(
                f"{cells.file.name} has one column of {len(widths):,} rows, and the graph has "
                f"{graph.n_nodes:,} nodes. Put each node's label in front of its value."
            )
        chosen, index = -1, graph.index
    else:
        chosen = _node_column(graph, cells.file, names, columns, node)
        index = _index(graph, cells.file, columns[chosen])
    kept = [i for i in range(width) if i != chosen and (i or not names or names[0])]
    table = pd.DataFrame({i: _values(cells, columns[i], decimal) for i in kept}, range(len(index)))
    return table.set_axis(index).set_axis([names[i] if names else i for i in kept], axis="columns")


def _from_parquet(graph: NodeResult, file: File, node: Column | None) -> pd.DataFrame:
    with seekable(file) as stream, explained(file.name, also=(pa.ArrowException,)):
        table = pd.read_parquet(stream)
        if table.index.name or not isinstance(table.index, pd.RangeIndex) or table.shape[1] == 1:
            table = table.reset_index(names=table.index.name or "node", allow_duplicates=True)
        columns = [pa.array(column.astype(str), pa.large_string()) for _, column in table.items()]
    chosen = _node_column(graph, file, [*map(str, table.columns)], columns, node)
    table = table.drop(columns=table.columns[chosen])
    floats = dict.fromkeys(table.select_dtypes("number").columns, np.float64)
    return table.astype(floats).set_axis(_index(graph, file, columns[chosen]))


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
        if are_labels(graph, columns[index][:1000]).any():
            return index
    distinct = (i for i, column in enumerate(columns) if len(column.unique()) == len(column))
    return next((i for i in distinct if are_labels(graph, columns[i]).all()), [*named, 0][0])


def _index(graph: NodeResult, file: File, texts: pa.Array) -> pd.Index:
    labels = in_label_type(texts, graph.nodes)
    index = pd.Index(labels, name="node", dtype=labels.dtype)
    if graph.nodes.dtype != object and index.inferred_type == "integer":
        index = pd.Index(as_labels(labels), name="node")
    if (index.dtype == object) != (graph.nodes.dtype == object) or not index.isin(
        graph.index
    ).any():
        graph.positions(index, f"nodes of {file.name}")  # Names those that cannot be nodes.
    return index


def _floats_if_all(values: pd.Series) -> pd.Series:
    with contextlib.suppress(ValueError):
        return values.astype(np.float64)
    return values


def _values(cells: Cells, texts: pa.Array, decimal: str | None) -> Array:
    """Floats if all but the gaps are numbers, and else text."""
    gap, signed = pc.is_in(texts, GAPS), pc.replace_substring(texts, "\N{MINUS SIGN}", "-")
    filled = signed.filter(pc.invert(gap))
    if not pc.all(
        pc.match_substring_regex(filled, f"^({NUMBER}|[-+]?[iI]nf)$"), min_count=0
    ).as_py():
        return np.where(pc.equal(texts, ""), np.nan, as_meant(texts).to_numpy(False))
    with_comma = filled.filter(pc.match_substring(filled, ","))
    mark = decimal_mark(cells.file, with_comma[:1000].to_pylist(), decimal)
    values = as_numbers(pc.if_else(gap, None, signed), mark)
    if (unread := np.isnan(values) & ~np.asarray(gap)).any():
        row = int(unread.argmax())
        raise cells.fault(row, f"{texts[row]} is no number with the decimal mark {mark!r}.")
    return values
