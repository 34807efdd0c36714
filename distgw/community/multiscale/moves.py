"""Moving single nodes to the communities in which they raise modularity most.

A sweep takes the rows one tile at a time, and all else that it needs is in arrays over the nodes.
It is fast because it revisits only nodes that have seen a neighbour leave, and because it weighs
other communities only for a node whose own does not hold most of its edges.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.random import below, bits
from distgw.graph.csr import CSR, arcs_of, neighbor, weight
from distgw.graph.quotient import Quotient, community_ahead, renumbered, tally_arcs, tiles

MAX_RUNS = 4096
"""Nodes are visited in shuffled runs of consecutive ones, so that arcs are read in long streams."""

MAX_SWEEPS, RESTLESS_SHARE = 24, 0.05

MIN_GAIN = 1e-9
"""A move must gain this share of the node's weight at home, so that rounding causes none."""


class MoveState(NamedTuple):
    """What the tiles of a sweep share."""

    node_volume: Array
    membership: Array
    unsettled: Array
    """The nodes that are due for a visit."""
    volume: Array
    tally: Array
    """The weight from one node to each community. It shares a cache line with `volume`."""
    met: Array
    """The communities that have a tally."""
    sizes: Array
    """Empty if communities may lose their last node."""

    @classmethod
    def of(cls, node_volume: Array, start: Array, keep_count: bool) -> "MoveState":
        volume = np.bincount(start, node_volume, minlength=2)
        cells, met = np.zeros((len(volume), 2)), np.empty(len(volume) + 1, np.int32)
        cells[:, 0] = volume
        sizes = np.bincount(start if keep_count else start[:0])
        membership, unsettled = start.astype(np.int32), np.ones(len(start), np.bool_)
        return cls(node_volume, membership, unsettled, cells[:, 0], cells[:, 1], met, sizes)


def moved(
    network: Quotient,
    start: Array,
    penalty: float,
    random: np.random.Generator,
    n_sweeps: int,
    keep_count: bool = False,
) -> Array:
    """The partition after each node has gone to its best community, in `n_sweeps` sweeps.

    There are fewer if none moves any more, and more while many do: faint communities form slowly.
    """
    state, key = MoveState.of(network.volume, start, keep_count), int(random.integers(2**63))
    all_tiles = tiles(network.links)
    for sweep in range(1, MAX_SWEEPS + 1):
        n_moves = sum(move_rows(*tile, state, penalty, key) for tile in all_tiles)
        if n_moves <= (sweep >= n_sweeps) * RESTLESS_SHARE * len(start):
            break
    return renumbered(state.membership)


@kernel
def move_rows(rows: CSR, first_node: int, state: MoveState, penalty: float, key: int) -> int:
    """Visit the nodes of one tile, whose row 0 belongs to `first_node`. Returns how many moved."""
    n_rows, n_moves = len(rows.offsets) - 1, 0
    run = n_rows // MAX_RUNS + 1
    for first_row in _shuffled_multiples(run, n_rows, key):
        for row in range(np.uint64(first_row), np.uint64(min(first_row + run, n_rows))):
            node = np.uint64(first_node) + row
            if not state.unsettled[node]:
                continue
            home, own = np.uint32(state.membership[node]), state.node_volume[node]
            if len(state.sizes) and state.sizes[home] == 1:
                continue
            state.unsettled[node] = False
            cost_of_home = penalty * own * (state.volume[home] - own)
            if cost_of_home > 0 and _lead_of_home(rows, row, state, home) >= cost_of_home:
                continue
            best = _best_community(rows, row, state, home, cost_of_home, penalty * own)
            if best != home:
                _relocate(state, node, home, best)
                _unsettle_neighbors(rows, row, state, best)
                n_moves += 1
    return n_moves


@helper
def _lead_of_home(rows: CSR, row: Integer, state: MoveState, home: Integer) -> float:
    """A node's weight to its own community, less that to all others together."""
    lead = 0.0
    for arc in arcs_of(rows, row):
        lead += weight(rows, arc) * (2 * (community_ahead(rows, arc, state.membership) == home) - 1)
    return lead


@helper
def _best_community(
    rows: CSR, row: Integer, state: MoveState, home: Integer, cost_of_home: float, price: float
) -> Integer:
    """Where a node gains most, if each other community costs it `price` times that one's volume."""
    n_met = tally_arcs(rows, row, state.membership, state.tally, state.met, 0)
    best, most = home, (1 + MIN_GAIN) * state.tally[home] - cost_of_home
    for slot in range(n_met):
        community = np.uint32(state.met[slot])
        gain = state.tally[community] - price * state.volume[community]
        state.tally[community] = 0
        best, most = community if gain > most else best, max(gain, most)
    return best


@helper
def _relocate(state: MoveState, node: Integer, home: Integer, best: Integer) -> None:
    state.membership[node] = best
    state.volume[home] -= state.node_volume[node]
    state.volume[best] += state.node_volume[node]
    if len(state.sizes):
        state.sizes[home] -= 1
        state.sizes[best] += 1


@helper
def _unsettle_neighbors(rows: CSR, row: Integer, state: MoveState, best: Integer) -> None:
    for arc in arcs_of(rows, row):
        other = neighbor(rows, arc)
        state.unsettled[other] |= state.membership[other] != best


@kernel
def _shuffled_multiples(step: int, stop: int, key: int) -> Array:
    multiples = np.empty((stop + step - 1) // step, np.int64)
    for place in range(len(multiples)):
        other = below(bits(key, place), place + 1)
        multiples[place] = multiples[other]
        multiples[other] = place * step
    return multiples
