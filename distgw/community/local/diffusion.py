"""Diffusion from a core: the default method's second step, and the sweep on to larger scales."""

import numpy as np

from distgw.community.local.affinity import AFFINITY, clear_affinities, credit_neighbors
from distgw.community.local.connectivity import count_pieces
from distgw.community.local.greedy import SIZE_COST
from distgw.community.local.pagerank import CONFIRMING_RISE, rank_by_pagerank
from distgw.community.local.sweep import ROUNDING, Sweep, add, conductance, trim
from distgw.community.local.workspace import Query, Workspace
from distgw.core.compiled import helper, kernel
from distgw.core.heap import clear, is_empty, offer, pop
from distgw.graph.csr import CSR, arcs_of, neighbor

REACH = 100.0
"""Diffusion from a set spreads over at most this many times its volume."""

FLIMSY, DENSE = 2.5, 9
"""Mean numbers of neighbours within a core. A flimsy one, little more than a tree, yields to any
better cut. Almost any larger set cuts somewhat better, so a denser core takes a margin that grows
with the square. A dense one is a community in its own right: widening would find the next scale."""

SHOWN = 2
"""The sweep is kept to this many times the community: enough to show the cut."""

MAX_VOLUME = 0.6
"""Sweeps end a little past half of the graph, so that the larger of two camps is found whole."""


@kernel
def widen(graph: CSR, space: Workspace, settings: Query, core: int) -> tuple[int, int, bool]:
    """Sweep a PageRank from the core, and keep the core unless a prefix cuts decisively better.

    Returns the size swept, the best size, and whether `max_size` ended the sweep too soon to tell.
    """
    heap, sweep, diffusion, _, leader = space
    n_pieces, n_arcs = _shape(graph, space, core)
    margin = max(n_arcs / (FLIMSY * core), 1) ** 2
    size, best_size, best = core, core, _cost(sweep, core, n_pieces) / margin
    goal = settings.max_size
    if n_pieces == 1 and n_arcs > DENSE * core:
        # A core near `min_size` may end there only because it had to, so the next cuts compete.
        best = best * margin if core < SHOWN * settings.min_size else 0.0
        goal = min(goal, SHOWN * core)
    if best > 0:
        tolerance = max(settings.tolerance, 1 / (REACH * sweep.volume[core]))
        rank_by_pagerank(graph, diffusion, heap, sweep, core, settings.teleport, tolerance)
    else:  # The core stands, and the sweep only shows its cut.
        _rank_neighbors(graph, space, core)
    while size < goal and not is_empty(heap) and _has_room(sweep, size):
        node = pop(heap)
        size = add(graph, sweep, size, node)
        if n_pieces > 1:
            n_pieces = count_pieces(graph, sweep, leader, node, n_pieces)
        cost = _cost(sweep, size, n_pieces)
        if cost < best:
            best_size, best = size, cost
    confirmed = conductance(sweep, size) > CONFIRMING_RISE * conductance(sweep, best_size)
    truncated = size >= settings.max_size and not confirmed and sweep.cut[size] > 0
    clear(heap)
    swept = min(size, SHOWN * best_size)
    trim(sweep, size, swept)
    return swept, best_size, truncated


@kernel
def sweep_onward(graph: CSR, space: Workspace, settings: Query, size: int) -> int:
    """Double the set again and again, each time by diffusion from it. Returns the size swept."""
    heap, sweep, diffusion, _, _ = space
    start = 0
    while start < size < settings.max_size and _has_room(sweep, size):
        start, tolerance = size, 1 / (REACH * sweep.volume[size])
        rank_by_pagerank(graph, diffusion, heap, sweep, size, settings.teleport, tolerance)
        goal = min(2 * size, settings.max_size)
        while size < goal and not is_empty(heap) and _has_room(sweep, size):
            size = add(graph, sweep, size, pop(heap))
        clear(heap)
    return size


@helper
def _rank_neighbors(graph: CSR, space: Workspace, size: int) -> None:
    """Put the set's neighbours in the heap, by their share of edges into it."""
    heap, sweep, _, affinities, _ = space
    for place in range(size):
        credit_neighbors(graph, affinities, sweep.nodes[place], 1.0)
    for place in range(1, affinities.touched[0] + 1):
        node = affinities.touched[place]
        if not sweep.is_member[node]:
            offer(heap, node, -affinities.cells[node, AFFINITY] / sweep.strength[node])
    clear_affinities(affinities)


@helper
def _shape(graph: CSR, space: Workspace, size: int) -> tuple[int, int]:
    """The number of pieces in the set, and of arcs within it."""
    sweep, n_pieces, n_arcs = space.sweep, 0, 0
    trim(sweep, size, 0)
    for place in range(size):
        node = sweep.nodes[place]
        sweep.is_member[node] = True
        n_pieces = count_pieces(graph, sweep, space.leader, node, n_pieces)
        for arc in arcs_of(graph, node):
            n_arcs += 2 * sweep.is_member[neighbor(graph, arc)]
    return n_pieces, n_arcs


@helper
def _cost(sweep: Sweep, size: int, n_pieces: int) -> float:
    """The normalized cut, raised for size and for seeds that have not met."""
    volume = sweep.volume[size]
    rest = 1 - volume / sweep.total_volume
    if not min(volume, rest - ROUNDING) > 0:
        return np.inf
    return float(sweep.cut[size] / (volume * rest) * size**SIZE_COST * n_pieces**2)


@helper
def _has_room(sweep: Sweep, size: int) -> bool:
    return bool(sweep.volume[size] < MAX_VOLUME * sweep.total_volume)
