"""Where a stage's rows are stored, and how they are dealt into the next stage's blocks.

A block is a range of indices. After a stage, most of its rows stay together in its `home` arrays.
The few that are drawn to another block go to its `away` arrays, of which that block takes a slice.
So reblocking never shuffles the whole matrix.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, offsets_of
from distgw.factorization.candidates import Strongest
from distgw.factorization.rows import Rows, stacked
from distgw.runtime import Store, held

MIN_ENTRIES, MAX_ENTRIES = 1 << 18, 1 << 23
ONE_TASK_ENTRIES = 4 * MIN_ENTRIES
USUAL_BLOCKS = 8

MAX_LEAVING = 0.05
"""The share of a block's entries that may leave it in one stage."""


class RowSlice(NamedTuple):
    """Some of the rows that a part stores under a prefix."""

    round_name: str
    part: int
    prefix: str
    rows: range


class Block(NamedTuple):
    indices: range
    pieces: Sequence[RowSlice]

    def load(self, store: Store) -> Rows:
        return stacked([_load(store, piece) for piece in self.pieces])


def count_blocks(n_entries: int) -> int:
    """Enough blocks to share among workers and to fit in memory, but not so many as to be tiny."""
    return max(min(n_entries // MIN_ENTRIES, USUAL_BLOCKS), n_entries // MAX_ENTRIES, 1)


def blocks_wanted(n_entries: int) -> int:
    """As `count_blocks`, but a small matrix is one block, and so finishes in one task."""
    return count_blocks(n_entries) if n_entries > ONE_TASK_ENTRIES else 1


def blocks_of(pieces: Sequence[Sequence[RowSlice]]) -> list[Block]:
    """Consecutive blocks made of these pieces, without any that are empty."""
    starts = offsets_of([sum(len(piece.rows) for piece in own) for own in pieces]).tolist()
    return [
        Block(range(starts[i], starts[i + 1]), [piece for piece in own if piece.rows])
        for i, own in enumerate(pieces)
        if starts[i + 1] > starts[i]
    ]


def dealt_blocks(
    round_name: str, counts: Sequence[Sequence[int]], homes: Sequence[int]
) -> list[Block]:
    """The next blocks, given that old block i dealt `counts[i][j]` rows to new block j."""
    pieces: list[list[RowSlice]] = [[] for _ in counts[0]]
    for old, dealt in enumerate(counts):
        n_away = 0
        for new, count in enumerate(dealt):
            if new == homes[old]:
                pieces[new].append(RowSlice(round_name, old, "home", range(count)))
            else:
                pieces[new].append(RowSlice(round_name, old, "away", range(n_away, n_away + count)))
                n_away += count
    return blocks_of(pieces)


def choose_leavers(
    rows: Rows, strongest: Strongest, own: int, starts: Array, is_open: Array
) -> tuple[Array, Array]:
    """The rows most drawn to an open block, by an entry stronger than any at home; and where to."""
    blocks = np.searchsorted(starts, strongest.columns, "right") - 1
    at_home = np.where(blocks == own, strongest.values**2, 0).max(axis=1)
    pull = strongest.values[:, 0] ** 2 - at_home
    drawn = np.flatnonzero((pull > 0) & is_open[blocks[:, 0]])
    drawn = drawn[np.argsort(-pull[drawn], kind="stable")]
    # Even if all blocks send to one, it gains no more than a block's worth.
    room = min(MAX_LEAVING, 1 / len(is_open)) * len(rows.values)
    leavers = drawn[np.cumsum(np.diff(rows.offsets)[drawn]) <= room]
    return leavers, blocks[leavers, 0]


def _load(store: Store, piece: RowSlice) -> Rows:
    def read() -> Rows:
        return Rows.read(store, piece.round_name, piece.part, piece.prefix)

    # Every block takes a slice of the `away` arrays, so each process reads them only once.
    rows = held(store, piece.round_name, piece.part, read) if piece.prefix == "away" else read()
    return rows.between(piece.rows.start, piece.rows.stop)
