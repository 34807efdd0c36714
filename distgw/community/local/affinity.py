"""The affinity of each nearby node to a growing set: the weight of its edges into the set."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

AFFINITY, DAMPING = 0, 1


class Affinities(NamedTuple):
    cells: Array
    """Each node's affinity beside its damping, strength^(-1/4), so that they share a cache line."""
    touched: Array
    """The nodes that have an affinity, from place 1. `touched[0]` is their number."""

    @classmethod
    def empty(cls, strength: Array) -> "Affinities":
        cells = np.zeros((len(strength), 2))
        np.power(strength, -0.25, out=cells[:, DAMPING], where=strength > 0)
        return cls(cells, np.zeros(len(strength) + 2, np.uint32))


@helper
def credit_neighbors(graph: CSR, affinities: Affinities, node: Integer, scale: float) -> None:
    """Raise the affinity of each neighbour of a node by `scale` times their edge's weight."""
    cells, touched = affinities
    count = touched[0]
    for arc in arcs_of(graph, node):
        other = neighbor(graph, arc)
        before = cells[other, AFFINITY]
        cells[other, AFFINITY] = after = before + scale * weight(graph, arc)
        touched[count + 1] = other
        count += (before == 0) & (after > 0)
    touched[0] = count


@helper
def clear_affinities(affinities: Affinities) -> None:
    for place in range(1, affinities.touched[0] + 1):
        affinities.cells[affinities.touched[place], AFFINITY] = 0
    affinities.touched[0] = 0


@helper
def inverse_root_strength(affinities: Affinities, node: Integer) -> float:
    return float(affinities.cells[node, DAMPING] ** 2)
