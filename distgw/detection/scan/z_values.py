"""Scores sets of readings by their z values."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel


class ZRule(NamedTuple):
    """A set's score is its z value plus `bonus[size]`. Its mass is the sum of its precisions."""

    total: float
    """The mass of all nodes if the baseline was estimated from them, and otherwise infinity."""
    bonus: Array
    two_sided: bool


@helper
def score_z_values(
    rule: ZRule, size: int, mass: float, sums: Array, row: Integer, best: Array
) -> float:
    # Against an estimated baseline a set and its complement are one contrast: keep the smaller.
    if not 0 < mass <= rule.total / 2:
        return -np.inf
    up = sums.dtype.type(1 / np.sqrt(mass * (1 - mass / rule.total)))
    down, bonus = -up if rule.two_sided else up, sums.dtype.type(rule.bonus[np.uint64(size)])
    for column in range(np.uint64(len(best))):
        rise, fall = up * sums[row, column], down * sums[row, column]
        score = (rise if rise > fall else fall) + bonus
        best[column] = score if score > best[column] else best[column]
    return float(best[0])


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
