"""Which column of a table holds the times, and the order that they are in."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from distgw.core.errors import InputError, name_some, option
from distgw.tables.columns import Column, column_named
from distgw.tables.frames import column_names
from distgw.tables.names import names_times

_SHORT_YEARS = ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y", "%m/%d/%y %H:%M", "%d/%m/%y %H:%M")
"""Dates as spreadsheets write them, for which pandas guesses no format."""


def split_times(table: pd.DataFrame, time: Column | None) -> tuple[pd.DataFrame, pd.Index]:
    """The table without its column of times, and those times: by default its index."""
    unnamed = [i for i, title in enumerate(column_names(table.columns)) if not title]
    dated = [names_times(title) or dtype.kind == "M" for title, dtype in table.dtypes.items()]
    found = [place_of(table, time)] if time is not None else np.flatnonzero(dated).tolist()
    found = found or unnamed
    if len(found) > 1:
        raise InputError(
            f"Any of {name_some(table.columns[found].tolist())} may hold the times. Keep one, or "
            f"choose with {option('time')}."
        )
    times = pd.Index(table.iloc[:, found[0]]) if found else table.index
    if times.hasnans:
        raise InputError(f"Row {times.isna().argmax()} has no time. Fill it in, or drop the row.")
    rest = table.iloc[:, ~np.isin(np.arange(table.shape[1]), found + unnamed)]
    return rest, _parsed(times) if times.inferred_type == "string" else times


def place_of(table: pd.DataFrame, column: Column) -> int:
    """The position of the column that has this title, or else this position."""
    if column in table.columns:
        return table.columns.tolist().index(column)
    return column_named(column, [*map(str, table.columns)], table.shape[1], "The table")


def _parsed(times: pd.Index) -> pd.Index:
    """Text as numbers or dates. Whether the day comes first matters only if it moves a row."""
    codes, texts = pd.factorize(times)
    numbers = pd.to_numeric(texts, errors="coerce")
    if not numbers.hasnans:
        return numbers[codes]
    readings = [_dates(texts, "ISO8601")]
    if readings[0].hasnans:
        readings += [_dates(texts, format) for format in _formats(texts[0])]
    best = min(readings, key=lambda dates: dates.isna().sum())
    if best.hasnans:
        raise InputError(
            f"The time {texts[best.isna()][0]!r} is neither a number nor a date like the others, "
            "so its place in the order is unclear. Write the times as in 2024-01-31."
        )
    if any(not each.hasnans and (each.argsort() != best.argsort()).any() for each in readings):
        raise InputError(
            f"In times such as {texts[0]!r} the day or the month may come first, and their order "
            "depends on it. Write them as in 2024-01-31."
        )
    return best[codes]


def _formats(example: str) -> list[str]:
    with warnings.catch_warnings(action="ignore"):  # pandas warns if the day must come first.
        guesses = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    # "May" is both a month's name and its abbreviation.
    guesses += [guess.replace("%B", "%b") for guess in guesses if guess]
    return list(dict.fromkeys([*filter(None, guesses), *_SHORT_YEARS]))


def _dates(texts: pd.Index, format: str) -> pd.Index:
    dates = pd.to_datetime(texts, format=format, errors="coerce", utc=True)
    # The year 68 is taken for 2068, and would come after 69, which is taken for 1969.
    return dates.where(dates.year < 2060) if "%y" in format else dates
