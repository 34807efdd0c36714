"""igraph, where the attribute `name` holds the labels."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.labels import first_distinct
from distgw.interop.network import Network


def network(graph: Any) -> Network:
    names = (graph.vs[name] for name in ("name", "_nx_name") if name in graph.vs.attributes())
    labels = first_distinct(names, np.arange(graph.vcount()))
    return Network(labels, ends_of(graph), attributes(graph.es), {}, graph.is_directed(), True)


def ends_of(graph: Any) -> Array:
    return np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64, 2 * graph.ecount())


def attributes(sequence: Any) -> dict[str, list[Any]]:
    return {name: sequence[name] for name in sequence.attributes()}


def build(labels: Array, ends: Array, weights: Array | None) -> Any:
    import igraph

    graph = igraph.Graph(len(labels), ends)
    graph.vs["name"] = labels.tolist()
    if weights is not None:
        graph.es["weight"] = weights.tolist()
    return graph


def attribute_names(graph: Any, on_edges: bool) -> set[str]:
    return set((graph.es if on_edges else graph.vs).attributes())


def assign(graph: Any, on_edges: bool, name: str, values: pd.Series) -> None:
    """Give the nodes or edges whose numbers index `values` an attribute, and the others None."""
    sequence = graph.es if on_edges else graph.vs
    column = np.full(len(sequence), None)
    column[values.index] = values.to_numpy(object)
    sequence[name] = column.tolist()
