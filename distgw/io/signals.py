"""Values on nodes, as users give them."""

import os
from typing import Any

import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.labels import as_text
from distgw.graph.alignment import as_floats
from distgw.graph.labels import NodeResult
from distgw.io.node_tables import read_node_table
from distgw.io.text.numerals import are_numbers
from distgw.runtime import Location


def aligned(graph: NodeResult, signal: Any, what: str = "signal") -> Array:
    """As `as_floats`, which a file may be given to as well."""
    is_file = isinstance(signal, str | os.PathLike)
    return as_floats(graph, read_signal(graph, signal, what) if is_file else signal, what)


def read_signal(
    graph: NodeResult, location: Location, what: str = "signal"
) -> pd.Series | pd.DataFrame:
    """A file's columns of numbers. Those of names or remarks are passed over."""
    table = read_node_table(graph, location)
    numbers = table.select_dtypes(["number", "bool"])
    for name, column in table.drop(columns=numbers.columns).items():
        cells = column.dropna().astype(str)
        unread = cells[~are_numbers(as_text(cells.to_numpy(object)))]
        if len(unread) and (numbers.empty or cells.str.fullmatch(r"\W*\d[\d\W]*").mean() >= 0.5):
            raise InputError(
                f"The {what} must hold plain numbers, and its column {name!r} has "
                f"{unread.iloc[0]!r} for the node {unread.index[0]}. Mend it, or leave it empty."
            )
    return numbers.squeeze("columns")


def as_signal(graph: NodeResult, source: Any, what: str = "signal") -> Any:
    """A file or table as its columns of numbers, indexed by label. An array stays as it is."""
    return read_signal(graph, source, what) if isinstance(source, str | os.PathLike) else source
