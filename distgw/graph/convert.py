"""Graphs from the objects of other libraries."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, batches
from distgw.core.errors import InputError
from distgw.core.urls import Location
from distgw.graph import assemble
from distgw.graph.blocks import (
    EdgeBlock,
    block_items,
    first_bad_weight,
    integer_block,
    labelled_block,
)
from distgw.graph.columns import Column, WeightOption, choose_columns
from distgw.graph.graph import Graph
from distgw.graph.io.read import read_graph
from distgw.runtime.choose import Client
from distgw.runtime.job import Job, run_job
from distgw.runtime.runner import Threads
from distgw.storage.store import Facts, Part

EDGES_A_BLOCK = 1 << 21


def as_graph(
    source: Any,
    *,
    weight: WeightOption = None,
    merge: str | None = None,
    columns: Sequence[Column] | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """A graph from a sparse or square matrix, an array or DataFrame of edges, or a path.

    Matrices are adjacency matrices, whose nodes are 0 to n - 1. The options are `read_graph`'s.
    """
    options: Facts = {"weight": weight, "merge": merge, "columns": columns}
    if isinstance(source, str | os.PathLike):
        return read_graph(source, **options, out=out, overwrite=overwrite, client=client)
    if isinstance(source, Graph):
        if out is None and all(value is None for value in options.values()):
            return source
        raise InputError("This is a Graph already. Give the options to the call that made it.")
    merge = assemble.merge_rule(merge)
    block = _as_block(source, weight, columns)
    if block.weights is not None and (bad := first_bad_weight(block.weights)) is not None:
        raise InputError(
            f"Edge {bad} has the weight {block.weights[bad]}, and weights must be finite and not "
            "negative. Mend it, or drop the weights with weight=False."
        )
    return graph_from_block(block, merge, out, overwrite, client)


def graph_from_block(
    block: EdgeBlock,
    merge: str | None,
    out: Location | None,
    overwrite: bool,
    client: Client,
    extras: Mapping[str, Mapping[str, Array]] | None = None,
) -> Graph:
    """The graph of edges that are in this process's memory.

    `extras` are further rounds of one part each, such as "truth" or "coordinates".
    """
    n_edges = len(block.ends) // 2

    def steps(job: Job) -> Facts:
        for name, arrays in (extras or {}).items():
            job.once(name, dict, arrays)
        pieces = [_slice(block, span) for span in batches(max(n_edges, 1), EDGES_A_BLOCK)]
        return assemble.assemble(job, "edges", job.run("edges", _keep, pieces), merge)

    plan = {"edges": block, "merge": merge, "extras": extras}
    footprint = assemble.footprint(n_edges, block.weights is not None)
    # Without a store to write, sending the edges to a cluster and back would gain nothing.
    runner = Threads() if out is None else client
    return run_job(Graph, plan, steps, footprint, out, overwrite, runner)


def _as_block(source: Any, weight: WeightOption, columns: Sequence[Column] | None) -> EdgeBlock:
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(source):
        return _from_matrix(source, weight)
    if isinstance(source, pd.DataFrame):
        return _from_table(source, weight, columns)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        if _is_adjacency(source) and columns is None:
            import scipy.sparse

            return _from_matrix(scipy.sparse.coo_array(source), weight)
        return _from_table(pd.DataFrame(source), weight, columns)
    if isinstance(source, list | tuple) and all(isinstance(row, list | tuple) for row in source):
        return _from_table(pd.DataFrame(list(source), dtype=object), weight, columns)
    raise InputError(
        f"Cannot make a graph from a {type(source).__name__}. Give a sparse or square matrix, an "
        "array or DataFrame of edges, or the path of a graph file."
    )


def _is_adjacency(array: Array) -> bool:
    """Two or three edges make a square array too: they are told apart by symmetry."""
    if array.shape[0] != array.shape[1]:
        return False
    return len(array) not in (2, 3) or (np.array_equal(array, array.T) and not array.trace())


def _from_matrix(matrix: Any, weight: WeightOption) -> EdgeBlock:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind == "c":
        raise InputError(
            f"An adjacency matrix must be square and real, not {matrix.shape} of {matrix.dtype}."
        )
    entries = matrix.tocsr().tocoo()  # In SciPy, repeated entries of a matrix add up.
    stored = entries.data != 0
    values = entries.data[stored].astype(np.float64)
    unweighted = weight is False or (values == 1).all()
    ends = np.column_stack([entries.row[stored], entries.col[stored]])
    return integer_block(ends, None if unweighted else values, np.arange(matrix.shape[0]))


def _from_table(
    table: pd.DataFrame, weight: WeightOption, columns: Sequence[Column] | None
) -> EdgeBlock:
    names = None if isinstance(table.columns, pd.RangeIndex) else [*map(str, table.columns)]
    chosen = choose_columns(names, table.shape[1], columns, weight, "The table of edges")
    sources, targets = (table.iloc[:, column].to_numpy() for column in chosen[:2])
    # As objects where the types differ, since NumPy would pass large integers through floats.
    dtype = sources.dtype if sources.dtype == targets.dtype else np.dtype(object)
    ends = np.column_stack([sources.astype(dtype), targets.astype(dtype)])
    if chosen.weight is None:
        return labelled_block(ends)
    weights = pd.to_numeric(table.iloc[:, chosen.weight], errors="coerce")
    return labelled_block(ends, weights.to_numpy(np.float64, na_value=np.nan))


def _slice(block: EdgeBlock, edges: range) -> EdgeBlock:
    """Some of a block's edges. Only the first slice need name the nodes that have none."""
    ends = block.ends[2 * edges.start : 2 * edges.stop]
    weights = None if block.weights is None else block.weights[edges.start : edges.stop]
    if edges.start == 0:
        return EdgeBlock(block.labels, ends, weights)
    if block.labels.dtype == object:
        codes, used = pd.factorize(ends)
        return EdgeBlock(block.labels[used], codes, weights)
    return EdgeBlock(block.labels[:0], ends, weights)


def _keep(block: EdgeBlock) -> Part:
    return block_items([block])
