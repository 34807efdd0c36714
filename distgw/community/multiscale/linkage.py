"""Average linkage on correlation distance, between clusters that share an edge.

With features of unit length, the mean correlation between two clusters is the product of their
mean features, so no distance is ever stored. Each round merges a share of the clusters, those
nearest to a neighbour: the order is nearly that of merging one pair at a time.
"""

import math
from typing import NamedTuple

import numpy as np

from distgw.community.multiscale.merging import SHARE_PER_ROUND, joined
from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.core.union_find import root_of
from distgw.graph.csr import CSR, arcs_of, neighbor
from distgw.graph.quotient import Quotient, count, owner_of, singletons


class Dendrogram(NamedTuple):
    """Merges from the lowest up, each named by a node from either side."""

    n_nodes: int
    ends: Array
    heights: Array

    def after(self, n_merges: int) -> Array:
        """The partition that the first merges make."""
        return joined(self.n_nodes, self.ends, n_merges)[0]

    def at_widest_gap(self) -> Array:
        """The cut through the longest branches, on average over the nodes."""
        return self.after(int(np.cumsum(_gap_changes(self)).argmax()))


def average_linkage(graph: CSR, features: Array) -> Dendrogram:
    n_nodes = len(features)
    network, sums = Quotient(graph, frozen(np.ones(n_nodes))), unit_rows(features)
    member, formed_at = np.arange(n_nodes), np.zeros(n_nodes)
    merges, heights = [np.empty((0, 2), np.int64)], [np.empty(0)]
    while len(network.links.neighbors):
        partner, distance = _nearest(network, sums)
        order = np.argsort(distance, kind="stable")[: np.isfinite(distance).sum()]
        ends = np.column_stack([order, partner[order]])
        groups, rows = joined(len(sums), ends, math.ceil(SHARE_PER_ROUND * len(order)))
        ends = ends[rows]
        # A merge may open an edge to a nearer cluster, but cannot lie below its own parts.
        height = np.maximum(distance[ends[:, 0]], formed_at[ends].max(axis=1))
        merges.append(member[ends])
        heights.append(height)
        formed_at = formed_at[owner_of(groups, singletons(len(groups)))]
        np.maximum.at(formed_at, groups[ends[:, 0]], height)
        member = owner_of(groups, member).astype(np.int64)
        network, sums = network.contracted(groups), _summed(sums, groups, count(groups))
    all_heights = np.concatenate(heights)
    rising = np.argsort(all_heights, kind="stable")
    return Dendrogram(n_nodes, np.concatenate(merges)[rising], all_heights[rising])


def unit_rows(features: Array) -> Array:
    """Rows of unit length in float32, or of zeros."""
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features))
    return np.ascontiguousarray(features / np.where(lengths > 0, lengths, 1)[:, None], np.float32)


@kernel
def arc_products(graph: CSR, features: Array) -> Array:
    """For each arc, the product of the features of its ends."""
    products = np.empty(len(graph.neighbors))
    for node in range(len(features)):
        for arc in arcs_of(graph, node):
            products[arc] = _product(features, node, neighbor(graph, arc))
    return products


@helper
def _product(features: Array, one: Integer, other: Integer) -> np.float32:
    product = np.float32(0)
    for column in range(features.shape[1]):
        product += features[one, column] * features[other, column]
    return product


@kernel
def _nearest(network: Quotient, sums: Array) -> tuple[Array, Array]:
    graph, sizes = network
    partner, distance = np.zeros(len(sums), np.int32), np.full(len(sums), np.inf)
    for node in range(len(sums)):
        for arc in arcs_of(graph, node):
            other = neighbor(graph, arc)
            if other > node:
                apart = 1 - _product(sums, node, other) / (sizes[node] * sizes[other])
                if apart < distance[node]:
                    partner[node], distance[node] = other, apart
                if apart < distance[other]:
                    partner[other], distance[other] = node, apart
    return partner, distance


@kernel
def _summed(features: Array, groups: Array, n_groups: int) -> Array:
    sums = np.zeros((n_groups, features.shape[1]), np.float32)
    for node, group in enumerate(groups):
        for column in range(features.shape[1]):
            sums[group, column] += features[node, column]
    return sums


@kernel
def _gap_changes(tree: Dendrogram) -> Array:
    """How each merge changes the sum, over the nodes, of the length of the branch that is cut."""
    parent, born = np.empty(tree.n_nodes, np.int32), np.zeros(tree.n_nodes, np.int64)
    sizes, changes = np.ones(tree.n_nodes), np.zeros(len(tree.ends) + 1)
    for node in range(tree.n_nodes):
        parent[node] = node
    for merge, height in enumerate(tree.heights):
        one, other = root_of(parent, tree.ends[merge, 0]), root_of(parent, tree.ends[merge, 1])
        for root in (one, other):
            if born[root]:  # A single node is no community, however far it is from the rest.
                gap = sizes[root] * (height - tree.heights[born[root] - 1])
                changes[born[root]] += gap
                changes[merge + 1] -= gap
        parent[one], born[other] = other, merge + 1
        sizes[other] += sizes[one]
    return changes
