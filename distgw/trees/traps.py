"""Which nodes to eliminate, so that walks become quick with little fill."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.graph.csr import CSR, strengths
from distgw.trees.elimination import Eliminated, eliminate, independent_set

FIRST_WORK, MAX_WORK, FREE_WORK = 64, 1500, 1 << 26
"""The arcs that elimination may touch for each node and edge, before the first trial and in all;
and the further ones that any graph can afford."""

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


def reductions(graph: CSR, bottleneck: Array) -> Iterator[Reduction]:
    """Ever smaller graphs that are worth a trial walk, until the work or the fill runs out."""
    n_arcs, size = len(graph.neighbors), len(bottleneck) + len(graph.neighbors) // 2
    if not len(graph.weights):
        graph = graph._replace(weights=frozen(np.ones(n_arcs)))
    rounds: list[Eliminated] = []
    work, room = 0, MAX_FILL * n_arcs + FREE_ARCS
    for thin_degree in THIN_DEGREES:
        # Each degree may double the work, so that a trial comes before much is wasted.
        max_work = min(max(2 * work, FIRST_WORK * size), MAX_WORK * size)
        max_work += FREE_WORK * thin_degree // THIN_DEGREES[-1]
        n_tried = len(rounds)
        while work < max_work and room:
            strength = frozen(strengths(graph))
            nodes = _next_round(graph, strength, bottleneck, thin_degree)
            if not len(nodes):
                break
            smaller, eliminated = eliminate(graph, strength, nodes, room)
            if smaller is None:
                room = 0
                break
            degrees = np.diff(eliminated.rows.offsets)
            work += len(strength) + len(graph.neighbors) + int(degrees @ degrees)
            graph, room = smaller, max(room - int(degrees.sum()), 0)
            rounds.append(eliminated)
        if len(rounds) > n_tried:
            yield Reduction(graph, tuple(rounds), work)


def rough_visits(strength: Array, bottleneck: Array) -> Array:
    """About how often walks visit each node.

    That is its strength times its resistance to the root, for which 1 / bottleneck stands in.
    """
    with np.errstate(over="ignore"):
        return np.asarray(strength / bottleneck)


def _next_round(graph: CSR, strength: Array, bottleneck: Array, thin_degree: int) -> Array:
    """Independent nodes to eliminate, lowest degrees first. Empty if a round is not worth it."""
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
