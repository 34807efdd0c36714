"""How a graph's trees are drawn: by walks, by walks after elimination, or by the down-up walk.

The choice is made by trial walks with a fixed key, and counts of work. So it depends on the graph
alone, and every process makes the same one.
"""

import math
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.errors import LimitError
from distgw.core.random import stream
from distgw.graph.csr import CSR, strengths
from distgw.graph.graph import Graph
from distgw.runtime import Footprint, Size
from distgw.trees.biconnected import Blocks
from distgw.trees.down_up import down_up
from distgw.trees.elimination import restore
from distgw.trees.kruskal import maximum_forest
from distgw.trees.traps import Reduction, reductions, rough_visits
from distgw.trees.walk_graph import WalkGraph, prepare, rooted_blocks
from distgw.trees.wilson import walk

TRIAL_STEPS, FREE_STEPS = 8, 1 << 16
"""Walks are quick if a tree takes this many steps for each node and edge, plus the free ones."""

LAST_TRIAL_STEPS, MAX_STEPS = 1000, 4000
"""The steps for each node and edge after which the last trial, and a draw, give up. The down-up
walk takes as long as about 5,000."""

REVISITS = 1.3
"""Above this many steps for each site, walks draw their arrows ahead."""


class Sampler(NamedTuple):
    """All that draws from one graph share."""

    walk_graph: WalkGraph | None
    """None if walks are too slow."""
    n_steps: int
    """How long a tree takes, in steps of a walk."""
    reduction: Reduction | None = None
    """The graph that is walked on, if nodes were eliminated."""
    draws_ahead: bool = False
    """Whether walks come back to most sites. See `walk`."""


def draw_tree(graph: Graph, random_seed: int, draw: int, rough: bool = False) -> tuple[Array, bool]:
    """In a task: a random forest's parent array, and whether its law is exact."""
    sampler, parent, key = sampler_of(graph), None, stream(random_seed, "tree", draw)
    if sampler.walk_graph is not None:
        max_steps = _steps(graph.size, MAX_STEPS)
        parent, _ = walk(sampler.walk_graph, key, max_steps, sampler.draws_ahead)
    if parent is None:
        start = graph.derived("maximum forest", lambda: maximum_forest(within_range(graph.csr)[0]))
        return frozen(down_up(start, stream(random_seed, "down-up", draw), rough)), False
    if sampler.reduction:
        restore(sampler.reduction.rest, sampler.reduction.rounds, key, parent)
    return frozen(parent), True


def sampler_of(graph: Graph) -> Sampler:
    """The graph's sampler, prepared once in each process."""
    return graph.derived("tree sampler", lambda: _prepare_sampler(graph))


def blocks_of(graph: Graph) -> Blocks:
    return graph.derived("blocks", lambda: rooted_blocks(within_range(graph.csr)[0]))


def is_moderate(weights: Array) -> bool:
    """Whether products of a few of these weights, and of their inverses, are finite."""
    return bool(weights.min(initial=1) > 1e-30 and weights.max(initial=1) < 1e30)


def within_range(graph: CSR) -> tuple[CSR, int]:
    """The graph with its weights divided by 2**exponent, and that exponent.

    Any sum of those weights, or of their inverses, is then finite.
    """
    if is_moderate(graph.weights):
        return graph, 0
    least, most = graph.weights.min(), graph.weights.max()
    low, high = math.frexp(least)[1], math.frexp(most)[1]
    if (high - low) // 2 + len(graph.weights).bit_length() > 1020:
        raise LimitError(
            f"The weights run from {least:g} to {most:g}, which leaves a float no room for their "
            "sums. Clip them to a range of 1e590."
        )
    exponent = (low + high) // 2
    return graph._replace(weights=frozen(np.ldexp(graph.weights, -exponent))), exponent


def _prepare_sampler(graph: Graph) -> Sampler:
    size, csr = graph.size, within_range(graph.csr)[0]
    reduction = Reduction(csr)
    if sampler := _on_trial(reduction, _steps(size, TRIAL_STEPS), blocks_of(graph)):
        return sampler
    _check_memory(size, reduction)
    bottleneck = maximum_forest(csr).bottleneck
    for reduction in reductions(csr, bottleneck):
        # A step takes as long as touching four arcs, so trials take half the time of elimination.
        if sampler := _on_trial(reduction, _steps(size, TRIAL_STEPS) + reduction.work // 8):
            return sampler
        _check_memory(size, reduction)
    max_steps = _steps(size, LAST_TRIAL_STEPS)
    has_hope = rough_visits(strengths(reduction.rest), bottleneck).sum() < 1000 * max_steps
    if has_hope and (sampler := _on_trial(reduction, max_steps)):
        return sampler
    return Sampler(None, _steps(size, MAX_STEPS))


def _on_trial(reduction: Reduction, max_steps: int, blocks: Blocks | None = None) -> Sampler | None:
    walk_graph = prepare(reduction.rest, blocks)
    parent, n_steps = walk(walk_graph, stream(0, "trial"), max_steps)
    if parent is None:
        return None
    draws_ahead = n_steps > REVISITS * len(walk_graph.offsets)
    return Sampler(walk_graph, n_steps, reduction if reduction.rounds else None, draws_ahead)


def _steps(size: Size, for_each: int) -> int:
    return for_each * (size.n_nodes + size.n_edges) + FREE_STEPS


def _check_memory(size: Size, reduction: Reduction) -> None:
    """Before eliminating more. Few graphs need to, and an estimate from the size cannot tell."""
    kept = sum(len(eliminated.rows.neighbors) for eliminated in reduction.rounds)
    shared = size.graph_bytes + 12 * kept + 48 * len(reduction.rest.neighbors)
    Footprint(shared, 120 * size.n_nodes).check_here()
