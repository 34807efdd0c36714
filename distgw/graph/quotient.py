"""Graphs made from a partition: between its communities, and inside them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

ARCS_AHEAD = 24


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
    tally = np.zeros(count(membership))
    return _trimmed(links, _sum_links(graph, frozen(groups), frozen(membership), tally, links))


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
def tally_arcs(
    graph: CSR, node: Integer, membership: Array, tally: Array, met: Array, n_met: Integer
) -> Integer:
    """Add a node's arcs to the `tally` of each community, and list new ones from `met[n_met]`.

    There is no branch to mispredict, so the loads of many arcs overlap.
    """
    last = np.uint64(len(graph.neighbors) - 1)
    for arc in arcs_of(graph, node):
        prefetch(membership, graph.neighbors[min(arc + np.uint64(ARCS_AHEAD), last)])
        community = np.uint32(membership[neighbor(graph, arc)])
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
def _sum_links(graph: CSR, groups: Array, membership: Array, tally: Array, links: CSR) -> int:
    order = _sorted_by(groups, len(links.offsets) - 1)
    n_arcs = n_met = links.offsets[0] = 0
    for place, node in enumerate(order):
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
    return n_arcs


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
