"""Text edge lists, parsed in parallel: plain files by byte range, others a file to a task."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array, offsets_of
from distgw.core.errors import InputError, option
from distgw.core.labels import Labels
from distgw.graph.build import assemble
from distgw.graph.build.edge_blocks import (
    EdgeBlock,
    block_items,
    integer_block,
    positions_block,
    stored_blocks,
    with_sides,
)
from distgw.io.content import byte_ranges, text_between, text_blocks
from distgw.io.edges import bad_weight_message, bad_weights, check_kinds, matrix_nodes
from distgw.io.files import File
from distgw.io.formats.market import check_count
from distgw.io.text.dialects import (
    EdgeList,
    ReadOptions,
    inspect_dimacs,
    inspect_edge_list,
    inspect_matrix,
    inspect_sif,
    with_weight_column,
)
from distgw.io.text.first_row import check_first_row
from distgw.io.text.layout import SEPARATORS
from distgw.io.text.rows import MARK_IN_DOUBT, UNCLOSED_QUOTE, LineError, TextRows, rows_of
from distgw.runtime import Facts, Run
from distgw.tables.numerals import as_numbers
from distgw.tables.spelling import are_spoiled, as_meant

INSPECTORS: dict[str, Callable[[File, ReadOptions], EdgeList | None]] = {
    "edges": inspect_edge_list,
    "mtx": inspect_matrix,
    "dimacs": inspect_dimacs,
    "sif": inspect_sif,
}


class Span(NamedTuple):
    """A task's share of a file: the lines that begin within some bytes, or all of them."""

    edge_list: EdgeList
    byte_range: range | None


def import_edge_lists(
    run: Run,
    files: Sequence[File],
    kind: str,
    options: ReadOptions,
    merge: str | None,
    nodes: Labels | None,
) -> Facts:
    """Run the rounds that make a graph of the files, and return its summary."""
    edge_lists = run.runner.call(_inspect_all, files, options, kind)
    name, spans, parts = _parse_all(run, edge_lists)
    first, n_lines = edge_lists[0], _count_lines(spans, parts)
    blocks, n_rows = stored_blocks(name, parts), sum(facts["n_rows"] for facts in parts)
    if first.attribute not in (None, "weight") and not any(block.weighted for block in blocks):
        raise InputError(f"No edge of {first.file.name} has a {first.attribute!r} other than 1.")
    if first.declared:
        check_count(first.file, n_rows, *first.declared.counts)
        listed = matrix_nodes(first.declared.shape, 1, first.bipartite, nodes)
        built = assemble.build(run, blocks, merge, listed=listed)
    else:
        built = assemble.build(run, blocks, merge, added=nodes, untyped=True)
    if options.header is None:
        check_first_row(run, first, built.summary, n_rows)
    check_kinds(built, first.kinds)
    is_undirected = first.bipartite or (first.declared and first.declared.is_symmetric)
    summary = built.summary if is_undirected else built.directed_summary
    return summary | _summary(first, n_lines, n_rows)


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


def _inspect_all(files: Sequence[File], options: ReadOptions, kind: str) -> list[EdgeList]:
    edge_lists = [found for file in files if (found := INSPECTORS[kind](file, options))]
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
    """A span's edge blocks. A fault is a fact, since only the plan can tell its line."""
    edge_list, byte_range = span
    file, layout = edge_list.file, edge_list.layout
    if byte_range is None:
        texts: Any = text_blocks(file, layout.encoding)
    else:
        texts = [text_between(file, byte_range.start, byte_range.stop)]
    if key := edge_list.attribute:
        texts = (with_weight_column(text, key) for text in texts)
    first_line = 0 if byte_range and byte_range.start else layout.first_line
    ending: Facts = {"n_lines": 0, "n_rows": 0, "fault": None}

    def blocks() -> Iterator[EdgeBlock]:
        try:
            for rows in rows_of(file, texts, layout.syntax):
                rows.keep(slice(np.searchsorted(rows.lines, first_line), None))
                ending["n_lines"] = rows.end_line
                yield _edge_block(rows, edge_list)
                ending["n_rows"] += len(rows)
        except LineError as error:
            ending["fault"] = [error.line, error.problem]

    yield from block_items(blocks())
    yield from ending.items()


def _edge_block(rows: TextRows, edge_list: EdgeList) -> EdgeBlock:
    if edge_list.declared:
        return _numbered_block(rows, edge_list, edge_list.declared.shape)
    if edge_list.layout.doubts_marks:
        options = f"{option('comments', False)} or {option('comments', True)}"
        rows.refuse(rows.are_marked(), f"{MARK_IN_DOUBT}. Or pass {options} for all such lines.")
    ends = _end_fields(rows, edge_list)
    if (integers := rows.integers(ends)) is not None:
        block = integer_block(integers, _weights(rows, edge_list))
    else:
        labels, codes = rows.coded(ends)
        if _drop_repeated_headers(rows, edge_list, labels):
            return _edge_block(rows, edge_list)
        rows.refuse_fields(
            ends[spoiled[codes]] if (spoiled := are_spoiled(labels)).any() else ends[:0],
            "a spreadsheet has rounded or lost this label, or it was saved as a float. Save it "
            "again with the column as text or as integers.",
        )
        block = EdgeBlock(as_meant(labels), codes, _weights(rows, edge_list))
    return with_sides(block) if edge_list.bipartite else block


def _end_fields(rows: TextRows, edge_list: EdgeList) -> Array:
    """The fields of source, target, source, target..."""
    if edge_list.has_many_targets:  # A node alone on its row counts as a loop.
        rows.refuse(rows.widths == 2, "a node is missing.")
        counts = np.maximum(rows.widths - 2, 1)
        steps = np.arange(counts.sum()) - np.repeat(offsets_of(counts)[:-1], counts)
        targets = np.repeat(rows.firsts + 2 * (rows.widths > 1), counts) + steps
        return np.column_stack([np.repeat(rows.firsts, counts), targets]).reshape(-1)
    rows.refuse(
        rows.widths > edge_list.width,
        f"there are more fields than the {edge_list.width} that the file starts with. Quote labels "
        f"that hold the separator, or say what a third column is with {option('weight', 2)} or "
        f"{option('weight', False)}.",
    )
    return rows.select(edge_list.columns[:2], "a node")


def _numbered_block(rows: TextRows, edge_list: EdgeList, shape: tuple[int, int]) -> EdgeBlock:
    if edge_list.skipped_tags:
        rows.keep(~np.isin(rows.text[rows.fields.starts[rows.firsts]], [*edge_list.skipped_tags]))
    sources, targets = (
        rows.nodes_up_to(length, rows.select([column], "a node"))
        for length, column in zip(shape, edge_list.columns[:2], strict=True)
    )
    targets += shape[0] if edge_list.bipartite else 0
    return positions_block(np.column_stack([sources, targets]), _weights(rows, edge_list))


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


def _drop_repeated_headers(rows: TextRows, edge_list: EdgeList, labels: pa.Array) -> bool:
    """Files that were joined end to end keep their headers. Returns whether there were any."""
    names, is_header = edge_list.layout.names, np.ones(len(rows), bool)
    if not names or pc.index(labels, names[edge_list.columns.source]).as_py() < 0:
        return False
    for column in edge_list.columns.used:
        cells = rows.texts(rows.firsts + np.minimum(column, rows.widths - 1))
        is_header &= np.asarray(pc.equal(cells, names[column]))
    rows.keep(~is_header)
    return bool(is_header.any())


def _summary(first: EdgeList, n_lines: int, n_rows: int) -> Facts:
    layout = first.layout
    names = layout.names or []
    ignored = [name for column, name in enumerate(names) if name and column not in first.columns]
    read_as = "title" if layout.n_titles else "header" if names else "data"
    return {
        "lines": n_lines,
        "lines_skipped": n_lines - n_rows,
        "first_line": "sizes" if first.declared else read_as,
        "separator": SEPARATORS[layout.syntax.separator],
        "columns_ignored": ", ".join(ignored) or None,
    }
