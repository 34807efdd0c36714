"""Which level to pick. Arrays have a row for each scale, from fine to coarse.

The shortest description is right for a block model. Triangles and geometry make edges predictable
too, and then it goes on splitting true communities, in places that differ from run to run. So it
only bounds the pick from the fine side, and independent runs decide.

The constants were fitted on citation, k-NN and generated graphs, and seven small social ones.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from distgw.community.multiscale.component_table import MIN_NODES, ComponentTable
from distgw.core.arrays import Array

NEAR_PEAK, FAR_FROM_PEAK = 0.85, 0.45
"""Shares of the highest modularity."""

NEAR_SHORTEST = 0.97
"""A level with this share of the highest saving is as good a description as any."""

SURE_CLARITY = 0.78
COUNT_COST = 0.15
"""Merit is divided by the number of communities to this power."""


GEOMETRY_WEIGHT = 2.5
"""Locality grows with the logarithm of the count. A whole graph's clarity goes by the odds of their
ratio instead, times this."""

MIN_EVENNESS = 0.8


class ScanScores(NamedTuple):
    """Each has a column for each component."""

    savings: Array
    modularities: Array
    effective_counts: Array
    localities: Array

    def at(self, scales: Array) -> "ScanScores":
        """Each component's scores at its own scale."""
        return ScanScores(*(each[scales, np.arange(len(scales))] for each in self))

    def shortest(self) -> Array:
        return shortest_description(self.savings, self.modularities)

    def well_described(self) -> tuple[Array, Array]:
        """The finest and the coarsest scale whose description is about the shortest."""
        shortest = self.shortest()
        is_near = (self.savings >= NEAR_SHORTEST * self.at(shortest).savings) & (self.savings > 0)
        is_near[shortest, np.arange(len(shortest))] = True
        return is_near.argmax(axis=0), len(is_near) - 1 - is_near[::-1].argmax(axis=0)


def shortest_description(savings: npt.ArrayLike, modularities: npt.ArrayLike) -> Array:
    """The scale at which each component's description is shortest.

    A very small or very sparse graph is described best with hardly any communities, but its user
    still wants some. So a level competes only if its modularity is near the highest, or if it is
    finer than those and shortens the description.
    """
    saving, modularity = np.asarray(savings), np.asarray(modularities)
    peak = modularity.max(axis=0)
    near = modularity >= peak - (1 - NEAR_PEAK) * abs(peak)
    finer = np.logical_or.accumulate(near[::-1])[::-1]
    return np.asarray(np.where(near | (finer & (saving > 0)), saving, -np.inf).argmax(axis=0))


def pick_scales(
    scores: ScanScores, may_split: Array, agreement_at: Callable[[int], Array]
) -> tuple[Array, Array]:
    """The scale of each component that `may_split`, and how clear its communities are.

    The clearest of the best-described levels is picked if it is clear, and else the first coarser
    one that is. Failing that, the pick is the level that reproduces most of the peak modularity,
    with a slight preference for few communities. `agreement_at` compares a level with the rivals.
    """
    finest, coarsest = scores.well_described()
    best_ahead = np.maximum.accumulate(scores.modularities[::-1])[::-1]
    shares = best_ahead / np.maximum(best_ahead[0], 1e-12)
    picked, agreed, best = finest.copy(), np.zeros(len(finest)), np.full(len(finest), -np.inf)
    for scale, share in enumerate(shares):
        is_open = (scale <= coarsest) | ((share >= FAR_FROM_PEAK) & (best <= 1))
        if (is_due := may_split & (finest <= scale) & is_open).any():
            agreement = agreement_at(scale)
            clear = clarity(agreement, scores.localities[scale])
            merit = agreement * share * scores.effective_counts[scale] ** -COUNT_COST
            merit = np.where((clear >= SURE_CLARITY) & (share >= NEAR_PEAK), 1 + clear, merit)
            won = is_due & (merit > best)
            picked[won], best[won] = scale, merit[won]
            agreed = np.maximum(agreed, agreement * (won | (is_due & (scale <= coarsest))))
    counts = scores.effective_counts
    # A level is picked where its plateau begins, and the rivals agree with it more further on.
    for scale in np.unique(picked[may_split & (picked + 1 < len(shares))] + 1).tolist():
        holds = np.isclose(counts[scale - 1], counts[scale], rtol=0.01)
        if (is_due := may_split & (picked + 1 == scale) & holds).any():
            agreed = np.maximum(agreed, agreement_at(scale) * is_due)
    # A few tiles all border on each other, so geometry is measured where there are many.
    fine = scores.at(scores.shortest())
    told = np.minimum(fine.localities / np.log1p(fine.effective_counts), 0.99)
    return picked, clarity(agreed, GEOMETRY_WEIGHT * told / (1 - told))


def clarity(agreement: Array, locality: Array) -> Array:
    """How surely a partition is more than one of many equally good ways to cut the graph.

    Even arbitrary tiles of a surface come out much the same each time, so disagreement counts for
    more where communities border on only a few others.
    """
    return np.asarray(np.maximum(agreement, 0) ** (1 + 2 * locality))


def is_worth_splitting(clarities: Array, node_shares: Array) -> Array:
    """A component is a community in its own right, and the more so the less of the graph it is.

    A connected graph is always split. A quarter of a graph, or less, must be beyond doubt, since a
    small cloud of points is often lumpy enough to seem clear.
    """
    return np.asarray(clarities >= np.interp(node_shares, [0.25, 1], [0.9, 0]))


def clarity_when_whole(table: ComponentTable) -> Array:
    """A whole component is a sure community, unless it is most of the graph."""
    sizes = np.append(min(table.n_nodes[0], MIN_NODES - 1), table.n_nodes[1:])
    return np.interp(sizes / max(table.n_nodes.sum(), 1), [0.75, 1], [1, 0])


def best_of_equal_count(savings: Sequence[float], effective_counts: Sequence[float]) -> int:
    """Among the partitions with about the most even sizes, that with the shortest description.

    Otherwise a coarser level would win, with a few stray nodes to make up the count.
    """
    even = np.array(effective_counts) >= MIN_EVENNESS * max(effective_counts)
    return int(np.where(even, savings, -np.inf).argmax())
