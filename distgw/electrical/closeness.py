"""Electrical closeness: how little resistance lies between a node and the rest of its component.

With the lengths of `cuts`, a random tree's paths estimate the resistances of all pairs at once,
and every node's sum of them takes one pass over the tree. So no Laplacian is solved.
"""

import math
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.core.options import Positive, Seed
from distgw.electrical import cuts
from distgw.electrical import method_choice as choice
from distgw.electrical.draw_batches import DrawBatch, draw_batches, tasks_per_batch
from distgw.electrical.edge_result import drawing_of
from distgw.electrical.estimators import component_sizes
from distgw.electrical.moments import moments_of, pooled, stored_moments
from distgw.electrical.sampling import check_finite
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, keep_labels
from distgw.graph.traversal import components
from distgw.graph.types import GraphLike, SignalLike
from distgw.io.convert import input_graph
from distgw.linalg.dense import resistance_matrix
from distgw.plot.networks import network
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, Store, method
from distgw.trees.spanning import draw_trees
from distgw.trees.tree_paths import heavy_paths, inverse, parent_place


class Closeness(NodeResult):
    """The electrical closeness of each node, also called current-flow or information centrality.

    Attributes
    ----------
    closeness, stderr : ndarray of float64
        Each node's closeness, which is 0 if it has no edge, and its standard error.
    kirchhoff_index : float
        The sum of the resistances of all pairs of nodes that share a component.
    relative_error : float
        The estimated root mean square of the nodes' relative errors: 0 if they are exact.

    Examples
    --------
    >>> path = dg.electrical_closeness([("a", "b"), ("b", "c")])
    >>> round(path.kirchhoff_index, 6)
    4.0
    """

    dimensions: ClassVar = {"closeness/*": ("node",)}

    @property
    def closeness(self) -> Array:
        return self.store.read("closeness", 0, "closeness")

    @property
    def stderr(self) -> Array:
        return self.store.read("closeness", 0, "stderr")

    @property
    def kirchhoff_index(self) -> float:
        return float(self.summary["kirchhoff_index"])

    @property
    def relative_error(self) -> float:
        return float(self.summary["relative_error"])

    def to_frame(self) -> pd.DataFrame:
        """One row a node: `node`, `closeness` and `stderr`."""
        return pd.DataFrame(
            {"node": self.nodes, "closeness": self.closeness, "stderr": self.stderr}
        )

    def plot(self, graph: GraphLike, *, points: SignalLike | None = None, ax: Any = None) -> Any:
        """Draw the graph at `points`, or else its `layout()`, with nodes by their closeness."""
        return network(*drawing_of(self, graph, points), self.closeness, ax)


class ClosenessPlan(Plan[Closeness]):
    rtol: Positive
    random_seed: Seed

    def footprint(self, size: Size) -> Footprint:
        column = 8 * size.n_nodes
        if self._is_exact(size):
            return choice.exact_footprint(size)._replace(result=3 * column)
        task = cuts.TASK_BYTES_PER_NODE * size.n_nodes + 4 * column
        samples = 2 * column * (tasks_per_batch(2 * column) + 2)
        return Footprint(cuts.cuts_bytes(size), task, 3 * column, samples)

    def rounds(self, run: Run, graph: Graph) -> Facts:
        keep_labels(run, graph)
        if self._is_exact(graph.size):
            return {"n_nodes": graph.n_nodes, **run.once("closeness", _exact_part, graph)}

        def run_batch(batch: DrawBatch) -> float:
            run.round(batch.round("samples"), _sample, batch.tasks, graph, self.random_seed)
            pooling = run.once(batch.round("farness"), _pool, run.store, batch)
            run.release(
                batch.round("samples"), *([batch.round("farness", back=1)] if batch.number else [])
            )
            return float(pooling["relative_error"])

        last, _ = draw_batches(run_batch, graph.size, 16 * graph.n_nodes, None, self.rtol)
        found = run.once("closeness", _sampled_part, graph, run.store, last)
        run.release(last.round("farness"))
        return {"n_nodes": graph.n_nodes, "n_trees": last.tasks[-1].stop, **found}

    def _is_exact(self, size: Size) -> bool:
        return choice.is_exact_cheaper(size, choice.tree_seconds(size, self.rtol, "cuts"))


@method(ClosenessPlan)
def electrical_closeness(
    graph: GraphLike,
    *,
    rtol: float = 0.05,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Closeness:
    """For each node, one over its mean effective resistance to the other nodes of its component.

    It is estimated from random spanning trees, or computed exactly where that is quicker.

    Parameters
    ----------
    $graph
    rtol : float, default 0.05
        Trees are drawn until the RMS relative error is this small.
    $random_seed
    $out
    $client

    Returns
    -------
    Closeness
        Each node's closeness with its standard error, and the Kirchhoff index.

    Examples
    --------
    >>> dg.electrical_closeness([("a", "b"), ("b", "c")]).closeness.round(3)
    array([0.667, 1.   , 0.667])
    """
    plan = ClosenessPlan(rtol, random_seed)
    return plan.run(out, overwrite, client, graph=input_graph(graph, client=client))


def _exact_part(graph: Graph) -> Part:
    component = components(graph.csr).label
    with np.errstate(over="ignore"):
        farness = resistance_matrix(graph.csr).sum(axis=1, where=component[:, None] == component)
    return _closeness_part(graph, farness, np.zeros_like(farness)) | {"relative_error": 0.0}


def _sample(graph: Graph, random_seed: int, draws: range) -> Part:
    """The moments of each node's *farness*: the sum of its resistances."""

    def farness(parent: Array) -> Array:
        paths = heavy_paths(parent)
        return _path_sums(paths.links, cuts.inverse_cuts(graph, paths))[paths.place]

    return moments_of(map(farness, draw_trees(graph, random_seed, draws))).part()


@kernel
def _path_sums(links: Array, lengths: Array) -> Array:
    """By place, the sum of the lengths of the paths to all other nodes of the same tree."""
    size, total = np.ones(len(lengths), np.int32), np.zeros(len(lengths))
    for place in range(len(lengths) - 1, -1, -1):
        above = parent_place(links, place)
        if above >= 0:
            size[above] += size[place]
            total[above] += total[place] + size[place] * lengths[place]
    for place in range(len(lengths)):
        above = parent_place(links, place)
        if above >= 0:
            # A step down takes the subtree nearer, and the rest of the tree further.
            total[place] = total[above] + (size[above] - 2 * size[place]) * lengths[place]
            size[place] = size[above]
    return total


def _pool(store: Store, batch: DrawBatch) -> Part:
    moments = stored_moments(store, batch.round("samples"), batch.tasks)
    if batch.number:
        earlier = stored_moments(
            store, batch.round("farness", back=1), [range(batch.tasks[0].start)]
        )
        moments = pooled([earlier, moments])
    return moments.part() | {"relative_error": _rms_error(moments.mean, moments.stderr)}


def _sampled_part(graph: Graph, store: Store, last: DrawBatch) -> Part:
    moments = stored_moments(store, last.round("farness"), [range(last.tasks[-1].stop)])
    part = _closeness_part(graph, moments.mean, moments.cautious_stderr)
    return part | {"relative_error": _rms_error(moments.mean, moments.stderr)}


def _closeness_part(graph: Graph, farness: Array, stderr: Array) -> Facts:
    with np.errstate(over="ignore"):
        check_finite(graph, kirchhoff_index := farness.sum() / 2)
    closeness = (component_sizes(graph) - 1) * inverse(farness)
    return {
        "closeness": closeness,
        "stderr": closeness * (stderr * inverse(farness)),
        "kirchhoff_index": float(kirchhoff_index),
    }


def _rms_error(farness: Array, stderr: Array) -> float:
    known = (farness > 0) & np.isfinite(farness)
    return math.sqrt(((stderr[known] / farness[known]) ** 2).sum() / max(known.sum(), 1))
