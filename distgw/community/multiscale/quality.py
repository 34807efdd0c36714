"""How well a partition fits a graph, and how well two partitions agree."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from distgw.community.multiscale.component_table import ComponentTable
from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.graph.csr import CSR, arcs_of, neighbor, strengths
from distgw.graph.quotient import Quotient, cut_weights, owner_of

TINY = 1e-300
LABEL_COST = 1.2
"""Labels are charged above their entropy. Where nodes have few edges, a label costs almost all
that it tells, and at par the choice of level would be left to noise. Fitted on LFR graphs and
seven small real ones."""


class Fit(NamedTuple):
    """A partition as a degree-corrected planted partition model of each component sees it.

    Its arrays have an entry for each community with edges. Volumes and cuts are shares of the
    component's volume, so no score depends on the unit of weight.
    """

    table: ComponentTable
    row: Array
    volume: Array
    cut: Array
    sizes: Array

    @classmethod
    def of(
        cls,
        network: Quotient,
        membership: Array,
        table: ComponentTable | None = None,
        cut: Array | None = None,
    ) -> "Fit":
        """Without a `table`, the graph is taken as a whole. A known `cut` saves a pass."""
        table = table or ComponentTable.as_one(network)
        volume = np.bincount(membership, network.volume)
        if cut is None:
            cut = cut_weights(network.links, frozen(membership), len(volume))
        kept = volume > 0
        row, sizes = owner_of(membership, table.row)[kept], np.bincount(membership)[kept]
        return cls(
            table, row, volume[kept] / table.volume[row], cut[kept] / table.volume[row], sizes
        )

    @property
    def modularities(self) -> Array:
        """The modularity within each component."""
        return self._total(self.volume - self.cut - self.volume**2)

    @property
    def savings(self) -> Array:
        """The bits by which the partition shortens each component's description, given degrees.

        That is what it tells of where the edges are, less what it takes to state.
        """
        inside, between = np.maximum(self.volume - self.cut, 0), self._total(self.cut)
        by_chance = np.maximum(self.volume**2, TINY)
        told = self._total(xlogy(inside, inside / by_chance))
        told += xlogy(between, between / np.maximum(1 - self._total(by_chance), TINY))
        n_edges, n_communities = self.table.n_arcs / 2, self._total(np.ones(len(self.row)))
        n_nodes = self._total(self.sizes)
        labels = xlogy(n_nodes, n_nodes) - self._total(xlogy(self.sizes, self.sizes))
        labels -= gammaln(n_communities + 1)
        parameters = self._total(np.log1p(inside * n_edges[self.row]) + np.log(self.sizes))
        parameters += np.log1p(between * n_edges)
        saved = n_edges * told - LABEL_COST * labels - parameters / 2
        return np.where(n_communities > 1, saved / math.log(2), 0)

    @property
    def effective_counts(self) -> Array:
        """The number of equal communities in which two random arcs would meet as often."""
        return 1 / np.maximum(self._total(self.volume**2), 2.0**-31)

    @property
    def modularity(self) -> float:
        """This and the next three scores are for a graph that is taken as a whole."""
        return float(self.modularities.sum())

    @property
    def saving(self) -> float:
        return float(self.savings.sum())

    @property
    def effective_count(self) -> float:
        return float(self.effective_counts[0])

    @property
    def resolution(self) -> float:
        """The resolution at which modularity is the likelihood of this partition's model.

        See Newman, "Equivalence between modularity optimization and maximum likelihood methods
        for community detection". One arc is added to each side, which keeps it finite.
        """
        one_arc, by_chance = 1 / self.table.n_arcs[0], self.volume @ self.volume
        within = (1 - self.cut.sum() + one_arc) / (by_chance + one_arc)
        between = (self.cut.sum() + one_arc) / (1 - by_chance + one_arc)
        if math.isclose(within, between):
            return 1.0
        return float((within - between) / math.log(within / between))

    def _total(self, values: Array) -> Array:
        return self.table.total(self.row, values)


def localities(links: CSR, row: Array, table: ComponentTable) -> Array:
    """For each component, the nats that one end of an edge between communities tells of the other.

    It is 0 where such edges go anywhere, as between the blocks of a block model. It is large where
    each community borders on only a few others, as the tiles of a surface do. `links` are those
    between the communities, and `row` is each community's in the table.
    """
    cut = strengths(links)
    between = table.total(row, cut)
    told = _told_by_ends(links, cut, between[row], (table.volume / table.n_arcs)[row])
    return np.maximum(table.total(row, told), 0)


@kernel
def _told_by_ends(links: CSR, cut: Array, between: Array, one_edge: Array) -> Array:
    """An edge always finds itself among those of its pair, so one more is expected there."""
    told = np.zeros(len(cut))
    for one in range(len(cut)):
        for arc in arcs_of(links, one):
            other_cut, seen = cut[neighbor(links, arc)], links.weights[arc]
            larger, smaller = max(cut[one], other_cut), min(cut[one], other_cut)
            expected = smaller * (larger / (between[one] - larger)) + one_edge[one]
            told[one] += seen / between[one] * np.log(seen / expected)
    return told


def adjusted_rand(first: Array, second: Array) -> float:
    """The adjusted Rand index of two memberships."""
    return float(agreements(first, second, np.zeros(len(first), np.int32))[0])


def agreements(first: Array, second: Array, row: Array) -> Array:
    """The adjusted Rand index within each set of nodes that share a `row`, by one vector sort.

    No community may span two rows. Scikit-learn's would take longer than finding the partitions.
    """
    cells = np.sort(first.astype(np.int64) << 32 | second)
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    n_nodes, first_row = np.bincount(row), owner_of(first, row)

    def n_pairs(sizes: Array, rows: Array) -> Array:
        return np.bincount(rows[sizes > 0], (sizes * (sizes - 1) / 2)[sizes > 0], len(n_nodes))

    both = n_pairs(np.diff(starts, append=len(cells)), first_row[cells[starts] >> 32])
    one = n_pairs(np.bincount(first), first_row)
    other = n_pairs(np.bincount(second), owner_of(second, row))
    by_chance = one * other / np.maximum(n_nodes * (n_nodes - 1) / 2, 1)
    differ, most = (both != one) | (both != other), (one + other) / 2
    return np.divide(both - by_chance, most - by_chance, out=np.ones(len(both)), where=differ)
