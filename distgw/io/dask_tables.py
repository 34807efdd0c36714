"""Dask DataFrames of edges, whose partitions stay where they are computed."""

from typing import Any, NamedTuple

import dask
import pandas as pd

from distgw.graph.build.assemble import guessed_size
from distgw.graph.build.edge_blocks import EdgeBlock, block_items, slices
from distgw.graph.build.in_memory import digest_block, size_of_block
from distgw.io.edges import table_block, two_kinds
from distgw.io.objects import TABLE
from distgw.runtime import Part, Size
from distgw.runtime.runner import Runner
from distgw.tables.columns import ROWS_JUDGED, EdgeOptions, edge_columns
from distgw.tables.frames import head_of, with_named_index


class Partitions(NamedTuple):
    """An edge block for each partition, which Dask holds for us."""

    blocks: list[Any]
    """Futures on a cluster, and else the blocks themselves."""
    digests: list[list[str]]
    size: Size
    kinds: tuple[str, str] | None


def code_partitions(table: Any, options: EdgeOptions, runner: Runner) -> Partitions:
    """Compute the table once, and turn each partition into an edge block where it is."""
    client = getattr(runner, "client", None)
    scheduler = client or "threads"
    partitions = dask.persist(*table.to_delayed(), scheduler=scheduler)

    def on_each(function: Any, items: Any, *args: Any) -> list[Any]:
        return [dask.delayed(function)(item, *args) for item in items]

    lengths = dask.compute(*on_each(len, partitions), scheduler=scheduler)
    fullest = partitions[lengths.index(max(lengths))]
    ((columns, kinds),) = dask.compute(*on_each(_choose, [fullest], options), scheduler=scheduler)
    coded = dask.persist(*on_each(_as_block, partitions, columns, options), scheduler=scheduler)
    digests, sizes = zip(
        *dask.compute(*on_each(_describe, coded), scheduler=scheduler), strict=True
    )
    n_edges, text_bytes = sum(lengths), sum(size.other_bytes for size in sizes)
    n_labels = sum(size.n_nodes for size in sizes)
    size = guessed_size(n_edges, n_labels, text_bytes / max(n_labels, 1), sizes[0].weighted)
    blocks = client.compute(list(coded)) if client else dask.compute(*coded, scheduler="sync")
    return Partitions(list(blocks), list(digests), size, kinds)


def store_partition(block: EdgeBlock) -> Part:
    return block_items(slices(block))


def _choose(partition: pd.DataFrame, options: EdgeOptions) -> tuple[list[int], Any]:
    head = head_of(with_named_index(partition.head(ROWS_JUDGED)), TABLE)
    columns = edge_columns(head, options)
    return columns.used, two_kinds(head, columns, options)


def _as_block(partition: pd.DataFrame, columns: list[int], options: EdgeOptions) -> EdgeBlock:
    return table_block(with_named_index(partition).iloc[:, columns], options.bipartite, TABLE)


def _describe(block: EdgeBlock) -> tuple[list[str], Size]:
    return digest_block(block), size_of_block(block)
