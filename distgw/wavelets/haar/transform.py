"""Haar wavelets on a hierarchy of node sets.

Both transforms are one pass along the hierarchy with a stack that stays in the cache, so each row
of the input is read once and each row of the output written once. Sums are formed from the bottom
up, which keeps their rounding error as small as the hierarchy is shallow.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch

LOOKAHEAD = 12


class Hierarchy(NamedTuple):
    """Nested sets of nodes, each a run of `order`, and each split in two down to single nodes."""

    order: Array
    level: Array
    """The depth of the split between places p - 1 and p, or 0 where a component starts at p."""


class Splits(NamedTuple):
    """The wavelets, each after those within it: positive on `order[start:middle]`, and negative
    on `order[middle:end]`. A component's constant vector has `middle` equal to `end`."""

    start: Array
    middle: Array
    end: Array
    row: Array
    """The wavelet's place in the basis: by level, and then from left to right."""


@kernel
def list_splits(level: Array, first_rows: Array) -> Splits:
    """`first_rows[k]` counts the wavelets of levels under k."""
    n_nodes = len(level)
    start, middle = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    end, row = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    next_row, open_gaps = first_rows.copy(), np.empty(len(first_rows), np.int32)
    count = top = 0
    for place in range(1, n_nodes + 1):
        open_gaps[top], top = place - 1, top + 1
        following = level[place] if place < n_nodes else 0
        while top and level[open_gaps[top - 1]] >= following:
            top -= 1
            gap = open_gaps[top]
            start[count], middle[count] = (open_gaps[top - 1], gap) if top else (gap, place)
            end[count], row[count] = place, next_row[level[gap]]
            next_row[level[gap]] += 1
            count += 1
    return Splits(start, middle, end, row)


@helper
def heights(n_left: Integer, n_right: Integer) -> tuple[float, float]:
    """A wavelet's values on its two sides, without their signs."""
    left, right = float(n_left), float(n_right)
    if n_right == 0:
        return 1 / np.sqrt(left), 0.0
    scale = 1 / np.sqrt(left * right * (left + right))
    return right * scale, left * scale


@helper
def prefetch_row(matrix: Array, order: Array, place: int) -> None:
    first = np.int64(order[np.uint64(max(min(place, len(order) - 1), 0))]) * matrix.shape[1]
    for column in range(0, min(matrix.shape[1], 64), 64 // matrix.itemsize):
        prefetch(matrix, first + column)


@kernel
def analyze(order: Array, splits: Splits, signals: Array, sums: Array, coefficients: Array) -> None:
    """`sums` is the stack: it needs three rows more than the deepest level."""
    columns = range(np.uint64(signals.shape[1]))
    place = top = 0
    for split in range(len(order)):
        start, middle, end = splits.start[split], splits.middle[split], splits.end[split]
        while place < end:
            prefetch_row(signals, order, place + LOOKAHEAD)
            node, pushed = np.uint32(order[np.uint64(place)]), np.uint64(top)
            for column in columns:
                sums[pushed, column] = signals[node, column]
            place, top = place + 1, top + 1
        up, down = heights(middle - start, end - middle)
        row, top = np.uint32(splits.row[split]), top - 1
        if middle == end:
            for column in columns:
                coefficients[row, column] = up * sums[0, column]
            continue
        left, right = np.uint64(top - 1), np.uint64(top)
        for column in columns:
            left_sum, right_sum = sums[left, column], sums[right, column]
            coefficients[row, column] = up * left_sum - down * right_sum
            sums[left, column] = left_sum + right_sum


@kernel
def synthesize(
    order: Array, splits: Splits, coefficients: Array, means: Array, signals: Array
) -> None:
    """`analyze` backwards, with the sets' means on the stack."""
    columns = range(np.uint64(signals.shape[1]))
    place, top = len(order), 0
    for split in range(len(order) - 1, -1, -1):
        start, middle, end = splits.start[split], splits.middle[split], splits.end[split]
        up, down = heights(middle - start, end - middle)
        row = np.uint32(splits.row[split])
        if middle == end:
            for column in columns:
                means[0, column] = up * coefficients[row, column]
        else:
            left, right = np.uint64(top - 1), np.uint64(top)
            for column in columns:
                mean, coefficient = means[left, column], coefficients[row, column]
                means[left, column] = mean + up * coefficient
                means[right, column] = mean - down * coefficient
        top += 1
        while place > (splits.end[split - 1] if split else 0):
            place, top = place - 1, top - 1
            prefetch_row(signals, order, place - LOOKAHEAD)
            node, popped = np.uint32(order[np.uint64(place)]), np.uint64(top)
            for column in columns:
                signals[node, column] = means[popped, column]


@kernel
def fill_rows(order: Array, splits: Splits, offsets: Array, nodes: Array, values: Array) -> None:
    """The basis as compressed rows."""
    for split in range(len(order)):
        start, middle, end = splits.start[split], splits.middle[split], splits.end[split]
        up, down = heights(middle - start, end - middle)
        shift = offsets[splits.row[split]] - start
        for place in range(start, end):
            nodes[shift + place] = order[place]
            values[shift + place] = up if place < middle else -down
