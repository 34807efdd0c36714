"""An approximate Cholesky factor of a Laplacian.

Eliminating a node joins its neighbours in a clique. A random tree with the same expected weights
takes the clique's place, as in Gao, Kyng and Spielman, "Robust and Practical Solution of Laplacian
Equations by Approximate Elimination". A pivot is a sum of weights, so nothing is ever subtracted.

Their priority queue and linked lists miss the cache at every step. Here the work goes in rounds.
The nodes of least degree are a round's candidates, and each gets a bucket with a little spare
room. An edge lies in the bucket of its earlier candidate, or else in a pool for the next round. A
candidate whose bucket overflows has gained too many edges, and waits for a later round too.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, batches, frozen, offsets_of
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.core.random import bits, fraction
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

CANDIDATE_SHARE, SPARE_ROOM = 0.5, 0.2
SPARSE_DENSITY, SMALL_SHARE, MAX_DOUBLED = 16, 0.33, 60
"""Where the pool has at most so many edges a node, or that share of the graph's edges, stars of up
to so many edges get two trees in place of one. On meshes that halves the iterations."""
EDGES_PER_CALL = 1 << 21
NO_TURN = np.iinfo(np.int32).max
GOLDEN_RATIO = (5**0.5 - 1) / 2
SHARE_STEPS = 2.0**24
"""Shares are multiples of one over this, so that in float32 they still add up to exactly 1."""


class Factor(NamedTuple):
    """Row i lists the later nodes that node i had edges to, and each one's share of its pivot."""

    offsets: Array
    neighbors: Array
    shares: Array
    inverse_pivots: Array
    """Zero for held nodes and the ground."""


class _Pool(NamedTuple):
    ends: Array
    weights: Array
    size: Array
    headroom: Array
    """How many more edges would fit, if those in the buckets were in the pool as well."""
    degree: Array
    """Of each node, among the pool's edges. Parallel edges count separately."""


class _Buckets(NamedTuple):
    turn: Array
    """Each node's place among the candidates, or NO_TURN."""
    bounds: Array
    """For each candidate, where its next edge goes and where its bucket ends. One more is idle."""
    starts: Array
    others: Array
    weights: Array


class _Star(NamedTuple):
    """The edges of the node that is being eliminated."""

    slot: Array
    """Where each node of the graph is in `others`, if it is there."""
    others: Array
    weights: Array
    sorted_others: Array
    sorted_weights: Array
    tails: Array
    """The sum of the sorted weights from each place on."""
    counts: Array
    max_doubled: int


def eliminate(graph: CSR, unit: float, held: Array) -> tuple[Array, Factor]:
    """Each node's place in the order of elimination, and the factor in that numbering.

    Every component must have a held node. Those come last, and the factor calls them all the
    ground. Weights are divided by `unit`.
    """
    ground = len(graph.offsets) - 1
    merged = np.arange(ground + 1, dtype=np.int32)
    merged[held] = ground
    left = np.flatnonzero(merged < ground).astype(np.int32)
    pool = _first_pool(graph, unit, merged)
    turn, slot = np.full(ground + 1, NO_TURN, np.int32), np.zeros(ground + 1, np.uint32)
    neighbors, shares = np.empty(0, np.int32), np.empty(0, np.float32)
    order, lengths, pivots = [left[:0]], [left[:0]], [np.empty(0)]
    is_left, n_first_edges = np.ones(ground, bool), pool.size[0]
    while len(left):
        candidates, buckets = _next_candidates(left, pool.degree, turn)
        n_edges, pool.size[0], pool.degree[left] = pool.size[0], 0, 0
        for span in batches(n_edges, EDGES_PER_CALL):
            _deal(pool, buckets, span.start, span.stop)
        is_cheap = n_edges <= max(SPARSE_DENSITY * len(left), SMALL_SHARE * n_first_edges)
        star = _empty_star(slot, np.diff(buckets.starts).max() + 1, MAX_DOUBLED * int(is_cheap))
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


def _first_pool(graph: CSR, unit: float, merged: Array) -> _Pool:
    capacity, degree = len(graph.neighbors) // 2 + len(merged), np.zeros(len(merged), np.int32)
    size, headroom = np.zeros((2, 1), np.int64)
    pool = _Pool(
        np.empty((capacity + 1, 2), np.uint32), np.empty(capacity + 1), size, headroom, degree
    )
    _fill_pool(graph, unit, merged, pool)
    headroom[0] = capacity - size[0]
    return pool


def _empty_star(slot: Array, room: int, max_doubled: int) -> _Star:
    others, weights = np.empty((2, room), np.uint32), np.empty((3, room))
    counts = np.empty(2 * room + 2050, np.int32)  # There may be a bin for each float's exponent.
    return _Star(
        slot, others[0], weights[0], others[1], weights[1], weights[2], counts, max_doubled
    )


def _next_candidates(left: Array, degree: Array, turn: Array) -> tuple[Array, _Buckets]:
    degrees = np.minimum(degree[left], 2**16 - 1).astype(np.uint16)  # These are sorted by radix.
    running = np.bincount(degrees).cumsum()
    count = running[np.searchsorted(running, CANDIDATE_SHARE * len(left))]
    candidates = left[np.argsort(degrees, kind="stable")[:count]]
    turn[candidates] = np.arange(count)
    starts = offsets_of((degree[candidates] * (1 + SPARE_ROOM)).astype(np.int64))
    bounds = np.column_stack([starts, np.append(starts[1:], starts[-1] + 1)])
    others, weights = np.empty(starts[-1] + 1, np.uint32), np.empty(starts[-1] + 1)
    return candidates, _Buckets(turn, bounds, starts, others, weights)


def _run_round(
    candidates: Array, pool: _Pool, buckets: _Buckets, star: _Star, neighbors: Array, shares: Array
) -> tuple[Array, Array]:
    """Extend `neighbors` and `shares`. Returns each row's length and pivot: 0 if its node waits."""
    lengths, pivots = np.zeros(len(candidates), np.int32), np.zeros(len(candidates))
    cuts = np.searchsorted(buckets.starts[:-1], range(0, buckets.starts[-1], EDGES_PER_CALL))
    for start, stop in pairwise([*cuts, len(candidates)]):
        used = len(neighbors)
        _resize(used + buckets.starts[stop] - buckets.starts[start], neighbors, shares)
        rows = Factor(lengths, neighbors[used:], shares[used:], pivots)
        _sweep(candidates, start, stop, pool, buckets, star, rows)
        _resize(used + lengths[start:stop].sum(), neighbors, shares)
    return lengths, pivots


def _resize(length: int, *arrays: Array) -> None:
    """In place, so that the factor is never in memory twice."""
    for array in arrays:
        array.resize(length, refcheck=False)


@kernel
def _fill_pool(graph: CSR, unit: float, merged: Array, pool: _Pool) -> None:
    for node in range(len(merged) - 1):
        for arc in arcs_of(graph, node):
            other = neighbor(graph, arc)
            if other > node and merged[other] != merged[node]:
                _pool_edge(pool, merged[node], merged[other], weight(graph, arc) / unit, 1)


@kernel
def _deal(pool: _Pool, buckets: _Buckets, start: int, stop: int) -> None:
    """Move the candidates' edges to their buckets, and close the gaps in the pool."""
    for edge in range(np.uint64(start), np.uint64(stop)):
        _file_edge(pool, buckets, pool.ends[edge, 0], pool.ends[edge, 1], pool.weights[edge])


@kernel
def _sweep(
    candidates: Array,
    start: int,
    stop: int,
    pool: _Pool,
    buckets: _Buckets,
    star: _Star,
    rows: Factor,
) -> None:
    written, weight_bits = 0, star.weights.view(np.int64)
    for turn in range(start, stop):
        node = np.uint32(candidates[turn])
        waits, buckets.turn[node] = buckets.turn[node] == NO_TURN, NO_TURN
        size = _gather(buckets, turn, star)
        pool.headroom[0] += buckets.bounds[turn, 0] - buckets.starts[turn] - size
        if waits:
            for place in range(size):
                _file_edge(pool, buckets, node, star.others[place], star.weights[place])
            continue
        _sort(star, weight_bits, size)
        rows.offsets[turn], rows.inverse_pivots[turn] = size, star.tails[0]
        _write_row(star, size, rows, written)
        written += size
        n_trees = 2 if size <= min(star.max_doubled, pool.headroom[0]) else 1
        if size <= 2 + n_trees:  # The clique has hardly more edges than the trees.
            n_added = _join_all(star, size, pool, buckets)
        else:
            n_added = _join_at_random(star, size, n_trees, fraction(bits(0, node)), pool, buckets)
        pool.headroom[0] += size - n_added


@helper
def _pool_edge(pool: _Pool, one: Integer, other: Integer, conductance: float, count: int) -> None:
    edge = np.uint64(pool.size[0])
    pool.ends[edge, 0], pool.ends[edge, 1], pool.weights[edge] = one, other, conductance
    pool.size[0] += count
    pool.degree[np.uint32(one)] += count
    pool.degree[np.uint32(other)] += count


@helper
def _file_edge(
    pool: _Pool, buckets: _Buckets, one: Integer, other: Integer, conductance: float
) -> None:
    """The edge is written to a bucket and to the pool but counts in one, which spares a branch."""
    while True:
        first, second = buckets.turn[one], buckets.turn[other]
        earlier: Integer = min(first, second)
        turn = np.uint64(min(earlier, len(buckets.bounds) - 1))
        place, far = buckets.bounds[turn, 0], other if first < second else one
        if place < buckets.bounds[turn, 1]:
            break
        buckets.turn[one if first < second else other] = NO_TURN
    is_pooled = int(earlier == NO_TURN)
    buckets.others[np.uint64(place)], buckets.weights[np.uint64(place)] = far, conductance
    buckets.bounds[turn, 0] = place + 1 - is_pooled
    _pool_edge(pool, one, other, conductance, is_pooled)


@helper
def _gather(buckets: _Buckets, turn: int, star: _Star) -> int:
    """Copy a bucket to the star with parallel edges merged, and return their number."""
    size = 0
    for entry in range(np.uint64(buckets.starts[turn]), np.uint64(buckets.bounds[turn, 0])):
        other = buckets.others[entry]
        prefetch(buckets.turn, other)
        slot = star.slot[other]
        if slot < size and star.others[slot] == other:
            star.weights[slot] += buckets.weights[entry]
        else:
            star.others[np.uint64(size)] = other
            star.weights[np.uint64(size)] = buckets.weights[entry]
            star.slot[other] = size
            size += 1
    return size


@helper
def _sort(star: _Star, weight_bits: Array, size: int) -> None:
    """A counting sort on the weights' leading bits. It orders them within a factor of two."""
    low = high = weight_bits[0]
    for place in range(size):
        low, high = min(low, weight_bits[place]), max(high, weight_bits[place])
    shift = 52 if high > low else 0
    while shift > 46 and (high - low) >> shift < size:
        shift -= 1
    n_bins = ((high - low) >> shift) + 1
    for which in range(n_bins + 1):
        star.counts[which] = 0
    for place in range(size):
        star.counts[np.uint64((weight_bits[place] - low >> shift) + 1)] += 1
    for which in range(n_bins):
        star.counts[which + 1] += star.counts[which]
    for place in range(size):
        key = np.uint64(weight_bits[place] - low >> shift)
        goal = np.uint32(star.counts[key])
        star.sorted_others[goal], star.sorted_weights[goal] = (
            star.others[place],
            star.weights[place],
        )
        star.counts[key] += 1
    star.tails[size] = total = 0.0
    for place in range(size - 1, -1, -1):
        total += star.sorted_weights[place]
        star.tails[place] = total


@helper
def _write_row(star: _Star, size: int, rows: Factor, first: int) -> None:
    before, steps = SHARE_STEPS, SHARE_STEPS / star.tails[0]
    for place in range(size):
        after = np.rint(star.tails[place + 1] * steps)
        rows.neighbors[np.uint64(first + place)] = star.sorted_others[place]
        rows.shares[np.uint64(first + place)] = (before - after) / SHARE_STEPS
        before = after


@helper
def _join_all(star: _Star, size: int, pool: _Pool, buckets: _Buckets) -> int:
    others, weights = star.sorted_others, star.sorted_weights
    for heavy in range(size):
        share = weights[heavy] / star.tails[0]
        for light in range(heavy):
            _file_edge(pool, buckets, others[light], others[heavy], weights[light] * share)
    return size * (size - 1) // 2


@helper
def _join_at_random(
    star: _Star, size: int, n_trees: int, draw: float, pool: _Pool, buckets: _Buckets
) -> int:
    """In each tree, join each neighbour to a heavier one, chosen in proportion to its weight."""
    others, inverse, count = star.sorted_others, 1 / star.tails[0], 0
    for place in range(size - 1):
        draw += GOLDEN_RATIO  # Each draw is uniform, and together they spread evenly.
        draw -= draw >= 1
        rest = star.tails[place + 1]
        joint, stratum = star.sorted_weights[place] * (rest * inverse), rest / n_trees
        partner = _last_above(star.tails, place + 1, size, draw * stratum)
        if n_trees == 2:
            second = _last_above(star.tails, place + 1, size, (1 + draw) * stratum)
            if second != partner:
                joint, count = joint / 2, count + 1
                _file_edge(pool, buckets, others[place], others[second], joint)
        _file_edge(pool, buckets, others[place], others[partner], joint)
    return count + size - 1


@helper
def _last_above(falling: Array, start: int, stop: int, level: float) -> int:
    count = stop - start
    while count > 1:
        half = count >> 1
        start += half & -int(falling[np.uint64(start + half)] > level)
        count -= half
    return start
