"""How strongly the nodes around a growing set are tied to it."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

AFFINITY, DAMPING = 0, 1


class Affinities(NamedTuple):
    cells: Array
    """Each node's tie beside its damping, strength^(-1/4): one cache miss an arc."""
    touched: Array
    """The nodes that have a tie, from place 1. `touched[0]` is their number."""

    @classmethod
    def empty(cls, strength: Array) -> "Affinities":
        cells = np.zeros((len(strength), 2))
        np.power(strength, -0.25, out=cells[:, DAMPING], where=strength > 0)
        return cls(cells, np.zeros(len(strength) + 2, np.uint32))


@helper
def tie_neighbors(graph: CSR, ties: Affinities, node: Integer, scale: float) -> None:
    """Raise the tie of each of a node's neighbours by `scale` times their edge's weight."""
    cells, touched = ties
    count = touched[0]
    for arc in arcs_of(graph, node):
        other = neighbor(graph, arc)
        before = cells[other, AFFINITY]
        cells[other, AFFINITY] = after = before + scale * weight(graph, arc)
        touched[count + 1] = other
        count += (before == 0) & (after > 0)
    touched[0] = count


@helper
def untie(ties: Affinities) -> None:
    for place in range(1, ties.touched[0] + 1):
        ties.cells[ties.touched[place], AFFINITY] = 0
    ties.touched[0] = 0


@helper
def inverse_root_strength(ties: Affinities, node: Integer) -> float:
    return float(ties.cells[node, DAMPING] ** 2)
