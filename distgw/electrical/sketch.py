"""Points whose squared distances are effective resistances, in expectation."""

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.simd import LANES
from distgw.electrical.estimators import CURRENTS, random_potentials
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.runtime import Client, Facts, Footprint, Part, Result, Run
from distgw.runtime.run import run_job


class Sketch(Result):
    """Each node's potential under random currents. The relative error is sqrt(2 / n_probes)."""

    @property
    def nbytes(self) -> int:
        return int(8 * self.summary["n_nodes"] * self.summary["n_probes"])

    def resistance(self, a: Array, b: Array) -> Array:
        """Between two arrays of node positions: infinite across components."""
        points = self.derived("points", lambda: np.hstack(self.parts("probes", "potentials")))
        component = self.derived("component", lambda: self.store.read("components", 0, "label"))
        voltages = points[a] - points[b]
        mean = np.einsum("ij,ij->i", voltages, voltages) / points.shape[1]
        return np.where(component[a] == component[b], mean, np.inf)


def resistance_sketch(graph: Graph, n_probes: int, *, random_seed: int, client: Client) -> Sketch:
    def steps(run: Run) -> Facts:
        run.once("components", _label_components, graph)
        run.round("probes", _probe, batches(n_probes, LANES), graph, random_seed)
        return {"n_nodes": graph.n_nodes, "n_probes": n_probes}

    plan = {"graph": graph, "n_probes": n_probes, "random_seed": random_seed}
    column = 8 * graph.n_nodes
    footprint = Footprint(
        CURRENTS.prepared_bytes(graph.size), 4 * LANES * column, n_probes * column
    )
    return run_job(Sketch, plan, steps, footprint, None, False, client)


def _label_components(graph: Graph) -> Part:
    return {"label": components(graph.csr).label}


def _probe(graph: Graph, random_seed: int, draws: range) -> Part:
    if not graph.n_edges:
        return {"potentials": np.zeros((graph.n_nodes, len(draws)))}
    return {"potentials": np.column_stack(list(random_potentials(graph, random_seed, draws)))}
