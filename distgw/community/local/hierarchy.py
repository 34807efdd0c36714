"""A graph's nested communities as candidates for a query, and the choice among them.

Seeds are taken for a random sample of the wanted set, and that for a union of communities of one
level. By Bayes's rule a smaller union that holds them is likelier, but each further community in
it is a coincidence, and so is a level far from the picked one.
"""

from typing import NamedTuple

import numpy as np

from distgw.community.local.sweep import add
from distgw.community.local.workspace import Query, Workspace
from distgw.community.multiscale.result import Communities
from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.graph.csr import CSR
from distgw.graph.quotient import count, owner_of

PIECE_ODDS = 3.0
"""The weight of one more community in the union, as a multiple of its share of the graph."""

FINER_COST, COARSER_COST = 1.0, 2.0
"""What a level's log prior loses for each octave of resolution away from the picked one. These
three were fitted on citation, k-NN and generated graphs, and on seven small social ones."""

STRAY_DENSITY = 0.25
"""A community is left out if seeds are this much rarer in it than around the typical seed."""

START, STOP = 0, 1


class NestedSpans(NamedTuple):
    """Each community is a span of `order`. Levels run from coarse to fine."""

    order: Array
    leaf: Array
    """Each node's community at the finest level."""
    spans: Array
    """By leaf and level, where the community that holds the leaf starts and stops."""
    log_priors: Array
    picked: int

    @classmethod
    def of(cls, found: Communities) -> "NestedSpans":
        levels = found.parts("levels", "membership")
        leaf = levels[-1]
        ancestors = [owner_of(leaf, membership) for membership in levels]
        leaves, sizes = np.lexsort(ancestors[::-1]), np.bincount(leaf)
        stops = np.empty(len(leaves), np.int32)
        stops[leaves] = np.cumsum(sizes[leaves])
        spans = np.empty((len(leaves), len(levels), 2), np.int32)
        for level, ancestor in enumerate(ancestors):
            last = np.zeros(count(ancestor), np.int32)
            np.maximum.at(last, ancestor, stops)
            spans[:, level, STOP] = last[ancestor]
            spans[:, level, START] = (last - np.bincount(ancestor, sizes))[ancestor]
        resolutions = found.scores["resolution"].to_numpy()
        octaves = abs(np.log2(resolutions / resolutions[found.level]))
        costs = np.where(np.arange(len(levels)) > found.level, FINER_COST, COARSER_COST)
        order = np.argsort(stops[leaf], kind="stable").astype(np.uint32)
        return cls(order, leaf.copy(), spans, -costs * octaves, found.level)


NO_HIERARCHY = NestedSpans(
    np.empty(0, np.uint32),
    np.empty(0, np.int32),
    np.empty((0, 0, 2), np.int32),
    np.empty(0),
    0,
)


@kernel
def likeliest_level(hierarchy: NestedSpans, space: Workspace, settings: Query, n_seeds: int) -> int:
    """The level whose union best explains the seeds, or -1 if none has a size within the range."""
    best, most = -1, -np.inf
    for level in range(len(hierarchy.log_priors)):
        size, log_prior = weigh_union(hierarchy, space, level, n_seeds)
        posterior = hierarchy.log_priors[level] + log_prior - n_seeds * np.log(size)
        if settings.min_size <= size <= settings.max_size and posterior > most:
            best, most = level, posterior
    return best


@kernel
def weigh_union(
    hierarchy: NestedSpans, space: Workspace, level: int, n_seeds: int
) -> tuple[int, float]:
    """The size of the seeds' union at a level, and the log prior of its communities.

    Leaves `space.n_held[start]` at 0 for each community that is left out.
    """
    seeds, n_held = space.sweep.nodes, space.n_held
    for place in range(n_seeds):
        n_held[_span(hierarchy, seeds[place], level)[0]] = 0
    sum_of_counts = sum_of_sizes = 0
    for place in range(n_seeds):
        start, stop = _span(hierarchy, seeds[place], level)
        sum_of_counts += 2 * n_held[start] + 1
        sum_of_sizes += stop - start
        n_held[start] += 1
    size = log_prior = 0.0
    for place in range(n_seeds):
        start, stop = _span(hierarchy, seeds[place], level)
        if n_held[start] * sum_of_sizes < STRAY_DENSITY * sum_of_counts * (stop - start):
            n_held[start], stop = 0, start + 1
        share = 1 / max(
            float(n_held[start]), 1.0
        )  # Each seed answers for its share of its community.
        size += share * (stop - start)
        log_prior += share * np.log(PIECE_ODDS * (stop - start) / len(hierarchy.order))
    return round(size), log_prior


@kernel
def add_union(
    graph: CSR, hierarchy: NestedSpans, space: Workspace, level: int, n_seeds: int
) -> int:
    """Grow the seeds to their union at a level, through their smaller communities first."""
    weigh_union(hierarchy, space, level, n_seeds)
    sweep, size = space.sweep, n_seeds
    for finer in range(len(hierarchy.log_priors) - 1, level - 1, -1):
        for place in range(n_seeds):
            if space.n_held[_span(hierarchy, sweep.nodes[place], level)[0]]:
                start, stop = _span(hierarchy, sweep.nodes[place], finer)
                for slot in range(start, stop):
                    if not sweep.is_member[hierarchy.order[slot]]:
                        size = add(graph, sweep, size, hierarchy.order[slot])
    return size


@helper
def _span(hierarchy: NestedSpans, node: Integer, level: Integer) -> tuple[Integer, Integer]:
    leaf = hierarchy.leaf[node]
    return np.int64(hierarchy.spans[leaf, level, START]), np.int64(
        hierarchy.spans[leaf, level, STOP]
    )
