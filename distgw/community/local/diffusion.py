"""Diffusion from seeds, to measure their spread, and from a set, to sweep on to larger scales."""

import numpy as np

from distgw.community.local.affinity import AFFINITY, clear_affinities, credit_neighbors
from distgw.community.local.connectivity import count_pieces
from distgw.community.local.greedy import SIZE_COST
from distgw.community.local.pagerank import RESIDUAL, push, rank_by_pagerank, reset
from distgw.community.local.sweep import Sweep, add, normalized_cut, trim
from distgw.community.local.workspace import Query, Workspace
from distgw.core.compiled import helper, kernel
from distgw.core.heap import clear, is_empty, offer, pop
from distgw.graph.csr import CSR

REACH = 30.0
"""Diffusion from a set spreads over at most this many times its volume."""

MAX_VOLUME = 0.6
"""Sweeps end a little past half of the graph, so that the larger of two camps is found whole."""

SEEDS_TO_TEST = 3


@kernel
def seed_spread(graph: CSR, space: Workspace, teleport: float, n_seeds: int, core: int) -> float:
    """The volume over which the seeds are spread, as a multiple of the core's. 0 for one seed.

    A walk that mixes within a set is at each member in proportion to its strength over the set's
    volume. So the PageRank of one seed from the others tells that volume. The farthest decides.
    """
    sweep, diffusion, spread = space.sweep, space.diffusion, 0.0
    nodes, volume, last = sweep.nodes, sweep.volume[core], n_seeds - 1
    for place in range(min(n_seeds, SEEDS_TO_TEST) if last else 0):
        seed = nodes[place]
        if sweep.strength[seed] > 0:
            nodes[place] = nodes[last]
            n_reached = push(graph, diffusion, nodes[:last], teleport, 1 / (REACH * volume))
            rank = diffusion.score[seed] + teleport * diffusion.cells[seed, RESIDUAL]
            reset(graph, diffusion, nodes[:last], n_reached)
            nodes[place] = seed
            spread = max(spread, sweep.strength[seed] / volume / rank)
    return spread


@kernel
def widen(graph: CSR, space: Workspace, settings: Query, core: int) -> tuple[int, int]:
    """Sweep on from the core. Returns the size swept, and that of the prefix that cuts best."""
    sweep, swept = space.sweep, sweep_onward(graph, space, settings, core)
    trim(sweep, swept, 0)
    best_size, best, n_pieces = core, np.inf, 0
    for place in range(swept):
        sweep.is_member[sweep.nodes[place]] = True
        if place < core or n_pieces > 1:
            n_pieces = count_pieces(graph, sweep, space.leader, sweep.nodes[place], n_pieces)
        # Seeds that have not met are no community yet.
        cost = normalized_cut(sweep, place + 1) * (place + 1) ** SIZE_COST * n_pieces**2
        if place + 1 >= core and cost < best:
            best_size, best = place + 1, cost
    return swept, best_size


@kernel
def sweep_onward(graph: CSR, space: Workspace, settings: Query, size: int) -> int:
    """Double the set again and again, each time by diffusion from it. Returns the size swept."""
    heap, sweep, start = space.heap, space.sweep, 0
    while start < size < settings.max_size and _has_room(sweep, size):
        start, tolerance = size, 1 / (REACH * sweep.volume[size])
        rank_by_pagerank(graph, space.diffusion, heap, sweep, size, settings.teleport, tolerance)
        size = _sweep_heap(graph, space, size, min(2 * size, settings.max_size))
    return size


@kernel
def sweep_neighbors(graph: CSR, space: Workspace, size: int, goal: int) -> int:
    """Add the set's neighbours by their share of edges into it, up to a size of `goal`."""
    sweep, affinities = space.sweep, space.affinities
    for place in range(size):
        credit_neighbors(graph, affinities, sweep.nodes[place], 1.0)
    for place in range(1, affinities.touched[0] + 1):
        node = affinities.touched[place]
        if not sweep.is_member[node]:
            offer(space.heap, node, -affinities.cells[node, AFFINITY] / sweep.strength[node])
    clear_affinities(affinities)
    return _sweep_heap(graph, space, size, goal)


@helper
def _sweep_heap(graph: CSR, space: Workspace, size: int, goal: int) -> int:
    while size < goal and not is_empty(space.heap) and _has_room(space.sweep, size):
        size = add(graph, space.sweep, size, pop(space.heap))
    clear(space.heap)
    return size


@helper
def _has_room(sweep: Sweep, size: int) -> bool:
    return bool(sweep.volume[size] < MAX_VOLUME * sweep.total_volume)
