"""Results with a value for each edge, stored by partition as the graph's rows are."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.graph.csr import CSR
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult
from distgw.graph.types import GraphLike, SignalLike
from distgw.io.convert import input_graph
from distgw.io.signals import aligned
from distgw.runtime import Facts, Size


class EdgeResult(NodeResult):
    """Its table has `source`, `target` and the `_columns`, in the order of the graph's own."""

    def to_frame(self) -> pd.DataFrame:
        """One row for each edge."""
        return pd.concat(map(self.partial_frame, range(self.n_frames)), ignore_index=True)

    @property
    def n_frames(self) -> int:
        return self.n_parts(self._edge_round)

    def partial_frame(self, piece: int) -> pd.DataFrame:
        def read(name: str) -> Array:
            return self.store.read(self._edge_round, piece, name)

        sizes = self.derived("sizes", lambda: [*map(len, self.parts(self._edge_round, "counts"))])
        sources = self.nodes[sum(sizes[:piece]) :][: sizes[piece]]
        ends = {"source": np.repeat(sources, read("counts")), "target": self.nodes[read("targets")]}
        return pd.DataFrame(ends | {name: read(array) for name, array in self._columns.items()})

    @property
    @abstractmethod
    def _columns(self) -> Mapping[str, str]:
        """The stored array of each column."""

    @property
    def _edge_round(self) -> str:
        (name,) = (each for each in self.header.rounds if each.startswith("edges"))
        return name

    def _column(self, array: str) -> Array:
        return np.concatenate(self.parts(self._edge_round, array))


def edge_part(edges: CSR) -> Facts:
    """The arrays that say which edges a part holds, given the upper half of its rows."""
    return {"counts": np.diff(edges.offsets).astype(np.int32), "targets": edges.neighbors}


def edges_per_partition(size: Size) -> int:
    """About the most edges that one partition of a graph has."""
    return min(size.n_edges, max(size.n_edges // 8, 1 << 18), 1 << 22)


def drawing_of(
    result: NodeResult, graph: GraphLike, points: SignalLike | None
) -> tuple[Array, Array]:
    """The points and edges on which to plot a result of this graph."""
    graph = input_graph(graph)
    if result.header.plan["graph"] != graph.fingerprint:
        raise InputError("This result is of another graph. Give the graph that it was made from.")
    points = graph.layout() if points is None else aligned(graph, points, "points")
    if points.shape[1:] != (2,):
        raise InputError(f"Each node needs two coordinates in {option('points')}.")
    return points, graph.edges()[0]


def by_partition(graph: Graph, sources: Array, columns: Mapping[str, Array]) -> Facts:
    """Columns for the edges that have these `sources`, as arrays "name-i" by partition i."""
    bounds = np.searchsorted(sources, [span.start for span in graph.partitions[1:]])
    return {
        f"{name}-{partition}": piece
        for name, values in columns.items()
        for partition, piece in enumerate(np.split(values, bounds))
    }
