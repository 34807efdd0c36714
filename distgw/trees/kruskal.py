"""The spanning forest of greatest weight, by Kruskal's algorithm."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.graph.csr import CSR, upper_half


class MaximumForest(NamedTuple):
    sources: Array
    targets: Array
    weights: Array
    """Of all the graph's edges, heaviest first."""
    in_forest: Array
    """Which of those edges the forest has."""
    bottleneck: Array
    """The least weight on each node's way to the leader of its component. A leader lies in the
    larger side of every merge, so in the bulk of the graph. Its own bottleneck is infinite."""


def listed_edges(rows: CSR, first_node: int = 0) -> tuple[Array, Array, Array]:
    """The sources, targets and any weights of the edges from these rows to later nodes."""
    offsets, targets, weights = upper_half(rows.frozen(), first_node)
    nodes = np.arange(first_node, first_node + len(offsets) - 1, dtype=np.int32)
    return frozen(np.repeat(nodes, np.diff(offsets))), frozen(targets), frozen(weights)


def maximum_forest(graph: CSR) -> MaximumForest:
    sources, targets, weights = listed_edges(graph)
    n_nodes = len(graph.offsets) - 1
    weights = weights if len(weights) else np.ones(len(targets))
    order = np.argsort(-weights, kind="stable")
    edges = [frozen(column[order]) for column in (sources, targets, weights)]
    return MaximumForest(*edges, *map(frozen, _merge(n_nodes, *edges)))


@kernel
def _merge(n_nodes: int, sources: Array, targets: Array, weights: Array) -> tuple[Array, Array]:
    # Without path compression, the last link on a node's way to its leader is its bottleneck.
    leader, size = np.arange(n_nodes).astype(np.int32), np.ones(n_nodes, np.int32)
    in_forest, bottleneck = np.zeros(len(sources), np.bool_), np.full(n_nodes, np.inf)
    for edge in range(len(sources)):
        small, large = _leader_of(leader, sources[edge]), _leader_of(leader, targets[edge])
        if small != large:
            if size[small] > size[large]:
                small, large = large, small
            leader[small], bottleneck[small], in_forest[edge] = large, weights[edge], True
            size[large] += size[small]
    for node in range(n_nodes):
        above = node
        while leader[above] != above:
            bottleneck[node], above = min(bottleneck[node], bottleneck[above]), leader[above]
    return in_forest, bottleneck


@helper
def _leader_of(leader: Array, node: Integer) -> Integer:
    while leader[node] != node:
        node = leader[node]
    return node
