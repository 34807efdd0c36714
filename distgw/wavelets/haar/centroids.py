"""Splits a forest at its balancing nodes, again and again.

These are algorithms 1 to 3 of Sharpnack, Krishnamurthy and Singh, "Detecting Activations over
Graphs using Spanning Tree Wavelet Bases". Every piece is kept as a run of one array, in preorder,
so a split is a few sequential passes that follow no pointers, and soon stays within the cache.
"""

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import helper, kernel
from distgw.trees.ordering import preorder_intervals
from distgw.wavelets.haar.transform import Hierarchy

ONE = 1 << 32
"""An entry is `size * ONE + node`, where `size` is that of the node's subtree within its piece."""


def balanced_hierarchy(parent: Array) -> Hierarchy:
    n_nodes = len(parent)
    entries, spare = np.empty(n_nodes, np.int64), np.empty(n_nodes + 1, np.int64)
    order, level = np.empty(n_nodes, np.int32), np.zeros(n_nodes + 1, np.int32)
    _decompose(*preorder_intervals(frozen(parent)), entries, spare, order, level)
    return Hierarchy(order, level[:-1])


@kernel
def _decompose(
    first: Array, size: Array, entries: Array, spare: Array, order: Array, level: Array
) -> None:
    for node in range(len(entries)):
        entries[first[node]] = np.int64(size[node]) * ONE + node
    start = 0
    while start < len(entries):  # A piece's root comes first and gives its length: so no stack.
        end = start + _size(entries, start)
        above = max(level[np.uint64(start)], level[np.uint64(end)])
        if end - start > 2:
            n_parts = _split(entries, start, end, spare)
            _halve(spare, n_parts, above, level)
            continue
        if end - start == 2:
            level[np.uint64(start + 1)] = above + 1
        start = end
    for place in range(len(entries)):
        order[place] = entries[place] % ONE


@helper
def _size(entries: Array, place: int) -> int:
    return entries[np.uint64(place)] >> 32


@helper
def _split(entries: Array, start: int, end: int, spare: Array) -> int:
    """Rearrange a piece into the parts around its balancing node, which joins the smallest.

    The part that holds the root comes first. Lists the parts' starts in `spare`, and counts them.
    """
    # The nodes that carry over half of the piece form a path from the root to the balancing node.
    heavy, centre = ((end - start) // 2 + 1) * ONE, start
    for place in range(start, (start + end + 1) // 2):
        centre = max(centre, place if entries[np.uint64(place)] >= heavy else 0)
    stop = centre + _size(entries, centre)
    n_upper = end - start - (stop - centre)
    smallest = _smallest_child(entries, centre, stop)
    joins_upper = 0 < n_upper <= _size(entries, smallest)

    leaving = centre + joins_upper
    for place in range(start, leaving):
        entry = entries[np.uint64(place)]
        entries[np.uint64(place)] = entry - (stop - leaving) * ONE * (entry >= heavy)
    if not joins_upper:
        entry = (_size(entries, smallest) + 1) * ONE + entries[np.uint64(centre)] % ONE
        _copy(entries, centre + 1, entries, centre, smallest - centre - 1)
        entries[np.uint64(smallest - 1)] = entry
    if stop < end:
        _copy(entries, leaving, spare, 0, stop - leaving)
        _copy(entries, stop, entries, leaving, end - stop)
        _copy(spare, 0, entries, leaving + end - stop, stop - leaving)

    n_parts = 0
    while start < end:
        spare[np.uint64(n_parts)] = start
        start, n_parts = start + _size(entries, start), n_parts + 1
    return n_parts


@helper
def _smallest_child(entries: Array, node: int, stop: int) -> int:
    smallest = child = node + 1
    while child < stop:
        smallest = child if _size(entries, child) < _size(entries, smallest) else smallest
        child += _size(entries, child)
    return smallest


@helper
def _copy(source: Array, start: int, target: Array, to: int, count: int) -> None:
    for step in range(count):
        target[np.uint64(to + step)] = source[np.uint64(start + step)]


@helper
def _halve(starts: Array, n_parts: int, above: int, level: Array) -> None:
    """Give the gap before each part the level at which halving the list of parts comes to it."""
    for part in range(1, n_parts):
        low, middle, high, depth = 0, n_parts >> 1, n_parts, 1
        while middle != part:
            low, high = (middle, high) if middle < part else (low, middle)
            middle, depth = (low + high) >> 1, depth + 1
        level[np.uint64(starts[np.uint64(part)])] = above + depth
