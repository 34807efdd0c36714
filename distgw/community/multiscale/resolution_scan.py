"""Partitions on a range of resolutions: a scan that finds the best, and a hierarchy around it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from distgw.community.multiscale.louvain import coarsened, louvain, merged, moved
from distgw.core.arrays import Array
from distgw.graph.quotient import Quotient, common_parts, owner_of
from distgw.graph.traversal import components

LARGE, ARCS_PER_NODE = 1 << 21, 4
"""With more arcs than this, the scales are twice as far apart and get fewer sweeps. A node costs a
sweep as much as a few arcs do."""

SWEEPS_TO_SETTLE = 24
MODULARITY_TO_SPARE = 0.15
MIN_EVENNESS = 0.8


class ResolutionScan:
    """Scale 0 is the finest resolution, and each next one is a constant factor lower."""

    def __init__(self, network: Quotient, random: np.random.Generator) -> None:
        self.network, self.random = network, random
        large = len(network.links.neighbors) + ARCS_PER_NODE * len(network.volume) > LARGE
        self.scales_per_octave, self.n_sweeps, self.n_rivals = (1, 2, 1) if large else (2, 6, 3)
        self.top_octave = _top_octave(network)
        self.total = float(network.volume.sum()) or 1.0

    def resolution(self, scale: int) -> float:
        return float(2 ** (self.top_octave - scale / self.scales_per_octave))

    def penalty(self, scale: int) -> float:
        return self.resolution(scale) / self.total

    def scan(self) -> Iterator[Array]:
        """A partition for each scale, down to where one ordinary edge joins any two communities.

        Each starts from the last, so it takes a few sweeps. Lowering the resolution slowly also
        avoids the early, wrong merges that trap a single run where communities are faint.
        """
        membership = louvain(self.network, self.penalty(0), self.random, self.n_sweeps)
        n_octaves = self.top_octave + len(self.network.links.neighbors).bit_length()
        for scale in range(1, n_octaves * self.scales_per_octave + 1):
            yield membership
            membership = coarsened(
                self.network, membership, self.penalty(scale), self.random, self.n_sweeps
            )

    def rival(self, scale: int) -> Array:
        """A partition for one scale that owes nothing to the scan."""
        return louvain(self.network, self.penalty(scale), self.random, 2 * self.n_sweeps)

    def improved(self, membership: Array, rival: Array, scale: int) -> Array:
        """Moves the groups on which two partitions agree, which single nodes could not do."""
        parts, penalty = common_parts(membership, rival), self.penalty(scale)
        groups, start = self.network.contracted(parts), owner_of(parts, membership)
        start = moved(groups, start, penalty, self.random, SWEEPS_TO_SETTLE)
        joined = merged(groups, start, penalty, self.random, SWEEPS_TO_SETTLE)
        settled = moved(self.network, joined[parts], penalty, self.random, SWEEPS_TO_SETTLE)
        return components(self.network.inside(settled).links).label

    def coarser(self, membership: Array, scales: range) -> Iterator[Array]:
        """For each of these scales, a partition that merges communities of the one before."""
        network, groups = self.network, membership
        for scale in scales:
            network = network.contracted(groups)
            groups = louvain(network, self.penalty(scale), self.random, self.n_sweeps)
            membership = groups[membership]
            yield membership

    def finer(self, membership: Array, scales: range) -> Iterator[Array]:
        """For each of these scales, a partition that splits communities of the one before."""
        network = self.network
        for scale in scales:
            network = network.inside(membership)
            membership = louvain(network, self.penalty(scale), self.random, self.n_sweeps)
            yield membership


def best_level(savings: Sequence[float], modularities: Sequence[float]) -> int:
    """Of levels from fine to coarse, the one that describes the graph most briefly.

    A very small or very sparse graph is described best with hardly any communities, but its user
    still wants some. So a level competes only if its modularity is near the highest, or if it is
    finer than those and shortens the description.
    """
    saving, modularity = np.array(savings), np.array(modularities)
    near = modularity >= modularity.max() - MODULARITY_TO_SPARE * abs(modularity.max())
    finer = np.arange(len(near)) < np.flatnonzero(near)[-1]
    return int(np.where(near | (finer & (saving > 0)), saving, -np.inf).argmax())


def best_of_equal_count(savings: Sequence[float], effective_counts: Sequence[float]) -> int:
    """The briefest of partitions into a given count, among those that are about the most even.

    Otherwise a coarser level would win, with a few stray nodes to make up the count.
    """
    even = np.array(effective_counts) >= MIN_EVENNESS * max(effective_counts)
    return int(np.where(even, savings, -np.inf).argmax())


def _top_octave(network: Quotient) -> int:
    """A quarter of nodes / mean degree, the resolution at which even cliques fall apart."""
    weights, n_arcs = network.links.weights, max(len(network.links.neighbors), 1)
    if len(weights):  # Unequal weights act as fewer edges.
        shares = weights / network.volume.sum()
        n_arcs = 1 / (shares @ shares)
    n_linked = max(int(np.count_nonzero(network.volume)), 1)
    return max(round(math.log2(n_linked**2 / n_arcs)) - 2, 2)
