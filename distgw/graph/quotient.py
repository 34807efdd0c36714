"""Graphs made from a partition: between its communities, and inside them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.core.union_find import root_of
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

ARCS_AHEAD = 24
ARCS_PER_TILE = 1 << 24
"""A kernel takes well under a second for a tile, so an interrupt is soon heard."""


class Quotient(NamedTuple):
    """Nodes, or groups of them, with the volume that they have in the whole graph."""

    links: CSR
    """Its rows need not be sorted."""
    volume: Array

    def contracted(self, membership: Array) -> "Quotient":
        """A node for each community."""
        volume = np.bincount(membership, self.volume)
        return Quotient(outward_links(self.links, membership, membership), frozen(volume))

    def inside(self, membership: Array) -> "Quotient":
        """The same nodes, without the edges between communities."""
        links = CSR(*map(np.empty_like, self.links))
        n_arcs = _keep_inside(self.links, frozen(membership), links)
        return Quotient(_trimmed(links, n_arcs), self.volume)

    def connected(self, membership: Array) -> Array:
        """The partition with each community split into its connected pieces."""
        parent = singletons(len(membership))
        for tile in tiles(self.links):
            _join_inside(*tile, frozen(membership), parent)
        return _numbered_trees(parent)


def tiles(graph: CSR) -> list[tuple[CSR, int]]:
    """Views of consecutive rows with about `ARCS_PER_TILE` arcs, each with its first node."""
    inner = np.searchsorted(
        graph.offsets, range(ARCS_PER_TILE, len(graph.neighbors), ARCS_PER_TILE)
    )
    bounds = pairwise([0, *inner.tolist(), len(graph.offsets) - 1])
    return [(graph._replace(offsets=graph.offsets[a : b + 1]), a) for a, b in bounds]


def singletons(n_nodes: int) -> Array:
    return np.arange(n_nodes, dtype=np.int32)


def count(membership: Array) -> int:
    """The number of communities, which are numbered from 0 without gaps."""
    return int(membership.max()) + 1


def common_parts(first: Array, second: Array) -> Array:
    """The partition that keeps nodes together where both of these do."""
    return pd.factorize(first.astype(np.int64) << 32 | second)[0].astype(np.int32)


def owner_of(parts: Array, membership: Array) -> Array:
    """The community of each part, given parts that each lie in one."""
    owner = np.empty(count(parts), np.int32)
    owner[parts] = membership
    return owner


def outward_links(graph: CSR, groups: Array, membership: Array) -> CSR:
    """The weight from each group of nodes, which lies in one community, to each other community."""
    n_arcs = len(graph.neighbors)
    links = CSR(
        np.empty(count(groups) + 1, np.int64), np.empty(n_arcs + 1, np.int32), np.empty(n_arcs)
    )
    groups, membership, tally = frozen(groups), frozen(membership), np.zeros(count(membership))
    order, ends = _sorted_by(groups, len(links.offsets) - 1), (0, 0)
    links.offsets[0] = 0
    for rows, first in tiles(graph):
        span = first, first + len(rows.offsets) - 1
        ends = _sum_links(graph, order, span, groups, membership, tally, links, ends)
    return _trimmed(links, ends[0])


def _trimmed(links: CSR, n_arcs: int) -> CSR:
    """Views, not copies: the pages that were never written take no memory."""
    return CSR(links.offsets, links.neighbors[:n_arcs], links.weights[:n_arcs]).frozen()


@kernel
def renumbered(labels: Array) -> Array:
    """Labels below `len(labels)`, numbered from 0 in order of appearance."""
    number, membership = np.full(len(labels), -1, np.int32), np.empty(len(labels), np.int32)
    n_seen = 0
    for node in range(len(labels)):
        if number[labels[node]] < 0:
            number[labels[node]] = n_seen
            n_seen += 1
        membership[node] = number[labels[node]]
    return membership


@helper
def community_ahead(graph: CSR, arc: Integer, membership: Array) -> Integer:
    """The community that an arc leads to. That of a later arc starts to load meanwhile."""
    last = np.uint64(len(graph.neighbors) - 1)
    prefetch(membership, graph.neighbors[min(arc + np.uint64(ARCS_AHEAD), last)])
    return np.uint32(membership[neighbor(graph, arc)])


@helper
def tally_arcs(
    graph: CSR, node: Integer, membership: Array, tally: Array, met: Array, n_met: Integer
) -> Integer:
    """Add a node's arcs to the `tally` of each community, and list new ones from `met[n_met]`.

    There is no branch to mispredict, so the loads of many arcs overlap.
    """
    for arc in arcs_of(graph, node):
        community = community_ahead(graph, arc, membership)
        met[np.uint64(n_met)] = community
        n_met += tally[community] == 0
        tally[community] += weight(graph, arc)
    return n_met


@kernel
def cut_weights(graph: CSR, membership: Array, n_communities: int) -> Array:
    """The weight of the edges that leave each community."""
    cut = np.zeros(n_communities)
    for node in range(len(membership)):
        leaving = 0.0
        for arc in arcs_of(graph, node):
            leaving += weight(graph, arc) * (membership[neighbor(graph, arc)] != membership[node])
        cut[membership[node]] += leaving
    return cut


@kernel
def _sum_links(
    graph: CSR,
    order: Array,
    span: tuple[int, int],
    groups: Array,
    membership: Array,
    tally: Array,
    links: CSR,
    ends: tuple[int, int],
) -> tuple[int, int]:
    """Take in a `span` of the nodes in `order`. The finished rows and the open one have `ends`."""
    n_arcs, n_met = ends
    for place in range(*span):
        node = order[place]
        prefetch(graph.offsets, order[min(place + 8, len(order) - 1)])
        prefetch(graph.neighbors, graph.offsets[order[min(place + 4, len(order) - 1)]])
        n_met = tally_arcs(graph, node, membership, tally, links.neighbors, n_met)
        if place + 1 == len(order) or groups[order[place + 1]] != groups[node]:
            for slot in range(n_arcs, n_met):
                other = np.uint32(links.neighbors[slot])
                links.neighbors[n_arcs], links.weights[n_arcs] = other, tally[other]
                n_arcs += other != membership[node]
                tally[other] = 0
            n_met = links.offsets[groups[node] + 1] = n_arcs
    return n_arcs, n_met


@kernel
def _sorted_by(groups: Array, n_groups: int) -> Array:
    start, order = np.zeros(n_groups + 1, np.int32), np.empty(len(groups), np.int32)
    for group in groups:
        start[group + 1] += 1
    for group in range(n_groups):
        start[group + 1] += start[group]
    for node, group in enumerate(groups):
        order[start[group]] = node
        start[group] += 1
    return order


@kernel
def _keep_inside(graph: CSR, membership: Array, links: CSR) -> int:
    n_arcs = links.offsets[0] = 0
    for node in range(len(membership)):
        for arc in arcs_of(graph, node):
            links.neighbors[n_arcs] = graph.neighbors[arc]
            if len(graph.weights):
                links.weights[n_arcs] = graph.weights[arc]
            n_arcs += membership[neighbor(graph, arc)] == membership[node]
        links.offsets[node + 1] = n_arcs
    return n_arcs


@kernel
def _join_inside(rows: CSR, first_node: int, membership: Array, parent: Array) -> None:
    """Union-find over the edges within communities. A tree's root is its lowest node."""
    for row in range(len(rows.offsets) - 1):
        node = first_node + row
        root = np.uint32(root_of(parent, node))
        for arc in arcs_of(rows, row):
            other = neighbor(rows, arc)
            if (other < node) & (membership[other] == membership[node]) & (parent[other] != root):
                other_root = np.uint32(root_of(parent, other))
                parent[max(root, other_root)] = root = min(root, other_root)


@kernel
def _numbered_trees(parent: Array) -> Array:
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]
    return renumbered(parent)
