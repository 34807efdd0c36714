"""Kernels that cut text into fields.

No library's CSV reader takes runs of blanks as one separator, skips comments, and tells on which
line each row stood, all without the GIL.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper, kernel

BLANK, TAB, NEWLINE, RETURN, QUOTE, HASH, PERCENT, MINUS, ZERO = b' \t\n\r"#%-0'
NOT_QUOTED, UNCLOSED = -1, -2


class Fields(NamedTuple):
    """Where the fields of a text are. Blank lines and comments make no rows."""

    starts: Array
    stops: Array
    offsets: Array
    """Row r has the fields `offsets[r]` to `offsets[r + 1]`, without empty ones at its end."""
    lines: Array
    """The line of each row, counted from 0."""
    n_lines: int
    n_bytes: int
    """Less than the text's length if its last row ends inside quotes."""


@kernel
def find_fields(text: Array, separator: int, keeps_marked: bool) -> Fields:
    """Split a text that ends in a line break. A blank as `separator` means any run of blanks.

    Doubled quotes within quoted fields are made single, in place. A line that starts with # or %
    is a comment, unless `keeps_marked` and it does not read as prose.
    """
    starts, stops = np.empty(len(text), np.uint32), np.empty(len(text), np.uint32)
    offsets, lines = (
        np.zeros(len(text) // 2 + 2, np.uint32),
        np.empty(len(text) // 2 + 1, np.uint32),
    )
    place = n_rows = n_lines = 0
    while place < len(text):
        row_start, row_line = place, n_lines
        field = filled = np.int64(offsets[n_rows])
        place = _skip_blanks(text, place, separator)
        if _is_mark(text[place]) and (not keeps_marked or _is_prose(text, place, separator)):
            while not _ends_line(text[place]):
                place += 1
        while not _ends_line(text[place]):
            close = _closing_quote(text, place, separator) if text[place] == QUOTE else NOT_QUOTED
            if close == UNCLOSED:
                return Fields(
                    starts, stops, offsets[: n_rows + 1], lines[:n_rows], row_line, row_start
                )
            if close == NOT_QUOTED:
                start = place
                place, stop = _bare_field(text, place, separator)
            else:
                start = place + 1
                stop, n_breaks = _unquote(text, start, close)
                place, n_lines = _skip_blanks(text, close + 1, separator), n_lines + n_breaks
            starts[field], stops[field] = start, stop
            field += 1
            filled = field if stop > start else filled
            place = _skip_blanks(text, place + (text[place] == separator), separator)
        if filled > offsets[n_rows]:
            lines[n_rows], offsets[n_rows + 1] = row_line, filled
            n_rows += 1
        place += 1 + (
            text[place] == RETURN and place + 1 < len(text) and text[place + 1] == NEWLINE
        )
        n_lines += 1
    return Fields(starts, stops, offsets[: n_rows + 1], lines[:n_rows], n_lines, place)


@helper
def _ends_line(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == RETURN)


@helper
def _is_mark(byte: int) -> bool:
    return (byte == HASH) | (byte == PERCENT)


@helper
def _is_prose(text: Array, mark: int, separator: int) -> bool:
    """Whether the mark stands apart, and no field follows a separator without a blank."""
    place = mark + 1
    if not (_is_mark(text[place]) or _ends_line(text[place]) or text[place] in (BLANK, TAB)):
        return False
    while separator != BLANK and not _ends_line(text[place]):
        if text[place] == separator and text[place + 1] != BLANK:
            return False
        place += 1
    return True


@helper
def _skip_blanks(text: Array, place: int, separator: int) -> int:
    while text[np.uint64(place)] == BLANK or (text[np.uint64(place)] == TAB and separator != TAB):
        place += 1
    return place


@helper
def _bare_field(text: Array, start: int, separator: int) -> tuple[int, int]:
    """Where a field without quotes ends, with and without the blanks at its end."""
    place = start
    other_separator = TAB if separator == BLANK else separator
    while True:
        byte = text[np.uint64(place)]
        if (byte == separator) | (byte == other_separator) | _ends_line(byte):
            break
        place += 1
    stop = place
    while stop > start and (text[stop - 1] == BLANK or text[stop - 1] == TAB):
        stop -= 1
    return place, stop


@helper
def _closing_quote(text: Array, opening: int, separator: int) -> int:
    """The quote that ends a field. If more text follows it, the quotes were part of the label."""
    place = opening + 1
    while place < len(text):
        if separator == BLANK and _ends_line(text[place]):
            return NOT_QUOTED
        if text[place] == QUOTE and text[place + 1] != QUOTE:
            after = _skip_blanks(text, place + 1, separator)
            apart = after > place + 1 if separator == BLANK else text[after] == separator
            return place if apart or _ends_line(text[after]) else NOT_QUOTED
        place += 1 + (text[place] == QUOTE)
    return UNCLOSED


@helper
def _unquote(text: Array, start: int, close: int) -> tuple[int, int]:
    """Where a quoted field ends once its doubled quotes are single, and its line breaks."""
    place, stop, n_breaks = start, start, 0
    while place < close:
        n_breaks += text[place] == NEWLINE
        text[stop] = text[place]
        place, stop = place + 1 + (text[place] == QUOTE), stop + 1
    return stop, n_breaks


@kernel
def parse_integers(text: Array, fields: Fields, chosen: Array) -> tuple[Array, bool]:
    """The chosen fields as int64, and whether each is written just as that integer would be."""
    values = np.empty(len(chosen), np.int64)
    for i in range(len(chosen)):
        start, stop = np.int64(fields.starts[chosen[i]]), np.int64(fields.stops[chosen[i]])
        negative = stop > start and text[start] == MINUS
        start += negative
        if not 0 < stop - start <= 19 or (text[start] == ZERO and (stop - start > 1 or negative)):
            return values, False
        value, highest = np.uint64(0), np.uint64(0)
        for place in range(np.uint64(start), np.uint64(stop)):
            digit = np.uint64(text[place]) - np.uint64(ZERO)
            value, highest = value * np.uint64(10) + digit, max(highest, digit)
        if highest > 9 or np.int64(value) < 0:
            return values, False
        values[i] = -np.int64(value) if negative else np.int64(value)
    return values, True
