"""Text edge lists, parsed in parallel: plain files by byte range, others a file to a task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.graph.build import assemble
from distgw.graph.build.edge_blocks import EdgeBlock, block_items, integer_block, text_block
from distgw.io.columns import EdgeColumns
from distgw.io.content import byte_ranges, text_between, text_blocks
from distgw.io.edges import bad_weight_message, bad_weights
from distgw.io.files import File
from distgw.io.text.dialects import (
    EdgeList,
    ReadOptions,
    inspect_edge_list,
    inspect_matrix,
    with_weight_column,
)
from distgw.io.text.first_row import check_first_row
from distgw.io.text.layout import SEPARATORS
from distgw.io.text.numerals import as_numbers
from distgw.io.text.rows import UNCLOSED_QUOTE, LineError, TextRows, rows_of
from distgw.io.text.spelling import are_spoiled, as_meant
from distgw.runtime import Facts, Run


class Span(NamedTuple):
    """A task's share of a file: the lines that begin within some bytes, or all of them."""

    edge_list: EdgeList
    byte_range: range | None


def import_edge_lists(
    run: Run, files: Sequence[File], options: ReadOptions, merge: str | None, is_matrix: bool
) -> Facts:
    """Run the rounds that make a graph of the files, and return its summary."""
    edge_lists = run.runner.call(_inspect_all, files, options, is_matrix)
    name, spans, parts = _parse_all(run, edge_lists)
    first, n_lines = edge_lists[0], _count_lines(spans, parts)
    n_records = sum(sum(facts["sizes"]) for facts in parts)
    if first.market:
        first.market.check_count(n_records)
    if first.attribute not in (None, "weight") and not any(any(f["weighted"]) for f in parts):
        raise InputError(f"No edge of {first.file.name} has a {first.attribute!r} other than 1.")
    numbered = range(1, first.market.n_nodes + 1) if first.market else None
    summary = assemble.assemble(run, name, parts, merge, untyped=True, numbered=numbered)
    if first.doubted:
        run.runner.call(check_first_row, run.store, summary, first.file.name, first.doubted)
    return summary | _summary(first, n_lines, n_records)


def _parse_all(run: Run, edge_lists: list[EdgeList]) -> tuple[str, list[Span], list[Facts]]:
    """The name of a round of edge blocks, its spans, and their facts."""
    spans = [
        Span(each, piece)
        for each in edge_lists
        for piece in byte_ranges(each.file, each.layout.encoding)
    ]
    parts = run.round("edges", _parse, spans)
    if not any(map(_is_badly_cut, spans, parts)):
        return "edges", spans, parts
    run.release("edges")
    spans = [Span(edge_list, None) for edge_list in edge_lists]
    return "uncut-edges", spans, run.round("uncut-edges", _parse, spans)


def _count_lines(spans: list[Span], parts: list[Facts]) -> int:
    """The lines of all files. The first fault is raised on the way, now that its line is known."""
    lines_before: Counter[File] = Counter()
    for (edge_list, _), facts in zip(spans, parts, strict=True):
        if facts["fault"]:
            raise LineError(*facts["fault"]).within(edge_list.file, lines_before[edge_list.file])
        lines_before[edge_list.file] += facts["n_lines"]
    return lines_before.total()


def _is_badly_cut(span: Span, facts: Facts) -> bool:
    """Whether a span ends within a quoted field, or within what stands above the data."""
    if span.byte_range is None:
        return False
    if facts["fault"]:
        return bool(facts["fault"][1] == UNCLOSED_QUOTE)
    return span.byte_range.start == 0 and facts["n_lines"] < span.edge_list.layout.first_line


def _inspect_all(files: Sequence[File], options: ReadOptions, is_matrix: bool) -> list[EdgeList]:
    inspect = inspect_matrix if is_matrix else inspect_edge_list
    edge_lists = [found for file in files if (found := inspect(file, options))]
    if not edge_lists:
        raise InputError(f"{files[0].name} holds no edges.")
    by_weighting = {each.columns.weight is not None: each.file.name for each in edge_lists}
    if len(by_weighting) > 1:
        raise InputError(
            f"{by_weighting[True]} has weights and {by_weighting[False]} has none. Pass "
            f"{option('weight', False)} to ignore them."
        )
    return edge_lists


def _parse(span: Span) -> Iterator[tuple[str, Any]]:
    """A span's edge blocks. A fault is a fact, since only the driver can tell its line."""
    edge_list, byte_range = span
    file, layout = edge_list.file, edge_list.layout
    if byte_range is None:
        texts: Any = text_blocks(file, layout.encoding)
    else:
        texts = [text_between(file, byte_range.start, byte_range.stop)]
    if key := edge_list.attribute:
        texts = (with_weight_column(text, key) for text in texts)
    first_line = 0 if byte_range and byte_range.start else layout.first_line
    ending: Facts = {"n_lines": 0, "fault": None}

    def blocks() -> Iterator[EdgeBlock]:
        try:
            for rows in rows_of(file, texts, layout.syntax):
                rows.keep(slice(np.searchsorted(rows.lines, first_line), None))
                ending["n_lines"] = rows.end_line
                yield _edge_block(rows, edge_list)
        except LineError as error:
            ending["fault"] = [error.line, error.problem]

    yield from block_items(blocks())
    yield from ending.items()


def _edge_block(rows: TextRows, edge_list: EdgeList) -> EdgeBlock:
    layout, columns = edge_list.layout, edge_list.columns
    rows.refuse(
        rows.widths > layout.width,
        f"there are more fields than the {layout.width} that the file starts with. Quote labels "
        f"that hold the separator, or say what a third column is with {option('weight', 2)} or "
        f"{option('weight', False)}.",
    )
    ends = rows.select(columns[:2], "a node")
    if edge_list.market:
        nodes = rows.nodes_up_to(edge_list.market.n_nodes, ends)
        return integer_block(nodes, _weights(rows, edge_list))
    integers = None if edge_list.bipartite else rows.integers(ends)
    if integers is not None:
        return integer_block(integers, _weights(rows, edge_list))
    if layout.names:
        _drop_repeated_headers(rows, layout.names, columns)
        ends = rows.select(columns[:2], "a node")
    texts = as_meant(rows.texts(ends))
    if ((rows.text == ord("+")) | (rows.text == ord("#"))).any():  # Spares most files the search.
        rows.refuse_fields(
            ends[are_spoiled(texts)],
            "a spreadsheet has rounded or lost this label. Save it again with the column as text.",
        )
    if edge_list.bipartite:
        sides = pa.array(["L", "R"], texts.type).take(np.arange(len(texts)) % 2)
        texts = pc.binary_join_element_wise(sides, texts, pa.scalar("", texts.type))
    return text_block(texts, _weights(rows, edge_list))


def _weights(rows: TextRows, edge_list: EdgeList) -> Array | None:
    column, decimal = edge_list.columns.weight, edge_list.decimal
    if column is None:
        return None
    weights = as_numbers(rows.texts(rows.select([column], "the weight")), decimal)
    rows.refuse(
        bad_weights(weights),
        f"{bad_weight_message()} The decimal mark is {decimal or '.'!r} (see {option('decimal')}).",
    )
    return None if edge_list.attribute and (weights == 1).all() else weights


def _drop_repeated_headers(rows: TextRows, names: Sequence[str], columns: EdgeColumns) -> None:
    """Files that were joined end to end keep their headers."""
    is_header = np.ones(len(rows), bool)
    for column in (column for column in columns if column is not None):
        cells = rows.texts(rows.firsts + np.minimum(column, rows.widths - 1))
        is_header &= np.asarray(pc.equal(cells, names[column]))
    rows.keep(~is_header)


def _summary(first: EdgeList, n_lines: int, n_records: int) -> Facts:
    names = first.layout.names or []
    ignored = [name for column, name in enumerate(names) if name and column not in first.columns]
    return {
        "lines": n_lines,
        "lines_skipped": n_lines - n_records,
        "first_line": first.layout.first_line_read_as,
        "separator": SEPARATORS[first.layout.syntax.separator],
        "columns_ignored": ", ".join(ignored) or None,
    }
