"""Parquet tables of edges, read some row groups to a task."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from distgw.core.errors import InputError, option
from distgw.core.labels import as_labels
from distgw.graph.build.edge_blocks import EdgeBlock, block_items
from distgw.io.columns import choose_columns
from distgw.io.content import seekable
from distgw.io.edges import table_block
from distgw.io.files import File, explained
from distgw.io.text.dialects import ReadOptions
from distgw.io.text.spelling import ISOLATED
from distgw.runtime import Facts, Part, Run

ROWS_PER_TASK = 1 << 20


class Share(NamedTuple):
    file: File
    columns: list[str]
    row_groups: list[int]
    first_row: int


def parse_parquet(run: Run, files: Sequence[File], options: ReadOptions) -> list[Facts]:
    """Parse the files into the round "edges"."""
    return run.round("edges", _parse, run.runner.call(_share_out, files, options))


@contextlib.contextmanager
def _table(file: File) -> Iterator[Any]:
    with seekable(file) as stream, explained(file.name, also=(pa.ArrowException, ValueError)):
        yield pq.ParquetFile(stream)


def _share_out(files: Sequence[File], options: ReadOptions) -> list[Share]:
    shares = []
    for file in files:
        with _table(file) as table:
            names, groups = table.schema_arrow.names, range(table.num_row_groups)
            sizes = [table.metadata.row_group(group).num_rows for group in groups]
        chosen = choose_columns(names, len(names), options.columns, options.weight, file.name)
        columns = [names[column] for column in chosen if column is not None]
        shares.append(Share(file, columns, [], 0))
        n_rows = 0
        for group, size in enumerate(sizes):
            if n_rows - shares[-1].first_row >= ROWS_PER_TASK:
                shares.append(Share(file, columns, [], n_rows))
            shares[-1].row_groups.append(group)
            n_rows += size
    if len({len(share.columns) for share in shares}) > 1:
        raise InputError(
            f"Only some of the files have weights. Pass {option('weight', False)} to ignore them."
        )
    return shares


def _parse(share: Share) -> Part:
    return block_items(_blocks(share))


def _blocks(share: Share) -> Iterator[EdgeBlock]:
    file, columns, row_groups, first_row = share
    with _table(file) as table:
        isolated: Any = (table.metadata.metadata or {}).get(ISOLATED.encode())
        if isolated and first_row == 0:
            labels = as_labels(np.fromiter(json.loads(isolated), object))
            yield EdgeBlock(labels, np.empty(0, np.int32))
        for batch in table.iter_batches(ROWS_PER_TASK, row_groups, columns, use_threads=False):
            yield table_block([batch.column(name) for name in columns], file.name, first_row)
            first_row += len(batch)
