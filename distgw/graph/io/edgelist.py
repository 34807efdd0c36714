"""Text edge lists, parsed in parallel: plain files by byte range, others a file to a task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from distgw.core.arrays import batches
from distgw.core.errors import InputError
from distgw.graph.blocks import EdgeBlock, block_items, first_bad_weight, integer_block, text_block
from distgw.graph.columns import Column, EdgeColumns, WeightOption, choose_columns, named_ends
from distgw.graph.io.files import BLOCK_BYTES, File, text_between, text_blocks
from distgw.graph.io.layout import SEPARATORS, Layout, decimal_mark, find_layout
from distgw.graph.io.rows import UNCLOSED_QUOTE, LineError, Rows, as_numbers, rows_of
from distgw.runtime.job import Job
from distgw.storage.store import Facts


class TextOptions(NamedTuple):
    weight: WeightOption
    header: bool | None
    columns: Sequence[Column] | None
    encoding: str | None
    decimal: str | None


class EdgeList(NamedTuple):
    """A file, and how to read it."""

    file: File
    layout: Layout
    columns: EdgeColumns
    decimal: str


class Span(NamedTuple):
    """A task's share of a file: the lines that begin within some bytes, or all of them."""

    edge_list: EdgeList
    byte_range: range | None


def parse_edge_lists(
    job: Job, files: Sequence[File], options: TextOptions
) -> tuple[str, list[Facts], Facts]:
    """Parse the files into a round of edge blocks. Returns its name, its facts and a summary."""
    edge_lists = job.runner.call(_inspect_all, files, options)
    name, spans = "edges", [span for edge_list in edge_lists for span in _spans(edge_list)]
    parts = job.run(name, _parse, spans)
    if any(facts["fault"] and facts["fault"][1] == UNCLOSED_QUOTE for facts in parts):
        # A quoted field runs across the end of a span, so the files cannot be read in pieces.
        job.release(name)
        name, spans = "quoted-edges", [Span(edge_list, None) for edge_list in edge_lists]
        parts = job.run(name, _parse, spans)

    lines_before: Counter[File] = Counter()
    for (edge_list, _), facts in zip(spans, parts, strict=True):
        if facts["fault"]:
            raise LineError(*facts["fault"]).within(edge_list.file, lines_before[edge_list.file])
        lines_before[edge_list.file] += facts["n_lines"]
    n_records = sum(sum(facts["sizes"]) for facts in parts)
    return name, parts, _summary(edge_lists[0], lines_before.total(), n_records)


def _inspect_all(files: Sequence[File], options: TextOptions) -> list[EdgeList]:
    edge_lists = [found for file in files if (found := _inspect(file, options))]
    if not edge_lists:
        raise InputError(f"{files[0].name} holds no edges.")
    by_weighting = {each.columns.weight is not None: each.file.name for each in edge_lists}
    if len(by_weighting) > 1:
        raise InputError(
            f"{by_weighting[True]} has weights and {by_weighting[False]} has none. "
            "Pass weight=False to ignore them."
        )
    return edge_lists


def _inspect(file: File, options: TextOptions) -> EdgeList | None:
    layout = find_layout(file, options.encoding, options.header, named_ends)
    if not layout.sample:
        return None
    # With too few columns, parsing tells the user at which line a node is missing.
    width = layout.width if layout.names else max(layout.width, 2)
    columns = choose_columns(layout.names, width, options.columns, options.weight, file.name)
    column = columns.weight
    weights = [row[column] for row in layout.sample if column is not None and column < len(row)]
    decimal = decimal_mark(file, weights, options.decimal)
    ignores_extras = options.weight is not None or options.columns is not None
    widest = np.iinfo(np.int32).max if ignores_extras and not layout.names else width
    return EdgeList(file, layout._replace(sample=[], width=widest), columns, decimal)


def _spans(edge_list: EdgeList) -> list[Span]:
    file, layout = edge_list.file, edge_list.layout
    if file.compression or file.size <= BLOCK_BYTES or not layout.encoding.startswith("utf-8"):
        return [Span(edge_list, None)]
    return [Span(edge_list, byte_range) for byte_range in batches(file.size, BLOCK_BYTES)]


def _parse(span: Span) -> Iterator[tuple[str, Any]]:
    """A span's edge blocks. A fault is a fact, since only the driver can tell its line."""
    (file, layout, _, _), byte_range = span
    if byte_range is None:
        texts: Any = text_blocks(file, layout.encoding)
    else:
        texts = [text_between(file, byte_range.start, byte_range.stop)]
    first_line = 0 if byte_range and byte_range.start else layout.first_line
    ending: Facts = {"n_lines": 0, "fault": None}

    def blocks() -> Iterator[EdgeBlock]:
        try:
            for rows in rows_of(file, texts, layout.separator):
                rows.keep(slice(np.searchsorted(rows.lines, first_line), None))
                ending["n_lines"] = rows.end_line
                yield _edge_block(rows, span.edge_list)
        except LineError as error:
            ending["fault"] = [error.line, error.problem]

    yield from block_items(blocks())
    yield from ending.items()


def _edge_block(rows: Rows, edge_list: EdgeList) -> EdgeBlock:
    _, layout, columns, decimal = edge_list
    rows.refuse(
        rows.widths > layout.width,
        f"there are more fields than the {layout.width} that the file starts with. Quote labels "
        "that hold the separator, or say what a third column is with weight=2 or weight=False.",
    )
    ends = rows.select(columns[:2], "a node")
    integers = rows.integers(ends)
    if integers is None and layout.names:
        _drop_repeated_headers(rows, layout.names, columns)
        ends = rows.select(columns[:2], "a node")
    weights = None
    if columns.weight is not None:
        weights = as_numbers(rows.texts(rows.select([columns.weight], "the weight")), decimal)
        if (bad := first_bad_weight(weights)) is not None:
            rows.refuse(
                np.arange(len(rows)) == bad,
                f"a weight must be a finite number that is not negative, written with the decimal "
                f"mark {decimal!r} (see decimal=). Mend it, or pass weight=False.",
            )
    return (
        text_block(rows.texts(ends), weights)
        if integers is None
        else integer_block(integers, weights)
    )


def _drop_repeated_headers(rows: Rows, names: Sequence[str], columns: EdgeColumns) -> None:
    """Files that were joined end to end keep their headers."""
    matches = [pc.equal(rows.texts(rows.firsts + column), names[column]) for column in columns[:2]]
    rows.keep(~np.asarray(pc.and_(*matches)))


def _summary(first: EdgeList, n_lines: int, n_records: int) -> Facts:
    names = first.layout.names or []
    ignored = [name for column, name in enumerate(names) if name and column not in first.columns]
    return {
        "lines": n_lines,
        "lines_skipped": n_lines - n_records,
        "first_line": first.layout.first_line_read_as,
        "separator": SEPARATORS[first.layout.separator],
        "columns_ignored": ", ".join(ignored) or None,
    }
