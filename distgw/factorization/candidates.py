"""Each row's few promising partners, found in time linear in the entries.

Two rows turn well if they share a strong entry, or are strong in the same columns. So only each
row's strongest entries are indexed, and a row meets only the last few others that are strong in
the same column. A hub's many neighbours thus meet each other in a chain, not all against all.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.factorization.angles import best_turn, detail_turn, loss_at
from distgw.factorization.rows import Rows

N_STRONGEST, WINDOW = 6, 6
N_ADJACENT, N_ALIKE = 4, 3
"""How many partners of each kind a row weighs exactly."""


class Strongest(NamedTuple):
    """Each row's largest entries, in order, padded with column -1, and its whole energy."""

    columns: Array
    values: Array
    energy: Array


class Pairs(NamedTuple):
    """Candidate pairs of a block's rows."""

    first: Array
    second: Array
    entry: Array
    loss: Array
    """The energy in the row that the best rotation would retire."""


@kernel
def find_strongest(rows: Rows, scale: Array) -> Strongest:
    """Entries are ranked by their size, times their column's `scale` unless that is empty."""
    n_rows = len(rows.diagonal)
    columns, values = np.full((n_rows, N_STRONGEST), -1, np.int32), np.zeros((n_rows, N_STRONGEST))
    energy, sizes, places = np.zeros(n_rows), np.empty(N_STRONGEST), np.empty(N_STRONGEST, np.int64)
    for row in range(n_rows):
        sizes[:] = 0
        for place in entries_of(rows, row):
            energy[row] += rows.values[place] ** 2
            size = abs(rows.values[place]) * (scale[rows.columns[place]] if len(scale) else 1.0)
            keep_best(sizes, places, size, place)
        for rank in range(N_STRONGEST):
            if sizes[rank] > 0:
                columns[row, rank] = rows.columns[places[rank]]
                values[row, rank] = rows.values[places[rank]]
    return Strongest(columns, values, energy)


@kernel
def find_alike(strongest: Strongest, n_columns: int) -> Array:
    """For each row, the earlier rows whose strongest entries point most the same way, or -1."""
    columns, values, energy = strongest.columns.ravel(), strongest.values.ravel(), strongest.energy
    alike = np.full((len(energy), N_ALIKE), -1, np.int32)
    # The strong entries of each column form a linked list, latest first.
    latest, earlier = np.full(n_columns, -1, np.int32), np.empty(len(columns), np.int32)
    overlap, met = np.zeros(len(energy)), np.empty(N_STRONGEST * WINDOW, np.int32)
    scores = np.empty(N_ALIKE)
    for row in range(len(energy)):
        n_met = 0
        for own in range(row * N_STRONGEST, (row + 1) * N_STRONGEST):
            if columns[own] < 0:
                break
            other = earlier[own] = latest[columns[own]]
            latest[columns[own]] = own
            for _ in range(WINDOW):
                if other < 0:
                    break
                met[n_met] = other // N_STRONGEST
                overlap[met[n_met]] += values[own] * values[other]
                n_met, other = n_met + 1, earlier[other]
        scores[:] = 0
        best = alike[row]
        for place in range(n_met):
            keep_best(scores, best, overlap[met[place]] ** 2 / energy[met[place]], met[place])
            overlap[met[place]] = 0
    return alike


@kernel
def weigh_pairs(
    rows: Rows, start: int, strongest: Strongest, alike: Array, smooth: Array, dense: Array
) -> Pairs:
    """The exact loss of each candidate pair. Row 0 has index `start`; `dense` is zeroed space."""
    n_rows, energy = len(rows.diagonal), strongest.energy
    room = n_rows * (N_ADJACENT + N_ALIKE)
    pairs = Pairs(
        np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room), np.empty(room)
    )
    count = 0
    for row in range(n_rows):
        own_start = count
        for rank in range(N_ADJACENT + N_ALIKE):
            if rank < N_ADJACENT:
                other = strongest.columns[row, rank] - start
                wanted = 0 <= other < n_rows and _is_ours(rows, strongest, start, row, other)
            else:
                other = alike[row, rank - N_ADJACENT]
                wanted = other >= 0
            for place in range(own_start, count):
                wanted &= pairs.second[place] != other
            pairs.first[count], pairs.second[count] = row, other
            count += wanted
        scatter(rows, row, 1.0, dense)
        for place in range(own_start, count):
            other = pairs.second[place]
            entry = pairs.entry[place] = dense[start + other]
            energies = energy[row] - entry**2, energy[other] - entry**2
            gap = rows.diagonal[row] - rows.diagonal[other]
            overlap = dot(rows, other, dense)
            if len(smooth) and (smooth[row] or smooth[other]):
                cos, sin = detail_turn(smooth[row], smooth[other])
                pairs.loss[place] = loss_at(*energies, overlap, entry, gap, cos, sin)
            else:
                pairs.loss[place] = best_turn(*energies, overlap, entry, gap)[0]
        scatter(rows, row, 0.0, dense)
    return Pairs(pairs.first[:count], pairs.second[:count], pairs.entry[:count], pairs.loss[:count])


@helper
def _is_ours(rows: Rows, strongest: Strongest, start: int, row: int, other: int) -> bool:
    """Whether `row` weighs this pair. A pair costs the other row's length, so hubs weigh theirs."""
    length, other_length = len(entries_of(rows, row)), len(entries_of(rows, other))
    if other_length > length or (other_length == length and other < row):
        for rank in range(N_ADJACENT):
            if strongest.columns[other, rank] == start + row:
                return False
    return other_length <= 8 * length + 64


@helper
def entries_of(rows: Rows, row: Integer) -> range:
    return range(np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1]))


@helper
def scatter(rows: Rows, row: Integer, factor: float, dense: Array) -> None:
    for place in entries_of(rows, row):
        dense[np.uint32(rows.columns[place])] = factor * rows.values[place]


@helper
def dot(rows: Rows, row: Integer, dense: Array) -> float:
    total = 0.0
    for place in entries_of(rows, row):
        total += float(rows.values[place] * dense[np.uint32(rows.columns[place])])
    return total


@helper
def keep_best(scores: Array, items: Array, score: float, item: Integer) -> None:
    """Insert an item into a short list in falling order of score, if it belongs there."""
    rank = len(scores) - 1
    if score > scores[rank]:
        while rank > 0 and score > scores[rank - 1]:
            scores[rank], items[rank] = scores[rank - 1], items[rank - 1]
            rank -= 1
        scores[rank], items[rank] = score, item
