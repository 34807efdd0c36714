"""Excel workbooks, which are read as the text that their sheet would be saved as."""

import csv
import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from distgw.core.errors import InputError, name_some
from distgw.io.files import explained

WORKBOOK = ".xlsx"
EXACT_IN_EXCEL = 10**15
ROWS_PER_CHUNK = 4096


def sheet_as_text(name: str, content: bytes, check_size: Callable[[int], None]) -> Iterator[bytes]:
    """The one sheet that holds anything, as pieces of a CSV file. Formulas give their values."""
    import openpyxl

    # What openpyxl raises for a damaged file is not documented, and is of many types.
    with explained(name, also=(Exception,)), warnings.catch_warnings(action="ignore"):
        check_size(sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(content)).filelist))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if any(map(any, _rows(sheet)))]
        if len(sheets) > 1:
            raise InputError(
                f"{name} has several sheets ({name_some([sheet.title for sheet in sheets])}). "
                "Choose one with pandas.read_excel(path, sheet_name=...), or save it alone."
            )
        rows = (row for sheet in sheets for row in _rows(sheet))
        while chunk := list(islice(rows, ROWS_PER_CHUNK)):
            text = io.StringIO()
            csv.writer(text, quoting=csv.QUOTE_ALL).writerows(chunk)
            yield text.getvalue().encode()


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    return ([*map(_as_text, row)] for row in sheet.iter_rows(values_only=True))


def _as_text(value: object) -> str:
    if isinstance(value, int | float) and abs(value) >= EXACT_IN_EXCEL:
        return f"{value:.5E}"  # As Excel shows a rounded number, which as a label is refused.
    return "" if value is None else str(value).strip()
