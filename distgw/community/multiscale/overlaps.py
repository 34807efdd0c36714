"""The nodes that have much of their edge weight in a community other than their own."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.graph.csr import CSR
from distgw.graph.quotient import Quotient, count, tally_arcs, tiles

MIN_SHARE = 0.1
"""A node's links to other communities are kept down to this share of its edge weight."""


class Overlaps(NamedTuple):
    """Each of the `nodes` has one of the `shares` of its weight in one of the `others`."""

    nodes: Array
    others: Array
    shares: Array


def outside_shares(network: Quotient, membership: Array) -> tuple[Array, dict[str, Array]]:
    """Each community's cut, and the arrays of the `Overlaps`, from one pass over the edges."""
    membership, cut, found = frozen(membership), np.zeros(count(membership)), []
    for rows, first_node in tiles(network.links):
        most = min(rows.offsets[-1] - rows.offsets[0], round(1 / MIN_SHARE) * len(rows.offsets))
        room = Overlaps(np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most))
        n_found = _find_overlaps(rows, first_node, network.volume, membership, cut, room)
        found.append([array[:n_found] for array in room])
    return cut, Overlaps(*map(np.concatenate, zip(*found, strict=True)))._asdict()


@kernel
def _find_overlaps(
    rows: CSR, first_node: int, strength: Array, membership: Array, cut: Array, found: Overlaps
) -> int:
    tally, met, n_found = np.zeros(len(cut)), np.empty(len(cut) + 1, np.int32), 0
    for row in range(len(rows.offsets) - 1):
        node = first_node + row
        home, leaving = membership[node], 0.0
        for slot in range(tally_arcs(rows, row, membership, tally, met, 0)):
            other = np.uint32(met[slot])
            outward, tally[other] = tally[other] * (other != home), 0
            leaving += outward
            if outward / strength[node] >= MIN_SHARE:
                found.nodes[n_found], found.others[n_found] = node, other
                found.shares[n_found] = outward / strength[node]
                n_found += 1
        cut[home] += leaving
    return n_found
