"""A first row that only the whole graph can show to be no edge."""

import re

import numpy as np
import pyarrow as pa

from distgw.core.errors import InputError
from distgw.graph.alignment import in_label_type
from distgw.graph.labels import NodeResult
from distgw.io.text.dialects import EdgeList, header_in_doubt
from distgw.runtime import Facts, Run, Store
from distgw.storage.store import Header
from distgw.tables.header import Row

_WORDS = re.compile(r"[^\W\d]+([ .-][^\W\d]+){0,3}")


def check_first_row(run: Run, edge_list: EdgeList, summary: Facts, n_rows: int) -> None:
    """Refuse a first edge that counts the others, or whose words are in no other."""
    layout, columns = edge_list.layout, edge_list.columns
    if layout.names or not layout.sample:
        return
    top, *below = layout.sample
    if _counts_the_rest(top, below, summary["n_nodes"], n_rows - 1):
        reason = "the number of nodes and of the edges below"
    elif layout.may_have_header and _may_be_names(top, below, summary, layout.syntax.separator):
        ends = [top[columns.source], top[columns.target]]
        if not edge_list.bipartite and not run.runner.call(_are_apart, run.store, summary, ends):
            return
        reason = "of words that no other edge has"
    else:
        return
    raise InputError(f"{edge_list.file.name}: {header_in_doubt(top, reason)}")


def _counts_the_rest(top: Row, below: list[Row], n_nodes: int, n_rows: int) -> bool:
    if not all(re.fullmatch("[1-9][0-9]{0,17}", cell) for cell in top) or not below:
        return False
    highest = max((int(c[:19]) for row in below for c in row[:2] if c.isdecimal()), default=0)
    first, second, last = int(top[0]), int(top[1]), int(top[-1])
    readings = {(first, second), (first, last), *[(second, first)] * (n_rows > 5)}
    return any(
        n_rows in (n_edges, 2 * n_edges * (n_rows > 5))
        and n_nodes <= declared + 2
        and (highest <= declared or n_nodes >= declared > 5)
        for declared, n_edges in readings
    )


def _may_be_names(top: Row, below: list[Row], summary: Facts, separator: str) -> bool:
    """Whether plain words stand out from the edges below, in how they are written or connected."""
    labels = {cell for row in below for cell in row}
    folded = {label.casefold() for label in labels}
    if not all(_WORDS.fullmatch(cell) and cell.casefold() not in folded for cell in top):
        return False
    if min(map(len, top)) == 1 and any(len(label) == 1 for label in labels):
        return False
    if labels and {cell[:1].isupper() for cell in top[:2]}.isdisjoint(
        label[:1].isupper() for label in labels if label[:1].lower() != label[:1].upper()
    ):
        return not all(label[:1].lower() == label[:1].upper() for label in labels) or len(below) > 2
    n_nodes, n_edges = summary["n_nodes"] - 2, summary["n_edges"] - 1
    is_typed = separator == " " and n_edges < 19  # People type no header.
    return bool(n_edges >= 10 or (n_edges >= 3 and n_nodes < 2 * n_edges)) and not is_typed


def _are_apart(store: Store, summary: Facts, ends: Row) -> bool:
    """Whether two nodes have no edge but one each."""
    graph = NodeResult(store, Header({}, summary, {}))
    nodes = graph.find(in_label_type(graph, pa.array(ends, pa.large_string())))
    parts = range(len(store.read("nodes", 0, "bounds")) - 1)
    degrees = np.concatenate([np.diff(store.read("rows", part, "offsets")) for part in parts])
    return bool((degrees[nodes] == 1).all())
