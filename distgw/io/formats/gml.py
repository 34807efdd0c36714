"""GML and Pajek files, which igraph parses."""

import html
import re
import tempfile
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.errors import InputError
from distgw.core.labels import as_labels, first_distinct
from distgw.graph.build.numbering import numbers_if_all
from distgw.interop.network import Network
from distgw.interop.with_igraph import attributes, ends_of
from distgw.io.content import whole_text
from distgw.io.files import File, explained
from distgw.io.limits import check_declared_nodes, check_nesting


def read_gml(file: File, encoding: str | None) -> Network:
    """Nodes go by their `label` if all differ, and else by their `id`."""
    import igraph

    text = whole_text(file, encoding)
    check_nesting(file.name, _depth(text))
    graph = _parse(igraph.Graph.Read_GML, file, text)
    nodes, edges = _attributes(graph, file, text)
    ids = np.array(nodes.pop("id", []), np.float64)
    if len(ids) != graph.vcount() or not (np.abs(ids) < 2**53).all():
        raise InputError(f"{file.name} needs an id below 2**53 for each node.")
    names = (nodes[name] for name in ("label", "name") if name in nodes)
    labels = numbers_if_all(first_distinct(names, as_labels(ids)))
    return Network(labels, ends_of(graph), edges, nodes)


def read_pajek(file: File, encoding: str | None) -> Network:
    """Nodes go by their labels if all differ, and else by their numbers."""
    import igraph

    text = whole_text(file, encoding)
    for count in re.findall(rb"(?i)\*vertices\s+\+?0*(\d{1,30})", text):
        check_declared_nodes(file.name, int(count), len(text) // 2)
    graph = _parse(igraph.Graph.Read_Pajek, file, text)
    nodes, edges = _attributes(graph, file, text)
    names = (nodes[name] for name in ("name", "id") if name in nodes)
    labels = numbers_if_all(first_distinct(names, np.arange(1, graph.vcount() + 1)))
    if "weight" in edges and (edges["weight"] == 1).all():
        del edges["weight"]  # Pajek writes a 1 on every edge of a graph without weights.
    return Network(labels, ends_of(graph), edges, nodes)


def _parse(read: Callable[[Any], Any], file: File, text: bytes) -> Any:
    """igraph reads only from files on disk, and warns of attributes that we do not use."""
    import igraph

    with tempfile.TemporaryFile() as copy, warnings.catch_warnings(action="ignore"):
        copy.write(text + b"\n")
        copy.seek(0)
        with explained(file.name, also=(igraph.InternalError, ValueError, OverflowError)):
            text.decode()  # igraph reports text that is not UTF-8 as a lack of memory.
            return read(copy)


def _attributes(graph: Any, file: File, text: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """The attributes of the nodes and of the edges, where a weight that is left out is 1."""
    with explained(file.name):
        nodes, edges = attributes(graph.vs), attributes(graph.es)
    if b"&#" in text:  # igraph decodes only the named entities.
        nodes = {name: [*map(_decoded, values)] for name, values in nodes.items()}
    columns = {name: pd.Series(values) for name, values in edges.items()}
    # igraph gives NaN both for a number that is left out and for one that is written so.
    if any(c.hasnans for c in columns.values()) and not re.search(rb"(?i)\s[-+]?nan\b", text):
        columns = {name: column.fillna(1) for name, column in columns.items()}
    return nodes, columns


def _depth(text: bytes) -> int:
    marks = np.frombuffer(text.translate(None, bytes(set(range(256)) - set(b'[]"'))), np.uint8)
    outside_quotes = ~np.logical_xor.accumulate(marks == ord('"'))
    steps = (marks == ord("[")).astype(np.int8) - (marks == ord("]"))
    return int(np.cumsum(steps * outside_quotes, dtype=np.int32).max(initial=0))


def _decoded(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return re.sub(r"&#\w{1,8};", lambda entity: html.unescape(entity[0]), value)
