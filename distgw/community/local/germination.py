"""Germination: grow the seeds into a small, pure core along edges of low effective resistance."""

from distgw.community.local.sweep import Sweep, add, cut_over_internal, track_minimum, trim
from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.heap import Heap, clear, is_empty, offer, pop
from distgw.graph.csr import CSR, arcs_of, neighbor

CONFIRMING_RISE = 1.05


@kernel
def germinate(
    graph: CSR, resistance: Array, heap: Heap, sweep: Sweep, size: int, max_size: int
) -> tuple[int, bool]:
    """Grow the set in Prim's order, and trim it to the first minimum that a rise confirms.

    The score is cut over internal edges: over volume, a 5% rise can hardly occur in a dense graph,
    and growth would run from hub to hub. Returns the size, and whether `max_size` ended the growth.
    """
    for node in sweep.nodes[:size]:
        _offer_neighbors(graph, resistance, heap, sweep, node)
    best_size, best, confirmed = size, cut_over_internal(sweep, size), False
    while size < max_size and not confirmed and not is_empty(heap):
        node = pop(heap)
        size = add(graph, sweep, size, node)
        _offer_neighbors(graph, resistance, heap, sweep, node)
        latest = cut_over_internal(sweep, size)
        best_size, best, confirmed = track_minimum(best_size, best, size, latest, CONFIRMING_RISE)
    truncated = not confirmed and not is_empty(heap)
    clear(heap)
    trim(sweep, size, best_size)
    return best_size, truncated


@helper
def _offer_neighbors(
    graph: CSR, resistance: Array, heap: Heap, sweep: Sweep, node: Integer
) -> None:
    for arc in arcs_of(graph, node):
        if not sweep.is_member[neighbor(graph, arc)]:
            offer(heap, neighbor(graph, arc), resistance[arc])
