"""Groups of strongly joined nodes, which become the nodes of a multigrid's next level.

Merging two nodes is the MMF rotation that keeps the null vector in the survivor. Here the pairs
are not chosen for their Frobenius loss, but so that no smooth vector differs much between them.
The merit of a pair is that of Napov and Notay, "An Algebraic Multigrid Method with Guaranteed
Convergence Rate": the link's weight over the harmonic mean of the two volumes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.graph.csr import CSR, arcs_of, neighbor, strengths, weight
from distgw.graph.quotient import outward_links
from distgw.linalg.conjugate_gradients import IndefiniteError

# These were fitted on 14 graphs: citations, roads, grids and k-NN graphs, some with log-normal
# weights. Only STRONG matters much: at 0.25, weights of sigma 4 take 1.7 times the iterations.
STRONG = 0.6
"""Two groups may merge along a link with this share of the heaviest edge of one of them."""
FAIR = 0.5
"""A node takes a free partner that has this share of the merit of its best neighbour."""
CLEARLY_BETTER = 1.3
"""Of nearly equal partners the first wins, which keeps the groups of a regular mesh aligned."""
DOMINANT = 0.3
"""Smoothing alone solves for a node that has this share of its diagonal in excess."""
SHRINK, MAX_PAIRINGS = 2.8, 3

FREE, GROUND = -2, -1


class Conductances(NamedTuple):
    """The Laplacian of `links` plus a diagonal. Any symmetric matrix can be written so."""

    links: CSR
    excess: Array
    """Each row's sum: its node's conductance to the ground."""

    def diagonal(self) -> Array:
        return np.asarray(self.excess + strengths(self.links))

    def multiply(self, vectors: Array) -> Array:
        """The product with some columns. It is taken from differences, so nothing cancels."""
        product = np.empty(vectors.shape[::-1])
        for column, result in zip(vectors.T, product, strict=True):
            _multiply(self, frozen(column), result)
        return np.ascontiguousarray(product.T)


class Coarsening(NamedTuple):
    network: Conductances
    diagonal: Array
    group: Array
    """Each node's node in the next network, or one past the last if it is held at the ground."""
    coarse: Conductances


def coarsenings(network: Conductances, min_nodes: int) -> Iterator[Coarsening]:
    """Ever smaller networks, down to `min_nodes`. They are sums, so no weak link is rounded off."""
    while len(network.excess) > min_nodes:
        diagonal = network.diagonal()
        if (diagonal < 0).any():
            raise IndefiniteError("The matrix is not positive definite.")
        group, coarse = _aggregate(network, diagonal)
        yield Coarsening(network, diagonal, group, coarse)
        network = coarse


def _aggregate(network: Conductances, volume: Array) -> tuple[Array, Conductances]:
    """Pair the nodes, and pair the pairs, until few enough are left."""
    heaviest, whole = _heaviest_edges(network.links), np.arange(len(volume), dtype=np.int32)
    is_grounded = (network.excess >= DOMINANT * volume) | (heaviest == 0)
    group = np.where(is_grounded, GROUND, FREE).astype(np.int32)
    for _ in range(MAX_PAIRINGS):
        heaviest = _match(network.links, 1 / np.maximum(volume, 1e-300), heaviest, group)
        n_groups = len(heaviest)
        network, volume = _contracted(network, group, n_groups), _totals(group, volume, n_groups)
        whole = np.append(group, np.int32(n_groups))[whole]
        if SHRINK * n_groups <= len(whole):
            break
        group = np.full(n_groups, FREE, np.int32)
    return frozen(whole), network


def _contracted(network: Conductances, group: Array, n_groups: int) -> Conductances:
    links, excess = (
        outward_links(network.links, group, group),
        _totals(group, network.excess, n_groups),
    )
    if len(links.offsets) > n_groups + 1:
        links = _without_ground(links, excess).frozen()
    return Conductances(links, frozen(excess))


def _totals(group: Array, values: Array, n_groups: int) -> Array:
    return np.bincount(group, values)[:n_groups]


@kernel
def _without_ground(links: CSR, excess: Array) -> CSR:
    """All rows but the last. The arcs that lead to it are added to the `excess`."""
    offsets, count = np.zeros(len(excess) + 1, np.int64), 0
    neighbors, weights = np.empty_like(links.neighbors), np.empty_like(links.weights)
    for node in range(len(excess)):
        for arc in arcs_of(links, node):
            if links.neighbors[arc] == len(excess):
                excess[node] += links.weights[arc]
            else:
                neighbors[count], weights[count] = links.neighbors[arc], links.weights[arc]
                count += 1
        offsets[node + 1] = count
    return CSR(offsets, neighbors[:count], weights[:count])


@kernel
def _heaviest_edges(links: CSR) -> Array:
    heaviest = np.zeros(len(links.offsets) - 1)
    for node in range(len(heaviest)):
        for arc in arcs_of(links, node):
            heaviest[node] = max(heaviest[node], weight(links, arc))
    return heaviest


@kernel
def _match(links: CSR, lightness: Array, heaviest: Array, group: Array) -> Array:
    """Put each free node in a pair, or else in its best neighbour's group, or else alone.

    Returns the heaviest edge of each group. The ground gets the number after the last group's.
    """
    best_arc, merged, count = np.full(len(group), -1), np.zeros(len(group)), 0
    for node in range(len(group)):
        if group[node] == FREE:
            best_arc[node], partner = _partners(links, lightness, heaviest, group, node)
            if partner >= 0:
                group[node] = group[partner] = count
                merged[count] = max(heaviest[node], heaviest[partner])
                count += 1
    for node in range(len(group)):
        if group[node] == FREE:
            arc = best_arc[node]
            own = group[neighbor(links, arc)] if arc >= 0 else FREE
            if own < 0 or weight(links, arc) < STRONG * min(heaviest[node], merged[own]):
                own, count = count, count + 1
            group[node], merged[own] = own, max(merged[own], heaviest[node])
    for node in range(len(group)):
        if group[node] == GROUND:
            group[node] = count
    return merged[:count]


@helper
def _partners(
    links: CSR, lightness: Array, heaviest: Array, group: Array, node: int
) -> tuple[Integer, Integer]:
    """The arc to a node's best neighbour, and a free neighbour that is good enough; or -1."""
    best, best_free, best_arc, partner = 0.0, 0.0, np.int64(-1), np.int64(-1)
    for arc in arcs_of(links, node):
        other, link = neighbor(links, arc), weight(links, arc)
        if group[other] != GROUND and link >= STRONG * min(heaviest[node], heaviest[other]):
            merit = link * (lightness[node] + lightness[other])
            if merit > best:
                best, best_arc = merit, np.int64(arc)
            if group[other] == FREE and merit > CLEARLY_BETTER * best_free:
                best_free, partner = merit, np.int64(other)
    return best_arc, partner if best_free >= FAIR * best else -1


@kernel
def _multiply(network: Conductances, vector: Array, product: Array) -> None:
    links = network.links
    for node in range(len(vector)):
        total = network.excess[node] * vector[node]
        for arc in arcs_of(links, node):
            total += weight(links, arc) * (vector[node] - vector[neighbor(links, arc)])
        product[node] = total
