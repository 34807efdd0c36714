"""How a text table is laid out, judged from its first rows."""

import contextlib
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from distgw.core.errors import InputError
from distgw.io.content import encoding_of, text_blocks
from distgw.io.files import File
from distgw.io.text.rows import ANY_WIDTH, Syntax, TextRows
from distgw.io.workbooks import WORKBOOK
from distgw.tables.header import (
    MAX_TITLE_ROWS,
    NodeTable,
    Row,
    SetTable,
    TableKind,
    find_top,
    usual_width,
)
from distgw.tables.names import named_ends, names_nodes
from distgw.tables.numerals import is_number
from distgw.tables.spelling import as_meant

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "blanks"}
SAMPLE_BYTES, SAMPLE_ROWS, SAMPLE_CELLS = 1 << 16, 200, 20_000

_DECLARED = re.compile(rb'#?"?sep=([\t;,|])"?[\t;,|]*[\r\n]')
"""The line by which a file tells Excel its separator."""
_LINE_END = re.compile(rb"\r\n?|\n")


class TextOptions(NamedTuple):
    """What the user says of a text table. Whatever is None is judged from the file."""

    header: bool | None = None
    encoding: str | None = None
    decimal: str | None = None
    comments: bool | None = None


class Layout(NamedTuple):
    encoding: str
    syntax: Syntax
    first_line: int = 0
    """The line, counted from 0, from which the rows are data, or the header if that is open."""
    names: Row | None = None
    sample: Sequence[Row] = ()
    """The rows from `first_line` on, as far as they were looked at."""
    lines: Sequence[int] = ()
    n_titles: int = 0
    may_have_header: bool = False
    """Whether the first row is of words that neither names nor values explain."""
    doubts_marks: bool = False
    """Whether rows that start with # or % may be data as well as comments."""

    @property
    def width(self) -> int:
        return len(self.names) if self.names else usual_width(self.sample)

    def with_header(self) -> "Layout":
        """The layout if its first row is a header. R leaves its row names out of that."""
        names, *rows = self.sample
        row_names = [row[0] for row in rows if len(row) == len(names) + 1]
        if len(set(row_names)) == len(rows) > 0 and not any(map(names_nodes, names)):
            counts_rows = row_names == [str(number + 1) for number in range(len(rows))]
            names = ["", *names] if counts_rows or not named_ends(names[:2]) else names
        names = as_meant(pa.array(names, pa.large_string())).to_pylist()
        return self._replace(
            first_line=self.lines[0] + 1,
            names=names,
            sample=rows,
            lines=self.lines[1:],
            may_have_header=False,
        )


def find_layout(
    file: File, kind: TableKind, options: TextOptions, text: bytes | None = None
) -> Layout:
    """How a text table of some kind is laid out. `text` stands in for its opening."""
    encoding = encoding_of(file, options.encoding)
    text = opening(file, encoding) if text is None else text
    syntax = _with_margin(text, ",") if file.suffix == WORKBOOK else _find_syntax(text, kind)
    rows, lines = first_rows(text, syntax)
    n_titles, has_header = find_top(rows, kind, options.header) if rows else (0, False)
    layout = Layout(
        encoding,
        syntax._replace(marked_widths=None),
        lines[n_titles] if 0 < n_titles < len(rows) else int(bool(_DECLARED.match(text))),
        sample=rows[n_titles:],
        lines=lines[n_titles:],
        n_titles=n_titles,
        may_have_header=has_header is None,
    )
    if has_header and layout.sample:
        layout = layout.with_header()
    elif options.header is not False and rows:
        layout = _with_commented_header(layout, text, kind)
    return _with_marks_settled(layout, text, kind, options.comments)


def _with_commented_header(layout: Layout, text: bytes, kind: TableKind) -> Layout:
    """Column names in the comment just above the data, as SNAP and NumPy write them."""
    line = layout.lines[0] if layout.lines and not layout.n_titles else 0
    above = _LINE_END.split(text, line)[line - 1] if line else b""
    rows, _ = first_rows(above.lstrip(b"#% \t"), layout.syntax)
    if rows and len(rows[0]) == layout.width and kind.is_header(rows[0], layout.sample):
        return layout._replace(first_line=line, names=rows[0], may_have_header=False)
    return layout


def _with_marks_settled(
    layout: Layout, text: bytes, kind: TableKind, comments: bool | None
) -> Layout:
    """The layout with any rows that start with # or %, unless they are surely comments."""
    widths = range(1, ANY_WIDTH)
    if layout.syntax.separator == " " and not isinstance(kind, SetTable):
        widths = range(layout.width, layout.width + 1) if layout.sample else widths
    syntax = layout.syntax._replace(marked_widths=widths)
    rows = TextRows(text, syntax)
    rows.keep(
        np.flatnonzero(rows.lines >= layout.first_line)[: len(layout.sample) + MAX_TITLE_ROWS]
    )
    cells, are_marked = [rows.cells(row) for row in range(len(rows))], rows.are_marked()
    are_remarks = are_marked & np.array([re.match(r"[#%]+(\s|$)", row[0]) for row in cells], bool)
    start = int(np.append(are_remarks, False).argmin())
    marked = [row for row, is_marked in zip(cells, are_marked, strict=True) if is_marked][start:]
    plain = [row for row, is_marked in zip(cells, are_marked, strict=True) if not is_marked]
    comments = (
        kind.are_marks_comments([*marked, layout.names or []], plain)
        if comments is None
        else comments
    )
    if comments or start == len(cells):
        return layout
    layout = layout._replace(first_line=int(rows.lines[start]), syntax=syntax)
    if comments is None:
        doubted = range(max(widths.start, 2), layout.width + 1 if layout.sample else widths.stop)
        sample, syntax = layout.sample or cells[start:], syntax._replace(marked_widths=doubted)
        lines = layout.lines or rows.lines[start:].tolist()
        return layout._replace(syntax=syntax, sample=sample, lines=lines, doubts_marks=True)
    is_first = bool(layout.lines) and layout.lines[0] == rows.lines[start]
    return layout._replace(
        sample=cells[start:],
        lines=rows.lines[start:].tolist(),
        may_have_header=layout.may_have_header and is_first,
    )


def opening(file: File, encoding: str) -> bytes:
    """The start of the file, far enough to pass any comments."""
    blocks = []
    with contextlib.closing(text_blocks(file, encoding, SAMPLE_BYTES)) as reader:
        for block in reader:
            blocks.append(block)
            if len(TextRows(block, Syntax(" "))) > MAX_TITLE_ROWS or len(blocks) == 256:
                break
    if blocks and b"\0" in blocks[0]:
        raise InputError(
            f"{file.name} is not a text file. If it is compressed, name it so (.gz); "
            "if it is a spreadsheet, save it as .xlsx or .csv."
        )
    text = b"".join(blocks)
    return b"#" + text if _DECLARED.match(text) else text


def first_rows(text: bytes, syntax: Syntax, most: int = SAMPLE_ROWS) -> tuple[list[Row], list[int]]:
    """The cells of the first rows, and their lines."""
    rows = TextRows(text, syntax)
    rows.keep(slice(min(most, 3 + np.searchsorted(np.cumsum(rows.widths), SAMPLE_CELLS))))
    return [rows.cells(row) for row in range(len(rows))], rows.lines.tolist()


def _find_syntax(text: bytes, kind: TableKind) -> Syntax:
    """The likeliest syntax, unless under another far more of what should be labels are."""
    if declared := _DECLARED.match(text):
        return _with_margin(text, declared[1].decode())
    if not first_rows(text, Syntax(" "), 2)[0][1:]:  # Most rows may start with a mark.
        text = re.sub(rb"(?m)^[#%](?=\w)", b"_", text)
    likeliest = _with_margin(text, _find_separator(text))
    if not isinstance(kind, NodeTable):
        return likeliest

    def merit(syntax: Syntax) -> float:
        rows, _ = first_rows(text[:SAMPLE_BYTES], syntax)
        return (kind.share_of_labels(rows) if rows else 0) + 0.3 * (syntax == likeliest)

    return max([likeliest, *(_with_margin(text, each) for each in SEPARATORS)], key=merit)


def _with_margin(text: bytes, separator: str) -> Syntax:
    rows, _ = first_rows(text, Syntax(separator))
    table = [row for row in rows if len(row) > 1]
    indents = (next((i for i, cell in enumerate(row) if cell), 0) for row in table)
    return Syntax(separator, min(indents, default=0))


def _find_separator(text: bytes) -> str:
    """The separator under which the most rows have two fields or more."""

    def merit(separator: str) -> float:
        rows, _ = first_rows(text, Syntax(separator))
        split = [row for row in rows if len(row) > 1 and not any(map(_is_badly_cut, row))]
        share = len(split) / max(len(rows), 1)
        if separator != " ":
            return share
        # Blanks also occur within labels and titles, so they win only by a margin, or as numbers.
        only_numbers = all(is_number(cell) for row in rows for cell in row)
        return share if only_numbers else 0.6 * share

    present = [separator for separator in SEPARATORS if separator.encode() in text] or [" "]
    best = max(present, key=merit)
    rows, _ = first_rows(text, Syntax(best))
    # Between numbers, take tabs as blanks: files that are typed or joined together mix the two.
    return " " if best == "\t" and all(is_number(cell) for row in rows for cell in row) else best


def _is_badly_cut(cell: str) -> bool:
    """Whether a cell holds several numbers, as "1 2 0" of "1 2 0,5" does, or half a quotation."""
    words = re.findall(r"[^ \t]+", cell)
    is_half_quoted = cell.count('"') % 2 == 1 and ' "' in f" {cell}"
    return is_half_quoted or (len(words) > 1 and all(map(is_number, words)))
