"""Builds a graph from edge blocks, in rounds that each hold only a slice of the edges.

One task numbers the nodes and cuts them into partitions. Then groups of blocks deal their arcs to
the partitions, and each partition sorts what it was dealt into rows.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, frozen, offsets_of, ranges_between
from distgw.core.digest import digest_array, digest_json
from distgw.core.errors import InputError, LimitError, option
from distgw.core.options import Between
from distgw.graph.build import sorting
from distgw.graph.build.numbering import all_labels, positions_of
from distgw.graph.csr import CSR, NO_WEIGHTS
from distgw.graph.labels import index_of
from distgw.runtime import Facts, Footprint, Part, Run, Size, Store, held

MAX_NODES = 500_000_000
MIN_ARCS_PER_TASK, MAX_ARCS_PER_TASK = 1 << 18, 1 << 23


NodeCount = Annotated[int, Between(2, MAX_NODES)]
Merge = Literal["sum", "mean", "max", "min"]


class StoredBlock(NamedTuple):
    """Where an edge block is stored."""

    round_name: str
    part: int
    number: int
    size: int
    weighted: bool

    def read(self, store: Store, name: str) -> Array:
        return store.read(self.round_name, self.part, f"{name}-{self.number}")


def footprint(size: Size) -> Footprint:
    """The memory of an import of about this size."""
    n_edges, weighted = size.n_edges, size.weighted
    return Footprint(
        shared=min(2 * n_edges, 16 * n_edges**0.85),
        task=(80 if weighted else 32) * _arcs_per_task(n_edges),
        result=size.graph_bytes + 8 * size.n_nodes,
        intermediate=n_edges * (48 if weighted else 28),
    )


def assemble(
    run: Run,
    source: str,
    parts: Sequence[Facts],
    merge: str | None,
    *,
    untyped: bool = False,
    numbered: range | None = None,
) -> Facts:
    """Build the graph from the round `source`, made of `block_items`; return its summary.

    With `untyped`, text labels become integers if all of them are. `numbered` gives the nodes of
    a source that declares them, and whose edges are known to keep to them.
    """
    blocks = [
        StoredBlock(source, index, number, size, weighted)
        for index, facts in enumerate(parts)
        for number, (size, weighted) in enumerate(
            zip(facts["sizes"], facts["weighted"], strict=True)
        )
    ]
    weighted = merge == "sum" or any(block.weighted for block in blocks)
    n_records = sum(block.size for block in blocks)
    nodes = run.once("nodes", _number_nodes, run.store, blocks, numbered, untyped)
    groups = _grouped(blocks, _arcs_per_task(n_records))
    dealt = run.round("arcs", _deal, groups, run.store, weighted)
    run.release(source)
    shares = [
        (partition, [group for group, facts in enumerate(dealt) if facts["counts"][partition]])
        for partition in range(nodes["n_partitions"])
    ]
    rows = run.round("rows", _sort_rows, shares, run.store, weighted, merge)
    run.release("arcs")

    n_kept = sum(sum(facts["counts"]) for facts in dealt) // 2
    n_loops = sum(facts["n_loops"] for facts in dealt)
    summary = summary_of(nodes, rows, weighted)
    return summary | {
        "repeats_merged": n_kept - summary["n_edges"],
        "loops_dropped": n_loops,
        "zero_weights_dropped": n_records - n_kept - n_loops,
    }


def nodes_part(labels: Array, bounds: Array) -> Part:
    """The round "nodes" of a graph whose partitions start at these `bounds`."""
    if len(labels) == 0:
        raise InputError("The graph has no nodes.")
    counts = {"n_partitions": len(bounds) - 1, "n_nodes": len(labels)}
    return {"labels": labels, "bounds": bounds, **counts, "digest": digest_array(labels)}


def rows_part(rows: CSR, first_node: int, weighted: bool) -> Part:
    """One part of the round "rows"."""
    return {
        "offsets": rows.offsets,
        "neighbors": rows.neighbors,
        **({"weights": rows.weights} if weighted else {}),
        "n_arcs": len(rows.neighbors),
        "hash": int(sorting.hash_rows(rows, first_node)),
    }


def summary_of(nodes: Facts, rows: Sequence[Facts], weighted: bool) -> Facts:
    """The summary of a graph with these rounds, to which nothing was merged or dropped."""
    return {
        "n_nodes": nodes["n_nodes"],
        "n_edges": sum(facts["n_arcs"] for facts in rows) // 2,
        "weighted": weighted,
        **dict.fromkeys(("repeats_merged", "loops_dropped", "zero_weights_dropped"), 0),
        "fingerprint": digest_json([nodes["digest"], sum(f["hash"] for f in rows) % 2**64]),
    }


def _arcs_per_task(n_edges: int) -> int:
    return min(max(n_edges // 4, MIN_ARCS_PER_TASK), MAX_ARCS_PER_TASK)


def _grouped(blocks: Sequence[StoredBlock], edges_per_group: int) -> list[list[StoredBlock]]:
    groups: dict[int, list[StoredBlock]] = {}
    for block, start in zip(blocks, offsets_of([block.size for block in blocks]), strict=False):
        groups.setdefault(start // edges_per_group, []).append(block)
    return list(groups.values())


def _number_nodes(
    store: Store, blocks: Sequence[StoredBlock], numbered: range | None, untyped: bool
) -> Part:
    if numbered is None:
        labels = all_labels((block.read(store, "labels") for block in blocks), untyped)
    else:
        labels = np.arange(numbered.start, numbered.stop)
    if len(labels) > MAX_NODES:
        raise LimitError(f"The graph has {len(labels):,} nodes, and the limit is {MAX_NODES:,}.")
    n_edges = sum(block.size for block in blocks)
    n_partitions = 2 * n_edges // _arcs_per_task(n_edges)
    bounds = [0, len(labels)]
    if n_partitions > 1:
        nodes = index_of(labels)
        sample = np.sort(np.concatenate([_positions(store, nodes, b, "sample") for b in blocks]))
        bounds += sample[np.arange(1, n_partitions) * len(sample) // n_partitions].tolist()
    return nodes_part(labels, np.unique(bounds))


def _positions(store: Store, nodes: pd.Index, block: StoredBlock, name: str) -> Array:
    return positions_of(nodes, block.read(store, "labels"), block.read(store, name))


def _deal(store: Store, weighted: bool, blocks: Sequence[StoredBlock]) -> Iterator[tuple[str, Any]]:
    nodes = held(store, "nodes", "index", lambda: index_of(store.read("nodes", 0, "labels")))
    sizes = np.diff(store.read("nodes", 0, "bounds"))
    partition_of = np.repeat(np.arange(len(sizes), dtype=np.uint16), sizes)
    ends = np.concatenate([_positions(store, nodes, block, "ends") for block in blocks])
    weights = NO_WEIGHTS
    if weighted:
        pieces = [b.read(store, "weights") if b.weighted else np.ones(b.size) for b in blocks]
        weights = frozen(np.concatenate(pieces))
    arcs, arc_weights, starts, n_loops = sorting.deal_arcs(ends, weights, partition_of)
    for partition, share in enumerate(ranges_between(starts.tolist())):
        if share:
            yield f"arcs-{partition}", arcs[share.start : share.stop]
        if share and weighted:
            yield f"weights-{partition}", arc_weights[share.start : share.stop]
    yield "counts", np.diff(starts).tolist()
    yield "n_loops", n_loops


def _sort_rows(
    store: Store, weighted: bool, merge: str | None, share: tuple[int, list[int]]
) -> Part:
    partition, groups = share

    def gather(name: str, dtype: type) -> Array:
        pieces = [store.read("arcs", group, f"{name}-{partition}") for group in groups]
        return np.concatenate([np.empty(0, dtype), *pieces])

    arcs, weights = gather("arcs", np.int64), np.empty(0)
    if weighted:
        order = np.argsort(arcs)
        arcs, weights = arcs[order], gather("weights", np.float64)[order]
    else:
        arcs.sort()
    first, stop = store.read("nodes", 0, "bounds")[partition : partition + 2].tolist()
    rule = sorting.MERGES.index(merge) if merge else sorting.MUST_AGREE
    rows, conflict = sorting.merge_repeats(arcs, weights, first, stop - first, rule)
    if conflict >= 0:
        raise _conflict(store, arcs[conflict], weights[arcs == arcs[conflict]])
    if np.isinf(rows.weights).any():
        raise InputError("Repeats of an edge add up to more than a float holds. Scale the weights.")
    return rows_part(rows, first, weighted)


def _conflict(store: Store, arc: int, weights: Array) -> InputError:
    source, target = store.read("nodes", 0, "labels")[[arc >> 32, arc & 0xFFFFFFFF]].tolist()
    return InputError(
        f"The edge {source!r} - {target!r} is given with different weights, {weights.min():g} and "
        f"{weights.max():g}. Say how to combine them with {option('merge')} ('sum', 'mean', 'max' "
        f"or 'min'), or drop the weights with {option('weight', False)}."
    )
