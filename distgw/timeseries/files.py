"""Tables of time series in text and Parquet files."""

from itertools import takewhile

import pandas as pd

from distgw.core.errors import InputError, name_some, option
from distgw.io.columns import Column
from distgw.io.content import encoding_of
from distgw.io.files import File
from distgw.io.formats.dispatch import format_of
from distgw.io.node_tables import parquet_table
from distgw.io.text.headers import MAX_TITLE_ROWS, Row
from distgw.io.text.layout import find_syntax, first_rows, opening
from distgw.io.text.numerals import GAPS, is_number
from distgw.io.text.sheets import read_sheet
from distgw.io.text.spelling import as_meant
from distgw.timeseries.times import names_times, place_of


def read_series(
    file: File, name: Column | None, header: bool | None, encoding: str | None, decimal: str | None
) -> pd.DataFrame:
    """The file's table. The column `name` stays text, so that 007 is not taken for 7."""
    if format_of(file) == "parquet":
        return parquet_table(file)
    encoding = encoding_of(file, encoding)
    text = opening(file, encoding)
    syntax = find_syntax(text)
    rows, lines = first_rows(text, syntax)
    if not rows:
        raise InputError(f"{file.name} is empty.")
    top = 0 if header is False else _count_titles(rows)
    if header is None:
        header = _is_header(file, rows[top], rows[top + 1 :])
    sheet = read_sheet(file, encoding, syntax, lines[top], header).as_table()
    table = sheet.frame(range(sheet.width), decimal)
    if name is not None:
        place = place_of(table, name)
        table.isetitem(place, as_meant(sheet.column(place)).to_numpy(zero_copy_only=False))
    return table


def _count_titles(rows: list[Row]) -> int:
    """The rows above the one that names the times, or else above the one with the most names."""
    top = rows[: min(MAX_TITLE_ROWS, len(rows) - 1)]
    n_names = [len(set(row).difference(GAPS.to_pylist())) for row in top]
    wordy = range(len(list(takewhile(lambda row: not any(map(is_number, row)), top))))
    named = [i for i, row in enumerate(top) if any(map(names_times, row))]
    headers = [i for i in named or wordy if n_names[i] > 1]
    return max(headers, key=n_names.__getitem__, default=len(wordy))


def _is_header(file: File, row: Row, below: list[Row]) -> bool:
    numbers = list(filter(is_number, row))
    if not numbers or any(map(names_times, row)):
        return True
    if not all(map(str.isdigit, numbers)) or len(set(numbers)) < len(numbers):
        return False
    has_fractions = any(is_number(c) and ("." in c or "," in c) for each in below for c in each)
    if has_fractions or not row[0] or row == [*map(str, range(len(row)))]:
        return True
    raise InputError(
        f"{file.name} begins with {name_some(row)}, which may name the series or be readings. Pass "
        f"{option('header', True)} or {option('header', False)}."
    )
