"""Bringing a partition down to a given number of communities."""

import math

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.core.union_find import root_of
from distgw.graph.csr import arcs_of, neighbor, weight
from distgw.graph.quotient import Quotient, renumbered, singletons

SHARE_PER_ROUND = 0.2
"""Of the surplus communities. A constant share keeps the work near-linear, even on a star."""


def reduced(network: Quotient, membership: Array, n_communities: int, penalty: float) -> Array:
    """Merge the communities whose merging loses least modularity, until `n_communities` remain."""
    network = network.contracted(membership)
    merges = singletons(len(network.volume))
    while (surplus := len(network.volume) - n_communities) > 0:
        partner, gain = _best_partners(network, penalty, np.argsort(network.volume, kind="stable"))
        order = np.argsort(-gain, kind="stable")
        ends = np.column_stack([order, partner[order]])
        groups, _ = joined(len(order), ends, math.ceil(SHARE_PER_ROUND * surplus))
        network, merges = network.contracted(groups), groups[merges]
    return merges[membership]


@kernel
def joined(n_nodes: int, ends: Array, most: int) -> tuple[Array, Array]:
    """Join the nodes in each row of `ends`, in turn, until there have been `most` merges.

    Returns the membership, and the rows that brought a merge about.
    """
    parent, rows = np.empty(n_nodes, np.int32), np.empty(most, np.int64)
    for node in range(n_nodes):
        parent[node] = node
    n_merges = 0
    for row in range(len(ends)):
        root, other = root_of(parent, ends[row, 0]), root_of(parent, ends[row, 1])
        if root != other and n_merges < most:
            parent[root], rows[n_merges] = other, row
            n_merges += 1
    for node in range(n_nodes):
        parent[node] = root_of(parent, node)
    return renumbered(parent), rows[:n_merges]


@kernel
def _best_partners(network: Quotient, penalty: float, by_volume: Array) -> tuple[Array, Array]:
    """A node without neighbours goes with the next smaller node, or the second smallest."""
    graph, volume = network
    partner, gain = np.empty(len(volume), np.int32), np.empty(len(volume))
    for rank, node in enumerate(by_volume):
        partner[node] = by_volume[abs(rank - 1)]
        alone = graph.offsets[node] == graph.offsets[node + 1]
        gain[node] = -penalty * volume[node] * volume[partner[node]] if alone else -np.inf
        for arc in arcs_of(graph, node):
            other = neighbor(graph, arc)
            merging = weight(graph, arc) - penalty * volume[node] * volume[other]
            if merging > gain[node]:
                partner[node], gain[node] = other, merging
    return partner, gain
