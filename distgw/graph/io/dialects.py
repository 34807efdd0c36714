"""How to read an edge list: plain, or as KONECT, Matrix Market or NetworkX writes it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from distgw.core.errors import InputError
from distgw.graph.columns import Column, EdgeColumns, WeightOption, choose_columns
from distgw.graph.io.content import encoding_of
from distgw.graph.io.files import File
from distgw.graph.io.layout import Layout, decimal_mark, find_layout, first_rows, opening
from distgw.graph.io.limits import check_declared_nodes
from distgw.graph.io.rows import LineError, Syntax

ANY_WIDTH = 2**31 - 1
MATRIX_BANNER = re.compile(rb"\s*%+ ?MatrixMarket([^\r\n]*)", re.IGNORECASE)

_KONECT = re.compile(rb"\s*% *(sym|asym|bip)[ \t]+(\w*(?:weighted|signed|positive|dynamic))\b")
_ATTRIBUTES = re.compile(rb"[ \t,;]\{(?:\}|'[^\r\n]*)")


class Options(NamedTuple):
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
    decimal: str = "."
    bipartite: bool = False
    """Whether each of the two columns numbers nodes of its own."""
    attribute: str | None = None
    """If the rows end in dictionaries, the key of the weight."""
    declared: tuple[int, int] | None = None
    """The nodes, which count from 1, and the rows of data that the file says it has."""


def inspect_edge_list(file: File, options: Options) -> EdgeList | None:
    """How to read a file, or None if it has no rows."""
    encoding = encoding_of(file, options.encoding)
    text, weight, attribute = opening(file, encoding), options.weight, None
    if _has_attributes(text):
        attribute = weight if isinstance(weight, str) else "weight"
        text, weight = with_weight_column(text, attribute), weight is not False and 2
    layout = find_layout(file, text, encoding, options.header)
    if not layout.sample:
        return None
    # With too few columns, parsing tells the user at which line a node is missing.
    width = layout.width if layout.names else max(layout.width, 2)
    konect = _KONECT.match(text)
    if konect and weight is None:  # A fourth column is a time.
        weight = konect[2] != b"unweighted" and width > 2 and 2
    columns = choose_columns(layout.names, width, options.columns, weight, file.name)
    column = columns.weight
    weights = [row[column] for row in layout.sample if column is not None and column < len(row)]
    ignores_extras = not layout.names and (weight is not None or options.columns is not None)
    return EdgeList(
        file,
        layout._replace(sample=[], width=ANY_WIDTH if ignores_extras else width),
        columns,
        decimal_mark(file, weights, options.decimal),
        bipartite=bool(konect and konect[1] == b"bip"),
        attribute=attribute,
    )


def inspect_matrix(file: File, options: Options) -> EdgeList:
    """A Matrix Market file is an edge list below a line of sizes."""
    encoding = encoding_of(file, options.encoding)
    text = opening(file, encoding)
    banner = MATRIX_BANNER.match(text)
    words = banner[1].lower().split() if banner else []
    if b"array" in words or (b"complex" in words and options.weight is not False):
        raise InputError(
            f"{file.name} holds a dense or complex matrix. Read it with scipy.io.mmread, and pass "
            "real values to as_graph."
        )
    rows, lines = first_rows(text, Syntax(" "))
    if not rows or not re.fullmatch(r"(\d{1,18}) \1 \d{1,18}", " ".join(rows[0]), re.ASCII):
        raise LineError(
            lines[0] if rows else 0,
            "an adjacency matrix begins with its rows, as many columns, and its entries, such as "
            "'4 4 2'. If this is a plain list of edges, pass format='edges'.",
        ).within(file)
    n_nodes, _, n_entries = map(int, rows[0])
    check_declared_nodes(file.name, n_nodes, 2 * n_entries)
    has_values = b"pattern" not in words and (bool(words) or len(rows[-1]) > 2)
    weight = has_values and 2 if options.weight is None else options.weight
    layout = Layout(encoding, Syntax(" "), lines[0] + 1, None, ANY_WIDTH, "sizes", [])
    columns = choose_columns(None, 3, None, weight, file.name)
    return EdgeList(file, layout, columns, declared=(n_nodes, n_entries))


def with_weight_column(text: bytes, key: str) -> bytes:
    """NetworkX's rows with each dictionary replaced by its weight, which is 1 if it has none."""
    entry = re.compile(rb"[{ ]'%b': (?:np\.\w+\()?([^,)}]*)" % re.escape(key.encode()))

    def weight(attributes: re.Match[bytes]) -> bytes:
        found = entry.search(attributes[0])
        return attributes[0][:1] + (found[1] if found else b"1")

    return _ATTRIBUTES.sub(weight, text)


def _has_attributes(text: bytes) -> bool:
    rows, _ = first_rows(text, Syntax(" ")) if _ATTRIBUTES.search(text) else ([], [])
    return bool(rows) and all(row[-1].endswith("}") for row in rows)
