"""The forms in which public functions take graphs, nodes and values on nodes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

import numpy as np
import pandas as pd

from distgw.graph.graph import Graph
from distgw.runtime import Location

if TYPE_CHECKING:
    import dask.array
    import dask.dataframe
    import graph_tool
    import igraph
    import networkx
    import scipy.sparse


class ArrowTable(Protocol):
    """A table of Arrow, Polars, DuckDB, or any other library that has Arrow's interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Label: TypeAlias = int | str
"""A node, by the name that the user's data give it."""

GraphLike: TypeAlias = Union[
    Graph,
    Location,
    np.ndarray,
    pd.DataFrame,
    Sequence[Sequence[Any]],
    "ArrowTable",
    "scipy.sparse.sparray",
    "dask.dataframe.DataFrame",
    "networkx.Graph",
    "igraph.Graph",
    "graph_tool.Graph",
]
"""A graph, a file or store of one, an adjacency matrix, or a table of edges."""

SignalLike: TypeAlias = Union[
    Location,
    np.ndarray,
    pd.Series,
    pd.DataFrame,
    Sequence[Any],
    Mapping[Any, Any],
    "ArrowTable",
    "scipy.sparse.sparray",
    "dask.array.Array",
]
"""Values on nodes. A Series, table, dictionary or file is aligned by label."""

NodesLike: TypeAlias = Location | Iterable[Label] | pd.DataFrame
"""Node labels, or a table or file with one on each row."""

NodeSetsLike: TypeAlias = Location | Iterable[Iterable[Label]]
"""Sets of node labels, or a file with a set on each line."""
