"""Matrix Market files: a banner, a line of sizes, and an entry on each further line."""

import re
from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.io.content import encoding_of, text_blocks
from distgw.io.files import File
from distgw.io.limits import check_declared_nodes
from distgw.io.text.layout import first_rows, opening
from distgw.io.text.rows import LineError, Syntax, TextRows, rows_of
from distgw.tables.numerals import as_numbers

BANNER = re.compile(rb"\s*%+ ?MatrixMarket([^\r\n]*)", re.IGNORECASE)

_MIRRORS = {"symmetric": 1, "hermitian": 1, "skew-symmetric": -1}


class Market(NamedTuple):
    """What a file says above its entries."""

    file: File
    encoding: str
    first_line: int
    shape: tuple[int, int]
    n_entries: int
    is_dense: bool
    is_complex: bool
    has_values: bool
    mirror: int
    """The factor that gives one triangle from the other, or 0 if both are listed."""


def check_count(file: File, n_found: int, n_declared: int, *others: int) -> None:
    if n_found not in (n_declared, *others):
        raise InputError(
            f"{file.name} declares {n_declared:,} entries and holds {n_found:,}. "
            "If it is cut short, fetch it again."
        )


def inspect_market(file: File, encoding: str | None) -> Market:
    encoding = encoding_of(file, encoding)
    text = opening(file, encoding)
    banner = BANNER.match(text)
    words = banner[1].decode(errors="replace").lower().split() if banner else []
    is_dense, is_complex = "array" in words, "complex" in words
    mirror = next((_MIRRORS[word] for word in words if word in _MIRRORS), 0)
    rows, lines = first_rows(text, Syntax(" "))
    sizes = r"(\d{1,18}) \1" if is_dense else r"\d{1,18} \d{1,18} \d{1,18}"
    if not rows or not re.fullmatch(sizes, " ".join(rows[0]), re.ASCII):
        raise LineError(
            lines[0] if rows else 0,
            "a matrix begins with its numbers of rows, columns and entries, such as '4 4 2'. "
            f"If this is a plain list of edges, read it with {option('format', 'edges')}.",
        ).within(file)
    shape, n_entries = (int(rows[0][0]), int(rows[0][1])), int(rows[0][-1])
    n_nodes = max(shape)
    if is_dense:
        n_entries = n_nodes * (n_nodes + mirror) // 2 if mirror else n_nodes**2
    check_declared_nodes(file.name, n_nodes, 2 * n_entries)
    has_values = "pattern" not in words if words else len(rows[-1]) > 2
    return Market(
        file, encoding, lines[0] + 1, shape, n_entries, is_dense, is_complex, has_values, mirror
    )


def read_market(file: File) -> Any:
    """The matrix itself, with its signs and its diagonal."""
    import scipy.sparse

    market = inspect_market(file, None)
    if market.is_complex:
        raise InputError(f"{file.name} holds complex numbers, and real ones are needed.")
    if (n := market.shape[0]) != market.shape[1]:
        raise InputError(
            f"{file.name} has {n:,} rows and other columns. A square matrix is needed."
        )
    try:
        blocks = rows_of(file, text_blocks(file, market.encoding), Syntax(" "))
        entries = [_entries(block, market) for block in blocks]
    except LineError as error:
        raise error.within(file) from None
    places, values = map(np.concatenate, zip(*entries, strict=True))
    check_count(file, len(values), market.n_entries)
    if not market.is_dense:
        columns, rows = places[1::2], places[::2]
    elif market.mirror:  # Column after column, from the diagonal down.
        columns, rows = np.triu_indices(n, market.mirror < 0)
    else:
        columns, rows = np.divmod(np.arange(n * n), n)
    listed = scipy.sparse.csr_array((values, (rows, columns)), (n, n))
    if not market.mirror:
        return listed
    # Some files list both triangles all the same, and those entries must not count twice.
    return listed + market.mirror * (listed.T - listed.T.multiply(listed != 0))


def _entries(rows: TextRows, market: Market) -> tuple[Array, Array]:
    """Row, column, row, column..., of which a dense file has none, and the values."""
    rows.keep(rows.lines >= market.first_line)
    places = np.empty(0, np.int64)
    if not market.is_dense:
        places = rows.nodes_up_to(market.shape[0], rows.select([0, 1], "an index"))
    if not market.has_values:
        return places, np.ones(len(rows))
    values = as_numbers(rows.texts(rows.select([0 if market.is_dense else 2], "the value")))
    rows.refuse(~np.isfinite(values), "the value must be a finite number.")
    return places, values
