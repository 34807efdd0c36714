"""An approximate Cholesky factor of a Laplacian.

Eliminating a node joins its neighbours in a clique. A random tree with the same expected weights
takes the clique's place, as in Gao, Kyng and Spielman, "Robust and Practical Solution of Laplacian
Equations by Approximate Elimination". A pivot is a sum of weights, so nothing is ever subtracted.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, batches, frozen, offsets_of
from distgw.core.compiled import helper, kernel
from distgw.core.random import bits, fraction
from distgw.graph.csr import CSR
from distgw.linalg.edge_pool import (
    NO_TURN,
    EdgeBuckets,
    EdgePool,
    deal,
    file_edge,
    first_pool,
    next_candidates,
)
from distgw.linalg.stars import Star, empty_star, gather, join_all, join_at_random, sort_by_weight

SPARSE_DENSITY, SMALL_SHARE, MAX_DOUBLED = 16, 0.33, 60
"""Where the pool has at most so many edges a node, or that share of the graph's edges, stars of up
to so many edges get two trees in place of one. On meshes that halves the iterations."""
EDGES_PER_CALL = 1 << 21
SHARE_STEPS = 2.0**24
"""Shares are multiples of one over this, so that in float32 they still add up to exactly 1."""


class Factor(NamedTuple):
    """Row i lists the later nodes that node i had edges to, and each one's share of its pivot."""

    offsets: Array
    neighbors: Array
    shares: Array
    inverse_pivots: Array
    """Zero for held nodes and the ground."""


class _NewRows(NamedTuple):
    """Where a sweep writes. `lengths` and `pivots` have an entry for each candidate."""

    lengths: Array
    neighbors: Array
    shares: Array
    pivots: Array


def eliminate(graph: CSR, unit: float, held: Array) -> tuple[Array, Factor]:
    """Each node's place in the order of elimination, and the factor in that numbering.

    Every component must have a held node. Those come last, and the factor calls them all the
    ground. Weights are divided by `unit`.
    """
    ground = len(graph.offsets) - 1
    merged = np.arange(ground + 1, dtype=np.int32)
    merged[held] = ground
    left = np.flatnonzero(merged < ground).astype(np.int32)
    pool = first_pool(graph, unit, merged)
    turn, slot = np.full(ground + 1, NO_TURN, np.int32), np.zeros(ground + 1, np.uint32)
    neighbors, shares = np.empty(0, np.int32), np.empty(0, np.float32)
    order, lengths, pivots = [left[:0]], [left[:0]], [np.empty(0)]
    is_left, n_first_edges = np.ones(ground, bool), pool.size[0]
    while len(left):
        candidates, buckets = next_candidates(left, pool.degree, turn)
        n_edges, pool.size[0], pool.degree[left] = pool.size[0], 0, 0
        for span in batches(n_edges, EDGES_PER_CALL):
            deal(pool, buckets, span.start, span.stop)
        is_cheap = n_edges <= max(SPARSE_DENSITY * len(left), SMALL_SHARE * n_first_edges)
        star = empty_star(slot, np.diff(buckets.starts).max() + 1, MAX_DOUBLED * int(is_cheap))
        length, pivot = _run_round(candidates, pool, buckets, star, neighbors, shares)
        del buckets
        done = pivot > 0
        order.append(candidates[done])
        lengths.append(length[done])
        pivots.append(pivot[done])
        is_left[order[-1]] = False
        left = left[is_left[left]]
    place = np.empty(ground + 1, np.int32)
    place[np.concatenate([*order, held, [ground]])] = np.arange(ground + 1)
    for span in batches(len(neighbors), 1 << 16):
        neighbors[span.start : span.stop] = place.take(neighbors[span.start : span.stop])
    inverse_pivots = np.append(1 / np.concatenate(pivots), np.zeros(len(held) + 1))
    offsets = offsets_of(np.concatenate(lengths))
    return frozen(place[:-1]), Factor(*map(frozen, (offsets, neighbors, shares, inverse_pivots)))


def _run_round(
    candidates: Array,
    pool: EdgePool,
    buckets: EdgeBuckets,
    star: Star,
    neighbors: Array,
    shares: Array,
) -> tuple[Array, Array]:
    """Extend `neighbors` and `shares`. Returns each row's length and pivot: 0 if its node waits."""
    lengths, pivots = np.zeros(len(candidates), np.int32), np.zeros(len(candidates))
    cuts = np.searchsorted(buckets.starts[:-1], range(0, buckets.starts[-1], EDGES_PER_CALL))
    for start, stop in pairwise([*cuts, len(candidates)]):
        used = len(neighbors)
        _resize(used + buckets.starts[stop] - buckets.starts[start], neighbors, shares)
        rows = _NewRows(lengths, neighbors[used:], shares[used:], pivots)
        _sweep(candidates, start, stop, pool, buckets, star, rows)
        _resize(used + lengths[start:stop].sum(), neighbors, shares)
    return lengths, pivots


def _resize(length: int, *arrays: Array) -> None:
    """In place, so that the factor is never in memory twice."""
    for array in arrays:
        array.resize(length, refcheck=False)


@kernel
def _sweep(
    candidates: Array,
    start: int,
    stop: int,
    pool: EdgePool,
    buckets: EdgeBuckets,
    star: Star,
    rows: _NewRows,
) -> None:
    written, weight_bits = 0, star.weights.view(np.int64)
    for turn in range(start, stop):
        node = np.uint32(candidates[turn])
        waits, buckets.turn[node] = buckets.turn[node] == NO_TURN, NO_TURN
        size = gather(buckets, turn, star)
        pool.headroom[0] += buckets.bounds[turn, 0] - buckets.starts[turn] - size
        if waits:
            for place in range(size):
                file_edge(pool, buckets, node, star.others[place], star.weights[place])
            continue
        sort_by_weight(star, weight_bits, size)
        rows.lengths[turn], rows.pivots[turn] = size, star.tails[0]
        _write_row(star, size, rows, written)
        written += size
        n_trees = 2 if size <= min(star.max_doubled, pool.headroom[0]) else 1
        if size <= 2 + n_trees:  # The clique has hardly more edges than the trees.
            n_added = join_all(star, size, pool, buckets)
        else:
            n_added = join_at_random(star, size, n_trees, fraction(bits(0, node)), pool, buckets)
        pool.headroom[0] += size - n_added


@helper
def _write_row(star: Star, size: int, rows: _NewRows, first: int) -> None:
    before, steps = SHARE_STEPS, SHARE_STEPS / star.tails[0]
    for place in range(size):
        after = np.rint(star.tails[place + 1] * steps)
        rows.neighbors[np.uint64(first + place)] = star.sorted_others[place]
        rows.shares[np.uint64(first + place)] = (before - after) / SHARE_STEPS
        before = after
