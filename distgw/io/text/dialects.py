"""How to read an edge list: plain, or as KONECT, Matrix Market or NetworkX writes it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from distgw.core.errors import InputError
from distgw.io.columns import Column, EdgeColumns, WeightOption, choose_columns
from distgw.io.content import encoding_of
from distgw.io.files import File
from distgw.io.formats.market import Market, inspect_market
from distgw.io.text.headers import Row, may_be_names
from distgw.io.text.layout import Layout, find_layout, first_rows, opening
from distgw.io.text.numerals import decimal_mark
from distgw.io.text.rows import Syntax

ANY_WIDTH = 2**31 - 1
THIRD_COLUMN = 2

_KONECT = re.compile(rb"\s*% *(sym|asym|bip)[ \t]+(\w*(?:weighted|signed|positive|dynamic))\b")
_ATTRIBUTES = re.compile(rb"[ \t,;]\{(?:\}|'[^\r\n]*)")


class ReadOptions(NamedTuple):
    weight: WeightOption = None
    header: bool | None = None
    columns: Sequence[Column] | None = None
    encoding: str | None = None
    decimal: str | None = None


class EdgeList(NamedTuple):
    """A file, and how to read it."""

    file: File
    layout: Layout
    columns: EdgeColumns
    decimal: str | None = None
    bipartite: bool = False
    """Whether each of the two columns numbers nodes of its own."""
    attribute: str | None = None
    """If the rows end in dictionaries, the key of the weight."""
    market: Market | None = None
    doubted: Row | None = None
    """The ends of the first edge, if they may yet prove to be a header."""


def inspect_edge_list(file: File, options: ReadOptions) -> EdgeList | None:
    """How to read a file, or None if it has no rows."""
    encoding = encoding_of(file, options.encoding)
    text, weight, attribute = opening(file, encoding), options.weight, None
    if _has_attributes(text):
        attribute = weight if isinstance(weight, str) else "weight"
        text = with_weight_column(text, attribute)
        weight = False if weight is False else THIRD_COLUMN
    layout = find_layout(file, text, encoding, options.header)
    if not layout.sample:
        return None
    # With too few columns, parsing tells the user at which line a node is missing.
    width = layout.width if layout.names else max(layout.width, 2)
    konect = _KONECT.match(text)
    if konect and weight is None:  # A fourth column is a time.
        weight = THIRD_COLUMN if konect[2] != b"unweighted" and width > 2 else False
    columns = choose_columns(layout.names, width, options.columns, weight, file.name)
    column = columns.weight
    weights = [row[column] for row in layout.sample if column is not None and column < len(row)]
    ignores_extras = not layout.names and (weight is not None or options.columns is not None)
    return EdgeList(
        file,
        layout._replace(sample=[], width=ANY_WIDTH if ignores_extras else width),
        columns,
        options.decimal or decimal_mark(file.name, weights),
        bipartite=bool(konect and konect[1] == b"bip"),
        attribute=attribute,
        doubted=_doubted(layout, columns) if options.header is None else None,
    )


def inspect_matrix(file: File, options: ReadOptions) -> EdgeList:
    """A Matrix Market file is an edge list below a line of sizes."""
    market = inspect_market(file, options.encoding)
    if market.is_dense or (market.is_complex and options.weight is not False):
        raise InputError(
            f"{file.name} holds a dense or complex matrix. Read it with scipy.io.mmread, and pass "
            "real values to as_graph."
        )
    weight = options.weight
    if weight is None:
        weight = THIRD_COLUMN if market.has_values else False
    layout = Layout(market.encoding, Syntax(" "), market.first_line, None, ANY_WIDTH, "sizes", [])
    return EdgeList(file, layout, choose_columns(None, 3, None, weight, file.name), market=market)


def with_weight_column(text: bytes, key: str) -> bytes:
    """NetworkX's rows with each dictionary replaced by its weight, which is 1 if it has none."""
    entry = re.compile(rb"[{ ]'%b': (?:np\.\w+\()?([^,)}]*)" % re.escape(key.encode()))

    def weight(attributes: re.Match[bytes]) -> bytes:
        found = entry.search(attributes[0])
        return attributes[0][:1] + (found[1] if found else b"1")

    return _ATTRIBUTES.sub(weight, text)


def _doubted(layout: Layout, columns: EdgeColumns) -> Row | None:
    first, *below = layout.sample
    is_typed = layout.syntax.separator == " " and len(below) < 20  # People type no header.
    if layout.names or is_typed or not may_be_names(first, below):
        return None
    return [first[columns.source], first[columns.target]]


def _has_attributes(text: bytes) -> bool:
    rows, _ = first_rows(text, Syntax(" ")) if _ATTRIBUTES.search(text) else ([], [])
    return bool(rows) and all(row[-1].endswith("}") for row in rows)
