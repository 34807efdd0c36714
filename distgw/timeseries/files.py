"""Tables of time series in text and Parquet files."""

import pandas as pd

from distgw.core.errors import InputError, name_some, option
from distgw.io.files import File
from distgw.io.formats.dispatch import format_of
from distgw.io.formats.parquet import parquet_table
from distgw.io.text.layout import Layout, TextOptions, find_layout
from distgw.io.text.sheets import read_sheet
from distgw.tables.columns import Column
from distgw.tables.header import SeriesTable
from distgw.tables.numerals import is_number
from distgw.tables.spelling import as_meant
from distgw.timeseries.times import place_of


def read_series(file: File, name: Column | None, options: TextOptions) -> pd.DataFrame:
    """The file's table. The column `name` stays text, so that 007 is not taken for 7."""
    if format_of(file) == "parquet":
        return parquet_table(file)
    layout = find_layout(file, SeriesTable(), options)
    if options.header is None and not layout.names and _is_headed_by_ids(file, layout):
        layout = layout.with_header()
    sheet = read_sheet(file, layout).as_table()
    table = sheet.frame(range(sheet.width), options.decimal)
    if name is not None:
        place = place_of(table, name)
        table.isetitem(place, as_meant(sheet.column(place)).to_numpy(zero_copy_only=False))
    return table


def _is_headed_by_ids(file: File, layout: Layout) -> bool:
    """Whether the first row is of distinct whole numbers that name the series."""
    row, *below = layout.sample or [[]]
    numbers = list(filter(is_number, row))
    if not numbers or not all(map(str.isdigit, numbers)) or len(set(numbers)) < len(numbers):
        return False
    has_fractions = any(is_number(c) and ("." in c or "," in c) for each in below for c in each)
    if has_fractions or not row[0] or row == [*map(str, range(len(row)))]:
        return True
    raise InputError(
        f"{file.name} begins with {name_some(row)}, which may name the series or be readings. Pass "
        f"{option('header', True)} or {option('header', False)}."
    )
