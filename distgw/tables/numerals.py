"""Numbers as people write them: with a decimal point or comma, and perhaps in groups of three."""

import contextlib
import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option

MARKS = (".", ",")
GAP_WORDS = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "None"}
GAPS = pa.array(sorted(GAP_WORDS))
INFINITY = "[-+]?[iI]nf"

_SPACERS = "'\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


def _pattern(mark: str, spacers: str) -> str:
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}([{spacers}][0-9]{{3}})+"
    return f"[-+\N{MINUS SIGN}]?(({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"


_WITH_POINT, _WITH_COMMA = _pattern(".", f",{_SPACERS}"), _pattern(",", f".{_SPACERS}")
_NUMBER = re.compile(f"{_WITH_POINT}|{_WITH_COMMA}")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def are_numbers(texts: pa.Array) -> Array:
    """Which texts are numbers, under either decimal mark."""
    return np.asarray(_matches(texts, f"{_NUMBER.pattern}|{INFINITY}"))


def decimal_mark(where: str, sample: Iterable[str]) -> str | None:
    """The decimal mark that some numbers show, if any."""
    numbers = list(filter(is_number, sample))
    if not all(re.fullmatch(_WITH_POINT, number) for number in numbers):
        return ","
    if not all(re.fullmatch(_WITH_COMMA, number) for number in numbers):
        return "."
    if unclear := [number for number in numbers if "," in number]:
        raise InputError(
            f"{where}: the comma in {unclear[0]!r} may mark decimals or thousands. Save the file "
            f"without thousands separators, or read it with {option('decimal', ',')} or "
            f"{option('decimal', '.')}."
        )
    return None


def as_numbers(texts: pa.Array, decimal: str | None = None) -> Array:
    """Text as floats, with NaN for each that is no number. Without a mark, 1,250 is none."""
    if decimal != ",":
        with contextlib.suppress(pa.ArrowInvalid):
            return np.asarray(texts.cast(pa.float64()))
    pattern = {".": _WITH_POINT, ",": _WITH_COMMA, None: _pattern(".", _SPACERS)}[decimal]
    texts = pc.if_else(_matches(texts, f"{pattern}|{INFINITY}"), texts, None)
    spacers = _SPACERS + ("." if decimal == "," else ",")
    for written, plain in ({"\N{MINUS SIGN}": "-"} | dict.fromkeys(f"+{spacers}", "")).items():
        texts = pc.replace_substring(texts, written, plain)
    return np.asarray(pc.replace_substring(texts, ",", ".").cast(pa.float64()))


def _matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^({pattern})$")
