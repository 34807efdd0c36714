"""Telling titles and a header from data, in a table of any kind.

Conventional names decide, or else the values below. What they leave open is returned as open.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple, TypeAlias

import numpy as np

from distgw.core.arrays import Array
from distgw.tables import names
from distgw.tables.names import Certainty
from distgw.tables.numerals import GAP_WORDS, is_number

MAX_TITLE_ROWS = 20
MIN_ROWS_OF_CODES = 10
"""With fewer, labels may all have a digit by chance."""

Row: TypeAlias = list[str]
Rows: TypeAlias = Sequence[Row]


class Top(NamedTuple):
    n_titles: int
    has_header: bool | None
    """None if words follow the titles that neither names nor values explain."""


class TableKind(ABC):
    """What is known beforehand of a kind of table."""

    @abstractmethod
    def is_header(self, row: Row, below: Rows, above: Rows = ()) -> bool:
        """Whether a row has names that are conventional for this kind."""

    @abstractmethod
    def is_data(self, row: Row, below: Rows) -> bool:
        """Whether a row's values show that it is neither a title nor a header."""

    def fits(self, row: Row, below: Rows) -> bool:
        """Whether a row is as wide as a header. R gives its column of row names no name."""
        width = usual_width(below)
        return len(row) >= max(width - 1, min(width, 2))

    def likeliest_header(self, rows: Rows, candidates: list[int]) -> int:
        return candidates[-1]

    def are_marks_comments(self, marked: Rows, plain: Rows) -> bool | None:
        """Whether rows that start with # or % are comments, or None if that is open."""
        starts = [cell[:1] for row in plain for cell in row[:2]]
        return True if starts and all(re.fullmatch(r"[-\d.]?", each) for each in starts) else None


def find_top(rows: Rows, kind: TableKind, header: bool | None) -> Top:
    """How many of a table's first rows are titles, and whether a header follows them."""
    if header is False:
        return Top(0, False)
    top = range(min(MAX_TITLE_ROWS, len(rows)))
    n_words = len(list(takewhile(lambda i: not kind.is_data(rows[i], rows[i + 1 :]), top)))
    for i in top[: n_words + 1]:
        if kind.is_header(rows[i], rows[i + 1 :], rows[:i]):
            return Top(i, True)
    body = rows[n_words:] or rows[-1:]
    fitting = [i for i in range(n_words) if kind.fits(rows[i], body)]
    if not fitting:
        return Top(n_words, bool(header))
    likeliest = kind.likeliest_header(rows, fitting)
    if n_words < len(rows) and _heads(rows[likeliest], body, _is_reading):
        return Top(likeliest, True)
    row, below = rows[fitting[0]], rows[fitting[0] + 1 :]
    which = all if len(row) < 3 else any  # Of two columns, one may hold the codes of any edge.
    heads_codes = len(below) >= MIN_ROWS_OF_CODES and _heads(row, below, _is_code, which)
    return Top(fitting[0], header or heads_codes or None)


class EdgeTable(TableKind):
    """Two nodes on each row, and perhaps more."""

    def is_header(self, row: Row, below: Rows, above: Rows = ()) -> bool:
        if any(map(is_number, row)):
            return False
        if any(len(title) == len(row) for title in above) and not _heads(row, below, _is_reading):
            # The rows above may be edges, unless there is just one above names such as "from".
            return len(above) == 1 and names.names_relative(row[0])
        for certainty, source, target in names.named_ends(row)[:1]:
            rest = [other for other in below if other != row and len(other) > max(source, target)]
            labels = {other[end] for other in rest for end in (source, target)}
            stem = row[source].rstrip("0123456789")
            if stem != row[source]:  # "v1 v2" above "v3 v4" is an edge, as "BRCA1 BRCA2" may be.
                stems = {label.rstrip("0123456789") for label in labels if label[-1:].isdigit()}
                return not (stem in stems if certainty == Certainty.SURE else stems - {""})
            is_word = len(stem) > 1 or min(map(len, labels), default=0) > 1
            is_plain = certainty == Certainty.SURE or (len(row) > 1 and not recurs(row, below))
            return is_word and is_plain
        are_kinds = all(names.names_entity(cell) or names.names_relative(cell) for cell in row[:2])
        return names.describes_nodes(row) or (len(row) > 1 and are_kinds and not recurs(row, below))

    def is_data(self, row: Row, below: Rows) -> bool:
        has_number = any(map(is_number, row)) and len(row) == usual_width(below or [row])
        return has_number or all(map(is_number, row[:2])) or recurs(row, below)

    def fits(self, row: Row, below: Rows) -> bool:
        return len(row) in (usual_width(below), max(map(len, below)))

    def are_marks_comments(self, marked: Rows, plain: Rows) -> bool | None:
        if any(re.match(r"[#%]\S", cell) for row in [*marked, *plain] for cell in row[1:2]):
            return False
        return super().are_marks_comments(marked, plain)


@dataclass
class NodeTable(TableKind):
    """A node and its values on each row."""

    are_labels: Callable[[Row], Array]
    has_text_labels: bool
    has_marked_labels: Callable[[], bool]

    def is_header(self, row: Row, below: Rows, above: Rows = ()) -> bool:
        if not row[0]:  # pandas leaves its index unnamed.
            return row[1:] == [*map(str, range(len(row) - 1))] or not any(map(is_number, row))
        is_named = names.names_nodes(row[0]) or (
            any(map(names.names_nodes, row)) and all(" " not in cell for cell in row)
        )
        is_numbered = all(names.names_nodes(cell.rstrip("0123456789")) for cell in row)
        return (is_named or is_numbered) and not self.are_labels(row[:1]).any()

    def is_data(self, row: Row, below: Rows) -> bool:
        """A row with a slip in its label is data too, so that the slip is pointed out."""
        if _is_reading(row[0]) or recurs(row, below):
            return True
        has_number = any(map(is_number, row))
        if self.has_text_labels:
            is_as_wide = len(row) == usual_width(below or [row])
            return (has_number and is_as_wide) or bool(self.are_labels(row).any())
        return _starts_with_digit(row) or (has_number and not any(map(_starts_with_digit, below)))

    def share_of_labels(self, rows: Rows) -> float:
        """How many of the cells that should be labels are."""
        return float(self.are_labels([row[0] for row in rows]).mean())

    def are_marks_comments(self, marked: Rows, plain: Rows) -> bool | None:
        if self.has_marked_labels():
            return False
        starts_with_labels = bool(plain) and self.share_of_labels(plain) > 0
        return starts_with_labels or bool(super().are_marks_comments(marked, plain))


class SetTable(NodeTable):
    """A set of nodes on each row, perhaps after its name."""

    def is_data(self, row: Row, below: Rows) -> bool:
        has_members = len(row) > 1 and self.are_labels(row[1:]).all()
        return bool(self.has_text_labels or has_members or _starts_with_digit(row) or not row[0])

    def fits(self, row: Row, below: Rows) -> bool:
        return False

    def share_of_labels(self, rows: Rows) -> float:
        return float(self.are_labels([cell for row in rows for cell in row if cell]).mean())


class NodeList(NodeTable):
    """A table of nodes whose graph is not known yet."""

    def __init__(self) -> None:
        super().__init__(lambda cells: np.zeros(len(cells), bool), True, lambda: False)

    def is_header(self, row: Row, below: Rows, above: Rows = ()) -> bool:
        return super().is_header(row, below) or names.names_entity(row[0]) or row == ["name"]

    def is_data(self, row: Row, below: Rows) -> bool:
        is_lone_name = all(len(other) == 1 for other in below) and not all(
            _is_reading(other[0]) for other in below
        )
        return is_lone_name or super().is_data(row, below)

    def are_marks_comments(self, marked: Rows, plain: Rows) -> bool | None:
        return TableKind.are_marks_comments(self, marked, plain)


class SeriesTable(TableKind):
    """Readings, by time and by series."""

    def likeliest_header(self, rows: Rows, candidates: list[int]) -> int:
        """The names of the series matter, so a row of units below them is not taken for them."""
        return max(candidates, key=lambda i: len(set(rows[i]) - GAP_WORDS))

    def is_header(self, row: Row, below: Rows, above: Rows = ()) -> bool:
        return any(map(names.names_times, row)) and len(row) >= max(usual_width(below or [row]), 2)

    def is_data(self, row: Row, below: Rows) -> bool:
        return any(map(is_number, row)) and len(row) >= usual_width(below or [row]) - _is_code(
            row[0]
        )


def usual_width(rows: Rows) -> int:
    """The commonest width; of equally common ones the later, since titles come first."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def recurs(row: Row, below: Rows) -> bool:
    """Whether a row's text turns up again in other rows, as labels do and names do not."""
    words = {cell for cell in row if cell and not is_number(cell)}
    return any(not words.isdisjoint(other) for other in below if other != row)


def _heads(
    row: Row, below: Rows, is_value: Callable[[str], bool], which: Callable[..., bool] = any
) -> bool:
    """Whether a row holds no such values, and `which` of its columns hold nothing else."""
    below = [other for other in below if other != row]
    columns = ([other[i] for other in below if len(other) > i] for i in range(len(row) + 1))
    return not any(map(is_value, filter(None, row))) and which(
        all(map(is_value, column)) and any(column) for column in columns if column
    )


def _is_reading(cell: str) -> bool:
    return is_number(cell) or cell in GAP_WORDS


def _is_code(cell: str) -> bool:
    return re.search(r"[\d/@:]", cell) is not None


def _starts_with_digit(row: Row) -> bool:
    return any(character.isdigit() for character in row[0][:2])
