"""Graphs that list their nodes and carry attributes, as other libraries and their files do."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.graph.blocks import EdgeBlock, as_labels, as_weights, indexed_block
from distgw.graph.columns import WeightOption, choose_attribute
from distgw.graph.numbering import as_integers


class Network(NamedTuple):
    labels: Array
    """Distinct, in the source's order of nodes."""
    ends: Array
    """Source, target, source, target..., as indices of `labels`."""
    edge_attributes: Mapping[str, Any]
    node_attributes: Mapping[str, Any]

    def block(self, weight: WeightOption, where: str) -> EdgeBlock:
        name = choose_attribute(list(self.edge_attributes), weight, where)
        weights = None if name is None else as_weights(self.edge_attributes[name], where)
        return indexed_block(self.labels, self.ends, weights)


def first_distinct(candidates: Iterable[Any], otherwise: Array) -> Array:
    """The first of some node attributes that gives each node a label of its own."""
    for values in candidates:
        names = pd.Series(values, dtype=object).to_numpy()
        if not pd.isna(names).any() and not (names == "").any():
            labels = as_labels(names)
            if len(pd.unique(labels)) == len(labels):
                return labels
    return otherwise


def distinct_labels(names: Iterable[Any]) -> Array:
    """Labels for nodes that may be any objects."""
    labels = as_labels(np.fromiter(names, object))
    if (repeated := pd.Index(labels).duplicated()).any():
        raise InputError(
            f"Two nodes are both written {labels[repeated][0]!r}, and labels are either integers "
            "or text. Rename one of them."
        )
    return labels


def numbers_if_all(labels: Array) -> Array:
    """Labels from a format that has only text: integers, if all are written as such."""
    integers = as_integers(labels) if labels.dtype == object else None
    return labels if integers is None else integers
