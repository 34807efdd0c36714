"""The tasks that measure pairs of nodes. Pairs in different components count as 0 here."""

from collections.abc import Iterable

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.errors import StoreError
from distgw.electrical.estimators import random_potentials
from distgw.graph.csr import upper_half
from distgw.graph.graph import Graph
from distgw.metrics.tree_paths import heavy_paths, path_lengths
from distgw.runtime import Part, Store, held
from distgw.trees.spanning import draw_trees


def drawn(graph: Graph, store: Store, metric: str, random_seed: int, draws: range) -> Part:
    """The mean of each pair's samples, and their sum of squares about it."""
    sources, targets = _pairs(graph, store)
    if metric == "resistance":
        potentials = random_potentials(graph, random_seed, draws)
        samples = ((each[sources] - each[targets]) ** 2 for each in potentials)
    else:
        lengths = None if metric == "partition" else graph.csr
        trees = (heavy_paths(parent, lengths) for parent in draw_trees(graph, random_seed, draws))
        samples = (path_lengths(paths, sources, targets) for paths in trees)
    scale = upper_half(graph.csr, 0).weights if metric == "stretch" and graph.weighted else 1.0
    mean, spread = _moments((1, sample, 0.0) for sample in samples)[1:]
    return {"mean": mean * scale, "spread": spread * scale**2}


def solved(graph: Graph, store: Store, dense: bool, span: range) -> Part:
    """Exact resistances, from the inverse or from a solve for each pair."""
    from distgw.linalg.laplacian import exact_resistances, grounded_solver

    sources, targets = (end[span.start : span.stop] for end in _pairs(graph, store))
    if dense:
        return {"mean": exact_resistances(graph, sources, targets)}
    resistance = np.zeros(len(span))
    for pair in np.flatnonzero(sources != targets):
        free, solver = grounded_solver(graph)
        current = (free == sources[pair]).astype(np.float64) - (free == targets[pair])
        resistance[pair] = current @ solver.solve(current)
    return {"mean": resistance}


def pooled(groups: Iterable[tuple[int, Array, Array]]) -> tuple[Array, Array]:
    """The mean and its standard error, from each group's count, mean and sum of squares."""
    count, mean, spread = _moments(groups)
    if count == 1:
        return mean, np.full_like(mean, np.nan)
    return mean, np.sqrt(spread / (count * (count - 1)))


def _moments(groups: Iterable[tuple[int, Array, Array | float]]) -> tuple[int, Array, Array]:
    """Merges groups without subtracting large sums, so equal samples have no spread at all."""
    count, mean, spread = 0, np.zeros(1), np.zeros(1)
    for added, added_mean, added_spread in groups:
        gap, share = added_mean - mean, added / (count + added)
        mean, spread = mean + share * gap, spread + added_spread + count * share * gap**2
        count += added
    return count, mean, spread


def _pairs(graph: Graph, store: Store) -> tuple[Array, Array]:
    def load() -> tuple[Array, Array]:
        sources, targets = (store.read("pairs", 0, end) for end in ("source", "target"))
        targets = np.where(store.read("pairs", 0, "component_size") > 0, targets, sources)
        if any(((end < 0) | (end >= graph.n_nodes)).any() for end in (sources, targets)):
            raise StoreError("The stored pairs name nodes that their graph does not have.")
        return sources, frozen(targets)

    return held(store, "pairs", "ends", load)
