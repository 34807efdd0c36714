"""METIS files: below the sizes, line i lists the neighbours of node i, and may be blank."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, offsets_of
from distgw.core.errors import InputError, option
from distgw.graph.build.edge_blocks import EdgeBlock, positions_block
from distgw.io.content import encoding_of, text_blocks
from distgw.io.edges import bad_weight_message, bad_weights
from distgw.io.files import File
from distgw.io.limits import check_declared_nodes
from distgw.io.text.dialects import ReadOptions
from distgw.io.text.rows import LineError, Syntax, TextRows
from distgw.runtime import Facts
from distgw.tables.numerals import as_numbers

_SIZES = re.compile(r"(\d{1,18}) (\d{1,18})(?: 0*([01]{1,3})(?: (\d{1,9}))?)?", re.ASCII)


class Sizes(NamedTuple):
    n_nodes: int
    n_edges: int
    n_leading: int
    """The node's own size and weights, in front of its neighbours."""
    has_weights: bool


def read_metis(file: File, options: ReadOptions, facts: Facts) -> Iterator[EdgeBlock]:
    """The edges as positions. Once all are read, `facts` has the `shape` of the matrix."""
    sizes, n_arcs, n_loops = None, 0, 0
    try:
        for rows, nodes in _numbered_rows(file, options.encoding):
            if sizes is None:
                sizes, first = _sizes(rows), nodes[0]
                rows.keep(slice(1, None))
                nodes = nodes[1:]
            block = _block(rows, nodes - first, sizes, options.weight is not False)
            n_arcs += len(block.ends) // 2
            n_loops += int((block.ends[::2] == block.ends[1::2]).sum())
            yield block
    except LineError as error:
        raise error.within(file) from None
    if sizes is None:
        raise InputError(f"{file.name} holds no edges.")
    check_declared_nodes(file.name, sizes.n_nodes, n_arcs)
    if 2 * sizes.n_edges not in (n_arcs, n_arcs + n_loops):
        raise InputError(
            f"{file.name} declares {sizes.n_edges:,} edges, so {2 * sizes.n_edges:,} neighbours, "
            f"and lists {n_arcs:,}. It may be cut short. {_other_format()}"
        )
    if options.weight not in (None, False) and not sizes.has_weights:
        raise InputError(f"{file.name} has no edge weights. Leave out {option('weight')}.")
    facts["shape"] = [sizes.n_nodes] * 2


def _numbered_rows(file: File, encoding: str | None) -> Iterator[tuple[TextRows, Array]]:
    """Blocks of rows, with each row's place among the lines that are not comments."""
    n_lines = n_comments = 0
    for block in text_blocks(file, encoding_of(file, encoding)):
        rows = TextRows(block, Syntax(" "), n_lines)
        comments = n_lines + _comment_lines(block)
        if len(rows):
            yield rows, rows.lines - n_comments - np.searchsorted(comments, rows.lines)
        n_lines, n_comments = rows.end_line, n_comments + len(comments)


def _comment_lines(block: bytes) -> Array:
    if b"%" not in block and b"#" not in block:
        return np.empty(0, np.int64)
    text = b"\n" + block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    breaks = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return np.searchsorted(breaks, [found.start() for found in re.finditer(rb"\n[ \t]*[%#]", text)])


def _sizes(rows: TextRows) -> Sizes:
    found = _SIZES.fullmatch(" ".join(rows.cells(0, most=5)))
    if not found:
        raise LineError(
            rows.lines[0], f"the counts of nodes and edges belong here. {_other_format()}"
        )
    has_size, has_node_weights, has_weights = map(int, (found[3] or "").zfill(3))
    n_leading = has_size + has_node_weights * max(int(found[4] or 1), 1)
    return Sizes(int(found[1]), int(found[2]), n_leading, bool(has_weights))


def _block(rows: TextRows, nodes: Array, sizes: Sizes, weighted: bool) -> EdgeBlock:
    rows.refuse(
        nodes > sizes.n_nodes, f"only {sizes.n_nodes:,} nodes are declared. {_other_format()}"
    )
    step = 1 + sizes.has_weights
    degrees, odd = np.divmod(rows.widths.astype(np.int64) - sizes.n_leading, step)
    rows.refuse((degrees < 0) | (odd > 0), "a weight is missing.")
    starts = rows.firsts + sizes.n_leading - step * offsets_of(degrees)[:-1]
    fields = np.repeat(starts, degrees) + step * np.arange(degrees.sum())
    neighbors = rows.nodes_up_to(sizes.n_nodes, fields)
    weights = None
    if sizes.has_weights and weighted:
        weights = as_numbers(rows.texts(fields + 1))
        rows.refuse_fields(fields[bad_weights(weights)], bad_weight_message())
    return positions_block(np.column_stack([np.repeat(nodes - 1, degrees), neighbors]), weights)


def _other_format() -> str:
    return f"If this is not a METIS file, pass {option('format', 'edges')}."
