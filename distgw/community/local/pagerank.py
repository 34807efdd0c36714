"""Personalized PageRank by pushes (Andersen, Chung and Lang, "Local Graph Partitioning using
PageRank Vectors"), and the sweep that cuts a community from it."""

from typing import NamedTuple

import numpy as np

from distgw.community.local.sweep import Sweep, add, conductance, track_minimum
from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.heap import Heap, clear, is_empty, offer, pop
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

CONFIRMING_RISE = 1.2
RESIDUAL, STRENGTH = 0, 1


class Diffusion(NamedTuple):
    cells: Array
    """Each node's residual beside its strength, so that a push takes one cache miss an arc."""
    score: Array
    reached: Array
    """The nodes that have a score."""
    queue: Array
    """A ring, whose length is a power of two."""

    @classmethod
    def empty(cls, strength: Array) -> "Diffusion":
        n_nodes = len(strength)
        cells = np.column_stack([np.zeros(n_nodes), strength])
        reached, queue = (
            np.zeros(n_nodes, np.uint32),
            np.zeros(1 << n_nodes.bit_length(), np.uint32),
        )
        return cls(cells, np.zeros(n_nodes), reached, queue)


@kernel
def push(graph: CSR, state: Diffusion, seeds: Array, teleport: float, tolerance: float) -> int:
    """Spread a unit of mass from the seeds until no residual is `tolerance` times the strength.

    Returns how many nodes were `reached`. A node joins the queue as its residual crosses the
    threshold, by a write without a branch.
    """
    cells, queue, ring = state.cells, state.queue, np.uint64(len(state.queue) - 1)
    head = tail = np.uint64(0)
    for seed in seeds:
        cells[seed, RESIDUAL], queue[tail] = 1 / len(seeds), seed
        tail += np.uint64(0 < tolerance * cells[seed, STRENGTH] <= 1 / len(seeds))
    n_reached = 0
    while head < tail:
        node = queue[head & ring]
        prefetch(graph.offsets, queue[(head + np.uint64(6)) & ring])
        prefetch(graph.neighbors, graph.offsets[queue[(head + np.uint64(3)) & ring]])
        head += np.uint64(1)
        if state.score[node] == 0:
            state.reached[n_reached] = node
            n_reached += 1
        mass, cells[node, RESIDUAL] = cells[node, RESIDUAL], 0
        state.score[node] += teleport * mass
        share = (1 - teleport) * mass / cells[node, STRENGTH]
        for arc in arcs_of(graph, node):
            other = neighbor(graph, arc)
            before, threshold = cells[other, RESIDUAL], tolerance * cells[other, STRENGTH]
            cells[other, RESIDUAL] = after = before + share * weight(graph, arc)
            queue[tail & ring] = other
            tail += np.uint64((before < threshold) & (after >= threshold))
    return n_reached


@helper
def rank_with_residuals(graph: CSR, state: Diffusion, node: Integer, teleport: float) -> float:
    """A node's score after `push`, with what its own and its neighbours' residuals would add."""
    arriving = 0.0
    for arc in arcs_of(graph, node):
        other = neighbor(graph, arc)
        arriving += weight(graph, arc) * state.cells[other, RESIDUAL] / state.cells[other, STRENGTH]
    return float(
        state.score[node] + teleport * (state.cells[node, RESIDUAL] + (1 - teleport) * arriving)
    )


@kernel
def reset(graph: CSR, state: Diffusion, seeds: Array, n_reached: int) -> None:
    """Undo `push`, touching only what it touched."""
    for seed in seeds:
        state.cells[seed, RESIDUAL] = 0
    for node in state.reached[:n_reached]:
        state.score[node] = 0
        for arc in arcs_of(graph, node):
            state.cells[neighbor(graph, arc), RESIDUAL] = 0


@kernel
def rank_by_pagerank(
    graph: CSR,
    state: Diffusion,
    heap: Heap,
    sweep: Sweep,
    size: int,
    teleport: float,
    tolerance: float,
) -> None:
    """Diffuse from the set, and put the other nodes reached in the heap, by score over strength."""
    n_reached = push(graph, state, sweep.nodes[:size], teleport, tolerance)
    for node in state.reached[:n_reached]:
        if not sweep.is_member[node]:
            offer(heap, node, -state.score[node] / state.cells[node, STRENGTH])
    reset(graph, state, sweep.nodes[:size], n_reached)


@kernel
def sweep_to_first_minimum(
    graph: CSR, heap: Heap, sweep: Sweep, size: int, min_size: int, max_size: int
) -> tuple[int, int, bool]:
    """Grow the set from the heap, to the first least conductance that a rise confirms.

    The rule is Yang and Leskovec's ("Defining and Evaluating Network Communities based on
    Ground-truth"). Returns the size swept, the best size, and whether `max_size` ended the sweep.
    """
    size = _reach_size(graph, heap, sweep, size, min_size)
    best_size, best, confirmed = size, conductance(sweep, size), False
    while size < max_size and not confirmed and not is_empty(heap):
        size = add(graph, sweep, size, pop(heap))
        latest = conductance(sweep, size)
        best_size, best, confirmed = track_minimum(best_size, best, size, latest, CONFIRMING_RISE)
    truncated = not confirmed and not is_empty(heap)
    clear(heap)
    return size, best_size, truncated


@helper
def _reach_size(graph: CSR, heap: Heap, sweep: Sweep, size: int, min_size: int) -> int:
    """Grow the set from the heap, and on breadth first where the diffusion fell short."""
    place = 0
    while size < min_size and (place < size or not is_empty(heap)):
        if is_empty(heap):
            for arc in arcs_of(graph, sweep.nodes[place]):
                if not sweep.is_member[neighbor(graph, arc)]:
                    offer(heap, neighbor(graph, arc), 0.0)
            place += 1
        else:
            size = add(graph, sweep, size, pop(heap))
    return size
