"""Kernels that shrink a graph before it is cut, and polish the cut afterwards.

Both are label propagation under a size limit, as in Meyerhenke, Sanders and Schulz, "Partitioning
Complex Networks via Size-constrained Clustering".
"""

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.core.random import bits, fraction
from distgw.graph.csr import CSR
from distgw.graph.quotient import tally_arcs


@kernel
def spread_labels(
    graph: CSR, size: Array, label: Array, load: Array, limit: int, key: np.uint64
) -> Array:
    """Move each node once, to the label with the most edge weight to it and room under `limit`.

    Returns each node's heaviest label, whether or not that had room, or -1 for an isolated node.
    """
    connection, seen = np.zeros(len(load)), np.empty(len(load) + 1, np.uint32)
    favorite = np.full(len(label), -1, np.int32)
    for node in range(len(label)):
        n_seen = tally_arcs(graph, node, label, connection, seen, 0)
        own = best = label[node]
        load[own] -= size[node]
        best_connection = connection[own] if load[own] + size[node] <= limit else -1.0
        most, node_key = 0.0, bits(key, node)
        for other in seen[:n_seen]:
            strength = connection[other] * (1 + 1e-9 * (fraction(bits(node_key, other)) - 0.5))
            connection[other] = 0
            if strength > most:
                most, favorite[node] = strength, other
            if strength > best_connection and load[other] + size[node] <= limit:
                best, best_connection = np.int32(other), strength
        label[node] = best
        load[best] += size[node]
    return favorite


@kernel
def group_singletons(size: Array, label: Array, load: Array, limit: int, favorite: Array) -> None:
    """Group single nodes whose best label is full, such as a star's leaves, and isolated ones."""
    group_of_label = np.full(len(load) + 1, -1, np.int32)
    for node in range(len(label)):
        if load[label[node]] == size[node]:
            host = group_of_label[favorite[node]]
            if host >= 0 and load[host] + size[node] <= limit:
                load[host] += size[node]
                label[node] = host
            else:
                group_of_label[favorite[node]] = label[node]


@kernel
def rebalance(size: Array, label: Array, load: Array, limit: int) -> None:
    """Move nodes to the lightest part, from parts over the limit or while a part is empty."""
    lightest = load.argmin()
    for node in range(len(label)):
        own, then = load[label[node]], load[lightest] + size[node]
        if (own > limit or load[lightest] == 0) and then < own:
            load[label[node]] -= size[node]
            label[node], load[lightest] = lightest, then
            lightest = load.argmin()
