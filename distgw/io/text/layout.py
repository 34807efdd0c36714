"""How a text table is laid out, judged from its first rows."""

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from distgw.core.errors import InputError
from distgw.io.columns import named_ends
from distgw.io.content import text_blocks
from distgw.io.files import File
from distgw.io.text.headers import MAX_TITLE_ROWS, Row, read_top, usual_width
from distgw.io.text.numerals import is_number
from distgw.io.text.rows import LineError, Syntax, TextRows

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "blanks"}
SAMPLE_BYTES, SAMPLE_ROWS = 1 << 16, 200

_DECLARED = re.compile(rb'#?"?sep=([\t;,|])"?[\t;,|]*[\r\n]')
"""The line by which a file tells Excel its separator."""
_LINE_END = re.compile(rb"\r\n?|\n")


class Layout(NamedTuple):
    encoding: str
    syntax: Syntax
    first_line: int
    """The line, counted from 0, from which the rows are data."""
    names: Row | None
    width: int
    first_line_read_as: str
    sample: list[Row]
    """The first rows of data."""


def find_layout(file: File, text: bytes, encoding: str, header: bool | None) -> Layout:
    """The layout of a table of edges that opens with `text`."""
    syntax = find_syntax(text)
    rows, lines = first_rows(text, syntax)
    if not rows:
        return Layout(encoding, syntax, 0, None, 0, "nothing", [])
    try:
        n_titles, has_header = read_top(rows, lines, header)
    except LineError as error:
        raise error.within(file) from None
    names = rows[n_titles] if has_header else None
    body = rows[n_titles + has_header :]
    width = usual_width(body or rows)
    if names and body and len(names) == width - 1 and named_ends(names) and _counts_rows(body):
        names = ["", *names]  # R leaves the column of row numbers out of the header.
    if header is None and not has_header:
        names = commented_header(text, lines[n_titles], syntax, width, named_ends)
    first_line = lines[n_titles] + has_header
    read_as = "title" if n_titles else "header" if has_header else "data"
    return Layout(encoding, syntax, first_line, names, len(names or []) or width, read_as, body)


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
            "if it is a spreadsheet, save it as CSV."
        )
    text = b"".join(blocks)
    return b"#" + text if _DECLARED.match(text) else text


def first_rows(text: bytes, syntax: Syntax) -> tuple[list[Row], list[int]]:
    rows = TextRows(text, syntax)
    rows.keep(slice(SAMPLE_ROWS))
    return [rows.cells(row) for row in range(len(rows))], rows.lines.tolist()


def find_syntax(text: bytes) -> Syntax:
    declared = _DECLARED.match(text)
    return with_margin(text, declared[1].decode() if declared else _find_separator(text))


def with_margin(text: bytes, separator: str) -> Syntax:
    rows, _ = first_rows(text, Syntax(separator))
    table = [row for row in rows if len(row) > 1]
    indents = (next((i for i, cell in enumerate(row) if cell), 0) for row in table)
    return Syntax(separator, min(indents, default=0))


def _find_separator(text: bytes) -> str:
    """The separator under which the most rows have two fields or more."""

    def merit(separator: str) -> float:
        rows, _ = first_rows(text, Syntax(separator))
        # "1 2 0,5" is three numbers, and not two fields around a comma.
        split = [row for row in rows if len(row) > 1 and not any(map(_is_run_of_numbers, row))]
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


def _is_run_of_numbers(cell: str) -> bool:
    words = re.findall(r"[^ \t]+", cell)
    return len(words) > 1 and all(map(is_number, words))


def _counts_rows(rows: Sequence[Row]) -> bool:
    return [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]


def commented_header(
    text: bytes, data_line: int, syntax: Syntax, width: int, is_usual: Callable[[Row], object]
) -> Row | None:
    """Column names in the comment just above the data, as SNAP and NumPy write them."""
    above = _LINE_END.split(text, data_line)[data_line - 1] if data_line else b""
    rows, _ = first_rows(above.lstrip(b"#% \t"), syntax)
    return rows[0] if rows and len(rows[0]) == width and is_usual(rows[0]) else None
