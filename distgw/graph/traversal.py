"""Searches from a node: components and shortest paths."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper, kernel
from distgw.core.heap import Heap, is_empty, offer, pop
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor, weight


class Components(NamedTuple):
    """Component c is `order[starts[c]:starts[c + 1]]`, breadth first from its lowest node."""

    order: Array
    starts: Array
    label: Array
    """Each node's component."""


@helper
def search(graph: CSR, source: int, depth: Array, order: Array, start: int, stop: int) -> int:
    """Visit the nodes whose `depth` is -1, from `source`, listing them in `order` from `start`.

    Ends early once the list reaches `stop`, which on a dense graph spares most of the arcs.
    Returns where the list ends.
    """
    order[start], depth[source] = source, 0
    done, end = start, start + 1
    while done < end < stop:
        node = np.uint32(order[done])
        prefetch(graph.offsets, order[min(done + 16, end - 1)])
        prefetch(graph.neighbors, graph.offsets[order[min(done + 8, end - 1)]])
        done += 1
        for arc in arcs_of(graph, node):
            other = neighbor(graph, arc)
            if depth[other] < 0:
                depth[other], order[end] = depth[node] + 1, other
                end += 1
    return end


@kernel
def components(graph: CSR) -> Components:
    n_nodes = len(graph.offsets) - 1
    depth, order = np.full(n_nodes, -1, np.int32), np.empty(n_nodes, np.int32)
    starts, label = np.zeros(n_nodes + 1, np.int64), np.empty(n_nodes, np.int32)
    count = 0
    for node in range(n_nodes):
        if depth[node] < 0:
            starts[count + 1] = search(graph, node, depth, order, starts[count], n_nodes)
            for place in range(starts[count], starts[count + 1]):
                label[order[place]] = count
            count += 1
    return Components(order, starts[: count + 1].copy(), label)


def shortest_lengths(graph: CSR, source: int, targets: Array) -> Array:
    """Of the shortest paths, on which an edge is 1 / weight long. Infinite where there is none."""
    n_nodes = len(graph.offsets) - 1
    if len(graph.weights):
        return _dijkstra(graph, source, Heap.empty(n_nodes))[targets]
    depths = _depths(graph, source)[targets]
    return np.where(depths < 0, np.inf, depths)


@kernel
def _depths(graph: CSR, source: int) -> Array:
    depth = np.full(len(graph.offsets) - 1, -1, np.int32)
    search(graph, source, depth, np.empty_like(depth), 0, len(depth))
    return depth


@kernel
def _dijkstra(graph: CSR, source: int, heap: Heap) -> Array:
    length = np.full(len(graph.offsets) - 1, np.inf)
    length[source] = 0
    offer(heap, source, 0.0)
    while not is_empty(heap):
        node = pop(heap)
        prefetch(graph.neighbors, graph.offsets[heap.nodes[1]])
        for arc in arcs_of(graph, node):
            other, by_node = neighbor(graph, arc), length[node] + 1 / weight(graph, arc)
            if by_node < length[other]:
                length[other] = by_node
                offer(heap, other, by_node)
    return length
