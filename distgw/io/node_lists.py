"""Lists of nodes that come before their graph, as `nodes=` and the labels of points do."""

import os
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from distgw.core.errors import InputError, option
from distgw.core.labels import Labels, as_numpy, as_vector, compact_labels, numbers_if_all
from distgw.graph.labels import is_collection
from distgw.io.content import one_file
from distgw.io.files import File
from distgw.io.formats.dispatch import format_of
from distgw.io.formats.parquet import parquet_table
from distgw.io.text.layout import Layout, TextOptions, find_layout
from distgw.io.text.rows import Syntax
from distgw.io.text.sheets import read_sheet
from distgw.tables.frames import column_names, from_arrow
from distgw.tables.header import NodeList
from distgw.tables.names import names_nodes
from distgw.tables.numerals import is_number
from distgw.tables.spelling import as_meant


def listed_nodes(source: Any) -> Labels:
    """The labels in a list, or in the column of nodes of a table or file."""
    source = from_arrow(source)
    if isinstance(source, str | os.PathLike):
        file = one_file(source)
        if format_of(file) != "parquet":
            return numbers_if_all(_read_first_column(file))
        source = parquet_table(file)
    if isinstance(source, pd.DataFrame):
        column = _named_column(column_names(source.columns))
        source = source.index if column is None else source.iloc[:, column]
    if not is_collection(source):
        raise InputError(f"{option('nodes')} takes a list of labels, or a table or file of them.")
    labels = as_vector(as_numpy(source))
    if pd.isna(labels).any():
        raise InputError("A node in the list has no label. Drop it, or give it one.")
    return compact_labels(labels)


def _read_first_column(file: File) -> Labels:
    layout = find_layout(file, NodeList(), TextOptions())
    are_phrases = not all(is_number(cell) for row in layout.sample for cell in row[1:])
    if layout.syntax.separator == " " and are_phrases and len(layout.names or []) < 2:
        first_line = layout.first_line if layout.names else 0
        layout = Layout(layout.encoding, Syntax("\t"), first_line)  # As "New York" is one label.
    sheet = read_sheet(file, layout).as_table()
    texts = as_meant(sheet.column(_named_column(sheet.names or []) or 0))
    if (empty := np.asarray(pc.equal(texts, ""))).any():
        raise sheet.fault(empty.argmax(), "a node is missing.")
    return texts


def _named_column(names: list[str]) -> int | None:
    named = [column for column, name in enumerate(names) if names_nodes(name)]
    return min(named, key=lambda column: names[column] != "node", default=None)
