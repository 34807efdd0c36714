"""What GML, GraphML and GEXF share: nodes with ids, and edges that refer to them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.graph.dictionary import Spans, TextDictionary
from distgw.io.formats.markup import Markup


def ids_and_ends(document: Markup, nodes: Array, edges: Array) -> tuple[pa.Array, Array]:
    """The nodes' ids, followed by any that only edges have, and the edges' ends among them."""
    dictionary = TextDictionary()
    ids = required(document, nodes, "id")
    if (repeats := dictionary.add(Spans.of(ids)) != np.arange(len(ids))).any():
        repeated = ids[int(repeats.argmax())].as_py()
        raise InputError(f"{document.name} has two nodes with the id {repeated!r}. Rename one.")
    ends = [dictionary.add(_required_spans(document, edges, end)) for end in ("source", "target")]
    return dictionary.texts, np.column_stack(ends)


def required(document: Markup, elements: Array, key: str) -> pa.Array:
    return _required_spans(document, elements, key).to_arrow()


def _required_spans(document: Markup, elements: Array, key: str) -> Spans:
    spans, is_given = document.spans(elements, key)
    if not is_given.all():
        line = document.line_of(elements[is_given.argmin()])
        raise InputError(f"{document.name}, line {line}: {key!r} is missing.")
    return spans


def edge_attributes(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """An edge that lacks an attribute weighs 1."""
    return {name: values.fill_null("1") for name, values in columns.items()}


def node_attributes(columns: Mapping[str, pa.Array], n_nodes: int) -> dict[str, Any]:
    return {
        name: pd.Series(values.to_pandas()).reindex(pd.RangeIndex(n_nodes))
        for name, values in columns.items()
    }
