"""The default method's core: grow the seeds into a cohesive core, and fill it in."""

import numpy as np

from distgw.community.local.affinity import (
    AFFINITY,
    DAMPING,
    Affinities,
    clear_affinities,
    credit_neighbors,
    inverse_root_strength,
)
from distgw.community.local.connectivity import count_pieces
from distgw.community.local.sweep import Sweep, add, trim
from distgw.community.local.workspace import Workspace
from distgw.core.arrays import Integer
from distgw.core.compiled import helper, kernel
from distgw.core.heap import clear, is_empty, offer, pop
from distgw.graph.csr import CSR, arcs_of, degree, neighbor, weight

SIZE_COST = 0.15
"""Scores are divided by the size to this power: twice the nodes must be 11% better."""

SHARED_NEIGHBOR_WORTH = 4.0
"""A neighbour shared with a seed, in edges, before it is discounted by both of their strengths."""

HUB_DEGREE, MAX_PATHS_PER_SEED = 5000, 1 << 18
"""Growth passes over hubs, whose edges say little and cost much. Filling may still take them."""

PATIENCE, MIN_SEARCH, LONGEST_WAIT_TO_MEET = 3, 60, 1000
FILLING_ROUNDS = 4


@kernel
def grow_core(graph: CSR, space: Workspace, min_size: int, max_size: int, n_seeds: int) -> int:
    """Add the node of highest affinity again and again, and trim to the most cohesive prefix."""
    heap, sweep, _, affinities, leader, _ = space
    trim(sweep, n_seeds, 0)
    for place in range(n_seeds):
        _credit_second_neighbors(graph, affinities, sweep.nodes[place])
    size = n_pieces = 0
    inside = mass = 0.0
    best_size, best = n_seeds, -np.inf
    while size < n_seeds or (size < max_size and not is_empty(heap)):
        node = sweep.nodes[size] if size < n_seeds else pop(heap)
        needed = size < max(n_seeds, min_size)
        if sweep.is_member[node] or (degree(graph, node) > HUB_DEGREE and not needed):
            continue
        size = add(graph, sweep, size, node)
        if size <= n_seeds or n_pieces > 1:
            n_pieces = count_pieces(graph, sweep, leader, node, n_pieces)
        inside += 2 * _recommend_neighbors(graph, space, node)
        mass += np.sqrt(sweep.strength[node])
        score = _cohesion(inside, mass * mass / sweep.total_volume, size) / n_pieces
        if needed or score > best:
            best_size, best = size, score
        elif _searched_enough(sweep, size, best_size, n_pieces):
            break
    clear(heap)
    clear_affinities(affinities)
    trim(sweep, size, best_size)
    return best_size


@helper
def _cohesion(inside: float, by_chance: float, size: int) -> float:
    """The normalized adjacency within a set, for each member, beyond chance and net of size.

    An edge counts 1 / sqrt(strength * strength), so that a member with many edges elsewhere does
    not sink its community, as it does under conductance. The first member earns nothing, or else
    any pair of leaves would do. Chance is taken off in square roots, as in Hellinger's distance.
    """
    excess = inside - np.sqrt(inside * by_chance)
    return float(excess * (size - 1) / size ** (2 + SIZE_COST))


@helper
def _searched_enough(sweep: Sweep, size: int, best_size: int, n_pieces: int) -> bool:
    waiting = n_pieces > 1 and size < LONGEST_WAIT_TO_MEET
    stale = size > PATIENCE * best_size + MIN_SEARCH and not waiting
    return bool(stale or 2 * sweep.volume[size] > sweep.total_volume)


@helper
def _credit_second_neighbors(graph: CSR, affinities: Affinities, seed: Integer) -> None:
    """At first every neighbour has one edge to the set. Triangles tell them apart."""
    worth = SHARED_NEIGHBOR_WORTH * inverse_root_strength(affinities, seed)
    for arc in arcs_of(graph, seed):
        between = neighbor(graph, arc)
        if degree(graph, between) <= min(HUB_DEGREE, MAX_PATHS_PER_SEED // degree(graph, seed)):
            scale = worth * weight(graph, arc) * inverse_root_strength(affinities, between)
            credit_neighbors(graph, affinities, between, scale)


@helper
def _recommend_neighbors(graph: CSR, space: Workspace, node: Integer) -> float:
    """Offer a new member's neighbours. Returns the normalized weight of its edges to members."""
    affinities, inward = space.affinities, 0.0
    credit_neighbors(graph, affinities, node, 1.0)
    for arc in arcs_of(graph, node):
        other = neighbor(graph, arc)
        if space.sweep.is_member[other]:
            inward += weight(graph, arc) * inverse_root_strength(affinities, other)
        else:
            offer(
                space.heap,
                other,
                -affinities.cells[other, AFFINITY] * affinities.cells[other, DAMPING],
            )
    return inward * inverse_root_strength(affinities, node)


@kernel
def fill_core(graph: CSR, space: Workspace, size: int, max_size: int) -> int:
    """Add the nodes whose share of edges into the core is nearer a member's than an outsider's.

    Growth favours well-connected nodes and leaves these behind. A single edge proves nothing, so
    each node's first is not counted.
    """
    heap, sweep, affinities = space.heap, space.sweep, space.affinities
    n_credited = 0
    for _ in range(FILLING_ROUNDS):
        for place in range(n_credited, size):
            credit_neighbors(graph, affinities, sweep.nodes[place], 1.0)
        n_credited, cut, volume = size, sweep.cut[size], sweep.volume[size]
        midway = (1 - cut / volume + cut / (sweep.total_volume - volume)) / 2
        for place in range(1, affinities.touched[0] + 1):
            node = affinities.touched[place]
            share = affinities.cells[node, AFFINITY] / sweep.strength[node]
            if share > midway and not sweep.is_member[node]:
                share -= 1 / degree(graph, node)
                if share > midway:
                    offer(heap, node, -share)
        while size < max_size and not is_empty(heap):
            size = add(graph, sweep, size, pop(heap))
        clear(heap)
        if size == n_credited:
            break
    clear_affinities(affinities)
    return size
