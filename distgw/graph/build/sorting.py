"""Kernels that turn edges into sorted rows.

An arc is one 64-bit integer, source above target, so that NumPy's vector sort orders the rows and
each row's neighbours at once. Its lowest bit is set if the edge was given the other way round.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.random import bits
from distgw.graph.csr import CSR, arcs_of, weight

MERGES = ("sum", "mean", "max", "min")
SUM, MEAN, MAX, MIN = range(4)
MUST_AGREE = -1


class Directions(NamedTuple):
    """What the directions in which edges were given show."""

    n_one_way: int
    """The edges that were given in one direction only."""
    n_in_both_columns: int
    """The nodes that were given both as a source and as a target."""


@kernel
def deal_arcs(ends: Array, weights: Array, partition_of: Array) -> tuple[Array, Array, Array, int]:
    """Both arcs of each edge, grouped by the partition of their source.

    Loops and edges of weight zero are left out. Returns the arcs, their weights, where each
    partition's arcs start, and the number of loops.
    """
    starts = np.zeros(partition_of[-1] + 3, np.int64)
    n_loops = 0
    for edge in range(len(ends) // 2):
        source, target = np.uint32(ends[2 * edge]), np.uint32(ends[2 * edge + 1])
        n_loops += source == target
        if _counts(source, target, weights, edge):
            starts[partition_of[source] + 2] += 1
            starts[partition_of[target] + 2] += 1
    starts = np.cumsum(starts)
    arcs = np.empty(starts[-1], np.int64)
    arc_weights = np.empty(len(arcs) if len(weights) else 0)
    for edge in range(len(ends) // 2):
        source, target = np.uint32(ends[2 * edge]), np.uint32(ends[2 * edge + 1])
        if _counts(source, target, weights, edge):
            for tail, head, is_reverse in ((source, target, 0), (target, source, 1)):
                place = np.uint64(starts[partition_of[tail] + 1])
                starts[partition_of[tail] + 1] += 1
                arcs[place] = np.int64(tail) << 32 | np.int64(head) << 1 | is_reverse
                if len(weights):
                    arc_weights[place] = weights[edge]
    return arcs, arc_weights, starts[:-1], n_loops


@helper
def _counts(source: Integer, target: Integer, weights: Array, edge: int) -> bool:
    return bool(source != target and (len(weights) == 0 or weights[edge] != 0))


@kernel
def merge_repeats(
    arcs: Array, weights: Array, first_node: int, n_rows: int, merge: int
) -> tuple[CSR, Directions, int]:
    """Rows from sorted arcs, and the place of the first repeat that needs a rule, or -1."""
    offsets, columns = np.zeros(n_rows + 1, np.int64), np.zeros(n_rows, np.uint8)
    neighbors, merged = np.empty(len(arcs), np.int32), np.empty(len(weights))
    count, start, conflict, n_one_way = 0, 0, -1, 0
    while start < len(arcs):
        stop = start + 1
        while stop < len(arcs) and arcs[stop] >> 1 == arcs[start] >> 1:
            stop += 1
        first, last = arcs[start] & 1, arcs[stop - 1] & 1
        if len(weights):
            merged[count] = weights[start]
            if stop - start > 1:
                merged[count] = _merged(weights, start, stop, merge)
                is_parallel = merge == MUST_AGREE and stop - start > 1 + last - first
                if conflict < 0 and (is_parallel or np.isnan(merged[count])):
                    conflict = start
        row = np.uint64((arcs[start] >> 32) - first_node)
        offsets[row + np.uint64(1)] += 1
        columns[row] |= 1 << first | 1 << last
        n_one_way += last == 0
        neighbors[count] = np.int32(arcs[start]) >> 1
        count, start = count + 1, stop
    n_in_both_columns = 0
    for seen in columns:
        n_in_both_columns += seen == 3
    rows = CSR(np.cumsum(offsets), neighbors[:count], merged[:count])
    return rows, Directions(n_one_way, n_in_both_columns), conflict


@kernel
def _merged(weights: Array, start: int, stop: int, merge: int) -> float:
    if stop - start == 2:
        low, high = min(weights[start], weights[start + 1]), max(weights[start], weights[start + 1])
        total = low + high
    else:  # Sorted, so that the sum is the same in whatever order the repeats came.
        repeats = np.sort(weights[start:stop])
        low, high, total = repeats[0], repeats[-1], repeats.sum()
    if merge == MUST_AGREE:
        return high if high - low <= 1e-12 * high else np.nan
    return (total, total / (stop - start), high, low)[merge]


@kernel
def hash_rows(rows: CSR, first_node: int) -> np.uint64:
    """A sum of the arcs' hashes, which is the same however the rows are partitioned."""
    total = np.uint64(0)
    for row in range(len(rows.offsets) - 1):
        key = bits(0, first_node + row)
        for arc in arcs_of(rows, row):
            weight_bits = np.float64(weight(rows, arc)).view(np.uint64)
            total += bits(bits(key, rows.neighbors[arc]), weight_bits)
    return total
