"""Wilson's algorithm ("Generating Random Spanning Trees More Quickly than the Cover Time").

Each site has one 32-bit cell: its arrow, and two flags. A walk overwrites the arrow of each site
that it leaves, which erases its loops, and a second pass along the arrows adds it to the tree.
"""

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.random import below, bits, fraction
from distgw.trees.chains import Chains, unfold
from distgw.trees.walk_graph import WalkGraph

IN_TREE, FOLLOWED, ARROW = np.uint64(1 << 31), np.uint64(1 << 30), np.uint64((1 << 30) - 1)

EAGER_DEGREE = 5
"""Above this mean degree few arrows are ever redrawn, so one pass in memory order draws them all.
Below it, the unpredictable test for an arrow in stock costs more than that pass saves."""


@kernel
def draw_tree(
    walk_graph: WalkGraph,
    chains: Chains,
    key: np.uint64,
    max_steps: int,
    cells: Array,
    parent: Array,
) -> bool:
    """Fill `parent` with a random spanning forest. False if that takes over `max_steps`."""
    n_walkers = len(walk_graph.offsets) - 1
    eager = len(walk_graph.targets) > EAGER_DEGREE * n_walkers
    for site in range(n_walkers):
        cells[site] = _step(walk_graph, np.uint64(site), bits(key, site)) if eager else FOLLOWED
    cells[n_walkers:] = IN_TREE
    n_steps = n_walkers
    for start in range(n_walkers):
        n_steps = _walk(walk_graph, key, n_steps, max_steps, cells, start)
        if n_steps > max_steps:
            return False
        _graft(cells, start)
    for node in range(len(parent)):
        parent[node] = walk_graph.settled[node]
    for site in range(n_walkers):
        parent[np.uint32(walk_graph.node_of[site])] = walk_graph.node_of[cells[site] & ARROW]
    unfold(chains, key, parent)
    return True


@helper
def _walk(
    walk_graph: WalkGraph, key: Integer, n_steps: int, max_steps: int, cells: Array, start: int
) -> int:
    """Walk from `start` to the tree. Returns the count of steps drawn so far."""
    site = np.uint64(start)
    while not cells[site] & IN_TREE and n_steps <= max_steps:
        arrow = np.uint64(cells[site])
        if arrow & FOLLOWED:
            arrow = _step(walk_graph, site, bits(key, n_steps))
            n_steps += 1
        cells[site], site = arrow | FOLLOWED, arrow
    return n_steps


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
