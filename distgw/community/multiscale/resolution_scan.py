"""Partitions over a range of resolutions: a scan from fine to coarse, and nested levels."""

import copy
import math
from collections.abc import Iterator

import numpy as np

from distgw.community.multiscale.component_table import ComponentTable
from distgw.community.multiscale.louvain import coarsened, louvain
from distgw.community.multiscale.moves import MAX_SWEEPS, moved
from distgw.core.arrays import Array, frozen
from distgw.graph.quotient import Quotient, common_parts, count, owner_of, singletons

LARGE, ARCS_PER_NODE = 1 << 21, 4
"""With more arcs than this, the scales are twice as far apart and get fewer sweeps. A node costs a
sweep as much as a few arcs do."""

MANY_COMMUNITIES = 1000

FAINT = 2 / 3
"""A partition that cuts this share of the weight may be no more than noise."""


class ResolutionScan:
    """Scale 0 is the finest resolution, and each next one is a constant factor lower.

    A resolution is that of modularity within each component of the `table`. The nodes' volumes are
    divided by the root of their component's, so that the resolution itself is Louvain's penalty.
    """

    def __init__(
        self, network: Quotient, table: ComponentTable, random: np.random.Generator
    ) -> None:
        self.table, self.random = table, random
        self.network = Quotient(
            network.links, frozen(network.volume / np.sqrt(table.volume)[table.row])
        )
        self.is_large = _is_large(len(network.volume), len(network.links.neighbors))
        self.scales_per_octave, self.n_sweeps = (1, 2) if self.is_large else (2, 6)
        # At a resolution of nodes / mean degree, even cliques fall apart.
        finest = (table.n_nodes**2 / table.n_arcs).max() / (16 if self.is_large else 4)
        self.top_octave = round(math.log2(max(finest, 4)))

    def resolution(self, scale: int) -> float:
        return float(2 ** (self.top_octave - scale / self.scales_per_octave))

    def shifted(self, shifts: Array) -> "ResolutionScan":
        """The scan in which each component is at a scale that is coarser by its shift."""
        scanner, factors = copy.copy(self), 2 ** (-shifts / (2 * self.scales_per_octave))
        scanner.network = self.network._replace(
            volume=frozen(self.network.volume * factors[self.table.row])
        )
        return scanner

    def scan(self, first: int = 0) -> Iterator[tuple[Array, Quotient]]:
        """Each scale's partition and quotient, down to where one ordinary edge joins any two sets.

        Each starts from the last, so it takes a few sweeps. Lowering the resolution slowly also
        avoids the early, wrong merges that trap a single run where communities are faint. On a
        large graph, single nodes move only once the number of communities has halved.
        """
        membership, quotient = self._afresh(first)
        n_when_moved = _n_linked(quotient)
        n_octaves = self.top_octave + len(self.network.links.neighbors).bit_length()
        for scale in range(first + 1, n_octaves * self.scales_per_octave + 2):
            yield membership, quotient
            if not len(quotient.links.neighbors):
                return
            resolution, merges = self.resolution(scale), self._merges(scale, quotient)
            membership = merges[membership]
            n_left = _n_linked(quotient) - (len(merges) - count(merges))
            if not self.is_large or 2 * n_left <= n_when_moved:
                membership = moved(self.network, membership, resolution, self.random, self.n_sweeps)
                quotient, n_when_moved = self.network.contracted(membership), n_left
            elif count(merges) < len(merges):
                quotient = quotient.contracted(merges)
            # A few huge, faint communities leave no trace at fine scales, and a scan may miss them.
            if (
                1 <= resolution <= 2
                and quotient.links.weights.sum() > FAINT * self.table.volume.sum()
            ):
                attempts = (membership, quotient), self._afresh(scale)
                membership, quotient = min(attempts, key=lambda each: _loss(each[1], resolution))

    def _afresh(self, scale: int) -> tuple[Array, Quotient]:
        membership = louvain(self.network, self.resolution(scale), self.random, 2 * self.n_sweeps)
        return membership, self.network.contracted(membership)

    def improved(self, membership: Array, rival: Array, scale: int) -> Array:
        """Moves the groups on which two partitions agree, which single nodes could not do."""
        parts, settling = (
            common_parts(membership, rival),
            (self.resolution(scale), self.random, MAX_SWEEPS),
        )
        groups = self.network.contracted(parts)
        joined = coarsened(groups, moved(groups, owner_of(parts, membership), *settling), *settling)
        return moved(self.network, joined[parts], *settling)

    def coarser(self, membership: Array, scales: range) -> Iterator[Array]:
        """For each of these scales, a partition that merges communities of the one before."""
        network = self.network.contracted(membership)
        for scale in scales:
            groups = self._merges(scale, network)
            if count(groups) < len(groups):
                network, membership = network.contracted(groups), groups[membership]
            yield membership

    def finer(self, membership: Array, scales: range) -> Iterator[Array]:
        """For each of these scales, a partition that splits communities of the one before."""
        network = self.network
        for scale in scales:
            network = network.inside(membership)
            membership = louvain(network, self.resolution(scale), self.random, self.n_sweeps)
            yield membership

    def _merges(self, scale: int, quotient: Quotient) -> Array:
        """Among a large graph's many communities, merged groups merge again at the next scale."""
        settings = self.resolution(scale), self.random, self.n_sweeps
        if self.is_large and len(quotient.volume) > MANY_COMMUNITIES:
            return moved(quotient, singletons(len(quotient.volume)), *settings)
        return louvain(quotient, *settings)


def most_scales(n_nodes: int, n_arcs: int) -> int:
    """About as many as a scan goes through: more for a long, thin graph than for a dense one."""
    n_octaves = 2 * math.log2(2 + n_nodes**2 / max(n_arcs, n_nodes, 1))
    return math.ceil(n_octaves if _is_large(n_nodes, n_arcs) else 2 * n_octaves) + 4


def _is_large(n_nodes: int, n_arcs: int) -> bool:
    return n_arcs + ARCS_PER_NODE * n_nodes > LARGE


def _n_linked(quotient: Quotient) -> int:
    return int(np.count_nonzero(np.diff(quotient.links.offsets)))


def _loss(quotient: Quotient, penalty: float) -> float:
    """Modularity falls as this rises."""
    return float(quotient.links.weights.sum() + penalty * quotient.volume @ quotient.volume)
