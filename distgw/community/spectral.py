"""Tremblay and Borgnat's method: "Graph Wavelets for Multiscale Community Mining".

Nodes belong together at a scale if the wavelets centred on them are correlated. Filtering a few
random signals estimates all those correlations at once.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from distgw.community.levels import Draft, Search, network_of, publish, read_membership
from distgw.community.partitions.counting import reduced
from distgw.community.partitions.ladder import best_level
from distgw.community.partitions.linkage import Dendrogram, average_linkage
from distgw.community.partitions.nesting import nested_around
from distgw.community.partitions.quality import adjusted_rand
from distgw.community.partitions.quotient import count
from distgw.core.arrays import Array
from distgw.core.random import generator
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.runtime.job import Job
from distgw.storage.store import Facts, Part
from distgw.wavelets.spectral.bank import operator_of
from distgw.wavelets.spectral.chebyshev import LANES, damped, expansion, filtered

N_SCALES, N_BLOCKS, ORDER = 12, 4, 100
LOWEST_FREQUENCY = 0.01
"""Polynomials of our order cannot tell lower eigenvalues apart."""


def spectral_levels(job: Job, search: Search) -> Facts:
    spectrum = job.once("spectrum", _spectrum_part, search)
    job.run("features", _feature_part, range(N_BLOCKS), search, spectrum)
    cuts = job.run("cuts", _cut_part, range(N_SCALES), search)
    job.release("spectrum", "features")
    best = best_level(*([cut["wanted"][name] for cut in cuts] for name in ("saving", "modularity")))
    counts = job.once("nest", _nest_part, search, best)["counts"]
    resolutions = 1 / _scales(spectrum)

    def draft(place: tuple[str, int, str], size: int, scale: int, cut: str) -> Draft:
        return Draft(place, size, cuts[scale][cut]["stability"], float(resolutions[scale]))

    picked = draft(("cuts", best, "picked"), cuts[best]["wanted"]["count"], best, "wanted")
    others = [draft(("nest", 0, str(scale)), size, scale, "own") for scale, size in counts]
    summary = publish(job, search.graph, [*others, picked], picked)
    job.release("cuts", "nest")
    return summary


def _scales(spectrum: Facts) -> Array:
    return np.asarray(np.geomspace(1 / spectrum["second"], 1 / spectrum["second"] ** 2, N_SCALES))


def _band_pass(scaled: Array, spectrum: Facts) -> Array:
    """It rises as a square, and falls tenfold between the second and third eigenvalues."""
    from scipy.interpolate import CubicHermiteSpline

    end, decay = 1 / spectrum["second"], 1 / np.log10(spectrum["third"] / spectrum["second"])
    middle = CubicHermiteSpline([1, end], [1, 1], [2, -decay / end])
    falling = (end / np.maximum(scaled, end)) ** decay
    return np.where(scaled < 1, scaled**2, np.where(scaled < end, middle(scaled), falling))


def _without_null_space(graph: Graph, signals: Array) -> Array:
    """The signals less each component's zero-frequency part, which no wavelet has."""
    root, label = operator_of(graph, "normalized").root, components(graph.csr).label
    volume = np.bincount(label, root**2)
    means = np.column_stack([np.bincount(label, root * signal) / volume for signal in signals.T])
    return np.asarray(signals - root[:, None] * means[label])


def _spectrum_part(search: Search) -> Part:
    """The two lowest eigenvalues above zero, by subspace iteration, within the method's range."""
    graph, operator = search.graph, operator_of(search.graph, "normalized")
    basis = generator(search.random_seed, "spectrum").normal(size=(graph.n_nodes, LANES))
    lazy_walk = expansion(lambda eigenvalue: (1 - eigenvalue / 2) ** 30, 30, 2)
    for _ in range(5):
        basis = np.linalg.qr(_without_null_space(graph, filtered(operator, lazy_walk, basis)[0])).Q
    estimates = np.linalg.eigvalsh(basis.T @ filtered(operator, np.ones((1, 2)), basis)[0])
    second, third = [*estimates[estimates > 1e-9], 1, 1][:2]
    second = np.clip(second, LOWEST_FREQUENCY, 0.9)
    return {"second": second, "third": np.clip(third, 1.02 * second, 3 * second)}


def _feature_part(search: Search, spectrum: Facts, block: int) -> Iterator[tuple[str, Any]]:
    graph = search.graph
    noise = generator(search.random_seed, "features", block).normal(size=(graph.n_nodes, LANES))
    filters = expansion(lambda at: _band_pass(np.outer(_scales(spectrum), at), spectrum), 4096, 2)
    polynomials, signals = damped(filters[:, : ORDER + 1]), _without_null_space(graph, noise)
    for scale, band in enumerate(filtered(operator_of(graph, "normalized"), polynomials, signals)):
        yield str(scale), band.astype(np.float32)


def _cut_part(search: Search, scale: int) -> Part:
    """One scale's own partition, and the wanted one. Each half of the signals checks them."""
    features = np.hstack([search.store.read("features", i, str(scale)) for i in range(N_BLOCKS)])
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


def _nest_part(search: Search, best: int) -> Iterator[tuple[str, Any]]:
    places = [("cuts", best, "picked"), *(("cuts", i, "membership") for i in range(N_SCALES))]
    picked, *others = (read_membership(search.store, search.graph, place) for place in places)
    counts = []
    for scale, membership in nested_around(picked, others):
        yield str(scale), membership
        counts.append([scale, count(membership)])
    yield "counts", counts
