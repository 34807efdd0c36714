"""Time series, from the tables in which users keep them."""

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, name_some, option
from distgw.core.labels import as_labels, as_vector, numbers_if_all
from distgw.io.content import one_file
from distgw.io.text.layout import TextOptions
from distgw.tables.columns import Column
from distgw.tables.frames import from_arrow
from distgw.tables.numerals import GAP_WORDS, are_numbers, as_numbers
from distgw.timeseries.files import read_series
from distgw.timeseries.times import place_of, split_times


class Series(NamedTuple):
    names: Array
    """Integers, or text as objects, as a graph's labels are."""
    values: Array
    """A row for each series and a column for each time, with NaN for gaps."""


def as_series(
    source: Any,
    time: Column | None,
    name: Column | None,
    value: Column | None,
    *,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Series:
    """From a wide table, with a column for each series, or a long one, with a row a reading."""
    is_file = isinstance(source, str | os.PathLike)
    if is_file:
        source = read_series(one_file(source), name, TextOptions(header, encoding, decimal))
    table, times = split_times(_as_table(source), time)
    words = [i for i in range(table.shape[1]) if _holds_words(table.iloc[:, i])]
    if name is not None or value is not None or (words and not times.is_unique):
        table = _widened(table, times, name, value, words)
    elif not times.is_unique:
        raise InputError(
            f"The time {times[times.duplicated()][0]} has several rows. If this is a long table, "
            f"give its columns with {option('time')}, {option('name')} and {option('value')}."
        )
    else:
        # Where no times were found, a column of words may be those, and must be pointed out.
        if is_file and not isinstance(times, pd.RangeIndex):
            table = _without_remarks(table, words)
        table = table.set_axis(times).sort_index()
    values = np.stack([_numbers(column) for _, column in table.items()] or [np.empty(0)])
    return Series(_labels(table.columns, is_file), frozen(values))


def _as_table(source: Any) -> pd.DataFrame:
    source = from_arrow(source)
    if isinstance(source, pd.Series) and source.index.nlevels == 2:
        source = source.to_frame()
    if not isinstance(source, pd.DataFrame | dict) and np.ndim(source) != 2:
        raise InputError("Give the series as a table, a matrix with one in each column, or a path.")
    table = pd.DataFrame(source)
    return table.reset_index() if table.index.nlevels > 1 else table


def _without_remarks(table: pd.DataFrame, words: list[int]) -> pd.DataFrame:
    """A column with digits, such as $5, is kept: it may be meant as readings."""
    remarks = [i for i in words if not table.iloc[:, i].astype(str).str.contains(r"\d").any()]
    return table.iloc[:, np.delete(np.arange(table.shape[1]), remarks)]


def _widened(
    table: pd.DataFrame,
    times: pd.Index,
    name: Column | None,
    value: Column | None,
    words: list[int],
) -> pd.DataFrame:
    telling = [i for i in words if _names_series(table, times, i)] or words
    names = telling if name is None else [place_of(table, name)]
    others = [i for i in range(table.shape[1]) if i not in {*names, *words}]
    values = others if value is None else [place_of(table, value)]
    if len(names) != 1 or len(values) != 1:
        raise InputError(
            f"Besides times, the table has the columns {name_some(table.columns.tolist())}. Say "
            f"which names the series with {option('name')}, and which holds the readings with "
            f"{option('value')}."
        )
    keys = _keys(table, times, names[0])
    readings = pd.Series(_numbers(table.iloc[:, values[0]]), keys)
    if not keys.is_unique:
        when, which = keys[keys.duplicated()][0]
        raise InputError(f"The series {which!r} has several readings at {when}. Keep one.")
    return readings.unstack().sort_index()


def _names_series(table: pd.DataFrame, times: pd.Index, column: int) -> bool:
    """Whether a column of words recurs and, unlike remarks, tells apart the rows of each time."""
    return not table.iloc[:, column].is_unique and _keys(table, times, column).is_unique


def _keys(table: pd.DataFrame, times: pd.Index, column: int) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([times, table.iloc[:, column].to_numpy()])


def _texts(column: pd.Series) -> pa.Array:
    texts = column.astype(object).where(column.notna(), "").astype(str).str.strip()
    return pa.array(texts.mask(texts.isin(GAP_WORDS)), pa.large_string(), from_pandas=True)


def _holds_words(column: pd.Series) -> bool:
    if column.dtype.kind in "biuf":
        return False
    numbers = are_numbers(_texts(column.head(1000)).drop_null())
    return bool(2 * numbers.sum() < len(numbers))


def _numbers(column: pd.Series) -> Array:
    if column.dtype.kind in "biuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
        faulty = values[np.isinf(values)].tolist()
    else:
        texts = _texts(column)
        values = as_numbers(texts)
        unread = texts.filter(~np.isfinite(values)).drop_null()
        # One slip leaves a file's whole column as text, and with it any decimal commas.
        faulty = unread.filter(~are_numbers(unread)).to_pylist() or unread.to_pylist()
    if faulty:
        raise InputError(
            f"The column '{column.name}' holds {name_some(faulty, 3)}, and readings must be finite "
            f"numbers or gaps. If it holds the times, name it with {option('time')}."
        )
    return values


def _labels(titles: pd.Index, untyped: bool) -> Array:
    if len(titles) < 2:
        raise InputError(f"At least two series are needed, and the table has {len(titles)}.")
    if titles.hasnans or "" in titles:
        raise InputError("A series has no name. Give it one, or drop its readings.")
    names = as_labels(as_vector(titles))
    names = numbers_if_all(names) if untyped else names
    if (repeated := pd.Index(names).duplicated()).any():
        raise InputError(f"Several series are named {name_some(names[repeated].tolist())}.")
    return names
