"""graph-tool, where the internal properties `name` and `weight` hold the labels and weights."""

import importlib
import warnings
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import DistgwError
from distgw.core.labels import first_distinct
from distgw.interop.network import Network

_TYPES = {"b": ("bool", False), "i": ("int64_t", -1), "f": ("double", np.nan)}
"""By NumPy's kind, the type of a property and what stands in it for no value."""


def imported(name: str = "graph_tool") -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # It warns if it cannot draw with GTK.
            return importlib.import_module(name)
    except ImportError:
        raise DistgwError(
            "This needs graph-tool, which pip does not have. Install distgw in a conda environment "
            "made with: conda create -n distgw -c conda-forge graph-tool-base"
        ) from None


def network(graph: Any) -> Network:
    """Filters hold: only the nodes and edges that the graph shows are read."""
    nodes, edges = graph.get_vertices(), graph.get_edges([graph.edge_index]).astype(np.int64)
    names = (list(graph.vp[name]) for name in ("name", "label") if name in graph.vp)
    arrays = {name: values.get_array() for name, values in graph.ep.items()}
    attributes = {name: array[edges[:, 2]] for name, array in arrays.items() if array is not None}
    ends = np.searchsorted(nodes, edges[:, :2])
    labels = first_distinct(names, nodes.astype(np.int64))
    return Network(labels, ends, attributes, {}, graph.is_directed(), True)


def build(labels: Array, ends: Array, weights: Array | None) -> Any:
    graph = imported().Graph(directed=False)
    graph.add_vertex(len(labels))
    graph.add_edge_list(ends)
    assign(graph, False, "name", pd.Series(labels))
    if weights is not None:
        graph.ep["weight"] = graph.new_ep("double", vals=weights)
    return graph


def attribute_names(graph: Any, on_edges: bool) -> set[str]:
    return set((graph.ep if on_edges else graph.vp).keys())


def assign(graph: Any, on_edges: bool, name: str, values: pd.Series) -> None:
    """Give the nodes or edges whose numbers index `values` a property; the rest get -1 or NaN."""
    new = graph.new_ep if on_edges else graph.new_vp
    if values.dtype.kind == "u" and values.max() < 2**63:
        values = values.astype(np.int64)
    if values.dtype.kind in _TYPES:
        indices = graph.get_edges([graph.edge_index])[:, 2] if on_edges else graph.get_vertices()
        kind, blank = _TYPES[values.dtype.kind]
        column = new(kind)
        column.a[:] = blank
        column.a[indices[values.index]] = values.to_numpy()
    else:
        items = list(graph.edges() if on_edges else graph.vertices())
        if len(values) and isinstance(values.iloc[0], list):
            kind, _ = _TYPES.get(np.asarray(values.iloc[0]).dtype.kind, ("string", ""))
            column = new(f"vector<{kind}>")
        else:
            column, values = new("string"), values.dropna().astype(str)
        for index, value in values.items():
            column[items[index]] = value
    (graph.ep if on_edges else graph.vp)[name] = column


def sfdp_layout(graph: Any, random_seed: int) -> Array:
    """A point for each node, by Hu's "Efficient and High Quality Force-Directed Graph Drawing"."""
    graph_tool = imported()
    graph_tool.seed_rng(random_seed + 1)  # 0 would ask for the system's entropy.
    start = np.random.default_rng(random_seed).random((2, graph.num_vertices()))
    points = graph.new_vp("vector<double>")
    points.set_2d_array(start * np.sqrt(graph.num_vertices()))
    with graph_tool.openmp_context(nthreads=1):  # Threads would race, and layouts differ.
        points = imported("graph_tool.draw").sfdp_layout(
            graph, eweight=graph.ep.get("weight"), pos=points
        )
    return np.asarray(points.get_2d_array([0, 1]).T)
