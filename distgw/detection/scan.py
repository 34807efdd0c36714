"""Kernels of the scan statistic. Each column is a signal, and the columns fill the vector lanes,
so one walk along a hierarchy serves dozens of draws from the null."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.wavelets.haar.transform import LOOKAHEAD, Hierarchy, prefetch_row


class Scoring(NamedTuple):
    """A set's score is its z value plus `bonus[size]`."""

    precision: Array
    """Each node's inverse variance, 0 where it has no reading; or empty if all are 1."""
    total: float
    """The sum of the precisions if the baseline was estimated from them, else infinity."""
    bonus: Array
    two_sided: bool


@kernel
def normalize(values: Array, roots: Array, centre: bool, rescale: bool) -> None:
    """Turn noise of equal variance into residuals, in place: zero where `roots` is, orthogonal to
    `roots` if `centre`, and of unit variance by their own estimate if `rescale`."""
    columns = range(np.uint64(values.shape[1]))
    sums, squares = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    total, freedom = 0.0, -int(centre)
    for node in range(len(roots)):
        root = roots[node]
        if root > 0:
            total, freedom = total + root * root, freedom + 1
            for column in columns:
                sums[column] += root * values[node, column]
                squares[column] += np.float64(values[node, column]) ** 2
    means, scales = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for column in columns:
        means[column] = sums[column] / total if centre else 0.0
        left = squares[column] - means[column] * sums[column]
        if rescale:
            scales[column] = np.sqrt(freedom / left) if left > 0 else 0.0
    for node in range(len(roots)):
        root, seen = roots[node], 1.0 if roots[node] > 0 else 0.0
        for column in columns:
            residual = values[node, column] - root * means[column]
            values[node, column] = seen * scales[column] * residual


@kernel
def scan(
    sets: Hierarchy, scoring: Scoring, values: Array, singles: bool, sums: Array, best: Array
) -> tuple[int, int]:
    """Raise `best` to each column's highest score; return the run that last raised column 0's.

    `values` are residuals times the roots of the precisions, and `sums` is the stack. Single nodes
    are the same in every hierarchy, so they are scored only if `singles`.
    """
    order, level = sets
    starts, masses = np.empty(len(sums), np.uint32), np.empty(len(sums))
    factors, precisions = np.empty(3, values.dtype), scoring.precision.reshape(-1, 1)
    columns = range(np.uint64(values.shape[1]))
    top, record, found = 0, best[0], (0, 0)
    for place in range(len(order)):
        prefetch_row(values, order, place + LOOKAHEAD)
        if len(scoring.precision):
            prefetch_row(precisions, order, place + LOOKAHEAD)
        node, last = np.uint32(order[place]), np.uint64(top)
        for column in columns:
            sums[last, column] = values[node, column]
        starts[last] = place
        masses[last] = scoring.precision[node] if len(scoring.precision) else 1.0
        following = level[place + 1] if place + 1 < len(order) else 0
        scored = singles
        while True:
            if scored:
                _score(scoring, place + 1 - starts[last], masses[last], sums, last, factors, best)
                if best[0] > record:
                    record, found = best[0], (int(np.int64(starts[last])), place + 1)
            if top == 0 or level[starts[last]] < following:
                break
            top -= 1
            right, last, scored = last, np.uint64(top), True
            masses[last] += masses[right]
            for column in columns:
                sums[last, column] += sums[right, column]
        top += following > 0
    return found


@helper
def _score(
    scoring: Scoring, size: int, mass: float, sums: Array, row: Integer, factors: Array, best: Array
) -> None:
    # Against an estimated baseline a set and its complement are one contrast: keep the smaller.
    if 0 < mass <= scoring.total / 2:
        factors[0] = 1 / np.sqrt(mass * (1 - mass / scoring.total))  # Rounds to the lanes' type.
        factors[1] = -factors[0] if scoring.two_sided else factors[0]
        factors[2] = scoring.bonus[np.uint64(size)]
        up, down, bonus = factors[0], factors[1], factors[2]
        for column in range(np.uint64(len(best))):
            rise, fall = up * sums[row, column], down * sums[row, column]
            score = (rise if rise > fall else fall) + bonus
            best[column] = score if score > best[column] else best[column]
