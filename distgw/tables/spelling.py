"""How labels are spelled in files."""

import contextlib
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array
from distgw.core.labels import as_text, has_any, text_bytes, whole_numbers

ISOLATED = "distgw.isolated"
"""The key of the Parquet metadata that lists, as JSON, the nodes without an edge."""

SHEET_ERROR = r"N/A\b|NAME\?|(?:DIV/0|REF|VALUE|NUM|NULL)!"
"""What follows the # in a cell whose formula failed."""

_FORMULA = r"'*\s*[=+\-@\t\r]"
_HARD_BLANK = "\N{NO-BREAK SPACE}"


def escaped(texts: pa.Array) -> pa.Array:
    """Text that a spreadsheet would run as a formula, behind an apostrophe."""
    return pc.replace_substring_regex(texts, f"^({_FORMULA})", r"'\1")


def unescaped(texts: pa.Array) -> pa.Array:
    """The inverse of `escaped`."""
    if not has_any(as_text(texts), b"'"):
        return texts
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")


def as_meant(texts: pa.Array) -> pa.Array:
    """Text unescaped, and without what cannot be seen: accents stored apart, and hard blanks."""
    texts = unescaped(texts)
    if text_bytes(as_text(texts)).max(initial=0) < 128:
        return texts
    coded = texts.dictionary_encode()
    plain = pc.replace_substring(pc.utf8_trim(coded.dictionary, _HARD_BLANK), _HARD_BLANK, " ")
    # Up to pyarrow 25 at least, Arrow's own utf8_normalize leaves accents apart.
    composed = [unicodedata.normalize("NFC", text) for text in plain.to_pylist()]
    return pa.array(composed, texts.type).take(coded.indices)


def are_spoiled(texts: pa.Array) -> Array:
    """Which labels were rounded, as 1.23457E+11 or 1.2345678901234568e+18, or lost, as #REF!."""
    spoiled = np.zeros(len(texts), bool)
    if has_any(texts, b".+#"):
        by_sheet = rf"\d([.,]\d{{1,5}})?E\+\d\d|#({SHEET_ERROR})"
        as_float = r"-?(\d\.\d+[eE]\+?(1[6-9]|[2-9]\d)|\de\+(1[6-9]|[2-9]\d)|[1-9]\d{16,}\.0+)"
        spoiled = np.asarray(pc.match_substring_regex(texts, f"^({by_sheet}|{as_float})$"))
    return spoiled


def integers_or_text(texts: pa.Array, dtype: np.dtype[Any]) -> Array:
    """Text as integers. What cannot be one stays text."""
    with contextlib.suppress(pa.ArrowInvalid):
        if not pc.any(pc.match_substring(texts, "x", ignore_case=True)).as_py():  # Hexadecimal.
            texts[:100].cast(pa.from_numpy_dtype(dtype))  # Arrow words an error for every value.
            return np.asarray(texts.cast(pa.from_numpy_dtype(dtype)))
    texts = whole_numbers(texts)
    labels = texts.to_numpy(zero_copy_only=False)
    integer = pc.match_substring_regex(texts, r"^[-+]?\d{1,20}$").to_numpy(zero_copy_only=False)
    labels[integer] = list(map(int, labels[integer]))
    return np.asarray(labels)


def joined(*parts: pa.Array | str) -> bytes:
    """Columns of text and the constants between them, row after row."""
    columns = [pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in (*parts, "")]
    rows = pc.binary_join_element_wise(*columns)
    whole = pa.LargeListArray.from_arrays([0, len(rows)], rows)
    return bytes(pc.binary_join(whole, columns[-1])[0].as_buffer())
