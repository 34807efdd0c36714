"""Classes or real values for all nodes, from those of a few."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeAlias, cast, get_args

import pandas as pd

from distgw.core.arrays import Array, batches
from distgw.core.errors import InputError, option
from distgw.core.options import Between, Given, Positive, Seed
from distgw.factorization.result import Factorization
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.types import GraphLike, SignalLike
from distgw.io.convert import input_graph
from distgw.linalg.laplacian import COLUMNS_PER_SOLVE, held_solver_bytes, solve_bytes
from distgw.propagation import labelling
from distgw.propagation.gaussian_process import (
    DiffusionKernel,
    GaussianProcess,
    KernelName,
    choose_kernel,
    measure_variance,
)
from distgw.propagation.known_labels import Known, as_known
from distgw.propagation.smoothers import Harmonic, Smoother, TreeVotes
from distgw.runtime import Client, Facts, Footprint, Location, Plan, Run, Size, method, plan_of
from distgw.wavelets.haar.bases import Bases
from distgw.wavelets.haar.build import tree_wavelets

PropagationMethod: TypeAlias = Literal["centered", "harmonic", "regularized", "diffusion", "trees"]
LabelKind: TypeAlias = Literal["classes", "values"]

KERNEL_NAMES = get_args(KernelName)
CENTERINGS = {"centered": "mean score", "regularized": "known share", "diffusion": "known share"}
DEFAULT_SCALE, DEFAULT_NOISE = 10.0, 1.0
MAX_PARTS = 64


class Propagation(NodeResult):
    """A label for each node. In a component with no known node, the labels are missing.

    Attributes
    ----------
    labels : Series
        Each node's class or value.
    confidence : ndarray of float64
        For each node, from 0 to 1.

    Examples
    --------
    >>> found = dg.propagate([(0, 1), (1, 2)], {0: 10.0, 2: 20.0})
    >>> found.labels.round(6).tolist()
    [10.0, 15.0, 20.0]
    """

    dimensions: ClassVar = {
        "labels/code": ("node",),
        "labels/value": ("node",),
        "labels/confidence": ("node",),
        "labels/classes": ("class",),
    }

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


class PropagationPlan(Plan[Propagation]):
    method: PropagationMethod
    kind: LabelKind | None
    basis: Given | None
    scale: Annotated[float, Between(0, 1e9)] | None
    noise: Positive | None
    random_seed: Seed

    revision: ClassVar = 2

    def check(self) -> None:
        if self.method in KERNEL_NAMES:
            self.fill(scale=self.scale or DEFAULT_SCALE, noise=self.noise or DEFAULT_NOISE)
        elif self.scale or self.noise:
            raise InputError(
                f"{option('scale')} and {option('noise')} go with "
                f"{option('method', 'regularized')} or {option('method', 'diffusion')}."
            )
        elif self.basis and self.method != "trees":
            raise InputError(
                f"{option('method', self.method)} uses no basis. Choose another, or leave it out."
            )

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        if self.method != "trees" or self.basis:
            return {}
        return {"basis": plan_of(tree_wavelets, random_seed=self.random_seed)}

    def size(self, graph: Graph, known: Known, basis: Bases | Factorization | None = None) -> Size:
        return graph.size._replace(
            n_queries=1 if known.classes is None else len(known.classes),
            n_bases=len(basis) if isinstance(basis, Bases) else 0,
            other_bytes=32 * basis.core_size**2 if isinstance(basis, Factorization) else 0,
        )

    def footprint(self, size: Size) -> Footprint:
        prepared, smoothing = self._smoother_bytes(size)
        return Footprint(
            shared=size.graph_bytes + 40 * size.n_nodes + prepared,
            task=smoothing + (40 + 12 * self._n_columns) * size.n_nodes,
            result=24 * size.n_nodes,
            intermediate=20 * size.n_nodes * len(self._parts(size.n_queries)),
        )

    def identity(self, **inputs: Any) -> Facts:
        return {name: value for name, value in (vars(self) | inputs).items() if name != "kind"}

    def rounds(
        self, run: Run, graph: Graph, known: Known, basis: Bases | Factorization | None = None
    ) -> Facts:
        keep_labels(run, graph)
        smoother = self._smoother(run, graph, basis)
        shared = (graph, run.store, smoother, known)
        if known.classes is None:
            what: Facts = {"labels_are": "values", "n_classes": None}
            found = run.once("labels", labelling.estimate_values, *shared)
        else:
            what = {"labels_are": "classes", "n_classes": len(known.classes)}
            parts, centering = self._parts(len(known.classes)), CENTERINGS.get(self.method)
            run.round("scores", labelling.score_classes, parts, *shared, centering)
            found = run.once("labels", labelling.elect, run.store, len(parts), known)
            run.release("scores")
        if isinstance(smoother, GaussianProcess):
            what["noise_variance"] = smoother.noise_variance
        sizes = {"n_nodes": graph.n_nodes, "n_known": len(known.nodes), **found}
        return {"method": self.method, **what, **sizes}

    def _smoother(self, run: Run, graph: Graph, basis: Any) -> Smoother:
        if not (self.scale and self.noise):
            return TreeVotes(basis) if self.method == "trees" else Harmonic()
        kernel = choose_kernel(cast(KernelName, self.method), self.scale, basis)
        found = run.once("variance", measure_variance, graph, run.store, kernel, self.random_seed)
        run.unload("nodes")
        return GaussianProcess(kernel, self.noise * found["variance"])

    def _smoother_bytes(self, size: Size) -> tuple[float, float]:
        """What a process prepares, and what a task takes to extend one group of columns."""
        table = 8 * size.n_nodes * self._n_columns
        if self.method == "trees":
            n_bases = size.n_bases or plan_of(tree_wavelets).result_size(size).n_bases
            return 9 * n_bases * size.n_nodes, 3 * table + 50 * size.n_nodes
        if self.basis:
            return 200 * size.n_nodes + size.other_bytes, 12 * table
        if self.method == "diffusion":
            return 24 * size.n_nodes + 16 * size.n_edges * size.weighted, 15 * table
        if self.method == "regularized":
            grounded = Size(size.n_nodes, size.n_edges + size.n_nodes, weighted=True)
            prepared = grounded.graph_bytes + held_solver_bytes(grounded)
            return prepared, solve_bytes(size, self._n_columns) + 2 * table
        return held_solver_bytes(size), solve_bytes(size, self._n_columns)

    @property
    def _n_columns(self) -> int:
        is_series = self.method == "diffusion" and not self.basis
        return DiffusionKernel.n_columns if is_series else COLUMNS_PER_SOLVE

    def _parts(self, n_classes: int) -> list[range]:
        groups_per_part = n_classes // (self._n_columns * MAX_PARTS) + 1
        return batches(n_classes, self._n_columns * groups_per_part)


@method(PropagationPlan)
def propagate(
    graph: GraphLike,
    known: SignalLike,
    *,
    method: PropagationMethod = "centered",
    kind: LabelKind | None = None,
    basis: Bases | Factorization | None = None,
    scale: float | None = None,
    noise: float | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Propagation:
    """Extend the known labels to every node that is connected to one.

    Parameters
    ----------
    $graph
    known : SignalLike
        A dictionary, Series, table or file by node, or a list with None or NaN for gaps.
    method : {"centered", "harmonic", "regularized", "diffusion", "trees"}, default "centered"
        "harmonic" gives each node the weighted mean of its neighbours, by an exact solve.
        Where labels are few, "centered" then takes each class's mean score off, so that none takes
        over. "regularized" and "diffusion" are Gaussian processes with those kernels. "trees" is
        a vote among tree wavelet bases.
    kind : {"classes", "values"}, optional
        By default floats are values, as are a file's fractions, and all else is classes.
    basis : Bases or Factorization, optional
        For "trees", the bases to use in place of 32 new ones. For a Gaussian process, an MMF whose
        approximation is to take the Laplacian's place.
    scale : float, optional
        How far a kernel reaches, as in (I + scale L)^-1 or exp(-scale L) for the normalized
        Laplacian L. The default is 10.
    noise : float, optional
        The variance of a known label's error, over the kernel's mean variance. The default is 1.
    $random_seed
    $out
    $client

    Returns
    -------
    Propagation
        A label and a confidence for each node.

    Examples
    --------
    >>> dg.propagate([(0, 1), (1, 2), (2, 3)], {0: "red", 3: "blue"}).labels.tolist()
    ['red', 'red', 'blue', 'blue']
    """
    plan = PropagationPlan(method, kind, cast(Any, basis), scale, noise, random_seed)
    graph = input_graph(graph, client=client)
    given = as_known(graph, known, kind)
    if basis is not None:
        _check_basis(graph, method, basis)
    elif method == "trees":
        basis = plan.make("basis", graph, client)
    return plan.run(out, overwrite, client, graph=graph, known=given, basis=basis)


def _check_basis(graph: Graph, method: str, basis: Bases | Factorization) -> None:
    wanted, maker = (Bases, "tree_wavelets") if method == "trees" else (Factorization, "mmf")
    if not (isinstance(basis, wanted) and basis.has_nodes_of(graph)):
        raise InputError(
            f"For {option('method', method)}, {option('basis')} must be {maker} of this graph."
        )
