"""The factorization as rounds of a job. Each stage is three rounds, and so a checkpoint.

Blocks propose rotations; one task chooses among them and reblocks, seeing indices but no entries;
and blocks apply all the chosen rotations to their rows. A small matrix finishes in one task.
"""

from distgw.factorization import tasks
from distgw.factorization.blocks import (
    RowSlice,
    blocks_of,
    blocks_wanted,
    dealt_blocks,
)
from distgw.factorization.sources import Source
from distgw.factorization.stage import Settings, State
from distgw.partitioning.partition import Partition
from distgw.runtime import Facts, Run


def run_stages(run: Run, source: Source, partition: Partition | None, settings: Settings) -> Facts:
    """Factorize into the round "factors", and return its facts."""
    first = run.once("rows-0", tasks.split, source, partition, settings.random_seed)
    n_nodes, entries = sum(first["rows"]), first["entries"]
    state = State.first(n_nodes, sum(entries), first["energy"], first["norm"], settings)
    pieces = [[RowSlice("rows-0", 0, f"block{i}", range(n))] for i, n in enumerate(first["rows"])]
    stage, squared_errors = tasks.Stage(state, settings, blocks_of(pieces)), []
    while len(stage.blocks) > 1 and stage.state.n_indices > settings.core_size:
        parts = range(len(stage.blocks))
        run.round(stage.round("proposals"), tasks.propose_in_block, parts, run.store, stage)
        homes = _homes(len(stage.blocks), sum(entries))
        chosen = run.once(stage.round("stage"), tasks.choose_and_reblock, run.store, stage, homes)
        run.release(stage.round("proposals"))
        if chosen["n_indices"] == stage.state.n_indices:  # The error budget is spent.
            break
        rotated = run.round(
            stage.round("rows", 1), tasks.rotate_rows, parts, run.store, stage, homes
        )
        run.release(stage.round("rows"))
        entries = [facts["entries"] for facts in rotated]
        energy = sum(facts["energy"] for facts in rotated)
        state, dropped = stage.state.after(
            chosen["n_indices"], sum(entries), energy, chosen["total_gain"]
        )
        blocks = dealt_blocks(stage.round("rows", 1), chosen["counts"], homes)
        stage = tasks.Stage(state, settings, blocks)
        squared_errors.append(dropped)
    found = run.once("factors", tasks.finish, run.store, stage, squared_errors)
    run.release(stage.round("rows"), *(name for name in run.n_parts if name.startswith("stage-")))
    return found | {"norm": first["norm"], "n_nodes": n_nodes}


def _homes(n_blocks: int, n_entries: int) -> list[int]:
    """The next block of each block's rows. Blocks merge as the matrix shrinks."""
    wanted = blocks_wanted(n_entries)
    return [block // max(n_blocks // wanted, 1) for block in range(n_blocks)]
