"""The factorization as rounds. Each stage is three rounds, and so a checkpoint.

Blocks propose rotations; one task chooses among them and reblocks, seeing indices but no entries;
and blocks apply all the chosen rotations to their rows. A small matrix finishes in one task.
"""

import math
from functools import partial

import numpy as np

from distgw.factorization import tasks
from distgw.factorization.blocks import (
    RowSlice,
    blocks_of,
    blocks_wanted,
    count_blocks,
    dealt_blocks,
)
from distgw.factorization.kept_matrix import keep_matrix, read_matrix
from distgw.factorization.null_space import null_space_part
from distgw.factorization.sources import Source
from distgw.factorization.stage import Settings, State, entry_budget
from distgw.graph.labels import keep_labels
from distgw.partitioning.partition import Partition, cutting_bytes
from distgw.runtime import Facts, Footprint, Run, Size


def footprint_of(size: Size, settings: Settings, must_cut: bool) -> Footprint:
    n_first = n_entries = 2 * size.n_edges + size.n_nodes
    if settings.k - settings.n_drop > 1:
        n_entries = min(entry_budget(n_first), size.n_nodes**2)
    rotations = size.n_nodes * 8 * (settings.k + 2) ** 2
    cutting = must_cut * cutting_bytes(size.n_nodes, n_first)
    block = (48 * n_entries + 600 * size.n_nodes) / count_blocks(n_first)
    core = 12 * min(settings.core_size**2, n_entries)
    return Footprint(
        shared=size.graph_bytes + size.other_bytes + max(cutting, 2 * rotations),
        task=max(block, 2 * core) + 20 * size.n_nodes,
        result=size.graph_bytes + rotations + core,
        intermediate=24 * n_entries + rotations,
    )


def run_stages(run: Run, source: Source, partition: Partition | None, settings: Settings) -> Facts:
    """Carry out all rounds, and return the summary."""
    keep_matrix(run, source)
    if source.graph is None:
        source = source._replace(load=partial(read_matrix, run.store))
    else:
        keep_labels(run, source.graph)
        run.once("null", null_space_part, source.graph, source.laplacian)
    found = _factorize(run, source, partition, settings)
    n_nodes, norm = found.pop("n_nodes"), found.pop("norm")
    if source.graph is None:
        labels = np.arange(n_nodes) if source.labels is None else source.labels
        run.once("nodes", dict, {"labels": labels})
    return {
        "n_nodes": n_nodes,
        "matrix": f"{source.laplacian} Laplacian" if source.laplacian else "as given",
        "k": settings.k,
        **found,
        "error": norm and math.sqrt(found["squared_error"]) / norm,
    }


def _factorize(run: Run, source: Source, partition: Partition | None, settings: Settings) -> Facts:
    """Factorize into the round "factors", and return its facts."""
    first = run.once("rows-0", tasks.split, source, partition, settings)
    n_nodes, entries = sum(first["rows"]), first["entries"]
    n_entries = sum(entries)
    state = State.first(n_nodes, n_entries, first["energy"], first["norm"], settings)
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
    return found | {"norm": first["norm"], "n_nodes": n_nodes, "n_entries": n_entries}


def _homes(n_blocks: int, n_entries: int) -> list[int]:
    """The next block of each block's rows. Blocks merge as the matrix shrinks."""
    wanted = blocks_wanted(n_entries)
    return [block // max(n_blocks // wanted, 1) for block in range(n_blocks)]
