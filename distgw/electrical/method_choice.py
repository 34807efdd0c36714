"""Which way to the resistances of all edges is sound for a graph, and cheapest."""

from typing import TypedDict

import numpy as np

from distgw.electrical import sampling
from distgw.electrical.draw_batches import FIRST_BATCH
from distgw.electrical.estimators import CONDITIONING, CURRENTS, CUTS
from distgw.graph.graph import Graph
from distgw.linalg.dense import dense_seconds
from distgw.linalg.laplacian import solve_seconds
from distgw.runtime import Footprint, Size
from distgw.trees.sampler import is_moderate, sampler_of

MAX_NODES_EXACT = 6000

MAX_DISPERSION = 3.0
"""Conditioning is sound while the mean weight times the mean of its inverse is at most this. That
is 1 for equal weights, and exp(sigma**2) for log-normal ones."""

STEP_SECONDS, CONDITIONING_SECONDS, CUTS_SECONDS = 1e-8, 1.5e-8, 1e-7
"""Roughly what a step of a walk takes, and each estimator for a tree and a node or edge."""

TREE_VARIANCE, CURRENT_VARIANCE = 0.1, 2.0
"""The typical relative variance of one sample."""

NEGLIGIBLE_SECONDS = 0.02

ESTIMATORS = {"conditioning": CONDITIONING, "cuts": CUTS, "currents": CURRENTS}


class Choice(TypedDict):
    estimator: str
    """One of `ESTIMATORS`, or "exact"."""


def exact_footprint(size: Size) -> Footprint:
    dense = 9 * size.n_nodes**2 + 1000 * size.n_nodes + 80 * size.n_edges
    return Footprint(size.graph_bytes, dense, sampling.result_bytes(size))


def is_exact_cheaper(size: Size, seconds: float) -> bool:
    """Than something that takes these seconds."""
    return (
        size.n_nodes <= MAX_NODES_EXACT
        and dense_seconds(size.n_nodes) <= seconds + NEGLIGIBLE_SECONDS
    )


def tree_seconds(
    size: Size, rtol: float, estimator: str = "conditioning", n_steps: int = 0
) -> float:
    """The time to reach `rtol` by trees whose walks take `n_steps`: by default, the least time."""
    per_edge = CUTS_SECONDS if estimator == "cuts" else CONDITIONING_SECONDS
    per_tree = n_steps * STEP_SECONDS + per_edge * (size.n_nodes + size.n_edges)
    return max(FIRST_BATCH, TREE_VARIANCE / rtol / rtol) * per_tree


def tree_estimator(graph: Graph) -> Choice:
    """The quicker estimator from trees, unless the weights would give it rare, huge samples."""
    weights = graph.csr.weights
    is_extreme = not is_moderate(weights)
    # Conditioning squares its samples, which extreme units would not survive.
    is_uneven = is_extreme or (
        len(weights) and weights.mean() * np.mean(1 / weights) > MAX_DISPERSION
    )
    return {"estimator": "cuts" if is_uneven else "conditioning"}


def cheapest(graph: Graph, rtol: float) -> Choice:
    """Trees, unless they are so slow to draw that a solve is quicker."""
    size, estimator = graph.size, tree_estimator(graph)["estimator"]
    by_trees = tree_seconds(size, rtol, estimator, sampler_of(graph).n_steps)
    by_currents = solve_seconds(size, int(min(CURRENT_VARIANCE / rtol / rtol, 1e18)))
    if is_exact_cheaper(size, min(by_trees, by_currents)):
        estimator, needed = "exact", exact_footprint(size)
    elif by_currents < by_trees:
        estimator, needed = "currents", sampling.footprint(size, CURRENTS, None)
    else:
        return {"estimator": estimator}
    needed.check_here()  # The plan's estimate was for trees.
    return {"estimator": estimator}
