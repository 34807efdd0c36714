"""Applies a stage's rotations to rows, from both sides, in one pass."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen, offsets_of
from distgw.core.compiled import helper, kernel
from distgw.factorization.candidates import entries_of
from distgw.factorization.rotations import Rotations
from distgw.factorization.rows import Rows


class StageMap(NamedTuple):
    """The sparse map from one stage's indices to the next, a row for each old index.

    Old index i adds `shares[i, s]` of itself to the new index `targets[i, s]`, unless that is -1.
    """

    targets: Array
    shares: Array
    sources: Array
    """For each new index, the old ones that it is made of, padded with -1."""


class _Row(NamedTuple):
    """A new row as it is summed."""

    sums: Array
    is_listed: Array
    columns: Array


def make_stage_map(rotations: Rotations, kept: Array, n_old: int) -> StageMap:
    """The map under which the old index `kept[i]` becomes the new index i."""
    new_index = np.full(n_old, -1, np.int32)
    new_index[kept] = np.arange(len(kept))
    n_members = (rotations.members >= 0).sum(axis=1)
    shape = n_old, (n_members - rotations.n_retired).max(initial=1)
    targets, shares = np.full(shape, -1, np.int32), np.zeros(shape)
    sources = np.full((len(kept), rotations.members.shape[1]), -1, np.int32)
    stage_map = StageMap(targets, shares, sources)
    _fill_map(rotations.members, rotations.matrices, rotations.n_retired, new_index, stage_map)
    return StageMap(*map(frozen, stage_map))


def rotate(rows: Rows, start: int, stage_map: StageMap, wanted: Array) -> Rows:
    """The next stage's rows `wanted`, from `rows`, whose row 0 has the index `start`."""
    sources = stage_map.sources[wanted]
    lengths = np.append(np.diff(rows.offsets), 0)[np.where(sources >= 0, sources - start, -1)]
    n_new = len(stage_map.sources)
    room = np.minimum(lengths.sum(axis=1) * stage_map.targets.shape[1] + sources.shape[1], n_new)
    # NumPy's untouched pages cost nothing, so room for the worst case is cheap.
    columns, values = np.empty(room.sum() + 1, np.int32), np.empty(room.sum() + 1)
    result = Rows(offsets_of(room), columns, values, np.zeros(len(wanted)))
    row = _Row(np.zeros(n_new), np.zeros(n_new, np.uint8), np.empty(n_new + 1, np.uint32))
    _rotate(rows, start, stage_map, frozen(wanted), row, result)
    count = result.offsets[-1]
    return Rows(result.offsets, columns[:count], values[:count], result.diagonal).frozen()


@kernel
def _fill_map(
    members: Array, matrices: Array, n_retired: Array, new_index: Array, stage_map: StageMap
) -> None:
    for old in range(len(new_index)):
        stage_map.targets[old, 0], stage_map.shares[old, 0] = new_index[old], 1
        if new_index[old] >= 0:
            stage_map.sources[new_index[old], 0] = old
    for group in range(len(members)):
        for row in range(n_retired[group], members.shape[1]):
            if members[group, row] < 0:
                break
            new, slot, count = new_index[members[group, row]], row - n_retired[group], 0
            for column in range(members.shape[1]):
                old, share = members[group, column], matrices[group, row, column]
                if old >= 0:
                    stage_map.targets[old, slot], stage_map.shares[old, slot] = new, share
                    stage_map.sources[new, count] = old
                    count += 1


@kernel
def _rotate(
    rows: Rows, start: int, stage_map: StageMap, wanted: Array, row: _Row, result: Rows
) -> None:
    count = 0
    for index, new in enumerate(wanted):
        size = 0
        for source in range(stage_map.sources.shape[1]):
            old = stage_map.sources[new, source]
            share = _share(stage_map, old, new) if old >= 0 else 0.0
            if share != 0:
                size = _add(stage_map, row, size, old, share * rows.diagonal[old - start])
                for place in entries_of(rows, old - start):
                    size = _add(
                        stage_map, row, size, rows.columns[place], share * rows.values[place]
                    )
        result.diagonal[index], row.sums[new] = row.sums[new], 0
        for place in range(size):
            column = row.columns[place]
            result.columns[count], result.values[count] = column, row.sums[column]
            count += row.sums[column] != 0
            row.sums[column], row.is_listed[column] = 0, False
        result.offsets[index + 1] = count


@helper
def _share(stage_map: StageMap, old: Integer, new: Integer) -> float:
    share = 0.0
    for slot in range(stage_map.targets.shape[1]):
        share += float(stage_map.shares[old, slot] * (stage_map.targets[old, slot] == new))
    return share


@helper
def _add(stage_map: StageMap, row: _Row, size: int, old_column: Integer, value: float) -> int:
    """Add a value to the new columns that an old one becomes. Returns the row's new size."""
    old = np.uint32(old_column)
    for slot in range(stage_map.targets.shape[1]):
        if stage_map.targets[old, slot] >= 0:
            column = np.uint32(stage_map.targets[old, slot])
            row.columns[np.uint64(size)] = column  # Kept only if it is new: no branch to miss.
            size += 1 - row.is_listed[column]
            row.is_listed[column] = True
            row.sums[column] += value * stage_map.shares[old, slot]
    return size
