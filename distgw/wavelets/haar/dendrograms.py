"""Hierarchies from lists of merges, in SciPy's numbering: merge i makes the cluster n + i."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper, kernel
from distgw.core.errors import InputError
from distgw.core.random import below, bits, fraction
from distgw.core.union_find import root_of
from distgw.graph.csr import CSR, arcs_of, neighbor, weight
from distgw.wavelets.haar.transform import Hierarchy


def merges_of(linkage: Any, n_nodes: int) -> Array:
    """The pairs of clusters that a SciPy linkage merges, checked."""
    table = np.asarray(linkage)
    if table.shape != (n_nodes - 1, 4) or table.dtype.kind not in "fiu":
        raise InputError(
            f"A linkage of {n_nodes:,} nodes holds numbers in the shape ({n_nodes - 1}, 4), and "
            f"this has the shape {table.shape}."
        )
    pairs = table[:, :2]
    each_once = np.array_equal(np.sort(pairs, axis=None), np.arange(pairs.size))
    if not (each_once and (n_nodes + np.arange(len(pairs)) > pairs.T).all()):
        raise InputError("A linkage must merge every cluster once, and only after it is formed.")
    return pairs.astype(np.int32, order="C")


@kernel
def merged_hierarchy(merges: Array, n_nodes: int) -> Hierarchy:
    size = np.ones(n_nodes + len(merges), np.int32)
    for merge in range(len(merges)):
        size[n_nodes + merge] = size[merges[merge, 0]] + size[merges[merge, 1]]
    start, depth = np.empty(len(size), np.int32), np.zeros(len(size), np.int32)
    order, level = np.empty(n_nodes, np.int32), np.zeros(n_nodes, np.int32)
    taken = 0
    for cluster in range(len(size) - 1, -1, -1):
        if depth[cluster] == 0:  # No merge has placed it: it is a whole component.
            start[cluster], taken = taken, taken + size[cluster]
        if cluster < n_nodes:
            order[start[cluster]] = cluster
            continue
        left, right = merges[cluster - n_nodes, 0], merges[cluster - n_nodes, 1]
        start[left], start[right] = start[cluster], start[cluster] + size[left]
        depth[left] = depth[right] = level[start[right]] = depth[cluster] + 1
    return Hierarchy(order, level)


@kernel
def random_merges(graph: CSR, key: np.uint64) -> Array:
    """Merge a random cluster with one next to it, until each component is one cluster.

    Each cluster keeps a ring of the members that may still have a neighbour outside it, and they
    take turns to choose one. A member that finds none leaves the ring for good.
    """
    n_nodes = len(graph.offsets) - 1
    waiting = np.arange(n_nodes, dtype=np.int32)
    leader, name, ring, turn = waiting.repeat(4).reshape(-1, 4).T  # One cache line a node.
    merges = np.empty((n_nodes, 2), np.int32)
    count, n_waiting = 0, n_nodes
    while n_waiting:
        step_key = bits(key, count + n_nodes - n_waiting)
        pick = below(step_key, n_waiting)
        cluster, other = waiting[pick], -1
        if leader[cluster] == cluster:
            other = _adjacent_cluster(graph, cluster, leader, ring, turn, step_key)
        if other < 0:  # It is a whole component, or part of another cluster by now.
            n_waiting -= 1
            waiting[pick] = waiting[n_waiting]
            continue
        merges[count, 0], merges[count, 1] = name[cluster], name[other]
        leader[other], name[cluster], count = cluster, n_nodes + count, count + 1
        ring[turn[cluster]], ring[turn[other]] = ring[turn[other]], ring[turn[cluster]]
    return merges[:count]


@helper
def _adjacent_cluster(
    graph: CSR, cluster: int, leader: Array, ring: Array, turn: Array, key: np.uint64
) -> int:
    """A neighbour of the next member that has one, drawn in proportion to weight; or -1."""
    while True:
        member, chosen, total = ring[turn[cluster]], -1, 0.0
        for arc in arcs_of(graph, member):
            other = root_of(leader, np.int64(neighbor(graph, arc)))
            if other != cluster:
                total += weight(graph, arc)
                chosen = other if fraction(bits(key, arc)) * total <= weight(graph, arc) else chosen
        if chosen >= 0 or member == turn[cluster]:
            turn[cluster] = member
            return chosen
        ring[turn[cluster]] = ring[member]
