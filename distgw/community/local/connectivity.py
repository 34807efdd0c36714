"""How many connected pieces a growing set is in. Seeds that have not met are no community yet."""

import numpy as np

from distgw.community.local.sweep import Sweep
from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper
from distgw.core.union_find import root_of
from distgw.graph.csr import CSR, arcs_of, neighbor


@helper
def count_pieces(graph: CSR, sweep: Sweep, leader: Array, node: Integer, n_pieces: int) -> int:
    """The number of pieces, now that `node` has joined a set of `n_pieces`.

    `leader` is a union-find forest on the members. Only seeds start pieces, so once the seeds are
    in and one piece is left, callers stop asking.
    """
    leader[node] = root = np.uint32(node)
    n_pieces += 1
    for arc in arcs_of(graph, node):
        if sweep.is_member[neighbor(graph, arc)]:
            other = root_of(leader, neighbor(graph, arc))
            n_pieces -= other != root
            leader[root] = root = other
    return n_pieces
