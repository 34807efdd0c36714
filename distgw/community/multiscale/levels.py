"""What the methods share: their tasks' inputs, and the last round, which scores the levels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from distgw.community.multiscale.quality import Fit
from distgw.community.multiscale.resolution_scan import ResolutionScan
from distgw.community.multiscale.result import MIN_SHARE
from distgw.core.arrays import Array, Ragged
from distgw.core.errors import StoreError
from distgw.core.random import generator
from distgw.graph.graph import Graph
from distgw.graph.quotient import Quotient, count, outward_links, singletons
from distgw.runtime import Facts, Part, Run, Store


class Search(NamedTuple):
    """What the tasks share."""

    store: Store
    graph: Graph
    n_communities: int | None
    random_seed: int
    guide: Callable[[Store, Graph], Quotient] | None = None
    """Gives the edges other weights to search by. Levels are always scored on the graph's own."""

    def resolution_scan(self, purpose: str) -> ResolutionScan:
        network = self.guide(self.store, self.graph) if self.guide else network_of(self.graph)
        return ResolutionScan(network, generator(self.random_seed, "communities", purpose))

    def fit(self, membership: Array) -> Fit:
        return Fit.of(network_of(self.graph), membership)

    def read(self, round_name: str, name: object) -> Array:
        return read_membership(self.store, self.graph, (round_name, 0, str(name)))


class Draft(NamedTuple):
    """A partition that an earlier round has stored, and what is known of it."""

    place: tuple[str, int, str]
    """Its round, part and array."""
    n_communities: int
    stability: float
    resolution: float
    """Higher for finer levels, in the method's own unit."""


def network_of(graph: Graph) -> Quotient:
    return Quotient(graph.csr, graph.strength)


def read_membership(store: Store, graph: Graph, place: tuple[str, int, str]) -> Array:
    """A stored partition. Kernels check no bounds, so it is checked here."""
    membership = store.read(*place)
    if not (
        (membership.dtype, membership.shape) == (np.int32, (graph.n_nodes,))
        and membership.view(np.uint32).max() < graph.n_nodes
        and np.bincount(membership).all()
    ):
        raise StoreError(f"The array {place} in {store.url} is not a partition of the graph.")
    return membership


def publish(run: Run, graph: Graph, drafts: Sequence[Draft], picked: Draft) -> Facts:
    """Store nested partitions as the levels, and return the summary."""
    # Nested partitions of equal count are equal: each is listed once, where it is most stable.
    distinct = {draft.n_communities: draft for draft in sorted(drafts, key=lambda d: d.stability)}
    counts = sorted(distinct)
    ordered = [distinct[each] for each in counts]
    levels = run.round("levels", _level_part, ordered, run.store, graph, picked.n_communities)
    level = counts.index(picked.n_communities)
    shown = {name: levels[level][name] for name in ("n_communities", "stability", "modularity")}
    return {"n_nodes": graph.n_nodes, **shown, "level": level, "n_levels": len(levels)}


def _level_part(store: Store, graph: Graph, picked_count: int, draft: Draft) -> Part:
    membership = _largest_first(read_membership(store, graph, draft.place))
    fit = Fit.of(network_of(graph), membership)
    return {
        "membership": membership,
        "n_communities": count(membership),
        "stability": draft.stability,
        "modularity": fit.modularity,
        "bits_saved": fit.saving,
        "resolution": draft.resolution,
        **(_outside_shares(graph, membership) if draft.n_communities == picked_count else {}),
    }


def _largest_first(membership: Array) -> Array:
    number = np.empty(count(membership), np.int32)
    number[np.argsort(-np.bincount(membership), kind="stable")] = singletons(len(number))
    return number[membership]


def _outside_shares(graph: Graph, membership: Array) -> dict[str, Array]:
    """The share of each node's edge weight that goes to each community but its own."""
    links = outward_links(graph.csr, singletons(graph.n_nodes), membership)
    nodes = Ragged(links.offsets, links.neighbors).owners()
    shares = links.weights / graph.strength[nodes]
    kept = shares >= MIN_SHARE
    return {
        "nodes": nodes[kept].astype(np.int32),
        "others": links.neighbors[kept],
        "shares": shares[kept],
    }
