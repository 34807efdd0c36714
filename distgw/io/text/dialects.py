"""How to read a list of edges: plain, KONECT, NetworkX, SIF, DIMACS or Matrix Market."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from distgw.core.errors import InputError, option
from distgw.io.content import encoding_of
from distgw.io.edges import check_square, two_kinds
from distgw.io.files import File
from distgw.io.formats.market import inspect_market
from distgw.io.limits import check_declared_nodes
from distgw.io.text.layout import Layout, TextOptions, find_layout, first_rows, opening
from distgw.io.text.rows import ANY_WIDTH, LineError, Syntax
from distgw.tables.columns import (
    ROWS_JUDGED,
    Column,
    EdgeColumns,
    EdgeOptions,
    Head,
    WeightOption,
    edge_columns,
)
from distgw.tables.header import EdgeTable, Row
from distgw.tables.numerals import decimal_mark, is_number

THIRD_COLUMN = 2
DIMACS = re.compile(
    rb"(?:(?:c(?:[ \t][^\r\n]*)?)?(?:\r\n|\r|\n))*+p +[a-z]+ +(\d{1,18}) +(\d{1,18})\b"
)

_SIF_TYPES = {"pp", "pd", "pr", "rc", "cr", "gl", "pm", "mp"}
"""The types of interaction that Cytoscape's manual lists."""
_KONECT = re.compile(rb"\s*% *(sym|asym|bip)[ \t]+(\w*(?:weighted|signed|positive|dynamic))\b")
_ATTRIBUTES = re.compile(rb"[ \t,;]\{(?:\}|'[^\r\n]*)")


class ReadOptions(NamedTuple):
    weight: WeightOption = None
    columns: Sequence[Column] | None = None
    bipartite: bool | None = None
    header: bool | None = None
    encoding: str | None = None
    decimal: str | None = None
    comments: bool | None = None

    @property
    def edges(self) -> EdgeOptions:
        return EdgeOptions(self.weight, self.columns, self.bipartite)

    @property
    def text(self) -> TextOptions:
        return TextOptions(self.header, self.encoding, self.decimal, self.comments)


class Declared(NamedTuple):
    """What a file says of itself above its edges, whose nodes it numbers from 1."""

    shape: tuple[int, int]
    counts: tuple[int, ...]
    """The numbers of rows that agree with it."""
    is_symmetric: bool


class EdgeList(NamedTuple):
    """A file, and how to read it."""

    file: File
    layout: Layout
    columns: EdgeColumns
    width: int = ANY_WIDTH
    decimal: str | None = None
    bipartite: bool | None = None
    kinds: tuple[str, str] | None = None
    attribute: str | None = None
    """If the rows end in dictionaries, the key of the weight."""
    declared: Declared | None = None
    skipped_tags: bytes = b""
    """The letters that start rows which are no edges."""
    has_many_targets: bool = False
    """Whether every field from the target on is one, as in SIF."""


def inspect_edge_list(file: File, options: ReadOptions) -> EdgeList | None:
    """How to read a file, or None if it has no rows."""
    text, attribute = opening(file, encoding_of(file, options.encoding)), None
    if _has_attributes(text):
        attribute = options.weight if isinstance(options.weight, str) else "weight"
        text = with_weight_column(text, attribute)
        options = options._replace(weight=False if options.weight is False else THIRD_COLUMN)
    layout = _edge_layout(file, text, options)
    if not layout.sample:
        return None
    if _is_sif(layout, options):
        return inspect_sif(file, options)
    width = max(
        layout.width, 1 if layout.names else 2
    )  # Parsing then says where a node is missing.
    if konect := _KONECT.match(text):
        options = _with_konect(options, konect, width)
    elif _has_dimacs_rows(layout, options):
        weight = 3 if width == 4 and options.weight is None else options.weight
        options = options._replace(columns=(1, 2), weight=weight)
    head = _head(file, text, layout, width)
    columns = edge_columns(head, options.edges)
    weights = [] if columns.weight is None else head.cells(columns.weight)[: len(layout.sample)]
    is_told = options.weight is not None or options.columns is not None
    return EdgeList(
        file,
        layout._replace(sample=layout.sample[:20], lines=()),
        columns,
        ANY_WIDTH if is_told and not layout.names else width,
        options.decimal or decimal_mark(file.name, weights),
        options.bipartite,
        two_kinds(head, columns, options.edges),
        attribute,
    )


def _is_sif(layout: Layout, options: ReadOptions) -> bool:
    types = {row[1] for row in layout.sample if len(row) > 2}
    is_plain = not (layout.names or options.columns or options.weight)
    return is_plain and layout.syntax.separator in " \t" and bool(types) and types <= _SIF_TYPES


def _has_dimacs_rows(layout: Layout, options: ReadOptions) -> bool:
    """Whether rows such as `a 1 2 7` come without their line of sizes."""
    rows = (re.fullmatch(r"e \d+ \d+|[ae] \d+ \d+ \S+", " ".join(row)) for row in layout.sample)
    return not (layout.names or options.columns or options.weight in (1, 2)) and all(rows)


def _edge_layout(file: File, text: bytes, options: ReadOptions) -> Layout:
    layout = find_layout(file, EdgeTable(), options.text, text)
    if layout.may_have_header and any(
        type(c) is str for c in (options.weight, *(options.columns or ()))
    ):
        layout = layout.with_header()
    numbers = [name for name in layout.names or [] if name]
    if "".join(numbers).isdigit() and numbers != [*map(str, range(len(numbers)))]:
        return layout._replace(names=None)  # A line of sizes names no columns.
    if layout.names or options.header is not None or not layout.sample:
        return layout
    top, *body = layout.sample
    are_numbers = [all(map(is_number, row)) for row in layout.sample]
    is_odd = len(body) >= 5 and all(are_numbers[1:]) and not are_numbers[0]
    widths = {*map(len, body)}
    are_sizes = len(body) > 1 == len(widths) and len(top) not in widths and "".join(top).isdigit()
    is_wide = len(top) > 2 and options.weight is None and options.columns is None
    if is_odd or are_sizes or (layout.may_have_header and (layout.n_titles or is_wide)):
        raise LineError(layout.lines[0], header_in_doubt(top, "unlike the rows below")).within(file)
    if layout.n_titles and not all(map(is_number, top[:2])):
        # Above text labels, words may as well be a faulty row, which parsing will point out.
        return layout._replace(first_line=0, n_titles=0)
    return layout


def header_in_doubt(row: Row, reason: str) -> str:
    return (
        f"{row} may be a header or an edge, since it is {reason}. Pass {option('header', True)} to "
        f"pass over it, or {option('header', False)}."
    )


def _head(file: File, text: bytes, layout: Layout, width: int) -> Head:
    rows = layout.sample
    if width > 2 and len(rows) > 100:  # Two columns show what they share only in many rows.
        more, lines = first_rows(text, layout.syntax._replace(marked_widths=None), ROWS_JUDGED)
        rows = [row for row, line in zip(more, lines, strict=True) if line >= layout.first_line]

    def cells(column: int) -> Row:
        return [row[column] if column < len(row) else "" for row in rows or layout.sample]

    return Head(file.name, layout.names, width, cells)


def _with_konect(options: ReadOptions, banner: re.Match[bytes], width: int) -> ReadOptions:
    weight = THIRD_COLUMN if banner[2] != b"unweighted" and width > 2 else False  # Then a time.
    return options._replace(
        weight=weight if options.weight is None else options.weight,
        columns=options.columns or (0, 1),
        bipartite=banner[1] == b"bip" or options.bipartite,
    )


def inspect_sif(file: File, options: ReadOptions) -> EdgeList:
    """Each row has a source, a type of interaction, and any number of targets."""
    encoding = encoding_of(file, options.encoding)
    syntax = Syntax("\t" if b"\t" in opening(file, encoding) else " ")
    columns = EdgeColumns(0, 2, None)
    return EdgeList(file, Layout(encoding, syntax), columns, has_many_targets=True)


def inspect_dimacs(file: File, options: ReadOptions) -> EdgeList:
    """Below `p edge 5 4`, a row such as `e 1 2` or `a 1 2 7` for each edge, or just `1 2`."""
    encoding = encoding_of(file, options.encoding)
    text = opening(file, encoding)
    if not (sizes := DIMACS.match(text)):
        raise InputError(f"{file.name} lacks the line of sizes of DIMACS, such as 'p edge 5 4'.")
    n_nodes, n_edges = int(sizes[1]), int(sizes[2])
    check_declared_nodes(file.name, n_nodes, 2 * n_edges)
    rows, _ = first_rows(text[sizes.end() :].partition(b"\n")[2], Syntax(" "), ROWS_JUDGED)
    example = next((row for row in rows if row[0][:1] not in "cn"), ["e", "", ""])
    source = int(not is_number(example[0]))
    weight = source + 2 if options.weight is None and len(example) == source + 3 else options.weight
    head = Head(file.name, None, len(example), lambda column: example[column : column + 1])
    if weight is None and len(example) > source + 3:
        raise InputError(
            f"{file.name} has several numbers on an edge. Choose with {option('weight')}."
        )
    columns = edge_columns(head, EdgeOptions(weight, (source, source + 1)))
    # Files count an edge that they list both ways either once or twice.
    counts = (n_edges, 2 * n_edges, n_edges // 2) if example[0] == "e" else (n_edges,)
    declared = Declared((n_nodes, n_nodes), counts, example[0] != "a")
    layout = Layout(encoding, Syntax(" "))
    return EdgeList(file, layout, columns, declared=declared, skipped_tags=b"cnp")


def inspect_matrix(file: File, options: ReadOptions) -> EdgeList:
    """A Matrix Market file is an edge list below a line of sizes."""
    market = inspect_market(file, options.encoding)
    if market.is_dense or (market.is_complex and options.weight is not False):
        raise InputError(
            f"{file.name} holds a dense or complex matrix. Read it with scipy.io.mmread, and pass "
            "real values to as_graph."
        )
    check_square(market.shape, options.bipartite, file.name)
    weight = (market.has_values and THIRD_COLUMN) if options.weight is None else options.weight
    columns = edge_columns(Head(file.name, None, 3, lambda _: []), EdgeOptions(weight, (0, 1)))
    if options.bipartite and market.mirror:
        raise InputError(f"{file.name} is symmetric, so its rows and columns are the same nodes.")
    declared = Declared(market.shape, (market.n_entries,), bool(market.mirror))
    layout = Layout(market.encoding, Syntax(" "), market.first_line)
    return EdgeList(file, layout, columns, bipartite=options.bipartite, declared=declared)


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
