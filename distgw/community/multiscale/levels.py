"""What the methods share: their tasks' inputs, and the last round, which scores the levels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from distgw.community.multiscale.component_table import ComponentTable
from distgw.community.multiscale.overlaps import outside_shares
from distgw.community.multiscale.quality import Fit
from distgw.community.multiscale.resolution_scan import ResolutionScan
from distgw.community.multiscale.tempering import tempered
from distgw.core.arrays import Array
from distgw.core.errors import StoreError
from distgw.core.random import generator
from distgw.graph.graph import Graph
from distgw.graph.quotient import Quotient, count, singletons
from distgw.runtime import Facts, Part, Run, Store, held


class Prepared(NamedTuple):
    """The network that is searched, and its components."""

    network: Quotient
    table: ComponentTable


class Search(NamedTuple):
    """What the tasks share."""

    store: Store
    graph: Graph
    n_communities: int | None
    random_seed: int
    guide: Callable[[Store, Graph], Quotient] | None = None
    """Gives the edges other weights to search by. Published scores use the graph's own."""
    is_tempered: bool = False

    @property
    def variant(self) -> int:
        """The part of the round "scan" that is this search's."""
        return int(self.is_tempered)

    def prepared(self) -> Prepared:
        return held(self.store, "scan", (self.variant, self.guide), self._prepare)

    def resolution_scan(self, purpose: str) -> ResolutionScan:
        return ResolutionScan(*self.prepared(), generator(self.random_seed, "communities", purpose))

    def scanned(self, scale: int) -> Array:
        return read_membership(self.store, self.graph, ("scan", self.variant, str(scale)))

    def fit(self, membership: Array) -> Fit:
        return Fit.of(network_of(self.graph), membership)

    def _prepare(self) -> Prepared:
        if self.is_tempered:
            network = tempered(self._replace(is_tempered=False).prepared().network)
        else:
            network = self.guide(self.store, self.graph) if self.guide else network_of(self.graph)
        if self.n_communities:  # The count is for the whole graph, so its components share a scale.
            return Prepared(network, ComponentTable.as_one(network))
        component = network.connected(np.zeros(self.graph.n_nodes, np.int32))
        return Prepared(network, ComponentTable.of(network, component))


class Draft(NamedTuple):
    """A partition that an earlier round has stored, and what is known of it."""

    place: tuple[str, int, str]
    """Its round, part and array."""
    n_communities: int
    stability: float | None
    resolution: float
    """Higher for finer levels, in the method's own unit."""


def network_of(graph: Graph) -> Quotient:
    return Quotient(graph.csr, graph.strength)


def read_membership(store: Store, graph: Graph, place: tuple[str, int, str]) -> Array:
    """A stored partition. Kernels check no bounds, so it is checked here."""
    membership = store.read(*place)
    if store.url and not (
        (membership.dtype, membership.shape) == (np.int32, (graph.n_nodes,))
        and membership.view(np.uint32).max() < graph.n_nodes
        and np.bincount(membership).all()
    ):
        raise StoreError(f"The array {place} in {store.url} is not a partition of the graph.")
    return membership


def publish(run: Run, graph: Graph, drafts: Sequence[Draft], picked: Draft) -> Facts:
    """Store nested partitions as the levels, and return the summary."""
    # Nested partitions of equal count are equal: each is listed once, where it is most stable.
    distinct = {
        draft.n_communities: draft for draft in sorted(drafts, key=lambda d: d.stability or 0)
    }
    counts = sorted(distinct)
    ordered = [distinct[each] for each in counts]
    levels = run.round("levels", _level_part, ordered, run.store, graph, picked.n_communities)
    level = counts.index(picked.n_communities)
    shown = {name: levels[level][name] for name in ("n_communities", "stability", "modularity")}
    return {"n_nodes": graph.n_nodes, **shown, "level": level, "n_levels": len(levels)}


def _level_part(store: Store, graph: Graph, picked_count: int, draft: Draft) -> Part:
    membership = _largest_first(read_membership(store, graph, draft.place))
    cut, overlaps = None, dict[str, Array]()
    if draft.n_communities == picked_count:
        cut, overlaps = outside_shares(network_of(graph), membership)
    network = network_of(graph)
    fit = Fit.of(
        network, membership, graph.derived("as one", lambda: ComponentTable.as_one(network)), cut
    )
    return {
        "membership": membership,
        "n_communities": count(membership),
        "stability": draft.stability,
        "modularity": fit.modularity,
        "bits_saved": fit.saving,
        "resolution": draft.resolution,
        **overlaps,
    }


def _largest_first(membership: Array) -> Array:
    number = np.empty(count(membership), np.int32)
    number[np.argsort(-np.bincount(membership), kind="stable")] = singletons(len(number))
    return number[membership]
