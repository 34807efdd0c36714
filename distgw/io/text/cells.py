"""Text files that speak of a graph's nodes. Knowing the labels settles how they are laid out."""

from itertools import takewhile

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.urls import absolute
from distgw.graph.labels import NodeResult
from distgw.io.columns import names_nodes
from distgw.io.content import encoding_of
from distgw.io.files import File, find_files
from distgw.io.text import layout
from distgw.io.text.headers import (
    MAX_TITLE_ROWS,
    Row,
    heads_numbers,
    recurs,
    usual_width,
)
from distgw.io.text.numerals import is_number
from distgw.io.text.rows import Syntax
from distgw.io.text.sheets import Sheet, read_sheet
from distgw.io.text.spelling import in_label_type
from distgw.runtime import Location

NAMED_ROWS = ["set"]
"""The header that is implied where each row starts with its set's name, as SNAP's circles do."""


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
) -> Sheet:
    """A file's cells, which are `only_labels`, or else a label and its values on each row."""
    encoding = encoding_of(file, encoding)
    text = layout.opening(file, encoding)
    syntax = _find_syntax(graph, text, only_labels)
    rows, lines = layout.first_rows(text, syntax)
    if not rows:
        raise InputError(f"{file.name} is empty.")
    n_titles, has_header = (0, False) if header is False else _read_top(graph, rows, only_labels)
    sheet = read_sheet(file, encoding, syntax, lines[n_titles], has_header or bool(header))
    if only_labels and not (sheet.names and _is_header(sheet.names)) and _are_named(graph, rows):
        return sheet._replace(names=NAMED_ROWS)
    if not only_labels and not sheet.names and header is None:
        names = layout.commented_header(text, lines[0], syntax, usual_width(rows), _is_header)
        return sheet._replace(names=names)
    return sheet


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


def _read_top(graph: NodeResult, rows: list[Row], only_labels: bool) -> tuple[int, bool]:
    """How many rows are titles, and whether a header follows them."""
    top = _rows_above_labels(graph, rows)
    for index, row in enumerate(top):
        if _is_header(row):
            return index, True
    if top == rows[:MAX_TITLE_ROWS]:
        return 0, heads_numbers(rows[0], rows[1:])
    # What is left may be data with a slip in its label, which must be told and not passed over.
    words = list(takewhile(lambda row: _is_words(graph, row, rows[len(top) :], only_labels), top))
    if not words or only_labels or len(words[-1]) == 1 < usual_width(rows):
        return len(words), False
    has_header = len(words[-1]) >= usual_width(rows[len(words) :]) - 1
    return len(words) - has_header, has_header


def _rows_above_labels(graph: NodeResult, rows: list[Row]) -> list[Row]:
    """The first rows, as far as they start with neither a label nor a number."""
    top = rows[:MAX_TITLE_ROWS]
    known = are_labels(graph, [row[0] for row in top])
    return top[: next((i for i, row in enumerate(top) if known[i] or is_number(row[0])), None)]


def _are_named(graph: NodeResult, rows: list[Row]) -> bool:
    """Whether sets of integer labels each start with a name."""
    return (
        graph.nodes.dtype != object
        and _rows_above_labels(graph, rows) == rows[:MAX_TITLE_ROWS]
        and any(map(is_number, rows[0] + rows[-1]))
    )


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
    if only_labels and row[1:] and are_labels(graph, row[1:]).all():
        return False
    if graph.nodes.dtype != object:
        return not any(character.isdigit() for character in row[0][:2]) and bool(row[0])
    if only_labels:
        return False
    if len(row) != usual_width(below or [row]):
        return True
    return heads_numbers(row, below) or not (any(map(is_number, row)) or recurs(row, below))
