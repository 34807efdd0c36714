"""Results as attributes of the user's own graph."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.docstrings import documented
from distgw.core.errors import InputError, name_some, option
from distgw.core.labels import spelled
from distgw.interop.libraries import library_of
from distgw.interop.network import Network
from distgw.tables.frames import from_arrow

Theirs = TypeVar("Theirs")


@documented
def attach(result: Any, graph: Theirs, *, prefix: str = "", overwrite: bool = False) -> Theirs:
    """Set each column of a result's table on the nodes or edges of another library's graph.

    If the table has several rows for a node or edge, as overlapping communities do, each value is
    a list. An edge's value goes to both its directions, and to its parallel edges.

    Parameters
    ----------
    result : result or DataFrame
        A result, or a table with the column `node`, or with `source` and `target`.
    graph : networkx.Graph, igraph.Graph or graph_tool.Graph
    prefix : str, default ""
        Text to put in front of each column's name.
    overwrite : bool, default False
        Whether to replace attributes that the graph has already.

    Returns
    -------
    graph
        The same graph, with its new attributes.

    Examples
    --------
    >>> theirs = dg.as_graph([("a", "b")]).to_igraph()
    >>> dg.attach(pd.DataFrame({"node": ["b", "a"], "age": [4, 7]}), theirs).vs["age"]
    [7, 4]
    """
    library = library_of(graph)
    if library is None:
        raise InputError(
            f"Results attach to graphs of NetworkX, igraph and graph-tool, not to a "
            f"{type(graph).__name__}. Make one with graph.to_networkx(), for example."
        )
    table = table_of(result)
    keys = key_columns(table)
    on_edges = len(keys) == 2
    values = matched(table, library.network(graph)).rename(columns=lambda name: f"{prefix}{name}")
    taken = [name for name in values if name in library.attribute_names(graph, on_edges)]
    if taken and not overwrite:
        raise InputError(
            f"The graph has {name_some(taken)} already. Give {option('prefix')} or "
            f"{option('overwrite', True)}."
        )
    for name, column in values.items():
        library.assign(graph, on_edges, name, column)
    return graph


def table_of(result: Any) -> pd.DataFrame:
    """A result's table, with any named index as columns."""
    result = from_arrow(result)
    if not isinstance(result, pd.DataFrame) and not hasattr(result, "to_frame"):
        raise InputError(f"A {type(result).__name__} has no table. Give a result or a DataFrame.")
    table = result if isinstance(result, pd.DataFrame) else result.to_frame()
    return table.reset_index(drop=not any(table.index.names)).rename(columns=str)


def key_columns(table: pd.DataFrame) -> list[str]:
    for keys in (["source", "target"], ["node"]):
        if set(keys) <= set(table.columns):
            return keys
    raise InputError(
        "The table needs the column 'node', or 'source' and 'target', and has "
        f"{name_some(list(table.columns))}."
    )


def matched(table: pd.DataFrame, network: Network) -> pd.DataFrame:
    """The table's values, indexed by the numbers of the network's nodes or edges that have any."""
    keys, nodes = key_columns(table), pd.Index(network.labels, dtype=network.labels.dtype)
    places = np.column_stack([nodes.get_indexer(_converted(table[key], network)) for key in keys])
    ours, theirs = places[:, 0], np.arange(len(nodes))
    if len(keys) == 2:
        ours, theirs = _pairs(places), _pairs(network.ends.reshape(-1, 2))
    if (unknown := ~pd.Index(ours).isin(theirs)).any():
        strangers = table.loc[unknown, keys].squeeze("columns").to_numpy().tolist()
        raise InputError(f"The result speaks of {name_some(strangers)}, which the graph lacks.")
    values = table.drop(columns=keys).set_axis(ours)
    if not values.index.is_unique:
        values = values.groupby(level=0).agg(list)
    rows = values.index.get_indexer(theirs)
    return values.iloc[rows[rows >= 0]].set_axis(np.flatnonzero(rows >= 0))


def _converted(labels: pd.Series, network: Network) -> pd.Series:
    """Labels as the network's were converted, in case they are tuples or mix numbers and text."""
    return labels.map(spelled) if network.labels.dtype == labels.dtype == object else labels


def _pairs(ends: Array) -> Array:
    """One integer for each edge, whichever way round it is."""
    return np.asarray(ends.min(axis=1).astype(np.int64) << 32 | ends.max(axis=1))
