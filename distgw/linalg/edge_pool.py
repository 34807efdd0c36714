"""The edges that are left during an elimination, kept where the cache finds them.

A priority queue and linked lists would miss the cache at every step, so the work goes in rounds.
The nodes of least degree are a round's candidates, and each gets a bucket with a little spare
room. An edge lies in the bucket of its earlier candidate, or else in a pool for the next round. A
candidate whose bucket overflows has gained too many edges, and waits for a later round too.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, offsets_of
from distgw.core.compiled import helper, kernel
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

CANDIDATE_SHARE, SPARE_ROOM = 0.5, 0.2
NO_TURN = np.iinfo(np.int32).max


class EdgePool(NamedTuple):
    ends: Array
    weights: Array
    size: Array
    headroom: Array
    """How many more edges would fit, if those in the buckets were in the pool as well."""
    degree: Array
    """Of each node, among the pool's edges. Parallel edges count separately."""


class EdgeBuckets(NamedTuple):
    turn: Array
    """Each node's place among the candidates, or NO_TURN."""
    bounds: Array
    """For each candidate, where its next edge goes and where its bucket ends. One more is idle."""
    starts: Array
    others: Array
    weights: Array


def first_pool(graph: CSR, unit: float, merged: Array) -> EdgePool:
    capacity, degree = len(graph.neighbors) // 2 + len(merged), np.zeros(len(merged), np.int32)
    size, headroom = np.zeros((2, 1), np.int64)
    pool = EdgePool(
        np.empty((capacity + 1, 2), np.uint32), np.empty(capacity + 1), size, headroom, degree
    )
    _fill_pool(graph, unit, merged, pool)
    headroom[0] = capacity - size[0]
    return pool


def next_candidates(left: Array, degree: Array, turn: Array) -> tuple[Array, EdgeBuckets]:
    degrees = np.minimum(degree[left], 2**16 - 1).astype(np.uint16)  # These are sorted by radix.
    running = np.bincount(degrees).cumsum()
    count = running[np.searchsorted(running, CANDIDATE_SHARE * len(left))]
    candidates = left[np.argsort(degrees, kind="stable")[:count]]
    turn[candidates] = np.arange(count)
    starts = offsets_of((degree[candidates] * (1 + SPARE_ROOM)).astype(np.int64))
    bounds = np.column_stack([starts, np.append(starts[1:], starts[-1] + 1)])
    others, weights = np.empty(starts[-1] + 1, np.uint32), np.empty(starts[-1] + 1)
    return candidates, EdgeBuckets(turn, bounds, starts, others, weights)


@kernel
def _fill_pool(graph: CSR, unit: float, merged: Array, pool: EdgePool) -> None:
    for node in range(len(merged) - 1):
        for arc in arcs_of(graph, node):
            other = neighbor(graph, arc)
            if other > node and merged[other] != merged[node]:
                _pool_edge(pool, merged[node], merged[other], weight(graph, arc) / unit, 1)


@kernel
def deal(pool: EdgePool, buckets: EdgeBuckets, start: int, stop: int) -> None:
    """Move the candidates' edges to their buckets, and close the gaps in the pool."""
    for edge in range(np.uint64(start), np.uint64(stop)):
        file_edge(pool, buckets, pool.ends[edge, 0], pool.ends[edge, 1], pool.weights[edge])


@helper
def file_edge(
    pool: EdgePool, buckets: EdgeBuckets, one: Integer, other: Integer, conductance: float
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
def _pool_edge(
    pool: EdgePool, one: Integer, other: Integer, conductance: float, count: int
) -> None:
    edge = np.uint64(pool.size[0])
    pool.ends[edge, 0], pool.ends[edge, 1], pool.weights[edge] = one, other, conductance
    pool.size[0] += count
    pool.degree[np.uint32(one)] += count
    pool.degree[np.uint32(other)] += count
