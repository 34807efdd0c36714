"""Text files that speak of a graph's nodes. Knowing the labels settles how they are laid out."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array, offsets_of
from distgw.core.errors import InputError
from distgw.core.urls import Location, absolute
from distgw.graph.columns import names_nodes
from distgw.graph.io import layout
from distgw.graph.io.files import File, encoding_of, find_files, text_blocks
from distgw.graph.io.layout import Row, is_number
from distgw.graph.io.rows import LineError, rows_of
from distgw.graph.io.spelling import in_label_type
from distgw.graph.labels import NodeResult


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
    separator = _find_separator(graph, text, only_labels)
    rows, lines = layout.first_rows(text, separator)
    n_above, names = (0, None) if header is False else _read_top(graph, rows, only_labels)
    if header and rows and names is None:
        n_above, names = n_above + 1, rows[min(n_above, len(rows) - 1)]
    if n_above >= len(rows):
        raise InputError(f"{file.name} holds no rows of data.")
    if names is None and header is None and not only_labels:
        width = layout.usual_width(rows)
        names = layout.commented_header(text, lines[0], separator, width, _is_header)
    texts, widths, row_lines = [], [], []
    try:
        for block in rows_of(file, text_blocks(file, encoding), separator):
            block.keep(block.lines >= lines[n_above])
            if len(block):
                texts.append(block.texts(np.arange(block.firsts[0], block.fields.offsets[-1])))
                widths.append(block.widths)
                row_lines.append(block.lines)
    except LineError as error:
        raise error.within(file) from None
    offsets = offsets_of(np.concatenate(widths))
    return Cells(file, names, pa.concat_arrays(texts), offsets, np.concatenate(row_lines))


def are_labels(graph: NodeResult, texts: pa.Array | Row) -> Array:
    labels = in_label_type(pa.array(texts, pa.large_string()), graph.nodes)
    return np.asarray(graph.index.get_indexer(pd.Index(labels, dtype=labels.dtype)) >= 0)


def _find_separator(graph: NodeResult, text: bytes, only_labels: bool) -> str:
    """The separator under which most of what should be labels are; failing that, the likeliest."""

    def share_known(separator: str) -> float:
        rows, _ = layout.first_rows(text[: layout.SAMPLE_BYTES], separator)
        cells = [cell for row in rows for cell in (row if only_labels else row[:1]) if cell]
        return float(are_labels(graph, cells).mean()) if cells else 0

    likeliest = layout.find_separator(text)
    best = max([likeliest, *layout.SEPARATORS], key=share_known)
    return (
        best
        if share_known(best) > 0.5 + share_known(likeliest) / 4 > share_known(likeliest)
        else likeliest
    )


def _read_top(graph: NodeResult, rows: list[Row], only_labels: bool) -> tuple[int, Row | None]:
    """How many rows stand above the data, and the last of them if it names the columns."""
    numbered, n_above = graph.nodes.dtype != object, 0
    for index, row in enumerate(rows[: layout.MOST_TITLE_ROWS]):
        known = are_labels(graph, row)
        if known[0] or is_number(row[0]):
            break
        if _is_header(row) and not (only_labels and not row[0]):
            return index + 1, row
        has_numbers = any(map(is_number, row))
        # Among text labels, an unknown word may be a label with a slip in it, which must be told.
        is_title = len(row) == 1 and " " in row[0] and not only_labels
        if numbered:
            is_data = (only_labels and not row[0]) or (index > 0 and has_numbers and not row[0])
        else:
            is_data = only_labels or (
                len(row) > 1 and (has_numbers or layout.recurs(row, rows[index + 1 :]))
            )
        if is_data and not is_title:
            if only_labels and not known.any():
                continue
            break
        n_above = index + 1
        if len(row) > 1 and len(row) >= layout.usual_width(rows) and not only_labels:
            below = rows[index + 1 : index + 2]
            if not below or not (_is_header(below[0]) or _is_words(graph, below[0], rows)):
                return n_above, row
    return n_above, None


def _is_words(graph: NodeResult, row: Row, rows: list[Row]) -> bool:
    """Whether a row is a likelier header than the one above: all words, and above numbers."""
    return not are_labels(graph, row).any() and layout.heads_numbers(
        row, rows[rows.index(row) + 1 :]
    )


def _is_header(row: Row) -> bool:
    """Whether a row names the node column, or leaves it unnamed as pandas does its index."""
    return not row[0] or any(names_nodes(re.sub(r"\d+$", "", cell)) for cell in row)
