"""Wilson's algorithm ("Generating Random Spanning Trees More Quickly than the Cover Time").

Each site has one 32-bit cell: its arrow, and two flags. A walk overwrites the arrow of each site
that it leaves, which erases its loops, and a second pass along the arrows adds it to the tree.

The erased loops are independent of the tree that is left (Propp and Wilson, "How to Get a
Perfectly Random Sample from a Generic Markov Chain"), and so is the total number of steps. A draw
that is abandoned at a limit on that total therefore leaves the law of the others exact.
"""

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.core.random import below, bits, fraction
from distgw.trees.walk_graph import WalkGraph

IN_TREE, FOLLOWED, ARROW = np.uint64(1 << 31), np.uint64(1 << 30), np.uint64((1 << 30) - 1)

LOOKAHEAD = 12

STEPS_PER_CALL = 1 << 23
"""A kernel cannot be interrupted, so a long walk is cut into calls of this many steps."""


def walk(
    walk_graph: WalkGraph, key: np.uint64, max_steps: int, draws_ahead: bool = False
) -> tuple[Array | None, int]:
    """A random forest's parent array, or None if it takes over `max_steps`; and the steps taken.

    One pass in memory order deals every site its first arrow. A walk that comes back to a site
    must wait for its row to draw another, unless it `draws_ahead`: it then replaces each arrow as
    it takes it, and goes on while that row loads. This pays if most sites are visited twice.
    """
    n_walkers = len(walk_graph.offsets) - 1
    cells = np.empty(len(walk_graph.node_of), np.uint32)
    _deal_arrows(walk_graph, key, cells)
    cells[n_walkers:] = IN_TREE
    stock = cells[: n_walkers * draws_ahead].copy()
    start, site, n_steps = 0, 0, n_walkers
    if not draws_ahead:
        n_steps += _redeal_pairs(walk_graph, key, cells, np.empty(n_walkers + 1, np.uint32))
    while start < n_walkers and n_steps < max_steps:
        stop = min(n_steps + STEPS_PER_CALL, max_steps)
        start, site, n_steps = _grow(walk_graph, key, cells, stock, start, site, n_steps, stop)
    if start < n_walkers or n_steps >= max_steps:
        return None, n_steps
    parent = walk_graph.settled.copy()
    _read_arrows(walk_graph, cells, parent)
    return parent, n_steps


@kernel
def _deal_arrows(walk_graph: WalkGraph, key: np.uint64, cells: Array) -> None:
    for site in range(len(walk_graph.offsets) - 1):
        cells[site] = _step(walk_graph, np.uint64(site), bits(key, site))


@kernel
def _redeal_pairs(walk_graph: WalkGraph, key: np.uint64, cells: Array, listed: Array) -> int:
    """Most loops are two sites that point at each other. Listed first, their rows load at once."""
    n_walkers, n_listed = len(walk_graph.offsets) - 1, 0
    for site in range(n_walkers):
        listed[np.uint64(n_listed)] = site
        n_listed += cells[cells[site]] == site
    for slot in range(n_listed):
        paired = np.uint64(listed[slot])
        cells[paired] = _step(walk_graph, paired, bits(key, n_walkers + slot))
    return n_listed


@kernel
def _grow(
    walk_graph: WalkGraph,
    key: np.uint64,
    cells: Array,
    stock: Array,
    first: int,
    at: int,
    n_steps: int,
    stop: int,
) -> tuple[int, int, int]:
    """Go on with the walk from `first`, which is now `at` a site, and then with the later walks.

    Returns those two sites and the count of steps, when that reaches `stop` or the tree is whole.
    """
    n_walkers, site = len(walk_graph.offsets) - 1, np.uint64(at)
    for start in range(first, n_walkers):
        _look_ahead(cells, start, n_walkers)
        while not cells[site] & IN_TREE:
            arrow = np.uint64(cells[site])
            if len(stock) or arrow & FOLLOWED:
                if n_steps == stop:
                    return start, int(np.int64(site)), n_steps
                arrow = _step(walk_graph, site, bits(key, n_steps))
                n_steps += 1
                if len(stock):
                    arrow, stock[site] = np.uint64(stock[site]), arrow
            cells[site], site = arrow | FOLLOWED, arrow
        _graft(cells, start)
        site = np.uint64(start + 1)
    return n_walkers, n_walkers, n_steps


@helper
def _look_ahead(cells: Array, start: int, n_walkers: int) -> None:
    """Start to load the first two sites that later walks will reach."""
    near, far = min(start + LOOKAHEAD, n_walkers), min(start + 2 * LOOKAHEAD, n_walkers)
    prefetch(cells, cells[far] & ARROW)
    prefetch(cells, cells[cells[near] & ARROW] & ARROW)


@kernel
def _read_arrows(walk_graph: WalkGraph, cells: Array, parent: Array) -> None:
    for site in range(len(walk_graph.offsets) - 1):
        parent[np.uint32(walk_graph.node_of[site])] = walk_graph.node_of[cells[site] & ARROW]


@helper
def _graft(cells: Array, start: int) -> None:
    site = np.uint64(start)
    while not cells[site] & IN_TREE:
        cell = np.uint64(cells[site])
        cells[site], site = cell | IN_TREE, cell & ARROW


@helper
def _step(walk_graph: WalkGraph, site: np.uint64, random_bits: np.uint64) -> np.uint64:
    start = walk_graph.offsets[site]
    arc = start + below(random_bits, walk_graph.offsets[site + np.uint64(1)] - start)
    if (
        arc < np.uint64(len(walk_graph.keep))
        and fraction(bits(random_bits, 1)) >= walk_graph.keep[arc]
    ):
        return np.uint64(walk_graph.alias[arc])
    return np.uint64(walk_graph.targets[arc])
