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
    points, arcs = frozen(points), slice(*graph.offsets[node : node + 2])
    neighbors, weights = graph.neighbors[arcs], graph.weights[arcs]
    if len(weights):
        neighbors = neighbors[weights >= np.median(weights)]
    wanted = np.sort(_distance_keys(points, node, frozen(neighbors)))
    ranks = np.searchsorted(np.sort(_nearer(points, node, wanted[-1])), wanted, side="right")
    return float(np.mean(np.searchsorted(wanted, wanted, side="right") / ranks))


@kernel
def _distance_keys(points: Array, node: int, others: Array) -> Array:
    """A number for each of the others that grows with its distance from the node."""
    keys = np.empty(len(others))
    for place, other in enumerate(others):
        keys[place] = squared_gap(points, node, other) / points[other, -1]
    return keys


@kernel
def _nearer(points: Array, node: int, limit: float) -> Array:
    """The keys of the other points up to about `limit`. Few are, so few need a division."""
    keys, count = np.empty(len(points)), 0
    for other in range(np.uint64(len(points))):
        gap = squared_gap(points, node, other)
        if gap <= (1 + 1e-9) * limit * points[other, -1] and other != node:
            keys[count] = gap / points[other, -1]
            count += 1
    return keys[:count]
