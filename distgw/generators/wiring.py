"""The kernel that wires planted communities."""

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper, kernel
from distgw.core.random import bits, fraction

MAX_TRIES = 32


@kernel
def wire(volume: Array, starts: Array, mixing: float, key: np.uint64) -> Array:
    """The edges that the communities between `starts` send out, as source, target, source...

    Node v has the expected degree `volume[v + 1] - volume[v]`. It sends out half that many edges,
    to nodes drawn in proportion to degree: a share `mixing` of them outside its community.
    """
    most_edges = int(volume[starts[-1]] - volume[starts[0]]) // 2 + starts[-1] - starts[0] + 1
    ends, count = np.empty(2 * most_edges, np.int32), 0
    for community in range(len(starts) - 1):
        first, stop = starts[community], starts[community + 1]
        own = volume[stop] - volume[first]
        wired = {-1}
        for node in range(first, stop):
            node_key = bits(key, node)
            for edge in range(int((volume[node + 1] - volume[node]) / 2 + fraction(node_key))):
                edge_key = bits(node_key, edge)
                leaves = fraction(edge_key) < mixing and own < volume[-1]
                for attempt in range(MAX_TRIES):
                    place = fraction(bits(edge_key, attempt))
                    if leaves:
                        place *= volume[-1] - own
                        other = _node_at(
                            volume, place + own * (place >= volume[first]), 0, len(volume) - 1
                        )
                    else:
                        other = _node_at(volume, volume[first] + place * own, first, stop)
                    pair = min(node, other) << 32 | max(node, other)
                    if other != node and pair not in wired:
                        wired.add(pair)
                        ends[count], ends[count + 1] = node, other
                        count += 2
                        break
    return ends[:count]


@helper
def _node_at(volume: Array, place: float, first: int, stop: int) -> int:
    """The node from `first` to `stop` whose stretch of the total volume holds `place`."""
    length = stop - first
    while length > 1:
        half = length // 2
        first, length = first + half * (volume[first + half] <= place), length - half
    return first
