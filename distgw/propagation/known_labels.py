"""The labels that are known, as users give them."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, name_some, option
from distgw.graph.alignment import as_index, labelled, row_positions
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
    kind = None if kind is None else checks.choice("kind", kind, ("classes", "values"))
    given = _as_series(graph, source)
    labels = given.dropna().infer_objects()
    if not len(labels):
        raise InputError("No label is known. Give at least one, such as {17: 'red'}.")
    is_numeric = labels.dtype.kind in "iuf"
    may_be_classes = is_numeric and kind != "values" and _are_whole(labels)
    is_real = labels.dtype.kind == "f" if kind is None else kind == "values"
    if isinstance(source, str | os.PathLike):  # A file's numbers are all read as floats.
        is_real = is_real and not may_be_classes
    if may_be_classes and not isinstance(source, Mapping):
        is_full = len(labels) == graph.n_nodes
        if is_real and (given.hasnans or is_full):
            raise InputError(
                "The known labels are whole numbers stored as floats, so they may be classes or "
                f"values. Pass {option('kind', 'classes')} or {option('kind', 'values')}."
            )
        labels = labels if is_real else _without_minus_one(labels, is_full, kind)
    values, classes = (_numbers(labels), None) if is_real else _classes(labels)
    positions = row_positions(graph, labels.index, "known labels")
    nodes, first, which = np.unique(positions, return_index=True, return_inverse=True)
    if (torn := values != values[first][which]).any():
        raise InputError(
            f"These nodes have more than one label: {name_some(labels.index[torn].tolist())}. "
            "Give each a single one."
        )
    return Known(frozen(nodes), frozen(values[first]), classes)


def _without_minus_one(labels: pd.Series, is_full: bool, kind: str | None) -> pd.Series:
    """As in scikit-learn, -1 beside classes that count from 0 or 1 marks a node as unknown."""
    if labels.min() != -1 or not (is_full or (labels == 0).any() or labels.max() > 1):
        return labels
    if (labels.max() < 2 or not is_full) and kind is None:
        raise InputError(
            "Among the known labels, -1 may be a class or may mark a node as unknown. Leave the "
            "unknown nodes out, and give the rest as a dictionary."
            + f" Or pass {option('kind', 'classes')} to take -1 for unknown."
            * is_full
        )
    return labels[labels != -1] if is_full and labels.max() >= 0 else labels


def _as_series(graph: Graph, source: Any) -> pd.Series:
    if isinstance(source, Mapping):
        return pd.Series(list(source.values()), as_index(list(source)), object)
    is_file = isinstance(source, str | os.PathLike)
    found = read_node_table(graph, source) if is_file else labelled(graph, source, "known labels")
    if isinstance(found, pd.DataFrame):
        names = [name for name in found if str(name) in ("label", "value")] or list(found)
        if len(names) != 1:
            raise InputError(
                f"The known labels have the columns {name_some(found.columns.tolist())}. Keep only "
                "the nodes and their labels, or name those columns node and label."
            )
        return found[names[0]]
    if isinstance(found, pd.Series):
        return found
    is_masked = isinstance(source, np.ma.MaskedArray)
    values = np.array(source.tolist() if is_masked else found, object)
    if values.shape != (graph.n_nodes,) or not (pd.isna(values) | np.isin(values, [-1])).any():
        raise InputError(
            "Give the known labels as a dictionary, Series, table or file by node, or as a list "
            f"of {graph.n_nodes:,} with None or NaN for each that is unknown."
        )
    return pd.Series(values, graph.index)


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
