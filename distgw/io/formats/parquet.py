"""Parquet tables. Those of edges are read some row groups to a task."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.errors import InputError, option
from distgw.core.labels import compact_labels
from distgw.graph.build.edge_blocks import NO_INTEGERS, EdgeBlock, block_items
from distgw.io.content import seekable
from distgw.io.edges import adjacency_block, table_block, two_kinds
from distgw.io.files import File, explained
from distgw.runtime import Part
from distgw.tables.columns import ROWS_JUDGED, EdgeOptions, edge_columns
from distgw.tables.frames import as_adjacency, head_of
from distgw.tables.spelling import ISOLATED

ROWS_PER_TASK, BYTES_PER_BATCH = 1 << 20, 1 << 25


class Share(NamedTuple):
    """A task's part of a file. Without `columns`, the file is an adjacency matrix."""

    file: File
    options: EdgeOptions
    columns: list[str]
    kinds: tuple[str, str] | None = None
    row_groups: Sequence[int] = ()
    first_row: int = 0
    rows_per_batch: int = ROWS_PER_TASK


def parquet_table(file: File) -> pd.DataFrame:
    with _opened(file) as table:
        frame = table.read(use_pandas_metadata=True).to_pandas()
    pa.default_memory_pool().release_unused()  # Arrow would keep twice the table's size.
    return frame


def share_out(files: Sequence[File], options: EdgeOptions) -> list[Share]:
    """Files that have the same columns are read alike."""
    shares: list[Share] = []
    chosen: dict[tuple[str, ...], Share] = {}
    for file in files:
        with _opened(file) as table:
            names = tuple(table.schema_arrow.names)
            if names not in chosen:
                chosen[names] = _inspect(file, table, options)
            sizes = [table.metadata.row_group(i).num_rows for i in range(table.num_row_groups)]
        first_row, groups, n_rows = 0, list[int](), 0
        for group, size in enumerate(sizes):
            if n_rows - first_row >= ROWS_PER_TASK:
                shares.append(
                    chosen[names]._replace(file=file, row_groups=groups, first_row=first_row)
                )
                first_row, groups = n_rows, []
            groups, n_rows = [*groups, group], n_rows + size
        shares.append(chosen[names]._replace(file=file, row_groups=groups, first_row=first_row))
    if len({len(share.columns) for share in shares}) > 1:
        raise InputError(
            f"Only some of the files have weights. Pass {option('weight', False)} to ignore them."
        )
    return shares


def parse_share(share: Share) -> Part:
    return block_items(_blocks(share))


def sample_of(file: File) -> tuple[int, pd.DataFrame]:
    """The number of rows, and the first of them."""
    with _opened(file) as table:
        return table.metadata.num_rows, _head(table)


@contextlib.contextmanager
def _opened(file: File) -> Iterator[Any]:
    import pyarrow.parquet as pq

    faults = (pa.ArrowException, ValueError, KeyError)
    with seekable(file) as stream, explained(file.name, also=faults):
        yield pq.ParquetFile(stream)


def _inspect(file: File, table: Any, options: EdgeOptions) -> Share:
    frame = _head(table)
    is_square = abs(table.metadata.num_rows - frame.shape[1]) <= 1
    if is_square and as_adjacency(parquet_table(file), options, file.name) is not None:
        return Share(file, options, [])
    head = head_of(frame, file.name)
    columns = edge_columns(head, options)
    names = [frame.columns[column] for column in columns.used]
    row_bytes = frame[names].memory_usage(deep=True).sum() // max(len(frame), 1)
    rows_per_batch = int(min(BYTES_PER_BATCH // max(row_bytes, 1) + 1, ROWS_PER_TASK))
    return Share(
        file, options, names, two_kinds(head, columns, options), rows_per_batch=rows_per_batch
    )


def _head(table: Any) -> pd.DataFrame:
    """The first rows, with a pandas index in front, where a text file has it."""
    batch = next(table.iter_batches(ROWS_JUDGED), table.schema_arrow.empty_table())
    frame = _as_frame(table, batch, 0)
    index = [each if isinstance(each, str) else each["name"] for each in _index_columns(table)]
    named = [name for name in index if name in frame and not name.startswith("__index_level_")]
    return frame[[*named, *(name for name in frame if name not in index)]]


def _index_columns(table: Any) -> list[Any]:
    return list((table.schema_arrow.pandas_metadata or {}).get("index_columns", []))


def _as_frame(table: Any, batch: Any, first_row: int) -> pd.DataFrame:
    """Some rows. pandas keeps an index that counts up only in the file's metadata."""
    frame = batch.replace_schema_metadata().to_pandas(use_threads=False)
    for index in _index_columns(table):
        if isinstance(index, dict) and index["name"] is not None and index["name"] not in frame:
            rows = np.arange(first_row, first_row + len(frame))
            frame[index["name"]] = index["start"] + index["step"] * rows
    return frame


def _blocks(share: Share) -> Iterator[EdgeBlock]:
    file, options, columns, _, row_groups, first_row, rows_per_batch = share
    if not columns:
        yield adjacency_block(
            as_adjacency(parquet_table(file), options, file.name), options, file.name
        )
        return
    with _opened(file) as table:
        isolated: Any = (table.metadata.metadata or {}).get(ISOLATED.encode())
        if isolated and first_row == 0:
            yield EdgeBlock(compact_labels(json.loads(isolated)), NO_INTEGERS)
        stored = [name for name in columns if name in table.schema_arrow.names]
        for batch in table.iter_batches(rows_per_batch, row_groups, stored, use_threads=False):
            frame = _as_frame(table, batch, first_row)[columns]
            yield table_block(frame, options.bipartite, file.name, first_row)
            first_row += len(batch)
