"""Kernels for Gromov's four-point condition, on the distances of a few points.

Four points pair up in three ways. Their defect is half the gap between the two largest of those
sums of distances, and the hyperbolicity is the largest defect.
"""

import numpy as np

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel


def largest_defect(distance: Array) -> tuple[float, list[int]]:
    """The hyperbolicity of a finite metric, and four points that attain it.

    Cohen, Coudert and Lancin, "On Computing the Gromov Hyperbolicity": only pairs that no point
    lengthens matter, and taken longest first, they soon become too short to raise the defect.
    """
    distance = frozen(distance)
    ones, others = np.nonzero(_far_apart(distance))
    longest = np.argsort(-distance[ones, others], kind="stable")
    ones, others = (frozen(end[longest].astype(np.uint32)) for end in (ones, others))
    defect, first, second = _search(distance, ones, others, 2 * _largest_at_first_point(distance))
    if not defect:
        return 0.0, []
    return defect, [ones[first], others[first], ones[second], others[second]]


def defects(distance: Array, a: Array, b: Array, c: Array, d: Array) -> Array:
    """The defect of each of these quadruples."""
    pairings = ((a, b, c, d), (a, c, b, d), (a, d, b, c))
    sums = np.sort([distance[w, x] + distance[y, z] for w, x, y, z in pairings], axis=0)
    return np.asarray(sums[2] - sums[1]) / 2


@helper
def _lead(distance: Array, a: Integer, b: Integer, c: Integer, d: Integer) -> float:
    """By how much pairing a with b and c with d exceeds both other ways."""
    rival = max(distance[a, c] + distance[b, d], distance[a, d] + distance[b, c])
    return distance[a, b] + distance[c, d] - rival


@kernel
def _largest_at_first_point(distance: Array) -> float:
    """At least half the hyperbolicity, which settles trees and cliques at once."""
    lead = 0.0
    for b in range(1, len(distance)):
        for c in range(1, len(distance)):
            for d in range(1, c):
                lead = max(lead, _lead(distance, 0, b, c, d))
    return lead / 2


@kernel
def _far_apart(distance: Array) -> Array:
    """For a < b, whether no third point lies beyond either on a shortest way through both."""
    far = np.zeros(distance.shape, np.bool_)
    for a in range(len(distance)):
        for b in range(a + 1, len(distance)):
            in_line = 0
            for c in range(len(distance)):
                in_line += abs(distance[a, c] - distance[b, c]) >= distance[a, b]
            far[a, b] = in_line <= 2
    return far


@kernel
def _search(distance: Array, ones: Array, others: Array, bound: float) -> tuple[float, int, int]:
    best, first, second = 0.0, 0, 0
    for pair in range(len(ones)):
        a, b = ones[pair], others[pair]
        if best >= min(distance[a, b], 2 * bound):
            break
        for longer in range(pair):
            lead = _lead(distance, a, b, ones[longer], others[longer])
            if lead > best:
                best, first, second = lead, pair, longer
    return best / 2, first, second
