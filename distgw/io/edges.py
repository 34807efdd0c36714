"""Edge blocks from tables, matrices and other libraries' graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.core.labels import Labels, as_numpy, compact_labels, distinct_labels
from distgw.graph.build.assemble import Built
from distgw.graph.build.edge_blocks import (
    EdgeBlock,
    indexed_block,
    labelled_block,
    positions_block,
    side_labels,
    with_sides,
)
from distgw.interop.network import Network
from distgw.tables.columns import EdgeColumns, EdgeOptions, Head, WeightOption, choose_attribute
from distgw.tables.frames import is_sparse
from distgw.tables.names import names_two_kinds
from distgw.tables.numerals import as_numbers


def bad_weight_message() -> str:
    return (
        "a weight must be a finite number that is not negative. "
        f"Mend it, or pass {option('weight', False)}."
    )


def table_block(
    table: pd.DataFrame, bipartite: bool | None, where: str, first_row: int = 0
) -> EdgeBlock:
    """A block from a table of sources, targets and perhaps weights."""
    sources, targets, *rest = (column for _, column in table.items())
    if (lacking := sources.isna().to_numpy() | targets.isna().to_numpy()).any():
        row = first_row + lacking.argmax()
        raise InputError(f"{where}, edge {row}: a node is missing. Drop or fill that row.")
    weights = as_weights(rest[0], where, first_row) if rest else None
    block = labelled_block(compact_labels(sources), compact_labels(targets), weights)
    return with_sides(block) if bipartite else block


def two_kinds(head: Head, columns: EdgeColumns, options: EdgeOptions) -> tuple[str, str] | None:
    """The names of the ends, if they are ids of two kinds that the user has said nothing of."""
    if head.names is None or options.bipartite is not None:
        return None
    names = head.names[columns.source], head.names[columns.target]
    return names if names_two_kinds(*names) else None


def check_kinds(built: Built, kinds: Sequence[str] | None) -> None:
    """Refuse a graph in which an id of one kind is also an id of the other."""
    if kinds and (built.directions.n_in_both_columns or built.summary["loops_dropped"]):
        raise InputError(
            f"The columns {kinds[0]!r} and {kinds[1]!r} name two kinds of id, and some values are "
            f"in both. Pass {option('bipartite', True)} to keep the two kinds apart, or "
            f"{option('bipartite', False)} if equal values are the same node."
        )


def matrix_block(matrix: Any, options: EdgeOptions, where: str) -> EdgeBlock:
    """The positions of a matrix's entries. One of only ones and zeros has no weights."""
    import scipy.sparse

    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{where} must be a real matrix, not {matrix.shape} of {matrix.dtype}.")
    check_square(matrix.shape, options.bipartite, where)
    if not is_sparse(matrix):
        matrix = scipy.sparse.csr_array(np.ma.filled(matrix, 0), dtype=np.float64)
    entries = matrix.tocsr(copy=True)
    entries.sum_duplicates()  # In SciPy, repeated entries of a matrix add up.
    entries.eliminate_zeros()
    entries = entries.tocoo()
    if np.isnan(entries.data).any():
        raise InputError(f"{where} has empty entries. Put 0 where there is no edge.")
    unweighted = options.weight is False or (entries.data == 1).all()
    weights = None if unweighted else as_weights(entries.data, where)
    targets = entries.col + matrix.shape[0] if options.bipartite else entries.col
    return positions_block(np.column_stack([entries.row, targets]), weights)


def check_square(shape: Sequence[int], bipartite: bool | None, where: str) -> None:
    if shape[0] != shape[1] and not bipartite:
        raise InputError(
            f"{where} is {shape[0]:,} by {shape[1]:,}, and an adjacency matrix is square. If its "
            f"rows and columns are two kinds of node, pass {option('bipartite', True)}."
        )


def matrix_nodes(
    shape: Sequence[int], first: int, bipartite: bool | None, given: Labels | None
) -> range | Labels:
    """The nodes of a matrix: the `given` labels, or else numbers from `first`."""
    rows, columns = (range(first, first + length) for length in shape)
    if given is None:
        return side_labels(np.asarray(rows), np.asarray(columns)) if bipartite else rows
    if len(given) != len(rows) + len(columns) * bool(bipartite):
        raise InputError(
            f"{option('nodes')} has {len(given):,} labels, and needs one for each of the "
            f"{len(rows):,} rows{f', then of the {len(columns):,} columns' * bool(bipartite)}."
        )
    distinct_labels(as_numpy(given))
    return given


def adjacency_block(frame: pd.DataFrame, options: EdgeOptions, where: str) -> EdgeBlock:
    """A block from a matrix whose index and columns label the nodes, in their order."""
    _, ends, weights = matrix_block(frame.to_numpy(np.float64, na_value=np.nan), options, where)
    labels = distinct_labels(frame.index)
    if options.bipartite:
        labels = side_labels(labels, distinct_labels(frame.columns))
    return indexed_block(labels, ends, weights)


def network_block(
    network: Network, weight: WeightOption, merge: str | None, where: str
) -> EdgeBlock:
    if network.is_multigraph and merge is None:
        _refuse_parallel(network, where)
    name = choose_attribute(list(network.edge_attributes), weight, where)
    weights = None if name is None else as_weights(network.edge_attributes[name], where)
    return indexed_block(network.labels, network.ends, weights)


def _refuse_parallel(network: Network, where: str) -> None:
    ends = network.ends.reshape(-1, 2).astype(np.int64)
    ends = ends if network.is_directed else np.sort(ends, axis=1)
    is_repeat = pd.Index(ends[:, 0] << 32 | ends[:, 1]).duplicated() & (ends[:, 0] != ends[:, 1])
    if is_repeat.any():
        source, target = network.labels[ends[is_repeat.argmax()]].tolist()
        raise InputError(
            f"{where} has parallel edges, such as {source!r} - {target!r}. Pass "
            f"{option('merge', 'sum')} to add them up, or {option('merge', 'max')} to keep one."
        )


def as_weights(values: Any, where: str, first_row: int = 0) -> Array:
    if isinstance(values, pa.Array):
        weights = as_numbers(values)
    else:
        values = pd.Series(values).array
        try:
            weights = values.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError, OverflowError):
            weights = np.asarray(pd.to_numeric(values.astype(str), errors="coerce"), np.float64)
    if (bad := bad_weights(weights)).any():
        row = int(bad.argmax())
        raise InputError(
            f"{where}, edge {first_row + row}: not {values[row]}; {bad_weight_message()}"
        )
    return weights


def bad_weights(weights: Array) -> Array:
    """Which weights are negative, infinite or not a number."""
    return ~((weights >= 0) & (weights < np.inf))
