"""The current that flows between two sets of nodes."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from distgw.core.arrays import Array, distinct
from distgw.core.errors import InputError, name_some
from distgw.electrical.edge_result import EdgeResult, by_partition, drawing_of, edge_part
from distgw.electrical.sampling import check_finite
from distgw.graph.csr import upper_half
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.graph.traversal import components
from distgw.graph.types import GraphLike, Label, SignalLike
from distgw.io.convert import input_graph
from distgw.linalg.laplacian import LaplacianSolver, solve_bytes, solver_bytes
from distgw.plot.edge_values import edge_map
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, Store, method
from distgw.trees.kruskal import listed_edges
from distgw.trees.sampler import within_range

RTOL = 1e-9


class Currents(EdgeResult):
    """A unit current from the sources to the sinks.

    `to_frame()` has `source`, `target` and `current` for each edge, in the graph's order.

    Attributes
    ----------
    current : ndarray of float64
        Through each edge, from its `source` to its `target`: negative if it flows the other way.
    potential : ndarray of float64
        Of each node: 0 at the sinks, `resistance` at the sources, and NaN in a component that has
        neither.
    resistance : float
        The effective resistance between the two sets.

    Examples
    --------
    >>> dg.currents([("a", "b"), ("b", "c")], "a", "c").potential.round(6)
    array([2., 1., 0.])
    """

    dimensions: ClassVar = {
        "potentials/potential": ("node",),
        "edges/counts": ("node",),
        "edges/*": ("edge",),
    }

    @property
    def current(self) -> Array:
        return self._column("current")

    @property
    def potential(self) -> Array:
        return self.store.read("potentials", 0, "potential")

    @property
    def resistance(self) -> float:
        return float(self.summary["resistance"])

    def plot(self, graph: GraphLike, *, points: SignalLike | None = None, ax: Any = None) -> Any:
        """Draw the graph at `points`, or else its `layout()`, with edges by their current."""
        return edge_map(*drawing_of(self, graph, points), np.abs(self.current), "current", ax)

    @property
    def _columns(self) -> Mapping[str, str]:
        return {"current": "current"}


class CurrentsPlan(Plan[Currents]):
    """Its inputs `sources` and `sinks` are sorted, distinct positions."""

    def footprint(self, size: Size) -> Footprint:
        task = solver_bytes(size) + solve_bytes(size, 1) + 56 * size.n_edges
        result = 12 * size.n_edges + 20 * size.n_nodes
        return Footprint(size.graph_bytes, task, result, 8 * (size.n_edges + size.n_nodes))

    def identity(self, graph: Graph, sources: Array, sinks: Array) -> Facts:
        partitions = [span.stop for span in graph.partitions]
        return {"graph": graph, "partitions": partitions, "sources": sources, "sinks": sinks}

    def rounds(self, run: Run, graph: Graph, sources: Array, sinks: Array) -> Facts:
        keep_labels(run, graph)
        solved = run.once("solution", _solve, graph, sources, sinks)
        run.once("potentials", _copy_potentials, run.store)
        run.round("edges", _edge_currents, range(len(graph.partitions)), graph, run.store)
        run.release("solution")
        sizes = {"n_nodes": graph.n_nodes, "n_edges": graph.n_edges}
        return sizes | {"n_sources": len(sources), "n_sinks": len(sinks), **solved}


@method(CurrentsPlan)
def currents(
    graph: GraphLike,
    sources: Label | Iterable[Label],
    sinks: Label | Iterable[Label],
    *,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Currents:
    """Send a unit current from one set of nodes to another. A weight is a conductance.

    Parameters
    ----------
    $graph
    sources, sinks : label or sequence of labels
        The nodes of each set are shorted together, so they share one potential.
    $out
    $client

    Returns
    -------
    Currents
        The current through each edge, the potential of each node, and the sets' resistance.

    Examples
    --------
    >>> flow = dg.currents([(0, 1), (1, 2), (0, 2)], sources=0, sinks=2)
    >>> flow.current.round(3), round(flow.resistance, 3)
    (array([0.333, 0.667, 0.333]), 0.667)
    """
    graph = input_graph(graph, client=client)
    ends = {
        "sources": _terminal(graph, sources, "sources"),
        "sinks": _terminal(graph, sinks, "sinks"),
    }
    if len(both := np.intersect1d(ends["sources"], ends["sinks"])):
        raise InputError(
            f"These nodes are both sources and sinks: {name_some(graph.labels_at(both).tolist())}. "
            "Put each on one side."
        )
    return CurrentsPlan().run(out, overwrite, client, graph=graph, **ends)


def _terminal(graph: Graph, labels: Any, what: str) -> Array:
    positions = distinct(graph.positions([labels] if graph.is_label(labels) else labels, what))
    if not len(positions):
        raise InputError(f"There are no {what}. Give at least one node.")
    return positions


def _solve(graph: Graph, sources: Array, sinks: Array) -> Part:
    component, terminals = components(graph.csr).label, np.concatenate([sources, sinks])
    if not np.isin(component[sources], component[sinks]).any():
        raise InputError(
            "No path leads from a source to a sink, so no current can flow. Choose nodes of one "
            "component."
        )
    csr, exponent = within_range(graph.csr)
    potentials = LaplacianSolver(csr, terminals).extend(
        1.0 * np.isin(terminals, sources)[:, None], RTOL
    )
    tails, heads, weights = listed_edges(csr)
    conductance = potentials.energy[0]
    current = (
        potentials.drops(tails, heads)[:, 0] * (weights if graph.weighted else 1) / conductance
    )
    with np.errstate(over="ignore"):
        check_finite(graph, resistance := np.ldexp(1 / conductance, -exponent))
    is_wired = np.isin(component, component[terminals])
    return {
        "potential": np.where(is_wired, resistance * potentials.values[:, 0], np.nan),
        "resistance": float(resistance),
        **by_partition(graph, tails, {"current": current}),
    }


def _copy_potentials(store: Store) -> Part:
    return {"potential": store.read("solution", 0, "potential")}


def _edge_currents(graph: Graph, store: Store, partition: int) -> Part:
    edges = upper_half(graph.rows(partition), graph.partitions[partition].start)
    return edge_part(edges) | {"current": store.read("solution", 0, f"current-{partition}")}
