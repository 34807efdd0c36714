"""The rotation of each group of rows, built from plane rotations of its small matrices."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper, kernel
from distgw.factorization.angles import best_turn, detail_turn, halved, jacobi_turn
from distgw.factorization.candidates import dot, scatter
from distgw.factorization.rows import Rows

LEAST_LOSS, HIGHEST_FREQUENCY, LEAST_VARIANCE, DETAIL = range(4)
SWEEPS = 4


class Rotations(NamedTuple):
    """Rotation g replaces the rows `members[g]` by `matrices[g]` times them, and retires the first
    `n_retired[g]`. A group of fewer than k rows is padded with -1."""

    members: Array
    matrices: Array
    n_retired: Array
    diagonals: Array
    """The rotated rows' diagonal entries."""
    loss: Array
    """The energy off the diagonal in the retired rows."""
    gain: Array
    """The energy that the rotation moves onto the diagonal."""

    def take(self, which: Array) -> "Rotations":
        return Rotations(*(array[which] for array in self))

    def renamed(self, names: Array) -> "Rotations":
        members = np.where(self.members >= 0, names[self.members], -1).astype(np.int32)
        return self._replace(members=members)

    @property
    def retired(self) -> Array:
        """Which places of `members` retire."""
        return np.asarray(np.arange(self.members.shape[1]) < self.n_retired[:, None])


def concatenated(pieces: list[Rotations]) -> Rotations:
    return Rotations(*map(np.concatenate, zip(*pieces, strict=True)))


class Group(NamedTuple):
    """A group's own block of the matrix, its rows' Gram matrix outside it, and its rotation."""

    block: Array
    gram: Array
    turned: Array


@kernel
def find_rotations(
    rows: Rows, start: int, members: Array, n_drop: int, rule: int, smooth: Array, dense: Array
) -> Rotations:
    """The rotation of each group of `members`, whose order it changes. Row 0 has index `start`."""
    n_groups, k = members.shape
    matrices, diagonals = np.zeros((n_groups, k, k)), np.zeros((n_groups, k))
    n_retired, loss, gain = np.empty(n_groups, np.int32), np.zeros(n_groups), np.zeros(n_groups)
    block, gram = np.empty((k, k)), np.empty((k, k))
    for index in range(n_groups):
        own, group = members[index], Group(block, gram, matrices[index])
        size = _load(rows, start, own, dense, group)
        n_retired[index] = max(min(n_drop, size - 1), 1)
        gain[index] = _energy_within(block, size)
        n_free = size - _gather_smooth(group, size, own, smooth)
        _optimize(group, size, n_free, n_retired[index], rule)
        gain[index] -= _energy_within(block, size)
        for row in range(size):
            diagonals[index, row] = block[row, row]
        for row in range(n_retired[index]):
            loss[index] += _shared(group, size, row, row, row)
            _seat(group.turned, own, size, row)
    return Rotations(members, matrices, n_retired, diagonals, loss, gain)


@helper
def _load(rows: Rows, start: int, members: Array, dense: Array, group: Group) -> int:
    """Fill in the group's matrices, and return its size."""
    size = 0
    while size < len(members) and members[size] >= 0:
        size += 1
    for a in range(size):
        scatter(rows, members[a], 1.0, dense)
        for b in range(size):
            group.block[a, b], dense[start + members[b]] = dense[start + members[b]], 0
        for b in range(a + 1):
            group.gram[a, b] = group.gram[b, a] = dot(rows, members[b], dense)
        scatter(rows, members[a], 0.0, dense)
        group.block[a, a], group.turned[a, a] = rows.diagonal[members[a]], 1
    return size


@helper
def _gather_smooth(group: Group, size: int, members: Array, smooth: Array) -> bool:
    """Turn the group's part of the smooth vector into its last row. Returns whether it has one."""
    if not len(smooth):
        return False
    gathered = smooth[members[size - 1]]
    for a in range(size - 1):
        _turn(group, size, a, size - 1, *detail_turn(smooth[members[a]], gathered))
        gathered = np.hypot(gathered, smooth[members[a]])
    return bool(gathered != 0)


@helper
def _optimize(group: Group, size: int, n_free: int, n_retired: int, rule: int) -> None:
    """Coordinate descent: each row that will retire sheds its energy into each later free row."""
    block = group.block
    for a in range(n_retired):
        for _ in range(SWEEPS if n_free - a > 2 else 1):
            for b in range(a + 1, n_free):
                entry, gap = block[a, b], block[a, a] - block[b, b]
                if rule == LEAST_VARIANCE:
                    cos, sin = jacobi_turn(entry, gap)
                else:
                    energies = _shared(group, size, a, a, b), _shared(group, size, b, b, a)
                    _, cos, sin = best_turn(*energies, _shared(group, size, a, b, b), entry, gap)
                _turn(group, size, a, b, *halved(cos, sin))
    if rule == HIGHEST_FREQUENCY:
        for a in range(n_retired):
            for b in range(a + 1, size):
                if block[b, b] > block[a, a]:
                    _turn(group, size, a, b, 0.0, 1.0)


@helper
def _shared(group: Group, size: int, a: int, b: int, skipped: int) -> float:
    """The product of rows a and b, over all columns but a's own and one more."""
    total = group.gram[a, b]
    for column in range(size):
        if column != a and column != skipped:
            total += group.block[a, column] * group.block[b, column]
    return float(total)


@helper
def _energy_within(block: Array, size: int) -> float:
    total = 0.0
    for a in range(size):
        for b in range(a):
            total += 2 * block[a, b] ** 2
    return total


@helper
def _turn(group: Group, size: int, a: int, b: int, cos: float, sin: float) -> None:
    for matrix in (group.turned, group.block, group.gram):
        for c in range(size):
            x, y = matrix[a, c], matrix[b, c]
            matrix[a, c], matrix[b, c] = cos * x + sin * y, cos * y - sin * x
    for matrix in (group.block, group.gram):
        for c in range(size):
            x, y = matrix[c, a], matrix[c, b]
            matrix[c, a], matrix[c, b] = cos * x + sin * y, cos * y - sin * x


@helper
def _seat(turned: Array, members: Array, size: int, row: int) -> None:
    """Retire the member that the row draws on most, so that survivors stay near their nodes."""
    for other in range(row + 1, size):
        if abs(turned[row, other]) > abs(turned[row, row]):
            members[row], members[other] = members[other], members[row]
            for each in range(size):
                turned[each, row], turned[each, other] = turned[each, other], turned[each, row]
