"""The labels that are known, as users give them."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, name_some, option
from distgw.graph.graph import Graph
from distgw.io.node_tables import read_node_table


class Known(NamedTuple):
    nodes: Array
    """Sorted positions."""
    values: Array
    """Each one's real value, or its place in `classes`."""
    classes: Array | None


def as_known(graph: Graph, source: Any, kind: str | None) -> Known:
    """Floats are values and all else is classes, unless `kind` says otherwise."""
    labels = _as_series(graph, source).dropna().infer_objects()
    if not len(labels):
        raise InputError("No label is known. Give at least one, such as {17: 'red'}.")
    is_real = labels.dtype.kind == "f"
    if isinstance(source, str | os.PathLike):  # A file's numbers are all read as floats.
        is_real = is_real and not _are_whole(labels)
    if kind is not None:
        is_real = checks.choice("kind", kind, ("classes", "values")) == "values"
    values, classes = (_numbers(labels), None) if is_real else _classes(labels)
    nodes, first, which = np.unique(
        graph.positions(labels.index, "known nodes"), return_index=True, return_inverse=True
    )
    if (torn := values != values[first][which]).any():
        raise InputError(
            f"These nodes have more than one label: {name_some(labels.index[torn].tolist())}. "
            "Give each a single one."
        )
    return Known(frozen(nodes), frozen(values[first]), classes)


def _as_series(graph: Graph, source: Any) -> pd.Series:
    if isinstance(source, str | os.PathLike):
        source = read_node_table(graph, source)
    if isinstance(source, pd.DataFrame):
        table = source.set_index("node") if "node" in source else source
        if table.shape[1] != 1 and "label" not in table:
            raise InputError(
                f"The known labels have the columns {name_some(table.columns.tolist())}. Keep only "
                "the nodes and their labels, or name those columns node and label."
            )
        return table["label"] if "label" in table else table.iloc[:, 0]
    if isinstance(source, Mapping):
        return pd.Series(list(source.values()), pd.Index(list(source), object), object)
    if isinstance(source, pd.Series):
        return source
    if np.shape(source) != (graph.n_nodes,) or not pd.isna(np.array(source, object)).any():
        raise InputError(
            "Give the known labels as a dictionary, Series, table or file by node, or as a list "
            f"of {graph.n_nodes:,} with None or NaN for each that is unknown."
        )
    return pd.Series(source, graph.index, object)


def _numbers(labels: pd.Series) -> Array:
    values = pd.to_numeric(labels.astype(object), errors="coerce").to_numpy(np.float64)
    if (faulty := ~np.isfinite(values)).any():
        raise InputError(
            f"Known values must be finite numbers, not {name_some(labels[faulty].tolist())}. Mend "
            f"them, or give {option('kind', 'classes')}."
        )
    return values


def _classes(labels: pd.Series) -> tuple[Array, Array]:
    if isinstance(labels.dtype, pd.CategoricalDtype):
        labels = labels.astype(labels.cat.categories.dtype)
    if labels.dtype.kind == "f" and _are_whole(labels):
        labels = labels.astype(np.int64)
    is_numeric = labels.dtype.kind in "biuf"
    codes, classes = pd.factorize(labels if is_numeric else labels.astype(str), sort=True)
    return codes, np.array(classes.tolist(), None if is_numeric else object)


def _are_whole(labels: pd.Series) -> bool:
    return bool(((labels % 1 == 0) & (labels.abs() < 2**53)).all())
