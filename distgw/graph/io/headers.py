"""Telling titles and column names from data."""

import re
from collections import Counter
from collections.abc import Sequence

from distgw.graph.columns import describes_nodes, named_ends, names_direction
from distgw.graph.io.rows import LineError

MOST_TITLE_ROWS = 20
NUMBER = r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?"

Row = list[str]


def is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, cell) is not None


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest width; of equally common ones the later, since titles come first."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def read_top(rows: list[Row], lines: list[int], header: bool | None) -> tuple[int, bool]:
    """How many rows of a table of edges are titles, and whether a header follows them."""
    if header is False:
        return 0, False
    for index, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if describes_nodes(row) or _names_ends(row, rows[index + 1 :]):
            if all(_is_prose(title, rows[index + 1 :]) for title in rows[:index]):
                return index, True
            break
    n_titles = _count_titles(rows)
    top, body = rows[n_titles], rows[n_titles + 1 :]
    if header or heads_numbers(top, body):
        return n_titles, True
    only_numbers_follow = all(is_number(cell) for row in body for cell in row)
    if len(body) >= 5 and only_numbers_follow and not all(map(is_number, top)):
        raise LineError(
            lines[n_titles],
            f"{top} may be a header or data, since only numbers follow it. "
            "Pass header=True or header=False.",
        )
    # Above text labels, words may as well be a faulty row, which parsing will point out.
    return n_titles if all(map(is_number, top[:2])) else 0, False


def recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row's text turns up again in other rows, as labels do and names do not."""
    words = {cell for cell in row if cell and not is_number(cell)}
    return any(not words.isdisjoint(other) for other in below if other != row)


def heads_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row of words stands above numbers, in at least one of its columns."""
    if not below or any(map(is_number, row)) or recurs(row, below):
        return False
    columns = (
        [other[i] for other in below if len(other) > i and other != row] for i in range(len(row))
    )
    return any(column and all(map(is_number, column)) for column in columns)


def _names_ends(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has usual names for the ends, and is not just "v1 v2" above "v3 v4"."""
    ends = named_ends(row)
    if ends is None or names_direction([row[ends[0]]]) or heads_numbers(row, below):
        return ends is not None
    stems = [[re.sub(r"\d+$", "#", cell) for cell in each] for each in below if each != row]
    return not recurs(row, below) and not any(
        re.sub(r"\d+$", "#", row[ends[0]]) in each for each in stems
    )


def _count_titles(rows: Sequence[Row]) -> int:
    width, count = usual_width(rows), 0
    while count < min(MOST_TITLE_ROWS, len(rows) - 1):
        row, below = rows[count], rows[count + 1 :]
        above_header = len(below) > 1 and heads_numbers(below[0], below[1:])
        if not _is_prose(row, below) or (len(row) == width and not above_header):
            break
        count += 1
    return count


def _is_prose(row: Row, below: Sequence[Row]) -> bool:
    return not all(map(is_number, row[:2])) and not recurs(row, below)
