"""The effective resistance of every edge."""

from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.core.options import Between, Positive, Seed
from distgw.electrical import sampling
from distgw.electrical.estimators import CURRENTS, TREES, Estimator
from distgw.graph.csr import upper_half
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.types import GraphLike
from distgw.io.convert import as_graph
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, method

DEFAULT_RTOL = 0.05
MAX_NODES_EXACT = 6000


class Resistances(NodeResult):
    """The effective resistance of each edge, in the order of the graph's `to_frame()`.

    Attributes
    ----------
    resistance, stderr : ndarray of float64
        Each edge's resistance, and its standard error.

    Examples
    --------
    >>> dg.effective_resistance([("a", "b"), ("b", "c")]).resistance
    array([1., 1.])
    """

    dimensions: ClassVar = {
        "edges*/counts": ("node",),
        "edges*/targets": ("edge",),
        "edges*/resistance": ("edge",),
        "edges*/stderr": ("edge",),
    }

    @property
    def resistance(self) -> Array:
        return self._column("resistance")

    @property
    def stderr(self) -> Array:
        """The standard error of each resistance."""
        return self._column("stderr")

    @property
    def relative_error(self) -> float:
        """The root mean square of `stderr / resistance`."""
        return float(self.summary["relative_error"])

    def to_frame(self) -> pd.DataFrame:
        """One row an edge: `source`, `target`, `resistance` and `stderr`."""
        return pd.DataFrame(
            {
                "source": np.repeat(self.nodes, self._column("counts")),
                "target": self.nodes[self._column("targets")],
                "resistance": self.resistance,
                "stderr": self.stderr,
            }
        )

    def _column(self, name: str) -> Array:
        (edges,) = (each for each in self.header.rounds if each.startswith("edges"))
        return np.concatenate(self.parts(edges, name))


class ResistancesPlan(Plan[Resistances]):
    n_trees: Annotated[int, Between(1, sampling.MAX_DRAWS)] | None
    rtol: Positive | None
    method: Literal["trees", "solve"]
    random_seed: Seed

    def check(self) -> None:
        if self.n_trees is not None and (self.rtol is not None or self.method == "solve"):
            raise InputError(
                f"{option('n_trees')} goes with neither {option('rtol')} nor "
                f"{option('method', 'solve')}. Leave one of them out."
            )

    def footprint(self, size: Size) -> Footprint:
        if not self._is_exact(size):
            return sampling.footprint(size, self._estimator, self.n_trees)
        dense = 16 * min(size.n_nodes, 2 * size.n_edges) ** 2
        return Footprint(size.graph_bytes, dense + 80 * size.n_edges, 20 * size.n_edges)

    def identity(self, graph: Graph) -> Facts:
        partitions = [span.stop for span in graph.partitions]
        return vars(self) | {"graph": graph, "partitions": partitions, "rtol": self._rtol}

    def rounds(self, run: Run, graph: Graph) -> Facts:
        keep_labels(run, graph)
        found: Facts = {"relative_error": 0.0}
        if self._is_exact(graph.size):
            run.once("edges", _invert, graph)
        else:
            options = (self._estimator, self.random_seed, self.n_trees, self._rtol)
            found = sampling.estimate(run, graph, *options)
        return {"n_nodes": graph.n_nodes, "n_edges": graph.n_edges, "method": self.method, **found}

    @property
    def _rtol(self) -> float:
        return self.rtol or DEFAULT_RTOL

    @property
    def _estimator(self) -> Estimator:
        return TREES if self.method == "trees" else CURRENTS

    def _is_exact(self, size: Size) -> bool:
        return self.method == "solve" and (size.n_nodes <= MAX_NODES_EXACT or not size.n_edges)


@method(ResistancesPlan)
def effective_resistance(
    graph: GraphLike,
    *,
    n_trees: int | None = None,
    rtol: float | None = None,
    method: Literal["trees", "solve"] = "trees",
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
    method : {"trees", "solve"}, default "trees"
        "solve" uses Laplacian solves: exact up to 6,000 nodes, and sketched from random currents
        above that.
    $random_seed
    $out
    $client

    Returns
    -------
    Resistances
        A resistance and its standard error for each edge.

    Examples
    --------
    >>> dg.effective_resistance([(0, 1), (1, 2), (0, 2)], method="solve").resistance.round(3)
    array([0.667, 0.667, 0.667])
    """
    plan = ResistancesPlan(n_trees, rtol, method, random_seed)
    return plan.run(out, overwrite, client, graph=as_graph(graph, client=client))


def _invert(graph: Graph) -> Part:
    """Exact resistances, from the inverse of the grounded Laplacian."""
    from distgw.linalg.laplacian import exact_resistances

    resistance = exact_resistances(graph, *graph.edges()[0].T)
    return sampling.edge_part(upper_half(graph.csr, 0), resistance, np.zeros_like(resistance))
