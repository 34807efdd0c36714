"""The effective resistance of every edge."""

from typing import Any

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.electrical import sampling
from distgw.electrical.estimators import CURRENTS, TREES
from distgw.graph.csr import upper_half
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.io.convert import as_graph
from distgw.runtime import Client, Facts, Footprint, Location, Part, Run
from distgw.runtime.run import run_job

DEFAULT_RTOL = 0.05
MAX_NODES_EXACT = 6000


class Resistances(NodeResult):
    """The effective resistance of each edge, in the order of the graph's `to_frame()`."""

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


def effective_resistance(
    graph: Any,
    *,
    n_trees: int | None = None,
    rtol: float | None = None,
    method: str = "trees",
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Resistances:
    """Estimate each edge's effective resistance, without bias and with a standard error.

    Args:
        n_trees: How many spanning trees to draw.
        rtol: In place of `n_trees`, draw until the RMS relative error is this small (default 0.05).
        method: "trees", or "solve" for Laplacian solves: exact up to 6,000 nodes, and sketched
            from random currents above that.
    """
    method = checks.choice("method", method, ("trees", "solve"))
    if n_trees is not None and (rtol is not None or method == "solve"):
        raise InputError(
            f"n_trees goes with neither rtol nor {option('method', 'solve')}. Leave one of them "
            "out."
        )
    n_trees = None if n_trees is None else checks.whole("n_trees", n_trees, most=sampling.MAX_DRAWS)
    rtol = checks.number("rtol", DEFAULT_RTOL if rtol is None else rtol)
    random_seed = checks.seed(random_seed)
    graph = as_graph(graph, client=client)
    exact = method == "solve" and (graph.n_nodes <= MAX_NODES_EXACT or not graph.n_edges)
    estimator = TREES if method == "trees" else CURRENTS

    def steps(run: Run) -> Facts:
        keep_labels(run, graph)
        if exact:
            run.once("edges", _invert, graph)
            found: Facts = {"relative_error": 0.0}
        else:
            found = sampling.estimate(run, graph, estimator, random_seed, n_trees, rtol)
        return {"n_nodes": graph.n_nodes, "n_edges": graph.n_edges, "method": method, **found}

    plan = {
        "graph": graph,
        "partitions": [span.stop for span in graph.partitions],
        "method": method,
        "n_trees": n_trees,
        "rtol": rtol,
        "random_seed": random_seed,
    }
    footprint = sampling.footprint(graph, estimator, n_trees)
    if exact:
        dense = 16 * min(graph.n_nodes, 2 * graph.n_edges) ** 2
        footprint = Footprint(graph.nbytes, dense + 80 * graph.n_edges, 20 * graph.n_edges)
    return run_job(Resistances, plan, steps, footprint, out, overwrite, client)


def _invert(graph: Graph) -> Part:
    """Exact resistances, from the inverse of the grounded Laplacian."""
    from distgw.linalg.laplacian import exact_resistances

    resistance = exact_resistances(graph, *graph.edges()[0].T)
    return sampling.edge_part(upper_half(graph.csr, 0), resistance, np.zeros_like(resistance))
