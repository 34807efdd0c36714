"""Levels from features of the nodes, by average linkage at each scale.

A method's round "features" has a part for each block of columns, with an array for each scale.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from distgw.community.multiscale.levels import Draft, Search, network_of, publish, read_membership
from distgw.community.multiscale.linkage import Dendrogram, average_linkage
from distgw.community.multiscale.merging import reduced
from distgw.community.multiscale.nesting import nested_around
from distgw.community.multiscale.picking import best_of_equal_count, shortest_description
from distgw.community.multiscale.quality import adjusted_rand
from distgw.core.arrays import Array
from distgw.core.errors import StoreError
from distgw.graph.graph import Graph
from distgw.graph.quotient import count
from distgw.graph.traversal import components
from distgw.runtime import Facts, Part, Run
from distgw.wavelets.spectral.bank import operator_of


def link_and_nest(run: Run, search: Search, n_blocks: int, resolutions: Array) -> Facts:
    """`resolutions` has a value for each scale, from fine to coarse."""
    cuts = run.round("cuts", _cut_part, range(len(resolutions)), search, n_blocks)
    run.release("features")
    pick = best_of_equal_count if search.n_communities else shortest_description
    names = ("saving", "effective_count" if search.n_communities else "modularity")
    best = int(pick(*([cut["wanted"][name] for cut in cuts] for name in names)))
    counts = run.once("nest", _nest_part, search, len(cuts), best)["counts"]

    def draft(place: tuple[str, int, str], size: int, scale: int, cut: str) -> Draft:
        return Draft(place, size, cuts[scale][cut]["stability"], float(resolutions[scale]))

    picked = draft(("cuts", best, "picked"), cuts[best]["wanted"]["count"], best, "wanted")
    others = [draft(("nest", 0, str(scale)), size, scale, "own") for scale, size in counts]
    summary = publish(run, search.graph, [*others, picked], picked)
    run.release("cuts", "nest")
    return summary


def read_features(search: Search, n_blocks: int, scale: int) -> Array:
    features = np.hstack([search.store.read("features", i, str(scale)) for i in range(n_blocks)])
    if len(features) != search.graph.n_nodes:  # Kernels check no bounds.
        raise StoreError(f"The features in {search.store.url} are not those of the graph's nodes.")
    return features


def without_null_space(graph: Graph, signals: Array) -> Array:
    """The signals less each component's zero-frequency part, which no wavelet has."""
    root, label = operator_of(graph, "normalized").root, components(graph.csr).label
    volume = np.bincount(label, root**2)
    means = np.column_stack([np.bincount(label, root * signal) / volume for signal in signals.T])
    return np.asarray(signals - root[:, None] * means[label])


def _cut_part(search: Search, n_blocks: int, scale: int) -> Part:
    """One scale's own partition, and the wanted one. Each half of the signals checks them."""
    features = read_features(search, n_blocks, scale)
    trees = [
        average_linkage(search.graph.csr, part) for part in (features, *np.hsplit(features, 2))
    ]
    own = wanted = [_own_cut(search, tree) for tree in trees]
    if search.n_communities:
        wanted = [_cut_into(search.graph, tree, search.n_communities) for tree in trees]
    fit = search.fit(wanted[0])
    return {
        "membership": own[0],
        "picked": wanted[0],
        "own": {"stability": adjusted_rand(*own[1:])},
        "wanted": {
            "stability": adjusted_rand(*wanted[1:]),
            "count": count(wanted[0]),
            "effective_count": fit.effective_count,
            "saving": fit.saving,
            "modularity": fit.modularity,
        },
    }


def _own_cut(search: Search, tree: Dendrogram) -> Array:
    """At the widest gap, unless the graph is better left in its components, as a star is."""
    cuts = tree.after(len(tree.ends)), tree.at_widest_gap()
    return max(cuts, key=lambda cut: search.fit(cut).modularity)


def _cut_into(graph: Graph, tree: Dendrogram, n_communities: int) -> Array:
    """Small components would use up the count, so they are set aside and then merged in."""
    membership = tree.after(max(len(tree.ends) + 1 - n_communities, 0))
    return reduced(network_of(graph), membership, n_communities, 1 / (graph.strength.sum() or 1))


def _nest_part(search: Search, n_scales: int, best: int) -> Iterator[tuple[str, Any]]:
    places = [("cuts", best, "picked"), *(("cuts", i, "membership") for i in range(n_scales))]
    picked, *others = (read_membership(search.store, search.graph, place) for place in places)
    counts = []
    for scale, membership in nested_around(picked, others):
        yield str(scale), membership
        counts.append([scale, count(membership)])
    yield "counts", counts
