"""How well an embedding reconstructs its graph."""

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.embedding.descent import squared_gap
from distgw.graph.csr import CSR


def average_precision(graph: CSR, points: Array, node: int) -> float:
    """Rank all other nodes by distance, and average the precision at each neighbour.

    With weights, the heavier half of the edges count. `points` is laid out as for `descend`.
    """
    remoteness = _remoteness(frozen(points), node)
    remoteness[node] = np.inf
    arcs = slice(*graph.offsets[node : node + 2])
    neighbors, weights = graph.neighbors[arcs], graph.weights[arcs]
    if len(weights):
        neighbors = neighbors[weights >= np.median(weights)]
    wanted = np.sort(remoteness[neighbors])
    ranks = np.searchsorted(np.sort(remoteness[remoteness <= wanted[-1]]), wanted, side="right")
    return float(np.mean(np.searchsorted(wanted, wanted, side="right") / ranks))


@kernel
def _remoteness(points: Array, node: int) -> Array:
    """A number for each point that grows with its distance from the node."""
    remoteness = np.empty(len(points))
    for other in range(len(points)):
        remoteness[other] = squared_gap(points, node, other) / points[other, -1]
    return remoteness
