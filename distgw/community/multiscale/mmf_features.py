"""Communities from the wavelets of several randomized factorizations (MMF).

A node's features are its values in random sums of low-frequency wavelets. One factorization cuts
the graph at arbitrary places, so the features are smoothed, and pooled over factorizations.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np

from distgw.community.multiscale.default_method import scan_and_nest
from distgw.community.multiscale.features import link_and_nest, read_features, without_null_space
from distgw.community.multiscale.levels import Search
from distgw.community.multiscale.linkage import arc_products, unit_rows
from distgw.core.arrays import Array, frozen
from distgw.core.errors import StoreError
from distgw.core.options import Between, Count, Options, Probability
from distgw.core.random import generator, stream
from distgw.factorization.factors import Transform, stored_factors
from distgw.factorization.matrix import laplacian_of
from distgw.factorization.mmf import DROPS, MAX_ROTATED, Drop
from distgw.factorization.single_task import factorize
from distgw.factorization.stage import Settings, entry_budget
from distgw.graph.csr import strengths
from distgw.graph.graph import Graph
from distgw.graph.quotient import Quotient
from distgw.graph.traversal import components
from distgw.linalg.chebyshev import SIGNALS_PER_PASS, expansion, filtered
from distgw.runtime import Facts, Part, Run, Size, Store
from distgw.wavelets.spectral.bank import filter_bytes, operator_of

N_LINKAGE_SCALES = 6
SMOOTHING_STEPS = 10
MIN_WEIGHT = 0.2
"""What is left of an edge between unrelated nodes, so that components stay whole."""


class Ensemble(Options):
    n_reps: Count = 8
    k: Annotated[int, Between(2, MAX_ROTATED)] = 2
    f_drop: Probability = 0.5
    t_drop: Drop = "loss"
    clustering: Literal["louvain", "linkage"] = "louvain"

    @property
    def n_scales(self) -> int:
        return N_LINKAGE_SCALES if self.clustering == "linkage" else 1

    def task_bytes(self, size: Size) -> int:
        n_entries = 2 * size.n_edges if self.k == 2 else entry_budget(2 * size.n_edges)
        rotations, features = 16 * (self.k + 2) ** 2, 12 * SIGNALS_PER_PASS * self.n_reps
        per_node = 600 + rotations + features
        return 48 * n_entries + per_node * size.n_nodes + filter_bytes(size, 3)

    def stored_bytes(self, size: Size) -> int:
        return 4 * SIGNALS_PER_PASS * self.n_reps * self.n_scales * size.n_nodes + 16 * size.n_edges

    def settings(self, random_seed: int, rep: int) -> Settings:
        return Settings(
            core_size=1,
            k=self.k,
            n_drop=min(max(round(self.f_drop * self.k), 1), self.k - 1),
            rule=DROPS[self.t_drop],
            random_seed=int(stream(random_seed, "factorization", rep)),
        )


def factorized_levels(run: Run, search: Search, ensemble: Ensemble) -> Facts:
    run.round("features", _feature_part, range(ensemble.n_reps), search, ensemble)
    if ensemble.clustering == "linkage":
        return link_and_nest(run, search, ensemble.n_reps, _cutoffs(search.graph, ensemble))
    run.once("weights", _weight_part, search, ensemble.n_reps)
    run.release("features")
    summary = scan_and_nest(run, search._replace(guide=_reweighted))
    run.release("weights")
    return summary


def _cutoffs(graph: Graph, ensemble: Ensemble) -> Array:
    """How many of the lowest-frequency wavelets each scale uses, from fine to coarse."""
    return np.asarray(np.geomspace(max(graph.n_nodes / 4, 4), 4, ensemble.n_scales))


def _feature_part(search: Search, ensemble: Ensemble, rep: int) -> Iterator[tuple[str, Any]]:
    graph, settings = search.graph, ensemble.settings(search.random_seed, rep)
    factors = stored_factors(factorize(laplacian_of(graph, "normalized"), settings), settings.k)
    wavelets = Transform(*(factors[name] for name in Transform._fields))
    n_components = len(components(graph.csr).starts) - 1
    # Each component has a constant among the lowest, which says nothing of what is inside it.
    rank = np.argsort(np.argsort(factors["frequencies"], kind="stable")) - n_components
    noise = generator(search.random_seed, "features", rep).normal(
        size=(graph.n_nodes, SIGNALS_PER_PASS)
    )
    walk = expansion(
        lambda eigenvalue: (1 - 0.75 * eigenvalue) ** SMOOTHING_STEPS, SMOOTHING_STEPS, 2
    )
    for scale, cutoff in enumerate(_cutoffs(graph, ensemble)):
        signals = without_null_space(graph, wavelets.synthesize(noise * (rank < cutoff)[:, None]))
        smooth = filtered(operator_of(graph, "normalized"), walk, signals)[0]
        yield str(scale), smooth.astype(np.float32)


def _weight_part(search: Search, n_reps: int) -> Part:
    """Each arc's weight, scaled by the correlation between its ends."""
    links = search.graph.csr
    correlations = arc_products(links, unit_rows(read_features(search, n_reps, 0)))
    factors = np.maximum(correlations, 0) + MIN_WEIGHT
    return {"weights": factors * links.weights if search.graph.weighted else factors}


def _reweighted(store: Store, graph: Graph) -> Quotient:
    links = graph.csr._replace(weights=store.read("weights", 0, "weights"))
    if links.weights.shape != links.neighbors.shape or not (links.weights > 0).all():
        raise StoreError(f"The weights in {store.url} are not those of the graph's edges.")
    return Quotient(links, frozen(strengths(links)))
