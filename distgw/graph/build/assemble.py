"""Builds a graph from edge blocks, in rounds that each hold only a slice of the edges.

One task numbers the nodes and cuts them into partitions. Then groups of blocks deal their arcs to
the partitions, and each partition sorts what it was dealt into rows.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen, offsets_of, ranges_between
from distgw.core.digest import digest_json
from distgw.core.errors import InputError, LimitError, option
from distgw.core.labels import Labels, as_numpy, as_text, digest_labels, is_text
from distgw.core.options import Between
from distgw.graph.build import sorting
from distgw.graph.build.edge_blocks import (
    NO_INTEGERS,
    StoredBlock,
    block_items,
    indexed_block,
    stored_blocks,
)
from distgw.graph.build.numbering import COPIES_OF_TEXT, Numbering, number_blocks
from distgw.graph.build.sorting import Directions
from distgw.graph.csr import CSR, NO_WEIGHTS
from distgw.graph.labels import index_of, read_labels
from distgw.runtime import Facts, Footprint, Part, Run, Size, Store

MAX_NODES = 500_000_000
MIN_ARCS_PER_TASK, MAX_ARCS_PER_TASK = 1 << 18, 1 << 23


NodeCount = Annotated[int, Between(2, MAX_NODES)]
Merge = Literal["sum", "mean", "max", "min"]


class Built(NamedTuple):
    """A graph's summary, and what the directions in which its edges were given show."""

    summary: Facts
    directions: Directions

    @property
    def directed_summary(self) -> Facts:
        """The summary of a source that may be directed, with the share of its one-way arcs."""
        n_one_way = self.directions.n_one_way
        n_arcs = 2 * self.summary["n_edges"] - n_one_way
        return self.summary | {"share_without_reverse": n_one_way / n_arcs if n_arcs else None}


def footprint(size: Size) -> Footprint:
    """The memory of an import of about this size, whose `other_bytes` are its text labels."""
    n_edges, weighted, text = size.n_edges, size.weighted, size.other_bytes
    return Footprint(
        shared=min(2 * n_edges, 16 * n_edges**0.85) + COPIES_OF_TEXT * text,
        task=(80 if weighted else 32) * _arcs_per_task(n_edges),
        result=size.graph_bytes + 8 * size.n_nodes + text,
        intermediate=n_edges * (48 if weighted else 28) + 3 * text,
    )


def guessed_size(n_edges: int, most_nodes: int, label_bytes: float, weighted: bool) -> Size:
    """The size of a graph whose nodes are not counted yet. Larger graphs tend to be denser."""
    n_nodes = min(most_nodes, int(12 * n_edges**0.85)) + 1
    return Size(n_nodes, n_edges, weighted, other_bytes=n_nodes * label_bytes)


def assemble(run: Run, source: str, parts: Sequence[Facts], merge: str | None) -> Facts:
    """Build the graph from the round `source`, made of `block_items`, and return its summary."""
    return build(run, stored_blocks(source, parts), merge).summary


def build(
    run: Run,
    blocks: Sequence[StoredBlock],
    merge: str | None,
    *,
    listed: range | Labels | None = None,
    added: Labels | None = None,
    untyped: bool = False,
) -> Built:
    """Build the graph from stored blocks, and release their rounds.

    The nodes are the blocks' labels and the `added` ones, sorted; with `untyped`, text becomes
    integers if all of it can. Or they are `listed`, in which case the ends are positions.
    """
    if added is not None:
        lone = [indexed_block(added, NO_INTEGERS)]
        blocks = [*blocks, *stored_blocks("added", run.round("added", block_items, [lone]))]
    weighted = merge == "sum" or any(block.weighted for block in blocks)
    n_records = sum(block.size for block in blocks)
    numbering = number_blocks(run, blocks, untyped) if listed is None else Numbering(listed)
    nodes = run.once("nodes", _number_nodes, run.store, blocks, numbering)
    groups = _grouped(blocks, _arcs_per_task(n_records))
    dealt = run.round("arcs", _deal, groups, run.store, numbering.for_tasks(), weighted)
    run.release(*{block.round_name for block in blocks}, *["codes"] * numbering.has_codes)
    shares = [
        (partition, [group for group, facts in enumerate(dealt) if facts["counts"][partition]])
        for partition in range(nodes["n_partitions"])
    ]
    rows = run.round("rows", _sort_rows, shares, run.store, weighted, merge)
    run.release("arcs")

    n_kept = sum(sum(facts["counts"]) for facts in dealt) // 2
    n_loops = sum(facts["n_loops"] for facts in dealt)
    summary = summary_of(nodes, rows, weighted)
    summary |= {
        "repeats_merged": n_kept - summary["n_edges"],
        "loops_dropped": n_loops,
        "zero_weights_dropped": n_records - n_kept - n_loops,
    }
    return Built(summary, Directions(*np.sum([f["directions"] for f in rows], axis=0).tolist()))


def nodes_part(labels: Labels, bounds: Array) -> Part:
    """The round "nodes" of a graph whose partitions start at these `bounds`."""
    if len(labels) == 0:
        raise InputError("The graph has no nodes.")
    counts = {"n_partitions": len(bounds) - 1, "n_nodes": len(labels)}
    counts["label_bytes"] = as_text(labels).nbytes if is_text(labels) else 0
    return {"labels": labels, "bounds": bounds, **counts, "digest": digest_labels(labels)}


def rows_part(rows: CSR, first_node: int, weighted: bool) -> Facts:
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
        **({"label_bytes": nodes["label_bytes"]} if nodes["label_bytes"] else {}),
        "fingerprint": digest_json([nodes["digest"], sum(f["hash"] for f in rows) % 2**64]),
    }


def _arcs_per_task(n_edges: int) -> int:
    return min(max(n_edges // 4, MIN_ARCS_PER_TASK), MAX_ARCS_PER_TASK)


def _grouped(blocks: Sequence[StoredBlock], edges_per_group: int) -> list[list[StoredBlock]]:
    groups: dict[int, list[StoredBlock]] = {}
    for block, start in zip(blocks, offsets_of([block.size for block in blocks]), strict=False):
        groups.setdefault(start // edges_per_group, []).append(block)
    return list(groups.values())


def _number_nodes(store: Store, blocks: Sequence[StoredBlock], numbering: Numbering) -> Part:
    labels = numbering.labels(store, blocks)
    if len(labels) > MAX_NODES:
        raise LimitError(f"The graph has {len(labels):,} nodes, and the limit is {MAX_NODES:,}.")
    n_edges = sum(block.size for block in blocks)
    n_partitions = 2 * n_edges // _arcs_per_task(n_edges)
    bounds = [0, len(labels)]
    if n_partitions > 1:
        nodes = index_of(labels) if numbering.needs_labels else None
        samples = [numbering.positions(store, block, "sample", nodes) for block in blocks]
        sample = np.sort(np.concatenate(samples))
        bounds += sample[np.arange(1, n_partitions) * len(sample) // n_partitions].tolist()
    return nodes_part(labels, np.unique(bounds))


def _deal(
    store: Store, numbering: Numbering, weighted: bool, blocks: Sequence[StoredBlock]
) -> Iterator[tuple[str, Any]]:
    sizes = np.diff(store.read("nodes", 0, "bounds"))
    partition_of = np.repeat(np.arange(len(sizes), dtype=np.uint16), sizes)
    ends = np.concatenate([numbering.positions(store, block, "ends") for block in blocks])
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
    rows, directions, conflict = sorting.merge_repeats(arcs, weights, first, stop - first, rule)
    if conflict >= 0:
        raise _conflict(store, arcs[conflict], weights[arcs >> 1 == arcs[conflict] >> 1])
    if np.isinf(rows.weights).any():
        raise InputError("Repeats of an edge add up to more than a float holds. Scale the weights.")
    return rows_part(rows, first, weighted) | {"directions": list(directions)}


def _conflict(store: Store, arc: int, weights: Array) -> InputError:
    source, target = as_numpy(
        read_labels(store).take([arc >> 32, (arc & 0xFFFFFFFF) >> 1])
    ).tolist()
    low, high = weights.min(), weights.max()
    how = f"with different weights, {low:g} and {high:g}" if low < high else "twice the same way"
    return InputError(
        f"The edge {source!r} - {target!r} is given {how}. Say how to combine repeats with "
        f"{option('merge')} ('sum' for parallel edges, 'mean', 'max' or 'min'), or drop the "
        f"weights with {option('weight', False)}."
    )
