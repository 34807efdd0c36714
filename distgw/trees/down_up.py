"""The down-up walk on spanning forests, whose time does not depend on the weights.

A step adds a uniform edge from outside the forest, and removes one of its cycle in proportion to
1 / weight (Anari, Liu, Oveis Gharan, Vinzant and Vuong, "Log-Concave Polynomials IV").
"""

import math

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.compiled import kernel
from distgw.core.random import below, bits, fraction
from distgw.trees.kruskal import MaximumForest
from distgw.trees.link_cut import ABOVE, LENGTH, TOTAL, LinkCut, exchange, expose, random_edge

TOTAL_VARIATION = 1e-6

ROUGH_STEPS = 3
"""For each outside edge, where a tree need only be varied and good. 95% of them are then tried."""

STEPS_PER_CALL = 1 << 17


def steps_to_mix(n_edges: int, n_outside: int) -> int:
    """How many steps from the maximum forest bring the law within `TOTAL_VARIATION`.

    The sets of k outside edges are the bases of a matroid. So each step shrinks the relative
    entropy by a factor of 1 - 1 / k (Cryan, Guo and Mousa, "Modified Log-Sobolev Inequalities for
    Strongly Log-Concave Distributions"). No forest is likelier than the first, so the entropy
    starts at no more than the logarithm of their number, which is at most (edges choose k).
    By Pinsker's inequality, it must fall to twice the square of the total variation.
    """
    if not n_outside:
        return 0
    log_factorials = [math.lgamma(n + 1) for n in (n_edges, n_outside, n_edges - n_outside)]
    entropy = log_factorials[0] - log_factorials[1] - log_factorials[2]
    return math.ceil(n_outside * math.log(entropy / (2 * TOTAL_VARIATION**2)))


def down_up(start: MaximumForest, key: np.uint64, rough: bool = False) -> Array:
    """The parent array of a random forest. The law of a `rough` one has no guarantee."""
    n_nodes = len(start.bottleneck)
    inside, outside = np.flatnonzero(start.in_forest), np.flatnonzero(~start.in_forest)
    forest = LinkCut.unlinked(n_nodes + len(inside))
    _plant(start, inside, forest)
    n_steps = (
        ROUGH_STEPS * len(outside) if rough else steps_to_mix(len(start.weights), len(outside))
    )
    for steps in batches(n_steps, STEPS_PER_CALL):
        _exchange_edges(start, inside, outside, forest, key, steps.start, steps.stop)
    return _orient(start, inside)[0]


@kernel
def _plant(start: MaximumForest, inside: Array, forest: LinkCut) -> None:
    """Node v becomes item 1 + v, and the edge `inside[i]` item 1 + n_nodes + i."""
    parent, slot = _orient(start, inside)
    for node in range(len(parent)):
        if parent[node] != node:
            item = 1 + len(parent) + slot[node]
            forest.links[1 + node, ABOVE], forest.links[item, ABOVE] = item, 1 + parent[node]
            length = 1 / start.weights[inside[slot[node]]]
            forest.lengths[item, LENGTH] = forest.lengths[item, TOTAL] = length


@kernel
def _exchange_edges(
    start: MaximumForest,
    inside: Array,
    outside: Array,
    forest: LinkCut,
    key: np.uint64,
    first: int,
    stop: int,
) -> None:
    for step in range(first, stop):
        random_bits = bits(key, step)
        place = below(random_bits, len(outside))
        edge = outside[place]
        source, target = np.uint32(1 + start.sources[edge]), np.uint32(1 + start.targets[edge])
        path, length = expose(forest, source, target), 1 / start.weights[edge]
        if fraction(bits(random_bits, 0)) * (path + length) < path:
            item = random_edge(forest, target, random_bits)
            exchange(forest, item, target, length)
            slot = item - 1 - len(start.bottleneck)
            inside[slot], outside[place] = edge, inside[slot]


@kernel
def _orient(start: MaximumForest, inside: Array) -> tuple[Array, Array]:
    """Each node's parent towards its component's leader, and that edge's place in `inside`.

    Leaves are peeled off. A node keeps the XOR of its edges, which is the last once it is a leaf.
    """
    n_nodes = len(start.bottleneck)
    n_left, slot = np.zeros(n_nodes, np.int32), np.zeros(n_nodes, np.int32)
    for place, edge in enumerate(inside):
        for end in (start.sources[edge], start.targets[edge]):
            n_left[end] += 1
            slot[end] ^= place
    parent = np.arange(n_nodes).astype(np.int32)
    for leaf in range(n_nodes):
        node = leaf
        while n_left[node] == 1 and start.bottleneck[node] < np.inf:
            edge = inside[slot[node]]
            above = parent[node] = start.sources[edge] ^ start.targets[edge] ^ node
            slot[above] ^= slot[node]
            n_left[node], n_left[above] = 0, n_left[above] - 1
            node = above
    return parent, slot
