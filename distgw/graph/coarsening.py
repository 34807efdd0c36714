"""Kernels that shrink a graph before it is cut, and polish the cut afterwards.

Both are label propagation under a size limit, as in Meyerhenke, Sanders and Schulz, "Partitioning
Complex Networks via Size-constrained Clustering". Weights count by their absolute value.
"""

import numpy as np

from distgw.core.arrays import Array, Ragged
from distgw.core.compiled import kernel
from distgw.core.random import bits, fraction
from distgw.graph.csr import CSR, arcs_of, neighbor, weight


@kernel
def spread_labels(
    graph: CSR, size: Array, label: Array, load: Array, limit: int, key: np.uint64
) -> Array:
    """Move each node once, to the label that pulls it most and has room under `limit`.

    Returns the label that pulled each node most, with room or not; -1 for isolated nodes.
    """
    pull, met = np.zeros(len(load)), np.empty(len(load) + 1, np.uint32)
    favorite = np.full(len(label), -1, np.int32)
    for node in range(len(label)):
        n_met = 0
        for arc in arcs_of(graph, node):
            other = np.uint32(label[neighbor(graph, arc)])
            met[n_met] = other
            n_met += pull[other] == 0
            pull[other] += abs(weight(graph, arc))
        own = best = label[node]
        load[own] -= size[node]
        best_pull = pull[own] if load[own] + size[node] <= limit else -1.0
        most, node_key = 0.0, bits(key, node)
        for other in met[:n_met]:
            strength = pull[other] * (1 + 1e-9 * (fraction(bits(node_key, other)) - 0.5))
            pull[other] = 0
            if strength > most:
                most, favorite[node] = strength, other
            if strength > best_pull and load[other] + size[node] <= limit:
                best, best_pull = np.int32(other), strength
        label[node] = best
        load[best] += size[node]
    return favorite


@kernel
def gather_strays(size: Array, label: Array, load: Array, limit: int, favorite: Array) -> None:
    """Join lone nodes that want the same full label, as a star's leaves do, and isolated ones."""
    gathering = np.full(len(load) + 1, -1, np.int32)
    for node in range(len(label)):
        if load[label[node]] == size[node]:
            host = gathering[favorite[node]]
            if host >= 0 and load[host] + size[node] <= limit:
                load[host] += size[node]
                label[node] = host
            else:
                gathering[favorite[node]] = label[node]


@kernel
def even_out(size: Array, label: Array, load: Array, limit: int) -> None:
    """Move nodes to the lightest part, from parts over the limit or while a part is empty."""
    lightest = load.argmin()
    for node in range(len(label)):
        own, then = load[label[node]], load[lightest] + size[node]
        if (own > limit or load[lightest] == 0) and then < own:
            load[label[node]] -= size[node]
            label[node], load[lightest] = lightest, then
            lightest = load.argmin()


@kernel
def contract(graph: CSR, label: Array, clusters: Ragged) -> CSR:
    """The graph of the clusters. Its rows are not sorted."""
    n_clusters = len(clusters.offsets) - 1
    room = min(len(graph.neighbors), n_clusters**2) + 1
    offsets, neighbors, weights = (
        np.zeros(n_clusters + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room),
    )
    pull, count = np.zeros(n_clusters), 0
    for cluster in range(n_clusters):
        pull[cluster] = 1  # So that it is never listed as its own neighbour.
        for node in clusters.values[clusters.offsets[cluster] : clusters.offsets[cluster + 1]]:
            for arc in arcs_of(graph, node):
                other = np.uint32(label[neighbor(graph, arc)])
                neighbors[count] = other
                count += pull[other] == 0
                pull[other] += abs(weight(graph, arc))
        for place in range(offsets[cluster], count):
            weights[place], pull[neighbors[place]] = pull[neighbors[place]], 0
        offsets[cluster + 1], pull[cluster] = count, 0
    return CSR(offsets, neighbors[:count], weights[:count])


@kernel
def cut_weight(graph: CSR, label: Array) -> float:
    total = 0.0
    for node in range(len(label)):
        for arc in arcs_of(graph, node):
            total += weight(graph, arc) * (label[neighbor(graph, arc)] != label[node])
    return total / 2
