"""Telling titles and column names from data."""

import re
from collections import Counter
from collections.abc import Sequence

from distgw.core.errors import option
from distgw.io.columns import describes_nodes, named_ends, names_direction, names_things
from distgw.io.text.numerals import is_number
from distgw.io.text.rows import LineError

MAX_TITLE_ROWS = 20

Row = list[str]

_WORDS = re.compile(r"[^\W\d]+([ .-][^\W\d]+){0,3}")


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest width; of equally common ones the later, since titles come first."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def read_top(rows: list[Row], lines: list[int], header: bool | None) -> tuple[int, bool]:
    """How many rows of a table of edges are titles, and whether a header follows them."""
    if header is False:
        return 0, False
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if describes_nodes(row) or _names_ends(row, rows[index + 1 :]):
            if _are_titles(rows[:index], row, rows[index + 1 :]):
                return index, True
            break
    n_titles = _count_titles(rows)
    top, body = rows[n_titles], rows[n_titles + 1 :]
    if header or heads_numbers(top, body) or _heads_text(top, body):
        return n_titles, True
    only_numbers_follow = all(is_number(cell) for row in body for cell in row)
    if len(body) >= 5 and only_numbers_follow and not all(map(is_number, top)):
        raise LineError(
            lines[n_titles],
            f"{top} may be a header or data, since only numbers follow it. Pass "
            f"{option('header', True)} or {option('header', False)}.",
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


def may_be_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is of plain words that no other row has, in any letter case."""
    labels = {cell.casefold() for other in below if other != row for cell in other}
    return (
        len(row) == usual_width(below or [[]]) > 1
        and all(_WORDS.fullmatch(cell) and cell.casefold() not in labels for cell in row)
        # Among labels of one letter, "a,b" is an edge.
        and (min(map(len, row)) > 1 or all(len(label) > 1 for label in labels))
    )


def _heads_text(row: Row, below: Sequence[Row]) -> bool:
    """Whether words above text are usual nouns, or are written as no label below them is."""
    if not may_be_names(row, below):
        return False
    if all(map(names_things, row[:2])):
        return True
    forms = {_form(cell) for other in below if other != row for cell in other[:2]}
    if len(below) >= 10:
        return forms.isdisjoint(map(_form, row[:2]))
    # A few labels may differ from the first by chance, unless all are proper names and it is not.
    return forms <= {"Capital", "CAPITALS"} and all(cell.islower() for cell in row)


def _form(cell: str) -> str:
    if cell.isupper():
        return "CAPITALS"
    if re.search(r"[\d/@:]", cell):
        return "code"
    return "Capital" if cell[:1].isupper() else "small" if cell[:1].islower() else "other"


def _names_ends(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has usual names for the ends, and is not just "v1 v2" above "v3 v4"."""
    ends = named_ends(row)
    if ends is None or names_direction([row[ends[0]]]) or heads_numbers(row, below):
        return ends is not None
    stem = _stem(row[ends[0]])
    labels = [cell for other in below if other != row for cell in other]
    if recurs(row, below) or stem in map(_stem, labels):
        return False
    # "BRCA1,BRCA2" above other genes is an edge.
    numbered = {_form(_stem(label)) for label in labels if label[-1:].isdigit()}
    return names_things(stem) or stem.islower() or _form(stem) not in numbered


def _stem(cell: str) -> str:
    return re.sub(r"\d+$", "#", cell)


def _are_titles(above: Sequence[Row], names: Row, below: Sequence[Row]) -> bool:
    """Whether the rows above usual names are titles, and not edges among which those are one."""
    is_plain_header = names_direction(names) and len(above) == 1
    may_be_edges = any(len(row) == len(names) for row in above) and not heads_numbers(names, below)
    return all(_is_prose(row, below) for row in above) and (is_plain_header or not may_be_edges)


def _count_titles(rows: Sequence[Row]) -> int:
    width, count = usual_width(rows), 0
    while count < min(MAX_TITLE_ROWS, len(rows) - 1):
        row, below = rows[count], rows[count + 1 :]
        above_header = len(below) > 1 and heads_numbers(below[0], below[1:])
        if not _is_prose(row, below) or (len(row) == width and not above_header):
            break
        count += 1
    return count


def _is_prose(row: Row, below: Sequence[Row]) -> bool:
    return not all(map(is_number, row[:2])) and not recurs(row, below)
