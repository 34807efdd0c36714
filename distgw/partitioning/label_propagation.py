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
    """Move each node once, to the label that pulls it most and has room under `limit`.

    Returns the label that pulled each node most, with room or not; -1 for isolated nodes.
    """
    pull, met = np.zeros(len(load)), np.empty(len(load) + 1, np.uint32)
    favorite = np.full(len(label), -1, np.int32)
    for node in range(len(label)):
        n_met = tally_arcs(graph, node, label, pull, met, 0)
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
