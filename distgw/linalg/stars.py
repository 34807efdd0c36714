"""The edges of a node that is being eliminated, and the edges that replace them."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper
from distgw.core.intrinsics import prefetch
from distgw.linalg.edge_pool import EdgeBuckets, EdgePool, file_edge

GOLDEN_RATIO = (5**0.5 - 1) / 2


class Star(NamedTuple):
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


def empty_star(slot: Array, room: int, max_doubled: int) -> Star:
    others, weights = np.empty((2, room), np.uint32), np.empty((3, room))
    counts = np.empty(2 * room + 2050, np.int32)  # There may be a bin for each float's exponent.
    return Star(slot, others[0], weights[0], others[1], weights[1], weights[2], counts, max_doubled)


@helper
def gather(buckets: EdgeBuckets, turn: int, star: Star) -> int:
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
def sort_by_weight(star: Star, weight_bits: Array, size: int) -> None:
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
def join_all(star: Star, size: int, pool: EdgePool, buckets: EdgeBuckets) -> int:
    others, weights = star.sorted_others, star.sorted_weights
    for heavy in range(size):
        share = weights[heavy] / star.tails[0]
        for light in range(heavy):
            file_edge(pool, buckets, others[light], others[heavy], weights[light] * share)
    return size * (size - 1) // 2


@helper
def join_at_random(
    star: Star, size: int, n_trees: int, draw: float, pool: EdgePool, buckets: EdgeBuckets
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
                file_edge(pool, buckets, others[place], others[second], joint)
        file_edge(pool, buckets, others[place], others[partner], joint)
    return count + size - 1


@helper
def _last_above(falling: Array, start: int, stop: int, level: float) -> int:
    count = stop - start
    while count > 1:
        half = count >> 1
        start += half & -int(falling[np.uint64(start + half)] > level)
        count -= half
    return start
