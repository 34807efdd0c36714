"""A text table in memory, cut into cells by the rules of edge lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core import checks
from distgw.core.arrays import Array, offsets_of
from distgw.core.errors import InputError
from distgw.io.content import text_blocks
from distgw.io.files import File
from distgw.io.text.layout import Layout
from distgw.io.text.rows import MARK_IN_DOUBT, LineError, rows_of
from distgw.tables.header import Row
from distgw.tables.numerals import GAPS, MARKS, are_numbers, as_numbers, decimal_mark
from distgw.tables.spelling import as_meant


class Sheet(NamedTuple):
    """The rows of a file below its header: row r is `texts[offsets[r]:offsets[r + 1]]`."""

    file: File
    names: Row | None
    texts: pa.Array
    offsets: Array
    lines: Array

    @property
    def widths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def width(self) -> int:
        return len(self.names) if self.names else int(self.widths.max())

    def as_table(self) -> "Sheet":
        """The sheet, once it is sure that each cell belongs to a column."""
        widths, width = self.widths, self.width
        if (widths > width).any():
            raise self.fault(
                (widths > width).argmax(),
                f"there are more fields than the header's {width}. Quote what holds the separator.",
            )
        if width * len(widths) > 100 * len(self.texts):
            raise self.fault(widths.argmax(), f"this row has {width} fields, and most have few.")
        return self

    def head(self, n_rows: int | None) -> "Sheet":
        lines = self.lines[:n_rows]
        return self._replace(offsets=self.offsets[: len(lines) + 1], lines=lines)

    def column(self, *columns: int) -> pa.Array:
        """A cell from each row, empty where the row is short. Several columns follow each other."""
        steps = np.array(columns, np.int64)[:, None]
        places = pa.array((self.offsets[:-1] + steps).ravel(), mask=(self.widths <= steps).ravel())
        return self.texts.take(places).fill_null("")

    def frame(self, columns: Sequence[int], decimal: str | None) -> pd.DataFrame:
        """Some columns: as floats where all but the gaps are numbers, and else as text."""
        n_rows, texts = len(self.lines), self.column(*columns)
        gap = np.asarray(pc.is_in(texts, GAPS))
        numeric = (gap | are_numbers(texts)).reshape(-1, n_rows).all(axis=1)
        numbers = pc.if_else(np.repeat(numeric, n_rows) & ~gap, texts, None)
        values = self._floats(numbers, decimal).reshape(-1, n_rows)
        found = {
            i: values[i] if numeric[i] else _words(texts.slice(i * n_rows, n_rows))
            for i in range(len(columns))
        }
        names = [self.names[column] for column in columns] if self.names else columns
        return pd.DataFrame(found, range(n_rows)).set_axis(names, axis="columns")

    def _floats(self, numbers: pa.Array, decimal: str | None) -> Array:
        """Columns of numbers, which share one decimal mark."""
        if decimal is None:
            marked = (numbers.filter(pc.match_substring(numbers, mark))[:1000] for mark in MARKS)
            decimal = decimal_mark(self.file.name, pa.concat_arrays(list(marked)).to_pylist())
        else:
            checks.choice("decimal", decimal, MARKS)
        values = as_numbers(numbers, decimal)
        if (unread := np.isnan(values) & np.asarray(numbers.is_valid())).any():
            place = int(unread.argmax())
            problem = f"{numbers[place]} is no number with the decimal mark {decimal or '.'!r}."
            raise self.fault(place % len(self.lines), problem)
        return values

    def fault(self, row: int | np.integer, problem: str) -> InputError:
        return LineError(self.lines[row], problem).within(self.file)


def read_sheet(file: File, layout: Layout) -> Sheet:
    """The rows below any header. Words that may be one are taken for one."""
    layout = layout.with_header() if layout.may_have_header else layout
    texts, widths, lines = [], [], []
    try:
        for rows in rows_of(file, text_blocks(file, layout.encoding), layout.syntax):
            rows.keep(rows.lines >= layout.first_line)
            if layout.doubts_marks:
                rows.refuse(rows.are_marked(), MARK_IN_DOUBT + ".")
            texts.append(rows.texts(rows.all_fields()))
            widths.append(rows.widths)
            lines.append(rows.lines)
    except LineError as error:
        raise error.within(file) from None
    if not sum(map(len, lines)):
        raise InputError(f"{file.name} holds no rows of data.")
    offsets = offsets_of(np.concatenate(widths))
    return Sheet(file, layout.names, pa.concat_arrays(texts), offsets, np.concatenate(lines))


def _words(texts: pa.Array) -> Array:
    return np.where(pc.equal(texts, ""), np.nan, as_meant(texts).to_numpy(zero_copy_only=False))
