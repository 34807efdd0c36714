"""Time series, from the tables in which users keep them."""

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, name_some
from distgw.graph.blocks import labelled_block
from distgw.graph.columns import Column, find_column
from distgw.graph.io.cells import one_file
from distgw.graph.io.content import encoding_of
from distgw.graph.io.files import File, explained, opened
from distgw.graph.io.headers import is_number
from distgw.graph.io.layout import decimal_mark, find_layout, opening
from distgw.graph.io.rows import as_numbers
from distgw.graph.io.tables import GAPS

TIME_NAMES = {"time", "date", "datetime", "timestamp", "t", "hour", "day", "week", "month", "year"}
UNNAMED = ["", "Unnamed: 0"]
"""What becomes of a pandas index in a file."""
TIME_NAMES |= {"step", "period", *map(str.casefold, UNNAMED)}


class Series(NamedTuple):
    names: Array
    """Integers, or text as objects, as a graph's labels are."""
    values: Array
    """A row for each series and a column for each time, with NaN for gaps."""


def as_series(
    source: Any, time: Column | None, name: Column | None, value: Column | None
) -> Series:
    """From a wide table, with a column for each series, or a long one, with a row a reading."""
    is_file = isinstance(source, str | os.PathLike)
    table, times = _split_times(_read(one_file(source)) if is_file else _as_table(source), time)
    words = [i for i in range(table.shape[1]) if _holds_words(table.iloc[:, i])]
    if name is not None or value is not None or (len(words) == 1 and not times.is_unique):
        table = _widened(table, times, name, value, words)
    elif not times.is_unique:
        raise InputError(
            f"The time {times[times.duplicated()][0]} has several rows. If this is a long table, "
            "give its columns with time=, name= and value=."
        )
    else:
        table = table.set_axis(times).sort_index()
    values = np.stack([_numbers(column) for _, column in table.items()] or [np.empty(0)])
    names = table.columns
    if is_file and names.astype(str).str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        names = names.astype(np.int64)
    return Series(_labels(names), frozen(values))


def _as_table(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.Series) and source.index.nlevels == 2:
        source = source.to_frame()
    if not isinstance(source, pd.DataFrame | dict) and np.ndim(source) != 2:
        raise InputError("Give the series as a table, a matrix with one in each column, or a path.")
    table = pd.DataFrame(source)
    return table.reset_index() if table.index.nlevels > 1 else table


def _read(file: File) -> pd.DataFrame:
    with opened(file) as stream, explained(file.name, also=(pa.ArrowException, ValueError)):
        if file.suffix == ".parquet":
            return _as_table(pd.read_parquet(stream))
        encoding = encoding_of(file, None)
        text = opening(file, encoding)
        layout = find_layout(file, text, encoding, header=True)
        if any(is_number(cell) and not cell.isdigit() for cell in layout.names or []):
            layout = find_layout(file, text, encoding, header=False)  # A fraction names no series.
        table = pd.read_csv(
            stream,
            sep=r"\s+" if layout.syntax.separator == " " else layout.syntax.separator,
            encoding=encoding,
            skiprows=layout.first_line,
            header=None,
            names=range(layout.width),
            index_col=False,
            dtype=str,
            na_filter=False,
        )
    sample = table.head(1000).to_numpy().ravel()
    numbers = [cell for cell in sample if cell.lstrip("+-").replace(",", "", 1).isdigit()]
    table.attrs["decimal"] = decimal_mark(file, numbers, None)
    return table.set_axis(layout.names or table.columns, axis="columns")


def _split_times(table: pd.DataFrame, time: Column | None) -> tuple[pd.DataFrame, pd.Index]:
    """The table without its column of times, and those times: by default its index."""
    if any(_tells_time(title, column) for title, column in table.items() if title not in UNNAMED):
        table = table.loc[:, ~table.columns.isin(UNNAMED)]
    named = [i for i, (title, column) in enumerate(table.items()) if _tells_time(title, column)]
    if time is None and len(named) > 1:
        raise InputError(
            f"Any of {name_some(table.columns[named].tolist())} may hold the times. Keep one, or "
            "choose with time=."
        )
    times = table.index
    if time is not None or named:
        place = named[0] if time is None else _place(table, time)
        times = pd.Index(table.iloc[:, place])
        table = table.iloc[:, np.arange(table.shape[1]) != place]
    if times.hasnans:
        raise InputError(f"Row {times.isna().argmax()} has no time. Fill it in, or drop the row.")
    if times.inferred_type == "string":
        numbers = pd.to_numeric(times, errors="coerce")
        dates = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
        if numbers.hasnans and dates.hasnans:
            raise InputError(
                f"The time {times[dates.isna()][0]!r} is neither a number nor a date such as "
                "2024-01-31, so its place in the order is unclear. Rewrite the times, or parse "
                "them with pandas.to_datetime."
            )
        times = dates if numbers.hasnans else numbers
    return table, times


def _tells_time(title: Any, column: pd.Series) -> bool:
    # In capitals, a short word is likelier a ticker or a sensor.
    is_named = str(title).casefold() in TIME_NAMES and title not in ("T", "DAY")
    return is_named or column.dtype.kind == "M"


def _widened(
    table: pd.DataFrame,
    times: pd.Index,
    name: Column | None,
    value: Column | None,
    words: list[int],
) -> pd.DataFrame:
    names = words if name is None else [_place(table, name)]
    others = [i for i in range(table.shape[1]) if i not in {*names, *words}]
    values = others if value is None else [_place(table, value)]
    if len(names) != 1 or len(values) != 1:
        raise InputError(
            f"Besides times, the table has the columns {name_some(table.columns.tolist())}. Say "
            "which names the series with name=, and which holds the readings with value=."
        )
    keys = pd.MultiIndex.from_arrays([times, table.iloc[:, names[0]].to_numpy()])
    readings = pd.Series(_numbers(table.iloc[:, values[0]]), keys)
    if not keys.is_unique:
        when, which = keys[keys.duplicated()][0]
        raise InputError(f"The series {which!r} has several readings at {when}. Keep one.")
    return readings.unstack().sort_index()


def _place(table: pd.DataFrame, column: Column) -> int:
    if column in table.columns:
        return table.columns.tolist().index(column)
    return find_column(str(column), [*map(str, table.columns)], table.shape[1], "The table")


def _parsed(column: pd.Series) -> tuple[Array, Array]:
    """A column as floats, and where it holds neither a finite number nor a gap."""
    if column.dtype.kind in "biuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
        return values, np.isinf(values)
    texts = column.astype(object).where(column.notna(), "").astype(str).str.strip()
    values = as_numbers(pa.array(texts, pa.large_string()), column.attrs.get("decimal", "."))
    return values, ~np.isfinite(values) & ~texts.isin(GAPS.to_pylist()).to_numpy()


def _holds_words(column: pd.Series) -> bool:
    values, faulty = _parsed(column.head(1000))
    return bool(faulty.sum() > np.isfinite(values).sum())


def _numbers(column: pd.Series) -> Array:
    values, faulty = _parsed(column)
    if faulty.any():
        raise InputError(
            f"The column {column.name!r} holds {name_some(column[faulty].tolist(), 3)}, and "
            "readings must be finite numbers or gaps. If it holds the times, name it with time=."
        )
    return values


def _labels(titles: pd.Index) -> Array:
    if len(titles) < 2:
        raise InputError(f"At least two series are needed, and the table has {len(titles)}.")
    if titles.hasnans or "" in titles:
        raise InputError("A series has no name. Give it one, or drop its readings.")
    block = labelled_block(titles.to_flat_index().to_numpy())
    names = block.labels[block.ends] if block.labels.dtype == object else block.ends
    if (repeated := pd.Index(names).duplicated()).any():
        raise InputError(f"Several series are named {name_some(names[repeated].tolist())}.")
    return names
