"""GraphML and GEXF files. Nested graphs and nodes are read as part of the whole.

Expat checks that a document is well formed. Its events would be too slow to build the graph from,
and igraph's reader drops nested graphs.
"""

import json
import re
from typing import Any
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.labels import as_numpy, as_text, first_distinct, numbers_if_all
from distgw.interop.network import Network
from distgw.io.content import whole
from distgw.io.files import File, explained
from distgw.io.formats.attributed import edge_attributes, ids_and_ends, node_attributes, required
from distgw.io.formats.markup import TEXT, Markup
from distgw.io.limits import check_attributes

LABEL_TYPE = "label_type"
"""The graph attribute by which our own files tell the text "7" from the integer."""

_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


def read_xml(file: File, encoding: str | None) -> Network:
    document = _checked_document(file, encoding)
    if document.tag(0) not in ("graphml", "gexf"):
        raise InputError(
            f"{file.name} is XML that starts with <{document.tag(0)}>, and only GraphML and GEXF "
            "are read. Save the graph as one of those."
        )
    graphs = document.named("graph", np.array([0]))
    if len(graphs) > 1 or len(document.named("hyperedge")):
        raise InputError(f"{file.name} holds hyperedges or several graphs. Save one plain graph.")
    return (_graphml if document.tag(0) == "graphml" else _gexf)(document, graphs)


def _checked_document(file: File, encoding: str | None) -> Markup:
    def refuse_declaration(*_: Any) -> None:
        raise InputError(
            f"{file.name} declares XML entities or defaults, which could expand without bound or "
            "read other files. Remove its DOCTYPE."
        )

    text = whole(file)
    with explained(file.name, also=(expat.ExpatError, LookupError, ValueError)):
        declared = _DECLARED.match(text)
        encoding = encoding or (
            declared[1].decode() if declared else json.detect_encoding(text[:4])
        )
        text = (
            text
            if encoding.lower() == "utf-8" and text.isascii()
            else text.decode(encoding).encode()
        )
        document = Markup(file.name, text, is_xml=True)
        parser = expat.ParserCreate("utf-8")
        parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse_declaration
        parser.Parse(text, True)
    return document


def _graphml(document: Markup, graphs: Array) -> Network:
    """Nodes go by their ids, or by their names where the ids only count them: n0, n1..."""
    nodes, edges = (document.named(tag, document.named("graph")) for tag in ("node", "edge"))
    ids, ends = ids_and_ends(document, nodes, edges)
    keys, data = document.named("key"), document.named("data")
    scopes = document.values(keys, "for").fill_null("all").to_numpy(zero_copy_only=False)

    def columns(kind: str, owners: Array) -> dict[str, pa.Array]:
        declared = _declared(document, keys[(scopes == kind) | (scopes == "all")], "attr.name")
        given = data[document.places(owners)[document.parents[data]] >= 0]
        pairs = required(document, given, "key"), document.values(given, TEXT).fill_null("")
        return _columns(document, owners, document.parents[given], *pairs, declared)

    on_nodes = node_attributes(columns("node", nodes), len(ids))
    label_type = columns("graph", graphs).get(LABEL_TYPE, pa.nulls(1))[0].as_py()
    labels = ids
    if label_type is None and _count_nodes(ids):
        labels = first_distinct(
            (on_nodes[key] for key in ("name", "label") if key in on_nodes), ids
        )
    labels = as_numpy(labels if label_type == "text" else numbers_if_all(labels))
    is_directed = document.values(graphs, "edgedefault").to_pylist() == ["directed"]
    return Network(labels, ends, edge_attributes(columns("edge", edges)), on_nodes, is_directed)


def _gexf(document: Markup, graphs: Array) -> Network:
    """Nodes go by their ids."""
    nodes, edges = (document.named(tag, document.named(f"{tag}s")) for tag in ("node", "edge"))
    ids, ends = ids_and_ends(document, nodes, edges)
    groups = document.named("attributes")
    scopes = document.values(groups, "class").to_numpy(zero_copy_only=False)

    def columns(kind: str, owners: Array, own: str) -> dict[str, pa.Array]:
        declared = _declared(document, document.named("attribute", groups[scopes == kind]), "title")
        given = document.named("attvalue", document.named("attvalues", owners))
        keys = pc.coalesce(document.values(given, "for"), document.values(given, "id")).fill_null(
            ""
        )
        holders, values = document.parents[document.parents[given]], document.values(given, "value")
        found = _columns(document, owners, holders, keys, values, declared)
        if own in document.keys(owners):
            direct = document.values(owners, own)
            found[own] = pc.coalesce(direct, found.get(own, direct))
        return found

    on_nodes = node_attributes(columns("node", nodes, "label"), len(ids))
    on_edges = edge_attributes(columns("edge", edges, "weight"))
    is_directed = document.values(graphs, "defaultedgetype").to_pylist() == ["directed"]
    return Network(as_numpy(numbers_if_all(ids)), ends, on_edges, on_nodes, is_directed)


def _declared(document: Markup, keys: Array, title: str) -> dict[str, tuple[str, str | None]]:
    """The name and the default of each key, by its id."""
    ids, defaults = required(document, keys, "id"), document.named("default", keys)
    texts = document.values(defaults, TEXT).to_pylist()
    default_of = dict(zip(document.parents[defaults], texts, strict=True))
    names = pc.coalesce(document.values(keys, title), ids).to_pylist()
    rows = zip(keys, ids.to_pylist(), names, strict=True)
    return {key_id: (name, default_of.get(key)) for key, key_id, name in rows}


def _columns(
    document: Markup,
    owners: Array,
    holders: Array,
    keys: pa.Array,
    values: pa.Array,
    declared: dict[str, tuple[str, str | None]],
) -> dict[str, pa.Array]:
    """By name, an attribute of all `owners`, of which the `holders` give a key a value."""
    places = document.places(owners)[holders]
    found: dict[str, Array] = {}
    defaults: dict[str, str | None] = {}
    defaulted = [key for key, (_, default) in declared.items() if default is not None]
    used = dict.fromkeys([*keys.unique().to_pylist(), *defaulted])
    check_attributes(document.name, len(used))
    for key in used:  # NetworkX gives a name several keys, one for each type of value.
        name, default = declared.get(key, (key, None))
        rows = np.flatnonzero(pc.equal(keys, key))
        found.setdefault(name, np.full(len(owners), -1))[places[rows]] = rows
        defaults[name] = defaults.get(name) or default
    return {
        name: values.take(pa.array(rows, mask=rows < 0)).fill_null(
            pa.scalar(defaults[name], values.type)
        )
        for name, rows in found.items()
    }


def _count_nodes(ids: pa.Array) -> bool:
    return bool(ids.equals(pc.binary_replace_slice(as_text(np.arange(len(ids))), 0, 0, "n")))
