"""Diffusion from seeds, to measure their spread, and from a set, to sweep on to larger scales."""

import numpy as np

from distgw.community.local.affinity import AFFINITY, clear_affinities, credit_neighbors
from distgw.community.local.greedy import SIZE_COST
from distgw.community.local.pagerank import (
    push,
    rank_by_pagerank,
    rank_with_residuals,
    reset,
)
from distgw.community.local.sweep import Sweep, add, normalized_cut
from distgw.community.local.workspace import Query, Workspace
from distgw.core.compiled import helper, kernel
from distgw.core.heap import clear, is_empty, offer, pop
from distgw.graph.csr import CSR

REACH, SEED_REACH = 20.0, 6.0
"""Diffusion from a set, and from its seeds, spreads over at most this many times its volume."""

MAX_VOLUME = 0.6
"""Sweeps end a little past half of the graph, so that the larger of two camps is found whole."""

SEEDS_TO_TEST = 3

USUAL_SPREAD, MAX_SPREAD = 10.0, 300.0
"""The `seed_spread` of a set's own members is up to the first. Beyond the second it is too faint to
measure. They and the next two were fitted on citation, k-NN, co-authorship and generated graphs."""

SPREAD_TO_SPARE, MARGIN = 4.0, 3.0

MAX_GROWTH = 50.0
"""A sweep ends at this many times its core. Going on doubles the time, and scores no better."""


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
            n_reached = push(graph, diffusion, nodes[:last], teleport, 1 / (SEED_REACH * volume))
            rank = rank_with_residuals(graph, diffusion, seed, teleport)
            reset(graph, diffusion, nodes[:last], n_reached)
            nodes[place] = seed
            spread = max(spread, sweep.strength[seed] / volume / rank)
    return spread


@helper
def is_too_spread(sweep: Sweep, teleport: float, core: int, spread: float) -> bool:
    """Whether the seeds are farther apart than members of so well separated a core would be."""
    staying = (1 - teleport) * (1 - sweep.cut[core] / sweep.volume[core])
    mass_inside = teleport * staying / (1 - staying)
    return bool(spread >= MAX_SPREAD or spread * mass_inside > SPREAD_TO_SPARE)


@kernel
def widen(
    graph: CSR, space: Workspace, settings: Query, core: int, spread: float
) -> tuple[int, int]:
    """Sweep on from the core. Returns the size swept, and that of the prefix that cuts best.

    A larger set nearly always cuts somewhat better. So it pays for any size beyond what the seeds'
    spread suggests, and it must beat the core by a margin.
    """
    sweep, suggested = space.sweep, core * min(spread, MAX_SPREAD) / USUAL_SPREAD
    goal = int(min(core * min(max(spread, USUAL_SPREAD), MAX_GROWTH), settings.max_size))
    swept = sweep_onward(graph, space, settings.teleport, core, goal)
    # A core near `min_size` may end there only because it had to.
    best_size, best = core, _cut_odds(sweep, core) / (1 if core < 2 * settings.min_size else MARGIN)
    for size in range(core + 1, swept + 1):
        cost = _cut_odds(sweep, size) * max(size / max(suggested, core), 1) ** SIZE_COST
        if cost < best:
            best_size, best = size, cost
    return swept, best_size


@helper
def _cut_odds(sweep: Sweep, size: int) -> float:
    cut = normalized_cut(sweep, size)
    return cut / (1 - cut) if cut < 1 else np.inf


@kernel
def sweep_onward(graph: CSR, space: Workspace, teleport: float, size: int, goal: int) -> int:
    """Double the set again and again, each time by diffusion from it. Returns the size swept."""
    heap, sweep, start = space.heap, space.sweep, 0
    while start < size < goal and _has_room(sweep, size):
        start, tolerance = size, 1 / (REACH * sweep.volume[size])
        rank_by_pagerank(graph, space.diffusion, heap, sweep, size, teleport, tolerance)
        size = _sweep_heap(graph, space, size, min(2 * size, goal))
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
