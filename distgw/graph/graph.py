"""The graph: undirected, simple, and stored as partitions of consecutive rows."""

from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, Ragged, frozen, ranges_between
from distgw.core.errors import StoreError
from distgw.graph.csr import CSR, NO_WEIGHTS, joined, strengths, upper_half
from distgw.graph.labels import NodeResult, NodeSets


class Graph(NodeResult):
    """An undirected, simple graph with positive weights, or none."""

    @property
    def n_edges(self) -> int:
        return int(self.summary["n_edges"])

    @property
    def weighted(self) -> bool:
        return bool(self.summary["weighted"])

    @property
    def fingerprint(self) -> str:
        """Equal for equal labels, edges and weights, whatever files they came from."""
        return str(self.summary["fingerprint"])

    @property
    def truth(self) -> NodeSets | None:
        """The true communities, of a graph that comes with them."""
        if not self.n_parts("truth"):
            return None
        offsets, members = (self.store.read("truth", 0, name) for name in ("offsets", "members"))
        return NodeSets(self.nodes, Ragged(offsets, members))

    @property
    def coordinates(self) -> Array | None:
        """A point for each node, of a graph that was made from points."""
        return self.store.read("coordinates", 0, "points") if self.n_parts("coordinates") else None

    def to_scipy(self) -> Any:
        """The symmetric adjacency matrix as a `scipy.sparse.csr_array`, in the order of `nodes`."""
        return self.csr.to_scipy()

    def to_frame(self) -> pd.DataFrame:
        """Each edge once: `source`, `target` and, if the graph has weights, `weight`."""
        edges = upper_half(self.csr, 0)
        sources = np.repeat(self.nodes, np.diff(edges.offsets))
        frame = pd.DataFrame({"source": sources, "target": self.nodes[edges.neighbors]})
        return frame.assign(weight=edges.weights) if self.weighted else frame

    @property
    def csr(self) -> CSR:
        """The whole graph, loaded once in each process."""
        partitions = map(self.rows, range(self.n_parts("rows")))
        return self.derived("csr", lambda: joined(partitions, 2 * self.n_edges, self.weighted))

    @property
    def strength(self) -> Array:
        """Each node's weighted degree."""
        return self.derived("strength", lambda: frozen(strengths(self.csr)))

    @property
    def nbytes(self) -> int:
        """The size of `csr`."""
        return 8 * self.n_nodes + 2 * self.n_edges * (12 if self.weighted else 4)

    @property
    def partitions(self) -> list[range]:
        """The ranges of nodes that are stored together, each with about as many edges."""
        bounds = self.derived("bounds", lambda: self.store.read("nodes", 0, "bounds"))
        return ranges_between(bounds.tolist())

    def rows(self, partition: int) -> CSR:
        """The rows of one partition: its row 0 belongs to `partitions[partition].start`."""
        rows = CSR(
            self.store.read("rows", partition, "offsets"),
            self.store.read("rows", partition, "neighbors"),
            self.store.read("rows", partition, "weights") if self.weighted else NO_WEIGHTS,
        )
        if self.store.url and not self._is_sound(rows, len(self.partitions[partition])):
            raise StoreError(
                f"The arrays rows/{partition} in {self.url} are not rows of its graph."
            )
        return rows

    def _is_sound(self, rows: CSR, n_rows: int) -> bool:
        """Kernels check no bounds, so what comes from outside is checked here."""
        offsets, neighbors, weights = rows
        return bool(
            [array.dtype for array in rows] == [np.int64, np.int32, np.float64]
            and offsets.shape == (n_rows + 1,)
            and (offsets[0], offsets[-1]) == (0, len(neighbors))
            and len(weights) == len(neighbors) * self.weighted
            and (np.diff(offsets) >= 0).all()
            and neighbors.view(np.uint32).max(initial=0) < self.n_nodes
        )
