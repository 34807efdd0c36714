"""How labels are spelled in files."""

import contextlib
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array
from distgw.core.labels import as_text, whole_numbers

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
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")


def as_meant(texts: pa.Array) -> pa.Array:
    """Text unescaped, and without what cannot be seen: accents stored apart, and hard blanks."""
    texts = unescaped(texts)
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return texts
    coded = texts.dictionary_encode()
    plain = pc.replace_substring(pc.utf8_trim(coded.dictionary, _HARD_BLANK), _HARD_BLANK, " ")
    # Up to pyarrow 25 at least, Arrow's own utf8_normalize leaves accents apart.
    composed = [unicodedata.normalize("NFC", text) for text in plain.to_pylist()]
    return pa.array(composed, texts.type).take(coded.indices)


def are_spoiled(texts: pa.Array) -> Array:
    """Which labels a spreadsheet has rounded, as in 1.23457E+11, or lost, as in #REF!."""
    spoiled = rf"^(\d([.,]\d{{1,5}})?E\+\d\d|#({SHEET_ERROR}))$"
    return np.asarray(pc.match_substring_regex(texts, spoiled))


def in_label_type(texts: pa.Array, nodes: Array) -> Array:
    """Text as labels of the type of `nodes`. What cannot be one stays text."""
    if nodes.dtype == object:
        written, meant = unescaped(texts), as_meant(texts)
        if not written.equals(meant):  # The graph's own labels may have accents apart.
            meant = pc.if_else(pc.is_in(written, as_text(nodes)), written, meant)
        return meant.to_numpy(zero_copy_only=False)
    with contextlib.suppress(pa.ArrowInvalid):
        if not pc.any(pc.match_substring(texts, "x", ignore_case=True)).as_py():  # Hexadecimal.
            return texts.cast(pa.from_numpy_dtype(nodes.dtype)).to_numpy()
    texts = whole_numbers(texts)
    labels = texts.to_numpy(zero_copy_only=False)
    integer = pc.match_substring_regex(texts, r"^[-+]?\d{1,20}$").to_numpy(zero_copy_only=False)
    labels[integer] = list(map(int, labels[integer]))
    return labels


def joined(*parts: pa.Array | str) -> bytes:
    """Columns of text and the constants between them, row after row."""
    columns = [pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in (*parts, "")]
    rows = pc.binary_join_element_wise(*columns)
    whole = pa.LargeListArray.from_arrays([0, len(rows)], rows)
    return bytes(pc.binary_join(whole, columns[-1])[0].as_buffer())
