"""The graph: undirected, simple, and stored as partitions of consecutive rows."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, Ragged, frozen, ranges_between
from distgw.core.errors import InputError, StoreError
from distgw.graph.alignment import as_floats, in_node_order
from distgw.graph.csr import CSR, NO_WEIGHTS, are_rows, joined, strengths, upper_half
from distgw.graph.labels import NodeResult, NodeSets
from distgw.interop import with_graph_tool, with_igraph, with_networkx
from distgw.plot import networks
from distgw.runtime import Size


class Graph(NodeResult):
    """An undirected, simple graph with positive weights, or none.

    A weight is a conductance or similarity: higher means closer. For lengths, pass 1 / length.

    Attributes
    ----------
    nodes : ndarray
        The labels, whose order every per-node array follows. They are sorted, unless a matrix or
        another library's graph gave them an order.
    n_nodes, n_edges : int
    weighted : bool
    truth : NodeSets or None
        The true communities, if the graph came with them.
    coordinates : ndarray or None
        A point for each node, if the graph was made from points.

    Examples
    --------
    >>> graph = dg.as_graph([("b", "a"), ("b", "c")])
    >>> graph.nodes.tolist(), graph.n_edges
    (['a', 'b', 'c'], 2)
    """

    dimensions: ClassVar = {
        "nodes/bounds": ("partition_bound",),
        "rows/offsets": ("node",),
        "rows/*": ("arc",),
        "truth*/offsets": ("community",),
        "truth*/members": ("member",),
    }

    @property
    def n_edges(self) -> int:
        return int(self.summary["n_edges"])

    @property
    def weighted(self) -> bool:
        return bool(self.summary["weighted"])

    @property
    def fingerprint(self) -> str:
        """Equal for equal `nodes`, edges and weights, whatever files they came from."""
        return str(self.summary["fingerprint"])

    @property
    def truth(self) -> NodeSets | None:
        """The true communities, of a graph that comes with them."""
        return self.stored_sets("truth") if self.n_parts("truth") else None

    @property
    def coordinates(self) -> Array | None:
        """A point for each node, of a graph that was made from points."""
        return self.store.read("coordinates", 0, "points") if self.n_parts("coordinates") else None

    def to_scipy(self) -> Any:
        """The symmetric adjacency matrix as a `scipy.sparse.csr_array`, in the order of `nodes`."""
        return self.csr.to_scipy()

    def to_frame(self) -> pd.DataFrame:
        """Each edge once: `source`, `target` and, if the graph has weights, `weight`."""
        return self._frame(*self.edges())

    @property
    def n_frames(self) -> int:
        return self.n_parts("rows")

    def partial_frame(self, piece: int) -> pd.DataFrame:
        """The rows of `to_frame` whose source is in one partition, without loading the others."""
        return self._frame(*self._edges(self.rows(piece), self.partitions[piece].start))

    def to_networkx(self) -> Any:
        """A `networkx.Graph` whose nodes are the labels, with any weights as `weight`."""
        return with_networkx.build(self.nodes, *self.edges())

    def to_igraph(self) -> Any:
        """An `igraph.Graph` in the order of `nodes`, with the attributes `name` and `weight`."""
        return with_igraph.build(self.nodes, *self.edges())

    def to_graph_tool(self) -> Any:
        """A `graph_tool.Graph` in the order of `nodes`, with the properties `name` and `weight`."""
        return with_graph_tool.build(self.nodes, *self.edges())

    def layout(self, *, random_seed: int = 0) -> Array:
        """A point in the plane for each node: its own `coordinates`, or else graph-tool's SFDP."""
        points = self.coordinates
        if points is not None and points.shape[1] == 2:
            return points
        return with_graph_tool.sfdp_layout(self.to_graph_tool(), checks.seed(random_seed))

    def plot(self, color: Any = None, *, points: Any = None, ax: Any = None) -> Any:
        """Draw the graph at `points`, or else its `layout()`. `color` is numbers or classes."""
        points = self.layout() if points is None else as_floats(self, points, "points")
        colors = None if color is None else np.asarray(in_node_order(self, color, "color"))
        if points.shape[1:] != (2,) or (colors is not None and colors.shape != (self.n_nodes,)):
            raise InputError("Each node needs two coordinates as its point, and one color value.")
        return networks.network(points, self.edges()[0], colors, ax)

    def edges(self) -> tuple[Array, Array | None]:
        """The rows of `to_frame` as pairs of positions, and their weights if there are any."""
        return self._edges(self.csr, 0)

    def _edges(self, rows: CSR, first_node: int) -> tuple[Array, Array | None]:
        offsets, targets, weights = upper_half(rows.frozen(), first_node)
        sources = np.arange(first_node, first_node + len(offsets) - 1, dtype=np.int32)
        ends = np.column_stack([np.repeat(sources, np.diff(offsets)), targets])
        return ends, weights if self.weighted else None

    def _frame(self, ends: Array, weights: Array | None) -> pd.DataFrame:
        frame = pd.DataFrame(
            {"source": self.labels_at(ends[:, 0]), "target": self.labels_at(ends[:, 1])}
        )
        return frame if weights is None else frame.assign(weight=weights)

    @property
    def csr(self) -> CSR:
        """The whole graph, loaded once in each process."""
        partitions = map(self.rows, range(self.n_parts("rows")))
        return self.derived(
            "csr", lambda: joined(partitions, 2 * self.n_edges, self.weighted), basic=True
        )

    @property
    def strength(self) -> Array:
        """Each node's weighted degree."""
        return self.derived("strength", lambda: frozen(strengths(self.csr)))

    @property
    def size(self) -> Size:
        return Size(self.n_nodes, self.n_edges, self.weighted)

    @property
    def nbytes(self) -> int:
        """The size of `csr`."""
        return self.size.graph_bytes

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

    def stored_sets(self, round_name: str) -> NodeSets:
        """The sets of nodes that a round holds."""
        offsets, members = (self.store.read(round_name, 0, name) for name in ("offsets", "members"))
        members = frozen(members.astype(np.int32, copy=False))
        if self.store.url and not are_rows(offsets, members, self.n_nodes):
            raise StoreError(f"The arrays {round_name}/0 in {self.url} are not sets of its nodes.")
        return NodeSets(self.nodes, Ragged(offsets, members))

    def _is_sound(self, rows: CSR, n_rows: int) -> bool:
        """Kernels check no bounds, so what comes from outside is checked here."""
        offsets, neighbors, weights = rows
        return (
            are_rows(offsets, neighbors, self.n_nodes)
            and len(offsets) == n_rows + 1
            and (weights.dtype, weights.shape) == (np.float64, (len(neighbors) * self.weighted,))
        )
