"""Which nodes to eliminate, so that walks become quick with little fill."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.graph.csr import CSR, strengths
from distgw.trees.elimination import Eliminated, eliminate, independent_set

MAX_WORK, FREE_WORK = 1500, 1 << 26
"""Elimination may touch this many arcs for each node and edge, plus the free ones."""

MAX_FILL, FREE_ARCS = 4, 1 << 21
"""It may keep this many times the graph's arcs, plus the free ones."""

THIN_DEGREES = (3, 8, 16, 32, 64, 128, 256, 512)
"""In turn, the degrees up to which any node is eliminated. This is what shortens a strip."""

TRAP_VISITS = 4
"""A node is a trap if walks would visit it this many times the square of its degree."""

FILLS_PER_ROUND = 1 << 26


class Reduction(NamedTuple):
    """What is left of a graph after some rounds of elimination."""

    rest: CSR
    rounds: tuple[Eliminated, ...] = ()
    work: int = 0
    """The arcs that those rounds touched."""


def max_arcs(n_edges: int) -> int:
    """The most arcs that a reduction holds."""
    return MAX_FILL * 2 * n_edges + FREE_ARCS


def reductions(graph: CSR, bottleneck: Array) -> Iterator[Reduction]:
    """Ever smaller graphs that are worth a trial walk, until the work or the fill runs out."""
    n_nodes, n_edges = len(bottleneck), len(graph.neighbors) // 2
    if not len(graph.weights):
        graph = graph._replace(weights=frozen(np.ones(2 * n_edges)))
    rounds: list[Eliminated] = []
    work, room = 0, max_arcs(n_edges)
    for thin_degree in THIN_DEGREES:
        n_before, is_full = len(rounds), False
        max_work = min(max(2 * work, 64 * (n_nodes + n_edges)), MAX_WORK * (n_nodes + n_edges))
        while work < max_work + FREE_WORK * thin_degree // THIN_DEGREES[-1]:
            strength = frozen(strengths(graph))
            nodes = _next_round(graph, strength, bottleneck, thin_degree)
            if not len(nodes):
                break
            smaller, eliminated = eliminate(graph, strength, nodes, room)
            if is_full := smaller is None:
                break
            work += (
                n_nodes + len(graph.neighbors) + int((np.diff(eliminated.rows.offsets) ** 2).sum())
            )
            graph, room = smaller, room - len(eliminated.rows.neighbors)
            rounds.append(eliminated)
        if len(rounds) > n_before:
            yield Reduction(graph, tuple(rounds), work)
        if is_full:
            return


def rough_visits(strength: Array, bottleneck: Array) -> Array:
    """How often walks visit each node: its strength times its resistance to the root, for which
    the inverse of its bottleneck stands in."""
    with np.errstate(over="ignore"):
        return np.asarray(strength / bottleneck)


def _next_round(graph: CSR, strength: Array, bottleneck: Array, thin_degree: int) -> Array:
    """Independent nodes to eliminate, lowest degrees first. None if it is not worth a round."""
    nodes = np.flatnonzero(strength)
    degrees = np.diff(graph.offsets)[nodes]
    is_trap = rough_visits(strength[nodes], bottleneck[nodes]) >= TRAP_VISITS * degrees**2
    # Large traps wait for their thinner neighbours, unless they are too few to cause much fill.
    is_large = is_trap & (degrees > max(16, 2 * thin_degree))
    if (degrees[is_large] ** 2).sum() > len(graph.neighbors) + FREE_ARCS // 8:
        is_trap &= ~is_large
    is_thin = degrees <= thin_degree
    if not is_trap.any() and 100 * is_thin.sum() < len(nodes):
        return nodes[:0]
    wanted = is_trap | is_thin
    nodes = independent_set(graph, nodes[wanted][np.argsort(degrees[wanted], kind="stable")])
    fills = np.cumsum(np.diff(graph.offsets)[nodes] ** 2)
    return nodes[fills <= max(FILLS_PER_ROUND, 4 * len(graph.neighbors))]
