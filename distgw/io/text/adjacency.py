"""Adjacency matrices that were saved as text tables."""

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.labels import as_numpy, numbers_if_all
from distgw.io.content import MEMORY_PER_BYTE, check_fits
from distgw.io.files import File
from distgw.io.text.dialects import ReadOptions
from distgw.io.text.layout import Layout, find_layout
from distgw.io.text.sheets import read_sheet
from distgw.tables.frames import as_adjacency, looks_like_adjacency
from distgw.tables.header import EdgeTable, usual_width
from distgw.tables.numerals import is_number
from distgw.tables.spelling import as_meant


def find_matrix(file: File, options: ReadOptions) -> pd.DataFrame | None:
    """The matrix in a file, if its names or its symmetry show that it holds one."""
    if options.columns is not None or not isinstance(options.weight, bool | None):
        return None
    layout = _matrix_layout(file, options)
    if layout is None:
        return None
    has_corner = layout.names is not None and not layout.names[0]
    if len(layout.sample) > layout.width and not (options.bipartite and has_corner):
        return None
    table = _read(file, layout, options)
    if len(table) > 2 and {*table.index} == {*table.columns} and layout.names:
        return table  # Even if an entry is faulty.
    matrix = as_adjacency(table, options.edges, file.name)
    is_bare = matrix is not None and not layout.names and isinstance(table.index, pd.RangeIndex)
    if is_bare and not looks_like_adjacency(table.to_numpy()):
        return None  # Four edges with a weight and a time are square too.
    return matrix


def read_matrix(file: File, options: ReadOptions) -> pd.DataFrame | Array:
    """The matrix in a file that is known to hold one: an array, unless it has labels."""
    if (layout := _matrix_layout(file, options)) is None:
        raise InputError(f"{file.name} holds no table of numbers.")
    table = _read(file, layout, options)
    if not all(dtype.kind == "f" for dtype in table.dtypes):
        raise InputError(f"{file.name} has text among its entries. Put 0 where there is no edge.")
    has_row_names = not isinstance(table.index, pd.RangeIndex)
    if not (layout.names or has_row_names):
        return np.asarray(table)
    matrix = as_adjacency(table, options.edges, file.name)
    if matrix is None and not has_row_names and len(table) == table.shape[1]:
        return table.set_axis(table.columns)
    return table if matrix is None else matrix


def _matrix_layout(file: File, options: ReadOptions) -> Layout | None:
    """The layout of a table that has only numbers, but for the names of its rows and columns."""
    layout = find_layout(file, EdgeTable(), options.text)
    if not layout.names and len(layout.sample) > 1 and options.header is None:
        (top, *rows), width = layout.sample, usual_width(layout.sample)
        has_corner = not is_number(top[0]) and (not top[0] or top[1:2] == rows[0][:1])
        is_odd = len(top) == width - 1 or len(rows) == width > 3 or not is_number(top[-1])
        if (has_corner or is_odd) and len(set(top)) == len(top):
            layout = layout.with_header()
    are_numbers = [is_number(cell) or not cell for row in layout.sample for cell in row[1:20]]
    return layout if are_numbers and layout.width > 2 and np.mean(are_numbers) > 0.8 else None


def _read(file: File, layout: Layout, options: ReadOptions) -> pd.DataFrame:
    check_fits(file, layout.width**2 // MEMORY_PER_BYTE)
    sheet = read_sheet(file, layout._replace(may_have_header=False)).as_table()
    firsts = as_meant(sheet.column(0))
    has_corner = layout.names is not None and not layout.names[0]
    is_wider = layout.names is not None and sheet.width == len(sheet.lines) + 1
    if not (has_corner or is_wider or not all(map(is_number, firsts[:100].to_pylist()))):
        table = sheet.frame(range(sheet.width), options.decimal)
    else:
        table = sheet.frame(range(1, sheet.width), options.decimal)
        table = table.set_axis(pd.Index(as_numpy(numbers_if_all(firsts))))
    if not layout.names:
        return table.set_axis(range(table.shape[1]), axis="columns")
    return table.set_axis(numbers_if_all(table.columns.to_numpy(object)), axis="columns")
