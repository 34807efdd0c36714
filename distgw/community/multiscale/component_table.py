"""A graph's connected components, each of which is searched and scored at its own scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.graph.csr import CSR, arcs_of
from distgw.graph.quotient import Quotient, count

MIN_NODES = 6
"""Smaller components are never split, so they share one row."""


class ComponentTable(NamedTuple):
    """Apart from `row`, each array has an entry for each component."""

    row: Array
    """Each node's place in the other arrays."""
    n_nodes: Array
    """Nodes without edges are not counted."""
    volume: Array
    n_arcs: Array
    """Kish's effective number: unequal weights are as much evidence as fewer equal ones."""

    @classmethod
    def of(cls, network: Quotient, component: Array) -> "ComponentTable":
        """Row 0 is for the components of fewer than `MIN_NODES`."""
        is_large = np.bincount(component) >= MIN_NODES
        return cls._by_row(network, (np.cumsum(is_large, dtype=np.int32) * is_large)[component])

    @classmethod
    def as_one(cls, network: Quotient) -> "ComponentTable":
        """The whole graph in one row."""
        return cls._by_row(network, np.zeros(len(network.volume), np.int32))

    @classmethod
    def _by_row(cls, network: Quotient, row: Array) -> "ComponentTable":
        volume = np.bincount(row, network.volume)
        volume[volume == 0] = 1
        squares = (
            _squared_shares(network.links, row, volume)
            if len(network.links.weights)
            else 1 / volume
        )
        n_arcs = 1 / np.where(squares > 0, squares, 1)
        return cls(row, np.bincount(row, network.volume > 0), volume, n_arcs)

    def total(self, row: Array, values: npt.ArrayLike) -> Array:
        """For each component, the sum of the values whose `row` it is."""
        return np.bincount(row, values, minlength=len(self.volume)).astype(float, copy=False)

    def combined(self, partition_at: Callable[[int], Array], scales: Array) -> Array:
        """The partition that has each component as it is at its own scale."""
        first, *others = np.unique(scales).tolist()
        membership = partition_at(first)
        for scale in others:
            apart = count(membership) + partition_at(scale)
            membership = np.where(scales[self.row] == scale, apart, membership)
            membership = pd.factorize(membership)[0].astype(np.int32)
        return membership


@kernel
def _squared_shares(graph: CSR, row: Array, volume: Array) -> Array:
    """For each component, the sum of the squares of its arcs' shares of its volume."""
    squares = np.zeros(len(volume))
    for node in range(len(row)):
        own, unit = 0.0, 1 / volume[row[node]]
        for arc in arcs_of(graph, node):
            own += (unit * graph.weights[arc]) ** 2
        squares[row[node]] += own
    return squares
