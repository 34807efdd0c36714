"""Orders of a forest's nodes, found from its parent array without recursion or child lists."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel


class Intervals(NamedTuple):
    """A preorder, in which v's subtree has the ranks from `first[v]` to `first[v] + size[v]`."""

    first: Array
    size: Array


@kernel
def bottom_up(parent: Array) -> Array:
    """All nodes but the roots, children before parents.

    Leaves are peeled through a queue that is written without a branch, so that the processor
    overlaps the cache misses of many nodes.
    """
    waiting = np.zeros(len(parent), np.uint32)
    for node in range(len(parent)):
        waiting[np.uint32(parent[node])] += 1  # A root waits for itself, and is never peeled.
    order = np.empty(len(parent) + 1, np.uint32)
    done = end = 0
    for node in range(len(parent)):
        order[end] = node
        end += waiting[node] == 0
    while done < end:
        above = np.uint32(parent[order[done]])
        waiting[above] -= 1
        order[end] = above
        done, end = done + 1, end + (waiting[above] == 0)
    return order[:end]


@kernel
def subtree_sizes(parent: Array, order: Array) -> Array:
    size = np.ones(len(parent), np.uint32)
    for node in order:
        size[np.uint32(parent[node])] += size[node]
    return size


@kernel
def preorder_intervals(parent: Array) -> Intervals:
    return _intervals(parent, bottom_up(parent))


@kernel
def centred_intervals(parent: Array, component_size: Array) -> Intervals:
    """The intervals of the forest rooted at its centroids, so that no subtree holds over half."""
    order, parent = bottom_up(parent), parent.copy()
    size = subtree_sizes(parent, order)
    # The nodes with more than half below them form the path from each centroid to its root.
    turned, n_turned, n_kept = np.empty_like(order), 0, 0
    for node in order:
        if 2 * size[node] > component_size[node]:
            turned[n_turned], n_turned = node, n_turned + 1
        else:
            order[n_kept], n_kept = node, n_kept + 1
    for node in turned[:n_turned][::-1]:
        above = order[n_kept] = parent[node]
        parent[above], parent[node], n_kept = node, node, n_kept + 1
    return _intervals(parent, order)


@kernel
def _intervals(parent: Array, order: Array) -> Intervals:
    first, size = np.empty(len(parent), np.uint32), np.ones(len(parent), np.uint32)
    for node in order:
        above = np.uint32(parent[node])
        first[node] = size[above]  # For now, counted from the parent's own rank.
        size[above] += size[node]
    taken = 0
    for node in range(len(parent)):
        if parent[node] == node:
            first[node], taken = taken, taken + size[node]
    for node in order[::-1]:
        first[node] += first[np.uint32(parent[node])]
    return Intervals(first, size)
