"""GraphML files, read as a stream of Expat's events.

igraph's reader drops nested graphs, and refuses the repeated attribute names that NetworkX writes.
"""

from collections import defaultdict
from typing import Any
from xml.parsers import expat

import numpy as np
import pandas as pd

from distgw.core.errors import InputError
from distgw.core.labels import first_distinct
from distgw.graph.build.numbering import numbers_if_all
from distgw.interop.network import Network
from distgw.io.content import whole
from distgw.io.files import File, explained
from distgw.io.limits import DEEPEST_NESTING, check_attributes, check_nesting

LABEL_TYPE = "label_type"
"""The graph attribute by which our own files tell the text "7" from the integer."""


def read_graphml(file: File, encoding: str | None) -> Network:
    """Nodes go by their ids, or by their names where the ids only count them: n0, n1..."""
    content = _Content(file.name)
    with explained(file.name, also=(expat.ExpatError, LookupError, ValueError)):
        content.parse(whole(file), encoding)
    ids = content.ids
    codes, labels = pd.factorize(np.array(ids + content.ends, object))
    if (codes[: len(ids)] != np.arange(len(ids))).any():
        repeated = ids[(codes[: len(ids)] != np.arange(len(ids))).argmax()]
        raise InputError(f"{file.name} has two nodes with the id {repeated!r}. Rename one.")
    nodes = content.attributes("node", len(labels), None)
    edges = content.attributes("edge", len(content.ends) // 2, "1")
    label_type = content.attributes("graph", 1, None).get(LABEL_TYPE, [None])[0]
    if label_type is None and all(label == f"n{i}" for i, label in enumerate(labels)):
        labels = first_distinct((nodes[key] for key in ("name", "label") if key in nodes), labels)
    labels = labels if label_type == "text" else numbers_if_all(labels)
    return Network(labels, codes[len(ids) :], edges, nodes)


class _Content:
    """What a document says of its nodes and edges. Nested graphs are read as part of the whole."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ids: list[str] = []
        self.ends: list[str] = []
        self.keys: dict[str, dict[str, str]] = {}
        self.values: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        """For a kind of element and a key, the text by the element's number."""
        self.open: list[tuple[str, Any]] = [("document", 0)]
        self.text: list[str] = []
        self.n_graphs = 0

    def parse(self, document: bytes, encoding: str | None) -> None:
        parser = expat.ParserCreate(encoding)
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler = self.text.append
        parser.EntityDeclHandler = parser.AttlistDeclHandler = self.refuse_declaration
        try:
            parser.Parse(document, True)
        except KeyError as error:
            line = parser.CurrentLineNumber
            raise InputError(f"{self.name}, line {line}: {error} is missing.") from None

    def start(self, tag: str, given: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2] if ":" in tag else tag
        which: Any = 0
        if tag == "edge":
            which = len(self.ends) // 2
            self.ends += given["source"], given["target"]
        elif tag == "data":
            which = given["key"]
        elif tag == "node":
            which = len(self.ids)
            self.ids.append(given["id"])
        elif tag == "key":
            which = self.keys[given["id"]] = given
        elif tag == "graph":
            self.n_graphs += self.open[-1][0] == "graphml"
        if tag == "hyperedge" or self.n_graphs > 1:
            raise InputError(
                f"{self.name} holds hyperedges or several graphs. Save one plain graph."
            )
        self.text.clear()
        self.open.append((tag, which))
        if len(self.open) > DEEPEST_NESTING:
            check_nesting(self.name, len(self.open) - 1)

    def end(self, _tag: str) -> None:
        tag, key = self.open.pop()
        owner, which = self.open[-1]
        if tag == "data" and owner in ("edge", "node", "graph"):
            self.values[owner, key][which] = "".join(self.text).strip()
        elif tag == "default" and owner == "key":
            which["default"] = "".join(self.text).strip()

    def refuse_declaration(self, *_: Any) -> None:
        raise InputError(
            f"{self.name} declares XML entities or defaults, which could expand without bound or "
            "read other files. Remove its DOCTYPE."
        )

    def attributes(self, kind: str, count: int, missing: str | None) -> dict[str, Any]:
        """The text of each attribute for all elements of a kind."""
        found: dict[str, Any] = {}
        used = [key for owner, key in self.values if owner == kind]
        defaulted = [
            key
            for key, about in self.keys.items()
            if "default" in about and about.get("for") == kind
        ]
        for key in dict.fromkeys(used + defaulted):
            about, values = self.keys.get(key, {}), self.values[kind, key]
            name = about.get("attr.name", key)
            if name not in found:
                check_attributes(self.name, len(found) + 1)
                found[name] = np.full(count, about.get("default", missing), object)
            found[name][list(values)] = list(values.values())
        return found
