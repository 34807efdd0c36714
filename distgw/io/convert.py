"""Graphs from the objects of other libraries."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.labels import distinct_labels
from distgw.graph.build.assemble import Merge
from distgw.graph.build.edge_blocks import EdgeBlock, indexed_block
from distgw.graph.build.in_memory import EdgesPlan
from distgw.graph.graph import Graph
from distgw.graph.types import GraphLike
from distgw.interop.libraries import library_of
from distgw.io.columns import Column, WeightOption, choose_columns
from distgw.io.edges import matrix_block, network_block, table_block
from distgw.io.read import read_graph
from distgw.runtime import Client, Facts, Location, method
from distgw.runtime.runner import Runner


@method(EdgesPlan)
def as_graph(
    source: GraphLike,
    *,
    weight: WeightOption = None,
    merge: Merge | None = None,
    columns: Sequence[Column] | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Make a graph from a matrix, a table of edges, another library's graph, or a path.

    Parameters
    ----------
    source : GraphLike
        A sparse or square adjacency matrix, whose nodes are 0 to n - 1; a table of edges as an
        array, list, or pandas or Dask DataFrame; or a graph of NetworkX, igraph or graph-tool.
    weight, merge, columns : optional
        As in `read_graph`. `weight` may also name an edge attribute.
    $out
    $client

    Returns
    -------
    Graph

    Examples
    --------
    >>> dg.as_graph([("a", "b"), ("b", "c")]).n_edges
    2
    """
    options: Facts = {"weight": weight, "merge": merge, "columns": columns}
    if isinstance(source, str | os.PathLike):
        return read_graph(source, **options, out=out, overwrite=overwrite, client=client)
    if isinstance(source, Graph):
        if out is None and all(value is None for value in options.values()):
            return source
        raise InputError("This is a Graph already. Give the options to the call that made it.")
    plan = EdgesPlan(merge)
    if _is_a(source, "dask.dataframe", "DataFrame"):
        blocks = _from_dask(source, weight, columns, client)
    else:
        blocks = [_as_block(source, weight, columns)]
    return plan.run(out, overwrite, client, edges=blocks, extras=None)


def graph_from_block(
    block: EdgeBlock,
    merge: Merge | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """The graph of edges that are in this process's memory."""
    return EdgesPlan(merge).run(out, overwrite, client, edges=[block], extras=None)


def _as_block(source: Any, weight: WeightOption, columns: Sequence[Column] | None) -> EdgeBlock:
    if library := library_of(source):
        return network_block(library.network(source), weight, "The graph")
    if _is_a(source, "scipy.sparse", "sparray") or _is_a(source, "scipy.sparse", "spmatrix"):
        return matrix_block(source, weight, "The matrix")
    if isinstance(source, np.ndarray) and source.ndim == 2:
        if _is_adjacency(source) and columns is None:
            return matrix_block(source, weight, "The matrix")
        source = pd.DataFrame(source)
    if isinstance(source, list | tuple) and all(isinstance(row, list | tuple) for row in source):
        source = pd.DataFrame(list(source), dtype=object)
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            f"Cannot make a graph from a {type(source).__name__}. Give a sparse or square matrix, "
            "a table of edges, a graph of NetworkX, igraph or graph-tool, or the path of a file."
        )
    if len(source) > 1 and source.index.equals(source.columns) and source.index.dtype != np.int64:
        block = matrix_block(source.to_numpy(), weight, "The matrix")
        return indexed_block(distinct_labels(source.index), block.ends, block.weights)
    return _from_table(source.iloc[:, _chosen(source, weight, columns)])


def _is_a(source: object, module: str, name: str) -> bool:
    """A library that is not loaded has made no object, and need not be loaded to find that out."""
    return module in sys.modules and isinstance(source, getattr(sys.modules[module], name))


def _is_adjacency(array: Array) -> bool:
    """Two or three edges make a square array too: they are told apart by symmetry."""
    if array.shape[0] != array.shape[1]:
        return False
    return len(array) not in (2, 3) or (np.array_equal(array, array.T) and not array.trace())


def _chosen(table: Any, weight: WeightOption, columns: Sequence[Column] | None) -> list[int]:
    width = len(table.columns)
    names = None if list(table.columns) == [*range(width)] else [*map(str, table.columns)]
    chosen = choose_columns(names, width, columns, weight, "The table of edges")
    return [column for column in chosen if column is not None]


def _from_table(table: pd.DataFrame) -> EdgeBlock:
    return table_block([column for _, column in table.items()], "The table of edges")


def _from_dask(
    table: Any, weight: WeightOption, columns: Sequence[Column] | None, client: Client
) -> list[EdgeBlock]:
    """Each partition is coded where it is, and only its integers and distinct labels travel."""
    import dask

    partitions = table.iloc[:, _chosen(table, weight, columns)].to_delayed()
    scheduler = None if isinstance(client, Runner) else client
    return list(dask.compute(*map(dask.delayed(_from_table), partitions), scheduler=scheduler))


def input_graph(source: Any, *, client: Client = None) -> Graph:
    """The graph that a public function was given."""
    return as_graph(source, client=client)
