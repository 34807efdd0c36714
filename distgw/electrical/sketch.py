"""Points whose squared distances are effective resistances, in expectation."""

from typing import ClassVar

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.options import Count, Seed
from distgw.core.simd import LANES
from distgw.electrical.random_currents import currents_footprint, random_potentials
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.runtime import Facts, Footprint, Part, Plan, Result, Run, Size


class Sketch(Result):
    """Each node's potential under random currents. The relative error is sqrt(2 / n_probes)."""

    dimensions: ClassVar = {
        "components/label": ("node",),
        "probes/potentials": ("part", "node", "probe"),
    }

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


class SketchPlan(Plan[Sketch]):
    n_probes: Count
    random_seed: Seed

    revision: ClassVar = 2

    def footprint(self, size: Size) -> Footprint:
        solving, column = currents_footprint(size), 8 * size.n_nodes
        return Footprint(solving.shared, solving.task + 2 * LANES * column, self.n_probes * column)

    def rounds(self, run: Run, graph: Graph) -> Facts:
        run.once("components", _label_components, graph)
        run.round("probes", _probe, batches(self.n_probes, LANES), graph, self.random_seed)
        return {"n_nodes": graph.n_nodes, "n_probes": self.n_probes}


def _label_components(graph: Graph) -> Part:
    return {"label": components(graph.csr).label}


def _probe(graph: Graph, random_seed: int, draws: range) -> Part:
    groups = random_potentials(graph, random_seed, draws)
    return {"potentials": np.hstack([potentials.values for potentials in groups])}
