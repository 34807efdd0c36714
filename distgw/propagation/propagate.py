"""Classes or real values for all nodes, from those of a few."""

from typing import Any

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, batches
from distgw.core.errors import InputError, option
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.io.convert import as_graph
from distgw.linalg.conjugate_gradients import COLUMNS_PER_SOLVE
from distgw.propagation import labelling
from distgw.propagation.known_labels import as_known
from distgw.propagation.smoothers import KERNELS
from distgw.runtime import Client, Facts, Footprint, Location, Run
from distgw.runtime.run import run_job

METHODS = ("centered", "harmonic", "regularized", "diffusion", "trees")
DEFAULT_SCALE, DEFAULT_NOISE, CORE_SIZE = 10.0, 1.0, 1000
MAX_PARTS = 64


class Propagation(NodeResult):
    """A label for each node. In a component with no known node, the labels are missing."""

    @property
    def labels(self) -> pd.Series:
        """By node: floats, or classes in a pandas type that has room for missing ones."""
        if self.summary["labels_are"] == "values":
            return pd.Series(self._array("value"), self.index, name="label", copy=True)
        classes, code = self._array("classes"), self._array("code")
        labels = pd.array(classes) if self.summary["n_unknown"] else pd.Series(classes).array
        return pd.Series(labels.take(code, allow_fill=True), self.index, name="label")

    @property
    def confidence(self) -> Array:
        """From 0 to 1, which known nodes have. It ranks the labels, and is not a probability."""
        return self._array("confidence")

    def to_frame(self) -> pd.DataFrame:
        """One row a node: `node`, `label` and `confidence`."""
        return self.labels.reset_index().assign(confidence=self.confidence)

    def _array(self, name: str) -> Array:
        return self.store.read("labels", 0, name)


def propagate(
    graph: Any,
    known: Any,
    *,
    method: str = "centered",
    kind: str | None = None,
    basis: Any = None,
    scale: float | None = None,
    noise: float | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Propagation:
    """Extend the known labels to every node that is connected to one.

    Args:
        known: A dictionary, Series, table or file by node, or a list with None or NaN for gaps.
        method: "harmonic" gives each node the weighted mean of its neighbours, by an exact solve.
            "centered" then picks the class that most exceeds its own mean, so that no class takes
            over when labels are few. "regularized" and "diffusion" are Gaussian processes with
            those kernels, through an MMF. "trees" is a vote among tree wavelet bases.
        kind: "classes" or "values". By default floats are values, as are a file's fractions.
        basis: The `Factorization` or `Bases` to use, in place of a core of 1000 or 32 trees.
        scale: How far a kernel reaches: (I + scale L)^-1 or exp(-scale L). The default is 10.
        noise: The variance of a known label's error, over the kernel's variance (default 1).
    """
    chosen, random_seed = _checked_method(method, scale, noise), checks.seed(random_seed)
    graph = as_graph(graph, client=client)
    given = as_known(graph, known, kind)
    basis = _checked_basis(graph, method, basis, random_seed, client)
    n_classes = 0 if given.classes is None else len(given.classes)
    pieces = batches(
        n_classes, COLUMNS_PER_SOLVE * (n_classes // (COLUMNS_PER_SOLVE * MAX_PARTS) + 1)
    )

    def steps(run: Run) -> Facts:
        keep_labels(run, graph)
        shared = (graph, basis, run.store, chosen, given)
        if n_classes:
            run.round("scores", labelling.score_classes, pieces, *shared)
            found = run.once("labels", labelling.elect, run.store, len(pieces), given)
            run.release("scores")
        else:
            found = run.once("labels", labelling.estimate_values, *shared)
        sizes = {"n_nodes": graph.n_nodes, "n_known": len(given.nodes), **found}
        what = {"labels_are": "classes" if n_classes else "values", "n_classes": n_classes or None}
        return {"method": method, **what, **sizes}

    plan = {"graph": graph, "known": given, "method": chosen, "basis": basis}
    footprint = Footprint(
        shared=graph.nbytes + 40 * graph.n_nodes,
        task=(40 * COLUMNS_PER_SOLVE + 40) * graph.n_nodes,
        result=20 * graph.n_nodes * (len(pieces) + 1),
    )
    return run_job(Propagation, plan, steps, footprint, out, overwrite, client)


def _checked_method(name: str, scale: float | None, noise: float | None) -> labelling.Method:
    if checks.choice("method", name, METHODS) in KERNELS:
        scale = checks.number("scale", DEFAULT_SCALE if scale is None else scale)
        noise = checks.number("noise", DEFAULT_NOISE if noise is None else noise)
    elif scale is not None or noise is not None:
        raise InputError(
            f"{option('scale')} and {option('noise')} go with {option('method', 'regularized')} or "
            f"{option('method', 'diffusion')}."
        )
    return labelling.Method(name, scale, noise)


def _checked_basis(graph: Graph, method: str, basis: Any, random_seed: int, client: Client) -> Any:
    if method in ("centered", "harmonic"):
        if basis is not None:
            raise InputError(
                f"{option('method', method)} uses no basis. Choose another, or leave it out."
            )
        return None
    from distgw.factorization.mmf import mmf
    from distgw.factorization.result import Factorization
    from distgw.wavelets.haar.bases import Bases
    from distgw.wavelets.haar.build import tree_wavelets

    make: Any = tree_wavelets if method == "trees" else mmf
    if basis is None:
        size = {} if method == "trees" else {"core_size": min(CORE_SIZE, graph.n_nodes)}
        return make(graph, **size, random_seed=random_seed, client=client)
    is_right_type = isinstance(basis, Bases if method == "trees" else Factorization)
    if not (is_right_type and np.array_equal(basis.nodes, graph.nodes)):
        raise InputError(
            f"For {option('method', method)}, {option('basis')} must be {make.__name__} of this "
            "graph."
        )
    return basis
