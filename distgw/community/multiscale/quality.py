"""How well a partition fits a graph, and how well two partitions agree."""

import math
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.graph.quotient import Quotient, count, cut_weights

LABEL_COST = 1.2
"""Labels are charged above their entropy. Where nodes have few edges, a label costs almost all
that it tells, and at par the choice of level would be left to noise."""


class Fit(NamedTuple):
    """A partition as a degree-corrected planted partition model sees it.

    Volumes and cuts are counted in edges of the mean weight, so no score depends on the unit.
    """

    volume: Array
    cut: Array
    sizes: Array

    @classmethod
    def of(cls, network: Quotient, membership: Array) -> "Fit":
        """Communities without edges are left out: they say nothing, and cost nothing."""
        volume = np.bincount(membership, network.volume)
        cut = cut_weights(network.links, frozen(membership), len(volume))
        sizes = np.bincount(membership, network.volume > 0)
        unit, kept = volume.sum() / max(len(network.links.neighbors), 1), volume > 0
        return cls(volume[kept] / unit, cut[kept] / unit, sizes[kept])

    @property
    def effective_count(self) -> float:
        """The number of equal communities in which two random arcs would meet as often."""
        return float(self.volume.sum() ** 2 / max(self.volume @ self.volume, 1e-300))

    @property
    def modularity(self) -> float:
        share, total = self.volume / self.volume.sum(), self.volume.sum()
        return float(((self.volume - self.cut) / total - share**2).sum())

    @property
    def saving(self) -> float:
        """The bits by which the partition shortens a description of the graph, given its degrees.

        That is what it tells of where the edges are, less what it takes to state.
        """
        if len(self.volume) < 2:
            return 0.0
        total, n_nodes = self.volume.sum(), self.sizes.sum()
        inside = np.maximum(self.volume - self.cut, 0)
        by_chance = self.volume**2 / total
        seen = np.append(inside, self.cut.sum()) / 2
        expected = np.append(by_chance, total - by_chance.sum()) / 2
        told = seen @ np.log(np.maximum(seen, 1e-300) / np.maximum(expected, 1e-300))
        labels = self.sizes @ np.log(n_nodes / self.sizes) - math.lgamma(len(self.sizes) + 1)
        parameters = (np.log1p(seen).sum() + np.log(self.sizes).sum()) / 2
        return float(told - LABEL_COST * labels - parameters) / math.log(2)

    @property
    def resolution(self) -> float:
        """The resolution at which modularity is the likelihood of this partition's model.

        See Newman, "Equivalence between modularity optimization and maximum likelihood methods
        for community detection". One arc is added to each side, which keeps it finite.
        """
        total = self.volume.sum()
        by_chance = self.volume @ self.volume / max(total, 1)
        within = (total - self.cut.sum() + 1) / (by_chance + 1)
        between = (self.cut.sum() + 1) / (total - by_chance + 1)
        if math.isclose(within, between):
            return 1.0
        return float((within - between) / math.log(within / between))


def adjusted_rand(first: Array, second: Array) -> float:
    """The adjusted Rand index of two memberships, by one vector sort.

    It is needed for every level, where scikit-learn's would take longer than finding the level.
    """
    cells = np.sort(first.astype(np.int64) * count(second) + second)
    cell_sizes = np.diff(np.flatnonzero(cells[1:] != cells[:-1]), prepend=-1, append=len(cells) - 1)
    both, one, other = map(_pairs, (cell_sizes, np.bincount(first), np.bincount(second)))
    if both == one == other:
        return 1.0
    by_chance = one * other / math.comb(len(first), 2)
    return (both - by_chance) / ((one + other) / 2 - by_chance)


def _pairs(sizes: Array) -> int:
    return int(sizes @ (sizes - 1)) // 2
