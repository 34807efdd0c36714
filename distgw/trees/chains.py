"""Long chains of nodes with two neighbours each, on which a walk would take quadratic time.

A chain acts as one edge whose resistance is the sum of its own. If the tree does not use that
edge, it lacks exactly one of the chain's, chosen in proportion to resistance.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.random import bits, fraction
from distgw.graph.csr import CSR, arcs_of, neighbor, weight
from distgw.trees.biconnected import Blocks

SHORTEST = 4
"""Shorter chains are walked as they are."""


class Chains(NamedTuple):
    """Chain c is `nodes[starts[c]:starts[c + 1]]`. Its first and last node stay in the walks."""

    starts: Array
    nodes: Array
    resistance: Array
    """From the chain's first node to each of its nodes."""


@kernel
def find_chains(graph: CSR, blocks: Blocks, n_choices: Array) -> Chains:
    """The chains, given how many possible parents each node has."""
    n_links = np.count_nonzero(n_choices == 2)
    starts, nodes = np.zeros(n_links + 1, np.int64), np.empty(n_links, np.int32)
    resistance, seen = np.empty(n_links), np.zeros(len(n_choices), np.bool_)
    count = 0
    for first in range(len(n_choices)):
        if n_choices[first] != 2 or seen[first]:
            continue
        arc, n_onward = _next_link(graph, blocks, n_choices, first, -1)
        if n_onward == 2:  # The middle of a chain: we will come to one of its ends.
            continue
        end, node, total = starts[count], first, 0.0
        while True:
            nodes[end], resistance[end], seen[node] = node, total, True
            end += 1
            if n_onward == 0:
                break
            previous, node, total = node, graph.neighbors[arc], total + 1 / weight(graph, arc)
            arc, n_onward = _next_link(graph, blocks, n_choices, node, previous)
        if end - starts[count] >= SHORTEST:
            count += 1
            starts[count] = end
    return Chains(starts[: count + 1], nodes[: starts[count]], resistance[: starts[count]])


@helper
def _next_link(
    graph: CSR, blocks: Blocks, n_choices: Array, node: Integer, previous: Integer
) -> tuple[int, int]:
    """An arc to a further link of the same chain, and how many such arcs there are."""
    found: Integer = 0
    count = 0
    for arc in arcs_of(graph, node):
        other = neighbor(graph, arc)
        if (
            blocks.block[other] == blocks.block[node]
            and n_choices[other] == 2
            and other != previous
        ):
            found, count = np.int64(arc), count + 1
    return found, count


@helper
def unfold(chains: Chains, key: np.uint64, parent: Array) -> None:
    """Give the chains' nodes their parents, in a tree that joins or parts each chain's ends."""
    nodes = chains.nodes
    for chain in range(len(chains.starts) - 1):
        first, last = chains.starts[chain], chains.starts[chain + 1] - 1
        # Nodes up to the resistance `gap` point to the first node, and the rest to the last.
        gap = fraction(bits(key, -1 - chain)) * chains.resistance[last]
        if parent[nodes[first]] == nodes[last]:
            gap, parent[nodes[first]] = -1.0, nodes[first + 1]
        elif parent[nodes[last]] == nodes[first]:
            gap, parent[nodes[last]] = np.inf, nodes[last - 1]
        for link in range(first + 1, last):
            parent[nodes[link]] = nodes[link - 1 if chains.resistance[link] <= gap else link + 1]
