"""The edges of objects in memory: matrices, tables, and other libraries' graphs."""

from collections.abc import Iterator, Set
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.core.labels import Labels
from distgw.graph.build.edge_blocks import EdgeBlock, indexed_block
from distgw.graph.labels import is_collection
from distgw.interop.libraries import library_of
from distgw.io.edges import (
    adjacency_block,
    matrix_block,
    matrix_nodes,
    network_block,
    table_block,
    two_kinds,
)
from distgw.tables.columns import EdgeOptions, edge_columns
from distgw.tables.frames import (
    as_adjacency,
    from_arrow,
    head_of,
    is_adjacency,
    is_sparse,
    with_named_index,
)

TABLE, MATRIX = "The table of edges", "The matrix"


class Edges(NamedTuple):
    """The edges of an object, and what else it shows."""

    block: EdgeBlock
    lists_nodes: bool = False
    """Whether the block's labels are in an order that the object gave them."""
    keeps_order: bool = False
    """Whether the graph is to have its nodes in that order."""
    added: Labels | None = None
    is_directed: bool = True
    kinds: tuple[str, str] | None = None


def edges_of(source: Any, options: EdgeOptions, merge: str | None, nodes: Labels | None) -> Edges:
    if library := library_of(source):
        if options.columns is not None or options.bipartite:
            raise InputError(f"{option('columns')} and {option('bipartite')} are for tables.")
        network = library.network(source)
        block = network_block(network, options.weight, merge, "The graph")
        # Tuples and other objects become text, whose sorted order would mean nothing.
        keeps_order = nodes is None and not network.has_own_labels
        return Edges(block, True, keeps_order, nodes, network.is_directed)
    table = _as_table(from_arrow(source), options)
    if not isinstance(table, pd.DataFrame):
        return _from_matrix(table, options, nodes)
    if (matrix := as_adjacency(table, options, MATRIX)) is not None:
        if nodes is not None and isinstance(matrix.index, pd.RangeIndex):
            return _from_matrix(matrix.to_numpy(), options, nodes)
        block = adjacency_block(matrix, options, MATRIX)
        return Edges(block, True, False, nodes, not options.bipartite)
    table = with_named_index(table)
    head = head_of(table, TABLE)
    columns = edge_columns(head, options)
    block = table_block(table.iloc[:, columns.used], options.bipartite, TABLE)
    kinds = two_kinds(head, columns, options)
    return Edges(block, added=nodes, is_directed=not options.bipartite, kinds=kinds)


def _from_matrix(matrix: Any, options: EdgeOptions, nodes: Labels | None) -> Edges:
    _, ends, weights = matrix_block(matrix, options, MATRIX)
    listed = matrix_nodes(matrix.shape, 0, options.bipartite, nodes)
    if isinstance(listed, range):
        block = EdgeBlock(np.arange(len(listed)), ends, weights)
    else:
        block = indexed_block(listed, ends, weights)
    return Edges(block, True, True, is_directed=not options.bipartite)


def _as_table(source: Any, options: EdgeOptions) -> Any:
    """A DataFrame, or else a matrix."""
    if isinstance(source, pd.Series) and source.index.nlevels == 2:
        return source.reset_index()
    if isinstance(source, pd.DataFrame) or is_sparse(source):
        return source
    source = list(source) if isinstance(source, Iterator | Set) else source
    is_rows = isinstance(source, list | tuple) and all(map(is_collection, source))
    if is_rows:
        table = pd.DataFrame([*map(list, source)] or np.empty((0, 2)), dtype=object)
        is_wide = min(table.shape) > 3 and is_adjacency(np.asarray(table.infer_objects()))
        return np.asarray(table.infer_objects()) if is_wide else _edges_in_rows(table, options)
    if not (hasattr(source, "__array__") and np.ndim(source) == 2):
        raise InputError(
            f"Cannot make a graph from a {type(source).__name__}. Give a sparse or square matrix, "
            "a table of edges, a graph of NetworkX, igraph or graph-tool, or the path of a file."
        )
    array = source if isinstance(source, np.ma.MaskedArray) else np.asarray(source)
    return array if _is_matrix(array, options) else _edges_in_rows(pd.DataFrame(array), options)


def _is_matrix(array: Array, options: EdgeOptions) -> bool:
    if options.columns is not None or not isinstance(options.weight, bool | None):
        return False
    if not options.bipartite:
        return is_adjacency(array)
    if min(array.shape) > 3 or array.dtype.kind == "b":
        return True
    is_index = array.dtype.kind in "iuf" and (array.shape[1] == 2 or len(array) == 2)
    if array.dtype.kind in "iuf" and (not is_index or np.isin(array, (0, 1)).all()):
        raise InputError(
            f"An array of shape {array.shape} may be a matrix or a list of edges. Pass a matrix "
            f"as scipy.sparse.csr_array(matrix), or a list with {option('columns', (0, 1))}."
        )
    return False


def _edges_in_rows(table: pd.DataFrame, options: EdgeOptions) -> pd.DataFrame:
    """Two long rows are sources above targets, as PyTorch Geometric keeps them."""
    n_rows, width = table.shape
    if n_rows == 3 and width > 4 and options.columns is None:
        raise InputError(
            f"Three rows of {width} may be edges, or sources, targets and weights. Transpose them, "
            f"or name the ends with {option('columns')}."
        )
    if n_rows != 2 or width < 3 or options.columns is not None or type(options.weight) is int:
        return table
    if width > 3:
        return table.T.reset_index(drop=True)
    if options.weight is None and all(map(np.isreal, table.iloc[:, 2])):
        raise InputError(
            f"Two rows of three may be two edges with weights, or three edges. Pass "
            f"{option('weight', 2)} for the first, or transpose them for the second."
        )
    return table
