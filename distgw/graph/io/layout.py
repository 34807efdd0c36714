"""How a text table is laid out, judged from its first rows: separator, title and header."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from distgw.core.errors import InputError
from distgw.graph.io.files import File, encoding_of, text_blocks
from distgw.graph.io.rows import LineError, Rows

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "blanks"}
SAMPLE_BYTES, SAMPLE_ROWS, MOST_TITLE_ROWS = 1 << 16, 200, 20

NUMBER = r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?"
_NUMBER = re.compile(NUMBER)
_LINE_END = re.compile(rb"\r\n?|\n")

Row = list[str]


class Layout(NamedTuple):
    encoding: str
    separator: str
    first_line: int
    """The line, counted from 0, from which the rows are data."""
    names: Row | None
    width: int
    first_line_read_as: str
    sample: list[Row]
    """The first rows of data."""


def find_layout(
    file: File, encoding: str | None, header: bool | None, is_usual: Callable[[Row], object]
) -> Layout:
    """The layout of a table, in which a row that `is_usual` holds column names."""
    encoding = encoding_of(file, encoding)
    text = opening(file, encoding)
    separator = find_separator(text)
    rows, lines = first_rows(text, separator)
    if not rows:
        return Layout(encoding, separator, 0, None, 0, "nothing", [])
    try:
        n_titles, has_header = _read_top(rows, lines, header, is_usual)
    except LineError as error:
        raise error.within(file) from None
    names = rows[n_titles] if has_header else None
    body = rows[n_titles + has_header :]
    width = usual_width(body or rows)
    if names and body and len(names) == width - 1 and is_usual(names) and _counts_rows(body):
        names = ["", *names]  # R leaves the column of row numbers out of the header.
    if header is None and not has_header:
        names = commented_header(text, lines[n_titles], separator, width, is_usual)
    first_line = lines[n_titles] + has_header
    read_as = "title" if n_titles else "header" if has_header else "data"
    return Layout(encoding, separator, first_line, names, len(names or []) or width, read_as, body)


def decimal_mark(file: File, numbers: Sequence[str], decimal: str | None) -> str:
    """Whether these numbers are written with a decimal point or a decimal comma."""
    with_comma = [number for number in numbers if "," in number]
    if decimal is not None or not with_comma:
        return decimal or "."
    if all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", number) for number in with_comma):
        raise InputError(
            f"{file.name}: the comma in {with_comma[0]!r} may mark decimals or thousands. "
            "Pass decimal=',' for decimals, or save the file without thousands separators."
        )
    return ","


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def opening(file: File, encoding: str) -> bytes:
    """The start of the file, far enough to pass any comments."""
    blocks = []
    with contextlib.closing(text_blocks(file, encoding, SAMPLE_BYTES)) as reader:
        for block in reader:
            blocks.append(block)
            if len(Rows(block, " ")) > MOST_TITLE_ROWS or len(blocks) == 256:
                break
    if blocks and b"\0" in blocks[0]:
        raise InputError(f"{file.name} is not a text file. If it is compressed, name it so (.gz).")
    return b"".join(blocks)


def first_rows(text: bytes, separator: str) -> tuple[list[Row], list[int]]:
    rows = Rows(text, separator)
    rows.keep(slice(SAMPLE_ROWS))
    return [rows.cells(row) for row in range(len(rows))], rows.lines.tolist()


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest width; of equally common ones the later, since titles come first."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def find_separator(text: bytes) -> str:
    """The separator under which the most rows have two fields or more."""

    def merit(separator: str) -> float:
        rows, _ = first_rows(text, separator)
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
    rows, _ = first_rows(text, best)
    # Between numbers, take tabs as blanks: files that are typed or joined together mix the two.
    return " " if best == "\t" and all(is_number(cell) for row in rows for cell in row) else best


def _is_run_of_numbers(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and all(map(is_number, words))


def _read_top(
    rows: list[Row], lines: list[int], header: bool | None, is_usual: Callable[[Row], object]
) -> tuple[int, bool]:
    """How many rows are titles, and whether a header follows them."""
    if header is False:
        return 0, False
    for index, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if is_usual(row) and not recurs(row, rows[index + 1 :]):
            if all(_is_prose(title, rows[index + 1 :]) for title in rows[:index]):
                return index, True
            break
    width, n_titles = usual_width(rows), 0
    while n_titles < min(MOST_TITLE_ROWS, len(rows) - 1):
        row, below = rows[n_titles], rows[n_titles + 1 :]
        above_header = len(below) > 1 and heads_numbers(below[0], below[1:])
        if not _is_prose(row, below) or (len(row) == width and not above_header):
            break
        n_titles += 1
    top, body = rows[n_titles], rows[n_titles + 1 :]
    if header or heads_numbers(top, body):
        return n_titles, True
    if (
        len(body) >= 5
        and not all(map(is_number, top))
        and all(is_number(c) for r in body for c in r)
    ):
        raise LineError(
            lines[n_titles],
            f"{top} may be a header or data, since only numbers follow it. "
            "Pass header=True or header=False.",
        )
    return n_titles, False


def recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row's text turns up again in other rows, as labels do and names do not."""
    words = {cell for cell in row if cell and not is_number(cell)}
    return any(not words.isdisjoint(other) for other in below if other != row)


def _is_prose(row: Row, below: Sequence[Row]) -> bool:
    return not all(map(is_number, row)) and not recurs(row, below)


def heads_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row of words stands above numbers, in at least one of its columns."""
    if not below or any(map(is_number, row)) or recurs(row, below):
        return False
    columns = (
        [other[i] for other in below if len(other) > i and other != row] for i in range(len(row))
    )
    return any(column and all(map(is_number, column)) for column in columns)


def _counts_rows(rows: Sequence[Row]) -> bool:
    return [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]


def commented_header(
    text: bytes, data_line: int, separator: str, width: int, is_usual: Callable[[Row], object]
) -> Row | None:
    """Column names in the comment just above the data, as SNAP and NumPy write them."""
    above = _LINE_END.split(text, data_line)[data_line - 1] if data_line else b""
    rows, _ = first_rows(above.lstrip(b"#% \t"), separator)
    return rows[0] if rows and len(rows[0]) == width and is_usual(rows[0]) else None
