"""The tasks of a factorization's rounds, which `rounds` starts."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, Ragged
from distgw.core.errors import InputError
from distgw.factorization.blocks import (
    Block,
    blocks_wanted,
    choose_leavers,
)
from distgw.factorization.factors import stored_factors
from distgw.factorization.indices import Indices
from distgw.factorization.matrix import check_magnitude
from distgw.factorization.rotations import Rotations, concatenated
from distgw.factorization.rows import stacked
from distgw.factorization.single_task import factorize_rest
from distgw.factorization.sources import Source
from distgw.factorization.stage import Settings, State, choose, propose, survivors
from distgw.factorization.update import StageMap, make_stage_map, rotate
from distgw.partitioning.multilevel import cut_into
from distgw.partitioning.partition import Partition
from distgw.runtime import Part, Store, held

CROWDED = 1.25
"""A block with this many times the mean number of entries takes in no rows."""


class Stage(NamedTuple):
    """All that a stage's tasks need to know, none of it as large as the matrix."""

    state: State
    settings: Settings
    blocks: Sequence[Block]

    def round(self, name: str, ahead: int = 0) -> str:
        return f"{name}-{self.state.stage + ahead}"

    def indices(self, store: Store) -> Indices:
        round_name = self.round("stage", -1) if self.state.stage else "rows-0"
        return Indices(*(store.read(round_name, 0, name) for name in Indices._fields))

    def rotations(self, store: Store, round_name: str, part: int = 0) -> Rotations:
        return Rotations(*(store.read(round_name, part, name) for name in Rotations._fields))


def split(
    source: Source, partition: Partition | None, settings: Settings
) -> Iterator[tuple[str, Any]]:
    """The only task that holds the whole matrix: it cuts the first blocks, and writes them out."""
    matrix = source.load()
    check_magnitude(matrix)
    size = np.diff(matrix.pattern.offsets) + 1
    if partition is None:
        strengths = abs(matrix.pattern.weights)
        strengths /= strengths.max(initial=0)
        links = matrix.pattern._replace(weights=strengths).frozen()
        n_blocks = blocks_wanted(int(size.sum())) if len(size) > settings.core_size else 1
        membership = cut_into(links, size, n_blocks, settings.random_seed)
    elif len(membership := partition.membership) != len(size):
        raise InputError(
            f"The partition has {len(membership):,} nodes and the matrix {len(size):,} rows."
        )
    members = Ragged.grouping(membership, np.arange(len(size)), membership.max() + 1)
    new_index = np.empty(len(size), np.int32)
    new_index[members.values] = np.arange(len(size))
    entries, energy = [], 0.0
    for block in range(members.n_rows):
        rows = matrix.rows(members.row(block), new_index)
        yield from rows.items(f"block{block}")
        entries.append(len(rows.values))
        energy += rows.energy()
    yield from Indices.first(matrix, settings.rule).take(members.values)._asdict().items()
    yield "rows", np.diff(members.offsets).tolist()
    yield "entries", entries
    yield "energy", energy
    yield "norm", np.sqrt(energy + matrix.diagonal @ matrix.diagonal)


def propose_in_block(store: Store, stage: Stage, own: int) -> Part:
    block = stage.blocks[own]
    rows, start = block.load(store), block.indices.start
    indices = stage.indices(store).take(slice(start, block.indices.stop))
    rotations, rank, strongest = propose(rows, start, indices, stage.state, stage.settings)
    # Rows move one way in each stage, or two that are drawn to each other would swap.
    others = np.arange(len(stage.blocks))
    is_open = others > own if stage.state.stage % 2 else others < own
    starts = np.array([each.indices.start for each in stage.blocks])
    leavers, goals = choose_leavers(rows, strongest, own, starts, is_open)
    moves = np.stack([leavers + start, goals])
    return rotations._asdict() | {"rank": rank, "moves": moves, "entries": len(rows.values)}


def choose_and_reblock(store: Store, stage: Stage, homes: list[int]) -> Part:
    name, parts = stage.round("proposals"), range(len(stage.blocks))
    proposed = concatenated([stage.rotations(store, name, part) for part in parts])
    rank = np.concatenate([store.read(name, part, "rank") for part in parts])
    chosen = choose(proposed, rank, stage.state, stage.settings)

    entries = np.array([facts["entries"] for facts in store.facts(name, len(parts)) if facts])
    leavers, goals = np.hstack([store.read(name, part, "moves") for part in parts])
    welcome = entries[goals] < CROWDED * entries.mean()
    old_block = np.repeat(parts, [len(block.indices) for block in stage.blocks])
    new_block = np.array(homes)[old_block]
    new_block[leavers[welcome]] = np.array(homes)[goals[welcome]]
    kept = survivors(chosen, stage.state.n_indices)
    kept = kept[np.argsort(new_block[kept], kind="stable")]
    n_new = homes[-1] + 1
    counts = np.bincount(old_block[kept] * n_new + new_block[kept], minlength=len(parts) * n_new)
    indices = stage.indices(store)
    return chosen._asdict() | {
        "original_members": chosen.renamed(indices.nodes).members,
        "kept": kept.astype(np.int32),
        **indices.after(chosen, kept)._asdict(),
        "new_block": new_block[kept].astype(np.int32),
        "n_indices": len(kept),
        "counts": counts.reshape(len(parts), n_new).tolist(),
        "total_gain": chosen.gain.sum(),
    }


def rotate_rows(
    store: Store, stage: Stage, homes: list[int], own: int
) -> Iterator[tuple[str, Any]]:
    def load_map() -> tuple[StageMap, Array, Array]:
        kept, new_block = (
            store.read(stage.round("stage"), 0, name) for name in ("kept", "new_block")
        )
        rotations = stage.rotations(store, stage.round("stage"))
        return make_stage_map(rotations, kept, stage.state.n_indices), kept, new_block

    stage_map, kept, new_block = held(store, stage.round("rows"), "stage_map", load_map)
    block = stage.blocks[own]
    rows, ours = block.load(store), (kept >= block.indices.start) & (kept < block.indices.stop)
    n_entries, energy = 0, 0.0
    for prefix, wanted in (("home", new_block == homes[own]), ("away", new_block != homes[own])):
        rotated = rotate(rows, block.indices.start, stage_map, np.flatnonzero(ours & wanted))
        yield from rotated.items(prefix)
        n_entries, energy = n_entries + len(rotated.values), energy + rotated.energy()
    yield "entries", n_entries
    yield "energy", energy


def finish(store: Store, stage: Stage, squared_errors: list[float]) -> Part:
    rows = stacked([block.load(store) for block in stage.blocks])
    rest = factorize_rest(rows, stage.indices(store), stage.state, stage.settings)
    earlier = [
        stage.rotations(store, name)._replace(members=store.read(name, 0, "original_members"))
        for name in (f"stage-{number}" for number in range(stage.state.stage))
    ]
    whole = rest._replace(
        stages=earlier + rest.stages, squared_errors=squared_errors + rest.squared_errors
    )
    return stored_factors(whole, stage.settings.k)
