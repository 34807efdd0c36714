"""The tasks that measure pairs of nodes. Pairs in different components count as 0 here."""

from functools import partial

import numpy as np

from distgw.core.arrays import Array, batches, distinct, frozen
from distgw.core.errors import StoreError
from distgw.electrical.cuts import mean_length_paths
from distgw.electrical.moments import moments_of
from distgw.electrical.random_currents import squared_voltages
from distgw.graph.csr import upper_half
from distgw.graph.graph import Graph
from distgw.linalg.dense import resistance_matrix
from distgw.linalg.laplacian import COLUMNS_PER_SOLVE, laplacian_solver
from distgw.runtime import Part, Store, held
from distgw.trees.spanning import draw_trees
from distgw.trees.tree_paths import heavy_paths, path_lengths

SITE_RTOL, CLOSE_SHARE = 1e-9, 1e-6
"""A pair's relative error is at most `SITE_RTOL` over the root of its share of the resistance to
the ground. So six digits are sure."""


def drawn(graph: Graph, store: Store, metric: str, random_seed: int, draws: range) -> Part:
    """The moments of each pair's samples."""
    pairs = stored_pairs(graph, store)
    if metric == "resistance":
        return moments_of(squared_voltages(graph, random_seed, draws, pairs)).part()
    has_lengths = graph.weighted and metric != "partition"
    prepare = partial(mean_length_paths, graph) if has_lengths else heavy_paths
    trees = (prepare(parent) for parent in draw_trees(graph, random_seed, draws))
    scale = upper_half(graph.csr, 0).weights if metric == "stretch" and graph.weighted else 1.0
    return moments_of(scale * path_lengths(paths, *pairs) for paths in trees).part()


def from_matrix(graph: Graph, store: Store) -> Part:
    """Exact resistances in a small graph."""
    with np.errstate(over="ignore"):
        return {"term": resistance_matrix(graph.csr)[stored_pairs(graph, store)]}


def solved_pairs(graph: Graph, store: Store, span: range) -> Part:
    """Exact resistances of some of the pairs by a solve for each, and 0 for the others."""
    sources, targets = stored_pairs(graph, store)
    term, some = np.zeros(len(sources)), slice(span.start, span.stop)
    term[some] = laplacian_solver(graph).resistances(sources[some], targets[some])
    return {"term": term}


def solved_sites(graph: Graph, store: Store, span: range) -> Part:
    """The terms that some of the `sites_of` the pairs add to their resistances, by a solve each.

    Let a unit current flow from a site to the ground. The voltage from that site to another, plus
    the same with their roles swapped, is their resistance. Neither term is negative.
    """
    pairs, solver = stored_pairs(graph, store), laplacian_solver(graph)
    (term, to_ground), all_sites = np.zeros((2, len(pairs[0]))), sites_of(*pairs)
    for group in batches(span.stop, COLUMNS_PER_SOLVE, span.start):
        sites = all_sites[group.start : group.stop]
        currents = np.zeros((graph.n_nodes, len(sites)))
        currents[sites, np.arange(len(sites))] = 1
        potentials = solver.solve(currents, SITE_RTOL)
        for near, far in (pairs, pairs[::-1]):
            which = np.flatnonzero(np.isin(near, sites) & (near != far))
            column = np.searchsorted(sites, near[which])
            term[which] += potentials.drops(near[which], far[which])[np.arange(len(which)), column]
            to_ground[which] += potentials.energy[column]
    return {"term": term, "to_ground": to_ground}


def resolved(graph: Graph, store: Store, resistance: Array, to_ground: Array) -> Array:
    """The sums of `solved_sites`, solved anew for pairs that are far nearer than the ground."""
    sources, targets = stored_pairs(graph, store)
    close = np.flatnonzero(resistance < CLOSE_SHARE * to_ground)
    if len(close):
        resistance[close] = laplacian_solver(graph).resistances(sources[close], targets[close])
    return resistance


def sites_of(sources: Array, targets: Array) -> Array:
    """The distinct nodes of some pairs, sorted."""
    return distinct(np.concatenate([sources, targets]))


def stored_pairs(graph: Graph, store: Store) -> tuple[Array, Array]:
    def load() -> tuple[Array, Array]:
        sources, targets = (store.read("pairs", 0, end) for end in ("source", "target"))
        targets = np.where(store.read("pairs", 0, "component_size") > 0, targets, sources)
        if any(((end < 0) | (end >= graph.n_nodes)).any() for end in (sources, targets)):
            raise StoreError("The stored pairs name nodes that their graph does not have.")
        return sources, frozen(targets)

    return held(store, "pairs", "ends", load)
