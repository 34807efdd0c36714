"""Text files that speak of a graph's nodes. Knowing the labels settles how they are laid out."""

from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array, offsets_of
from distgw.core.errors import InputError
from distgw.core.urls import Location, absolute
from distgw.graph.columns import names_nodes
from distgw.graph.io import layout
from distgw.graph.io.content import encoding_of, text_blocks
from distgw.graph.io.files import File, find_files
from distgw.graph.io.headers import (
    MOST_TITLE_ROWS,
    Row,
    heads_numbers,
    is_number,
    recurs,
    usual_width,
)
from distgw.graph.io.rows import LineError, Syntax, rows_of
from distgw.graph.io.spelling import in_label_type
from distgw.graph.labels import NodeResult

NAMED_ROWS = ["set"]
"""The header that is implied where each row starts with its set's name, as SNAP's circles do."""


class Cells(NamedTuple):
    """The rows of a file below its header: row r is `texts[offsets[r]:offsets[r + 1]]`."""

    file: File
    names: Row | None
    texts: pa.Array
    offsets: Array
    lines: Array

    @property
    def widths(self) -> Array:
        return np.diff(self.offsets)

    def column(self, index: int) -> pa.Array:
        """One cell from each row, empty where the row is short."""
        places = pa.array(self.offsets[:-1] + index, mask=self.widths <= index)
        return self.texts.take(places).fill_null("")

    def fault(self, row: int, problem: str) -> InputError:
        return LineError(self.lines[row], problem).within(self.file)


def one_file(location: Location) -> File:
    files = find_files([absolute(location)])
    if len(files) > 1:
        raise InputError(f"One file is needed here, and {files[0].name} is one of {len(files)}.")
    return files[0]


def read_cells(
    graph: NodeResult,
    file: File,
    *,
    only_labels: bool,
    header: bool | None = None,
    encoding: str | None = None,
) -> Cells:
    """A file's cells, which are `only_labels`, or else a label and its values on each row."""
    encoding = encoding_of(file, encoding)
    text = layout.opening(file, encoding)
    syntax = _find_syntax(graph, text, only_labels)
    rows, lines = layout.first_rows(text, syntax)
    if not rows:
        raise InputError(f"{file.name} is empty.")
    n_above, names = (0, None) if header is False else _read_top(graph, rows, only_labels)
    if header and names is None:
        n_above, names = n_above + 1, rows[min(n_above, len(rows) - 1)]
    if n_above >= len(rows):
        raise InputError(f"{file.name} holds no rows of data.")
    if names is None and header is None and not only_labels:
        width = usual_width(rows)
        names = layout.commented_header(text, lines[0], syntax, width, _is_header)
    texts, widths, row_lines = [], [], []
    try:
        for block in rows_of(file, text_blocks(file, encoding), syntax):
            block.keep(block.lines >= lines[n_above])
            if len(block):
                texts.append(block.texts(block.all_fields()))
                widths.append(block.widths)
                row_lines.append(block.lines)
    except LineError as error:
        raise error.within(file) from None
    offsets = offsets_of(np.concatenate(widths))
    return Cells(file, names, pa.concat_arrays(texts), offsets, np.concatenate(row_lines))


def are_labels(graph: NodeResult, texts: pa.Array | Row) -> Array:
    labels = in_label_type(pa.array(texts, pa.large_string()), graph.nodes)
    return np.asarray(graph.index.get_indexer(pd.Index(labels, dtype=labels.dtype)) >= 0)


def _find_syntax(graph: NodeResult, text: bytes, only_labels: bool) -> Syntax:
    """The likeliest syntax, unless under another far more of what should be labels are."""

    def merit(syntax: Syntax) -> float:
        rows, _ = layout.first_rows(text[: layout.SAMPLE_BYTES], syntax)
        cells = [cell for row in rows for cell in (row if only_labels else row[:1]) if cell]
        share = float(are_labels(graph, cells).mean()) if cells else 0
        return share + 0.3 * (syntax == likeliest)

    likeliest = layout.find_syntax(text)
    return max([likeliest, *(layout.with_margin(text, s) for s in layout.SEPARATORS)], key=merit)


def _read_top(graph: NodeResult, rows: list[Row], only_labels: bool) -> tuple[int, Row | None]:
    """How many rows stand above the data, and the last of them if it names the columns."""
    top = list(takewhile(lambda row: not _starts_data(graph, row), rows[:MOST_TITLE_ROWS]))
    for index, row in enumerate(top):
        if _is_header(row):
            return index + 1, row
    if len(top) == len(rows[:MOST_TITLE_ROWS]):  # No row starts with a label.
        has_header = heads_numbers(rows[0], rows[1:])
        if only_labels and graph.nodes.dtype != object and any(map(is_number, rows[-1] + rows[0])):
            return has_header, NAMED_ROWS
        return has_header, rows[0] if has_header else None
    # What is left may be data with a slip in its label, which must be told and not passed over.
    words = list(takewhile(lambda row: _is_words(graph, row, rows[len(top) :], only_labels), top))
    if words and not only_labels and len(words[-1]) >= usual_width(rows[len(words) :] or rows) - 1:
        is_title = len(words[-1]) == 1 < usual_width(rows)
        return len(words), None if is_title else words[-1]
    return len(words), None


def _starts_data(graph: NodeResult, row: Row) -> bool:
    return is_number(row[0]) or bool(are_labels(graph, row[:1])[0])


def _is_header(row: Row) -> bool:
    """Whether a row names the node column, or leaves it unnamed as pandas does its index."""
    if not row[0]:
        return row[1:] == [*map(str, range(len(row) - 1))] or not any(map(is_number, row))
    return (
        names_nodes(row[0])
        or (any(map(names_nodes, row)) and all(" " not in c for c in row))
        or all(names_nodes(cell.rstrip("0123456789")) for cell in row)
    )


def _is_words(graph: NodeResult, row: Row, below: list[Row], only_labels: bool) -> bool:
    """Whether a row that starts with no label is surely a title or a header."""
    if graph.nodes.dtype != object:
        return not any(character.isdigit() for character in row[0][:2]) and bool(row[0])
    if only_labels:
        return False
    if len(row) != usual_width(below or [row]):
        return True
    return heads_numbers(row, below) or not (any(map(is_number, row)) or recurs(row, below))
