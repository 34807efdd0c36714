"""Breadth-first search, and the components that it finds."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper, kernel
from distgw.core.machine import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor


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
