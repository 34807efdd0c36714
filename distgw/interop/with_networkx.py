"""NetworkX, whose graphs are dictionaries and so are walked in Python."""

from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import DistgwError
from distgw.core.labels import distinct_labels
from distgw.interop.network import Network


def network(graph: Any) -> Network:
    """As in NetworkX, an edge that lacks the weight counts as 1."""
    place = {node: index for index, node in enumerate(graph)}
    ends = np.fromiter(map(place.__getitem__, chain.from_iterable(graph.edges())), np.int64)
    records = _records(graph, on_edges=True)
    names = [name for name in dict.fromkeys(chain.from_iterable(records)) if isinstance(name, str)]
    attributes = {name: [record.get(name, 1) for record in records] for name in names}
    has_own_labels = all(isinstance(node, str | bytes | Real) for node in graph)
    traits = graph.is_directed(), graph.is_multigraph(), has_own_labels
    return Network(distinct_labels(graph), ends, attributes, {}, *traits)


def build(labels: Array, ends: Array, weights: Array | None) -> Any:
    try:
        import networkx
    except ImportError:
        raise DistgwError("This needs NetworkX: pip install networkx") from None
    graph = networkx.Graph()
    graph.add_nodes_from(labels.tolist())
    sources, targets = labels[ends].T.tolist()
    if weights is None:
        graph.add_edges_from(zip(sources, targets, strict=True))
    else:
        graph.add_weighted_edges_from(zip(sources, targets, weights.tolist(), strict=True))
    return graph


def attribute_names(graph: Any, on_edges: bool) -> set[Any]:
    return set(chain.from_iterable(_records(graph, on_edges)))


def assign(graph: Any, on_edges: bool, name: str, values: pd.Series) -> None:
    """Give the nodes or edges whose numbers index `values` an attribute, and no others."""
    records = _records(graph, on_edges)
    for record in records:
        record.pop(name, None)
    for index, value in zip(values.index, values.tolist(), strict=True):
        records[index][name] = value


def _records(graph: Any, on_edges: bool) -> list[dict[Any, Any]]:
    return [item[-1] for item in (graph.edges if on_edges else graph.nodes)(data=True)]
