"""Lengths of the paths between nodes of a forest, and weights of the cuts that its edges make.

The forest is cut into heavy paths (Sleator and Tarjan, "A Data Structure for Dynamic Trees"), of
which the way to a root crosses at most log2(n), however deep the tree is. Each heavy path has
consecutive *places*, from its head down, after those of the path that it hangs from. A place also
stands for the edge above its node.

Lengths and weights may span any range, so a small one is never found as the difference of two
large ones. A stretch of a heavy path is a sum of a few *segments*, as in a segment tree.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.core.errors import StoreError
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR
from distgw.trees.elimination import weights_to_parents
from distgw.trees.ordering import bottom_up

HEAD, EXIT = 0, 1
BYTES_PER_NODE = 36

DESCENDANTS, HEAVY_SIZE, HEAVY_CHILD, PATH_REST = range(4)
"""What lies below a node: how many nodes, its largest child, and the rest of its heavy path."""

SAFE_SHARE = 1e-4
"""A difference that is this share of its terms still has twelve digits."""


class Paths(NamedTuple):
    place: Array
    """Of each node."""
    links: Array
    """For each place, the places of its heavy path's head and of that head's parent, or -1."""
    to_exit: Array
    """The length from each place to its head's parent."""
    segments: Array
    """Entry n + i is the length of place i, and entry j the sum of entries 2j and 2j + 1."""


def heavy_paths(parent: Array, graph: CSR | None = None) -> Paths:
    """Prepare a forest for `path_lengths`. Given the graph, an edge is 1 / weight long."""
    if parent.dtype != np.int32 or parent.view(np.uint32).max() >= len(parent):
        raise StoreError("A stored tree names nodes that its graph does not have.")
    place, links = map(frozen, _lay_out(parent, frozen(bottom_up(parent))))
    lengths = np.ones(len(parent))
    if graph and len(graph.weights):
        lengths[place] = inverse(weights_to_parents(graph, parent))
    return with_lengths(Paths(place, links, lengths, lengths), lengths)


def with_lengths(paths: Paths, lengths: Array) -> Paths:
    """The same forest with these lengths, by place."""
    return Paths(paths.place, paths.links, *map(frozen, _add_up(paths.links, lengths)))


def inverse(weights: Array) -> Array:
    """1 / weight, and 0 for a root, which has no weight."""
    with np.errstate(over="ignore"):
        return np.asarray(np.divide(1, weights, out=np.zeros(len(weights)), where=weights > 0))


@kernel
def path_lengths(paths: Paths, sources: Array, targets: Array) -> Array:
    """The length of the path between each source and its target: infinite if there is none."""
    links, lengths = paths.links, np.empty(len(sources))
    for pair in range(len(sources)):
        low, high = _places(paths, sources, targets, pair)
        total = 0.0
        while low >= 0 and links[np.uint32(high), HEAD] > low:
            total += paths.to_exit[np.uint32(high)]
            low, high = _ordered(low, links[np.uint32(high), EXIT])
        lengths[pair] = total + _length_between(paths, low, high) if low >= 0 else np.inf
    return lengths


@kernel
def fundamental_cuts(paths: Paths, sources: Array, targets: Array, weights: Array) -> Array:
    """By place, the weight of the graph's edges whose paths use it. No `weights` means ones."""
    links, n_nodes = paths.links, len(paths.place)
    to_exit, segments = np.zeros(n_nodes), np.zeros(2 * n_nodes)
    for edge in range(len(sources)):
        low, high = _places(paths, sources, targets, edge)
        weight = weights[edge] if len(weights) else 1.0
        while links[np.uint32(high), HEAD] > low:
            to_exit[np.uint32(high)] += weight
            low, high = _ordered(low, links[np.uint32(high), EXIT])
        if len(weights):
            _spread_between(segments, n_nodes + low + 1, n_nodes + high + 1, weight)
        else:  # Whole numbers subtract exactly.
            to_exit[np.uint32(high)] += 1
            to_exit[np.uint32(low)] -= 1
    for entry in range(2, 2 * n_nodes):
        segments[entry] += segments[entry >> 1]
    for place in range(n_nodes - 1, 0, -1):
        to_exit[place - 1] += to_exit[place] * (links[place, HEAD] != place)
    to_exit += segments[n_nodes:]
    return to_exit


@helper
def parent_place(links: Array, place: Integer) -> Integer:
    """The place of a place's parent, which is a lower one, or -1 at a root."""
    return links[place, EXIT] if links[place, HEAD] == place else place - 1


@helper
def _places(paths: Paths, sources: Array, targets: Array, pair: int) -> tuple[int, int]:
    """The places of a pair's nodes, the lower first. Starts to load those of later pairs."""
    near, far = min(pair + 8, len(targets) - 1), min(pair + 24, len(targets) - 1)
    prefetch(paths.place, targets[far])
    prefetch(paths.links, 2 * paths.place[targets[near]])
    return _ordered(paths.place[sources[pair]], paths.place[targets[pair]])


@helper
def _ordered(one: Integer, other: Integer) -> tuple[Integer, Integer]:
    return min(one, other), max(one, other)


@helper
def _length_between(paths: Paths, low: Integer, high: Integer) -> float:
    """Between two places of one heavy path."""
    total = float(paths.to_exit[high] - paths.to_exit[low])
    if SAFE_SHARE * paths.to_exit[high] <= total < np.inf:
        return total
    total, start, stop = 0.0, len(paths.place) + low + 1, len(paths.place) + high + 1
    while start < stop:
        total += paths.segments[start] if start & 1 else 0.0
        total += paths.segments[stop - 1] if stop & 1 else 0.0
        start, stop = (start + 1) >> 1, stop >> 1
    return total


@helper
def _spread_between(segments: Array, start: Integer, stop: Integer, weight: float) -> None:
    """Add a weight to the segments that make up the entries from `start` to `stop`."""
    while start < stop:
        segments[np.uint64(start)] += weight * (start & 1)
        segments[np.uint64(stop - 1)] += weight * (stop & 1)
        start, stop = (start + 1) >> 1, stop >> 1


@kernel
def _lay_out(parent: Array, order: Array) -> tuple[Array, Array]:
    n_nodes = len(parent)
    below = np.zeros((n_nodes, 4), np.int32)
    for node in order:
        above, size = np.uint32(parent[node]), below[node, DESCENDANTS] + 1
        below[above, DESCENDANTS] += size
        if size > below[above, HEAVY_SIZE]:
            below[above, HEAVY_SIZE], below[above, HEAVY_CHILD] = size, node
            below[above, PATH_REST] = below[node, PATH_REST] + 1
    place, links, taken = np.empty(n_nodes, np.int32), np.empty((n_nodes, 2), np.int32), 0
    for node in range(n_nodes):
        if parent[node] == node:
            place[node], links[taken, HEAD], links[taken, EXIT] = taken, taken, -1
            taken += below[node, PATH_REST] + 1
    for node in order[::-1]:
        above = place[np.uint32(parent[node])]
        if below[np.uint32(parent[node]), HEAVY_CHILD] == node:
            place[node] = above + 1
            links[above + 1, HEAD], links[above + 1, EXIT] = links[above, HEAD], links[above, EXIT]
        else:
            place[node], links[taken, HEAD], links[taken, EXIT] = taken, taken, above
            taken += below[node, PATH_REST] + 1
    return place, links


@kernel
def _add_up(links: Array, lengths: Array) -> tuple[Array, Array]:
    n_nodes = len(lengths)
    to_exit, segments, total = np.empty(n_nodes), np.zeros(2 * n_nodes), 0.0
    for place in range(n_nodes):
        total = lengths[place] + (total if links[place, HEAD] != place else 0.0)
        to_exit[place], segments[n_nodes + place] = total, lengths[place]
    for entry in range(n_nodes - 1, 0, -1):
        segments[entry] = segments[2 * entry] + segments[2 * entry + 1]
    return to_exit, segments
