"""The graph as walks see it, prepared once: bridges settled, blocks apart."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen, offsets_of
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor
from distgw.trees.biconnected import Blocks, find_blocks, leads_rootward
from distgw.trees.roots import roots_for_walks


class WalkGraph(NamedTuple):
    """The nodes that have a choice of parent, renumbered as *sites*.

    Sites with rows are where walks move; each later site stands for a block's head, where they end.
    """

    offsets: Array
    targets: Array
    keep: Array
    """The probability of taking the arc that was drawn, in place of its `alias`. Empty if the
    graph is unweighted."""
    alias: Array
    node_of: Array
    """Each site's node."""
    settled: Array
    """Each node's parent, where it has no choice."""


def rooted_blocks(graph: CSR) -> Blocks:
    return find_blocks(graph, roots_for_walks(graph))


def prepare(graph: CSR, blocks: Blocks | None = None) -> WalkGraph:
    """`blocks` are the graph's `rooted_blocks`, if they are known."""
    blocks = blocks or rooted_blocks(graph)
    n_choices, settled = _count_choices(graph, blocks, np.bincount(blocks.block))
    # A walk waits on memory, so neighbours should lie near each other there.
    order = np.arange(len(settled), dtype=np.int32) if _is_in_runs(graph) else blocks.order
    walkers = order[n_choices[order] > 1]
    site_of = np.zeros(len(settled), np.uint32)
    site_of[walkers] = np.arange(len(walkers))

    offsets = offsets_of(n_choices[walkers])
    offsets = offsets.astype(np.uint32 if offsets[-1] < 2**32 else np.uint64)
    n_weighted = len(walkers) if len(graph.weights) else 0
    targets, weights = np.empty(offsets[-1], np.uint32), np.empty(offsets[n_weighted])
    _copy_rows(graph, blocks, walkers, site_of, offsets, targets, weights)
    alias = _build_alias_tables(offsets[: n_weighted + 1], targets, weights)
    node_of = np.concatenate([walkers, blocks.head])
    return WalkGraph(*map(frozen, (offsets, targets, weights, alias, node_of, settled)))


@kernel
def _is_in_runs(graph: CSR) -> bool:
    """Whether nearly every node is joined to the next, as in a grid that is numbered by rows."""
    sample, n_joined = range(0, len(graph.offsets) - 1, 61), 0
    for node in sample:
        for arc in arcs_of(graph, node):
            n_joined += neighbor(graph, arc) == node + 1
    return n_joined > 0.9 * len(sample)


@kernel
def _count_choices(graph: CSR, blocks: Blocks, sizes: Array) -> tuple[Array, Array]:
    """How many parents each node can have, and its block's head: the parent if it has only one."""
    n_choices, settled = (
        np.zeros(len(blocks.block), np.int32),
        np.empty(len(blocks.block), np.int32),
    )
    has_others = np.zeros(len(blocks.block), np.bool_)
    for head in blocks.head[1:]:
        has_others[head] = True
    for node in range(len(settled)):
        own = blocks.block[node]
        settled[node] = blocks.head[own] if own else node
        if own == 0 or sizes[own] == 1:
            continue
        n_choices[node] = graph.offsets[node + 1] - graph.offsets[node]
        if has_others[node]:
            for arc in arcs_of(graph, node):
                n_choices[node] -= not leads_rootward(blocks, node, neighbor(graph, arc))
    return n_choices, settled


@kernel
def _copy_rows(
    graph: CSR,
    blocks: Blocks,
    walkers: Array,
    site_of: Array,
    offsets: Array,
    targets: Array,
    weights: Array,
) -> None:
    """Fill `targets` and `weights`, which come from NumPy because it asks for huge pages."""
    for site, node in enumerate(walkers):
        prefetch(graph.neighbors, graph.offsets[walkers[min(site + 4, len(walkers) - 1)]])
        own, place = blocks.block[node], np.int64(offsets[site])
        has_all = offsets[site + 1] - offsets[site] == len(arcs_of(graph, node))
        for arc in arcs_of(graph, node):
            other = neighbor(graph, arc)
            if has_all or leads_rootward(blocks, node, other):
                target = len(walkers) + own if other == blocks.head[own] else site_of[other]
                targets[place] = target
                if place < len(weights):
                    weights[place] = graph.weights[arc]
                place += 1


@kernel
def _build_alias_tables(offsets: Array, targets: Array, weights: Array) -> Array:
    """Walker's alias method for each row. Turns `weights` into `keep`, and returns `alias`."""
    alias = targets[: len(weights)].copy()
    for site in range(len(offsets) - 1):
        start, stop = np.int64(offsets[site]), np.int64(offsets[site + 1])
        total = 0.0
        for arc in range(start, stop):
            total += weights[arc]
        for arc in range(start, stop):
            weights[arc] = weights[arc] / total * (stop - start)
        _level(weights, targets, alias, start, stop)
    return alias


@helper
def _level(keep: Array, targets: Array, alias: Array, start: Integer, stop: Integer) -> None:
    """Top up each light arc from a heavy one, with two cursors in place of work lists."""
    heavy = start
    for cursor in range(start, stop):
        light = cursor
        while keep[light] < 1 and light <= cursor:
            while heavy < stop and keep[heavy] < 1:
                heavy += 1
            if heavy == stop:  # Only rounding is left, and such an arc is its own alias.
                return
            alias[light] = targets[heavy]
            keep[heavy] -= 1 - keep[light]
            light = heavy
