"""Raising modularity at one resolution, by moving nodes and then whole communities.

The scheme is that of Blondel, Guillaume, Lambiotte and Lefebvre's Louvain method. A `penalty` is
the resolution over the whole graph's volume.
"""

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.random import below, bits
from distgw.graph.csr import arcs_of, neighbor
from distgw.graph.quotient import (
    Quotient,
    count,
    renumbered,
    singletons,
    tally_arcs,
)

MAX_RUNS = 4096
"""Nodes are visited in shuffled runs of consecutive ones, so that arcs are read in long streams."""

MIN_GAIN = 1e-9
"""A move must gain this share of the node's volume, so that rounding cannot make it go round."""


def moved(
    network: Quotient,
    start: Array,
    penalty: float,
    random: np.random.Generator,
    n_sweeps: int,
    keep_count: bool = False,
) -> Array:
    """The partition after each node has gone to its best community, up to `n_sweeps` times."""
    membership = start.astype(np.int32)
    volume = np.bincount(membership, network.volume)
    sizes, key = np.bincount(membership), int(random.integers(2**63))
    _move(network, membership, volume, sizes, penalty, key, n_sweeps, int(keep_count))
    return renumbered(membership)


def merged(
    network: Quotient, membership: Array, penalty: float, random: np.random.Generator, n_sweeps: int
) -> Array:
    """The partition after communities have joined, and then groups of them, while that gains."""
    groups, merges = membership, singletons(count(membership))
    while True:
        network = network.contracted(groups)
        groups = moved(network, singletons(len(network.volume)), penalty, random, n_sweeps)
        if count(groups) == len(groups):
            return merges[membership]
        merges = groups[merges]


def coarsened(
    network: Quotient, membership: Array, penalty: float, random: np.random.Generator, n_sweeps: int
) -> Array:
    """Communities merge, and then nodes move between them."""
    joined = merged(network, membership, penalty, random, n_sweeps)
    return moved(network, joined, penalty, random, n_sweeps)


def louvain(network: Quotient, penalty: float, random: np.random.Generator, n_sweeps: int) -> Array:
    """A partition that is built up from single nodes."""
    groups = moved(network, singletons(len(network.volume)), penalty, random, n_sweeps)
    return coarsened(network, groups, penalty, random, n_sweeps)


@kernel
def _move(
    network: Quotient,
    membership: Array,
    volume: Array,
    sizes: Array,
    penalty: float,
    key: int,
    n_sweeps: int,
    least_size: int,
) -> None:
    """After the first sweep, only nodes that have seen a neighbour leave are visited."""
    graph, n_nodes = network.links, len(membership)
    tally, met = np.zeros(len(volume)), np.empty(len(volume) + 1, np.int32)
    unsettled = np.ones(n_nodes, np.bool_)
    run = n_nodes // MAX_RUNS + 1
    firsts = _shuffled_multiples(run, n_nodes, key)
    for _ in range(n_sweeps):
        n_moves = 0
        for first in firsts:
            for node in range(first, min(first + run, n_nodes)):
                if not unsettled[node] or sizes[membership[node]] <= least_size:
                    continue
                unsettled[node] = False
                home, own = membership[node], network.volume[node]
                n_met = tally_arcs(graph, node, membership, tally, met, 0)
                best = _best_community(home, own, penalty, volume, tally, met, n_met)
                if best != home:
                    membership[node] = best
                    volume[home], sizes[home] = volume[home] - own, sizes[home] - 1
                    volume[best], sizes[best] = volume[best] + own, sizes[best] + 1
                    n_moves += 1
                    for arc in arcs_of(graph, node):
                        other = neighbor(graph, arc)
                        unsettled[other] |= membership[other] != best
        if not n_moves:
            break


@helper
def _best_community(
    home: Integer, own: float, penalty: float, volume: Array, tally: Array, met: Array, n_met: int
) -> Integer:
    """Where a node of volume `own` gains most. Clears the tally."""
    best, most = np.uint32(home), tally[home] - penalty * own * (volume[home] - own)
    most += MIN_GAIN * own
    for slot in range(n_met):
        community = np.uint32(met[slot])
        gain = tally[community] - penalty * own * volume[community]
        tally[community] = 0
        best, most = community if gain > most else best, max(gain, most)
    return best


@kernel
def _shuffled_multiples(step: int, stop: int, key: int) -> Array:
    multiples = np.empty((stop + step - 1) // step, np.int64)
    for place in range(len(multiples)):
        other = below(bits(key, place), place + 1)
        multiples[place] = multiples[other]
        multiples[other] = place * step
    return multiples
