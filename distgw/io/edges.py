"""Edge blocks from tables, matrices and other libraries' graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.core.labels import as_labels
from distgw.graph.build.edge_blocks import EdgeBlock, indexed_block, labelled_block, text_block
from distgw.interop.network import Network
from distgw.io.columns import WeightOption, choose_attribute


def bad_weight_message() -> str:
    return (
        "a weight must be a finite number that is not negative. "
        f"Mend it, or pass {option('weight', False)}."
    )


def table_block(columns: Sequence[Any], where: str, first_row: int = 0) -> EdgeBlock:
    """A block from the sources, the targets and perhaps the weights of a pandas or Arrow table."""
    series = [c if isinstance(c, pd.Series) else c.to_pandas() for c in columns]
    if (lacking := series[0].isna().to_numpy() | series[1].isna().to_numpy()).any():
        row = first_row + lacking.argmax()
        raise InputError(f"{where}, edge {row}: a node is missing. Drop or fill that row.")
    weights = as_weights(series[2], where, first_row) if len(series) > 2 else None
    if all(isinstance(column.dtype, pd.StringDtype) for column in series[:2]):
        texts = pa.table({"ends": pd.concat(series[:2])})["ends"]
        block = text_block(texts.cast(pa.large_string()).combine_chunks(), weights)
        return block._replace(ends=block.ends.reshape(2, -1).T.reshape(-1))
    ends = [as_labels(column.to_numpy()) for column in series[:2]]
    # As objects where the types differ, since NumPy would pass large integers through floats.
    dtype = np.result_type(*ends) if ends[0].dtype.kind == ends[1].dtype.kind else np.dtype(object)
    return labelled_block(np.column_stack([end.astype(dtype) for end in ends]), weights)


def matrix_block(matrix: Any, weight: WeightOption, where: str) -> EdgeBlock:
    """A block from an adjacency matrix. One of only ones and zeros has no weights."""
    import scipy.sparse

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{where} must be square and real for a graph, not {matrix.shape} of {matrix.dtype}."
        )
    if not scipy.sparse.issparse(matrix):
        matrix = scipy.sparse.csr_array(matrix, dtype=np.float64)
    entries = matrix.tocsr(copy=True)
    entries.sum_duplicates()  # In SciPy, repeated entries of a matrix add up.
    entries.eliminate_zeros()
    entries = entries.tocoo()
    unweighted = weight is False or (entries.data == 1).all()
    weights = None if unweighted else as_weights(entries.data, where)
    ends = np.column_stack([entries.row, entries.col]).reshape(-1)
    return EdgeBlock(np.arange(matrix.shape[0]), ends, weights)


def network_block(network: Network, weight: WeightOption, where: str) -> EdgeBlock:
    name = choose_attribute(list(network.edge_attributes), weight, where)
    weights = None if name is None else as_weights(network.edge_attributes[name], where)
    return indexed_block(network.labels, network.ends, weights)


def as_weights(values: Any, where: str, first_row: int = 0) -> Array:
    given = pd.Series(values)
    try:
        weights = given.to_numpy(np.float64)
    except (TypeError, ValueError, OverflowError):
        weights = pd.to_numeric(given.astype(str), errors="coerce").to_numpy(np.float64)
    if (bad := bad_weights(weights)).any():
        row = int(bad.argmax())
        raise InputError(
            f"{where}, edge {first_row + row}: not {given.iloc[row]}; {bad_weight_message()}"
        )
    return weights


def bad_weights(weights: Array) -> Array:
    """Which weights are negative, infinite or not a number."""
    return ~((weights >= 0) & (weights < np.inf))
