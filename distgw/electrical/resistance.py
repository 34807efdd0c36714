"""The effective resistance of every edge."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.core.options import Between, Positive, Seed
from distgw.electrical import method_choice as choice
from distgw.electrical import sampling
from distgw.electrical.draw_batches import MAX_DRAWS
from distgw.electrical.edge_result import EdgeResult, drawing_of
from distgw.graph.csr import upper_half
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.graph.types import GraphLike, SignalLike
from distgw.io.convert import input_graph
from distgw.linalg.dense import resistance_matrix
from distgw.plot.edge_values import edge_map
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, method
from distgw.trees.kruskal import listed_edges

DEFAULT_RTOL = 0.05


class Resistances(EdgeResult):
    """The effective resistance of each edge, in the order of the graph's `to_frame()`.

    Its own `to_frame()` has `source`, `target`, `resistance`, `stderr` and `leverage`. Leverage is
    weight times resistance: the chance that a random spanning tree has the edge.

    Attributes
    ----------
    resistance, stderr : ndarray of float64
        Each edge's resistance, and its standard error.
    relative_error : float
        The estimated root mean square of the edges' relative errors: 0 if they are exact.

    Examples
    --------
    >>> dg.effective_resistance([("a", "b"), ("b", "c")]).resistance
    array([1., 1.])
    """

    dimensions: ClassVar = {"edges*/counts": ("node",), "edges*/*": ("edge",)}

    @property
    def resistance(self) -> Array:
        return self._column("resistance")

    @property
    def stderr(self) -> Array:
        return self._column("stderr")

    @property
    def relative_error(self) -> float:
        return float(self.summary["relative_error"])

    def plot(self, graph: GraphLike, *, points: SignalLike | None = None, ax: Any = None) -> Any:
        """Draw the graph at `points`, or else its `layout()`, with edges by their leverage."""
        points, ends = drawing_of(self, graph, points)
        weights = input_graph(graph).edges()[1]
        return edge_map(
            points, ends, self.resistance * (1 if weights is None else weights), "leverage", ax=ax
        )

    @property
    def _columns(self) -> Mapping[str, str]:
        columns = {"resistance": "resistance", "stderr": "stderr"}
        if "weighted" not in self.summary:  # Stores of revision 1 know nothing of the weights.
            return columns
        return columns | {"leverage": "leverage" if self.summary["weighted"] else "resistance"}


class ResistancesPlan(Plan[Resistances]):
    n_trees: Annotated[int, Between(1, MAX_DRAWS)] | None
    rtol: Positive | None
    method: Literal["auto", "trees", "solve"]
    random_seed: Seed

    revision: ClassVar = 2

    def check(self) -> None:
        if self.n_trees is not None and (self.rtol is not None or self.method == "solve"):
            raise InputError(
                f"{option('n_trees')} goes with neither {option('rtol')} nor "
                f"{option('method', 'solve')}. Leave one of them out."
            )
        self.fill(method="trees" if self.n_trees else self.method)

    def footprint(self, size: Size) -> Footprint:
        estimator = self._estimator_by_size(size)
        if estimator == "exact":
            return choice.exact_footprint(size)
        possible = [estimator] if estimator else ["conditioning", "cuts"][: 1 + size.weighted]
        footprints = [
            sampling.footprint(size, choice.ESTIMATORS[name], self.n_trees) for name in possible
        ]
        return Footprint(*map(max, zip(*footprints, strict=True)))

    def identity(self, graph: Graph) -> Facts:
        partitions = [span.stop for span in graph.partitions]
        return vars(self) | {"graph": graph, "partitions": partitions, "rtol": self._rtol}

    def rounds(self, run: Run, graph: Graph) -> Facts:
        keep_labels(run, graph)
        estimator = self._estimator_by_size(graph.size) or self._estimator_by_graph(run, graph)
        found: Facts = {"relative_error": 0.0}
        if estimator == "exact":
            run.once("edges", _exact_part, graph)
        else:
            options = (choice.ESTIMATORS[estimator], self.random_seed, self.n_trees, self._rtol)
            found = sampling.estimate(run, graph, *options)
        sizes = {"n_nodes": graph.n_nodes, "n_edges": graph.n_edges, "weighted": graph.weighted}
        return sizes | {"method": "trees" if "n_trees" in found else "solve", **found}

    @property
    def _rtol(self) -> float:
        return self.rtol or DEFAULT_RTOL

    def _estimator_by_size(self, size: Size) -> str | None:
        """None if the choice needs a look at the graph."""
        if self.method == "solve" and size.n_edges:
            return "exact" if size.n_nodes <= choice.MAX_NODES_EXACT else "currents"
        if self.method != "trees" and choice.is_exact_cheaper(
            size, choice.tree_seconds(size, self._rtol)
        ):
            return "exact"
        return "conditioning" if self.method == "trees" and not size.weighted else None

    def _estimator_by_graph(self, run: Run, graph: Graph) -> str:
        if self.method == "trees":
            chosen = run.once("choice", choice.tree_estimator, graph)
        else:
            chosen = run.once("choice", choice.cheapest, graph, self._rtol)
        run.release("choice")
        return chosen["estimator"]


@method(ResistancesPlan)
def effective_resistance(
    graph: GraphLike,
    *,
    n_trees: int | None = None,
    rtol: float | None = None,
    method: Literal["auto", "trees", "solve"] = "auto",
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Resistances:
    """Estimate each edge's effective resistance, without bias and with a standard error.

    Parameters
    ----------
    $graph
    n_trees : int, optional
        How many spanning trees to draw.
    rtol : float, default 0.05
        In place of `n_trees`, draw until the RMS relative error is this small.
    method : {"auto", "trees", "solve"}, default "auto"
        "trees" samples random spanning trees. "solve" is exact up to 6,000 nodes, and above that
        samples random currents. "auto" takes whichever should be quicker, and trees if `n_trees`
        is given. The summary says which it was.
    $random_seed
    $out
    $client

    Returns
    -------
    Resistances
        A resistance and its standard error for each edge.

    Examples
    --------
    >>> dg.effective_resistance([(0, 1), (1, 2), (0, 2)]).resistance.round(3)
    array([0.667, 0.667, 0.667])
    """
    plan = ResistancesPlan(n_trees, rtol, method, random_seed)
    return plan.run(out, overwrite, client, graph=input_graph(graph, client=client))


def _exact_part(graph: Graph) -> Part:
    sources, targets, _ = listed_edges(graph.csr)
    with np.errstate(over="ignore"):
        resistance = resistance_matrix(graph.csr)[sources, targets]
    edges = upper_half(graph.csr, 0)
    return sampling.resistance_part(graph, edges, resistance, np.zeros_like(resistance))
