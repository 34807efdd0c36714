"""A set of nodes that grows one at a time, with the cut and volume of every prefix."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

ROUNDING = 1e-12


class Sweep(NamedTuple):
    """The first k `nodes` have the cut `cut[k]` and the volume `volume[k]`."""

    nodes: Array
    cut: Array
    volume: Array
    is_member: Array
    strength: Array
    total_volume: float

    @classmethod
    def empty(cls, strength: Array) -> "Sweep":
        n_nodes = len(strength)
        nodes, is_member = np.zeros(n_nodes, np.uint32), np.zeros(n_nodes, np.bool_)
        cut, volume = np.zeros(n_nodes + 1), np.zeros(n_nodes + 1)
        return cls(nodes, cut, volume, is_member, strength, float(strength.sum()))


@helper
def add(graph: CSR, sweep: Sweep, size: int, node: Integer) -> int:
    """Add a node to a set of `size`, and return the new size."""
    inward = np.float64(0)
    for arc in arcs_of(graph, node):
        inward += weight(graph, arc) * np.float64(sweep.is_member[neighbor(graph, arc)])
    volume = sweep.volume[size] + sweep.strength[node]
    cut = sweep.cut[size] + sweep.strength[node] - 2 * inward
    sweep.nodes[size], sweep.is_member[node] = node, True
    sweep.volume[size + 1], sweep.cut[size + 1] = volume, cut if cut > ROUNDING * volume else 0.0
    return size + 1


@helper
def trim(sweep: Sweep, size: int, kept: int) -> None:
    """Shrink a set of `size` to its first `kept` nodes."""
    for place in range(kept, size):
        sweep.is_member[sweep.nodes[place]] = False


@helper
def conductance(sweep: Sweep, size: int) -> float:
    """The cut over the smaller side's volume."""
    return _ratio(sweep, size, 0.0)


@helper
def normalized_cut(sweep: Sweep, size: int) -> float:
    """The cut over what it would be if the edges fell at random."""
    volume = sweep.volume[size]
    rest = 1 - volume / sweep.total_volume
    return float(sweep.cut[size] / (volume * rest)) if min(volume, rest - ROUNDING) > 0 else np.inf


@helper
def cut_over_internal(sweep: Sweep, size: int) -> float:
    """The cut over the weight of the edges within the smaller side."""
    return 2 * _ratio(sweep, size, sweep.cut[size])


@helper
def track_minimum(
    best_size: int, best: float, size: int, latest: float, rise: float
) -> tuple[int, float, bool]:
    """The size and score of the least prefix so far, and whether a `rise` above it confirms it."""
    return (size, latest, False) if latest < best else (best_size, best, latest > rise * best)


@helper
def _ratio(sweep: Sweep, size: int, discount: float) -> float:
    volume = sweep.volume[size]
    smaller = min(volume, sweep.total_volume - volume) - discount
    return sweep.cut[size] / smaller if smaller > ROUNDING * volume else np.inf
