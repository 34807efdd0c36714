"""The biconnected blocks of a rooted graph (Hopcroft and Tarjan's depth-first search).

A spanning tree is an independent spanning tree of each block, hanging from the block's head: its
node nearest the root. So a walk never needs to leave its block, and a bridge needs no walk.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor


class Blocks(NamedTuple):
    block: Array
    """The one block that a node is in without being its head. Roots have block 0 to themselves."""
    head: Array
    """Each block's head."""
    order: Array
    """The nodes as the search met them."""


@helper
def leads_rootward(blocks: Blocks, node: Integer, other: Integer) -> bool:
    """Whether the neighbour `other` can be the parent of `node`."""
    own = blocks.block[node]
    return bool((blocks.block[other] == own) | (other == blocks.head[own]))


@kernel
def find_blocks(graph: CSR, roots: Array) -> Blocks:
    order, parent, heads_a_block = _depth_first(graph, roots)
    block, head = np.zeros(len(order), np.uint32), np.full(len(order) + 1, -1, np.int32)
    count = 1
    for node in order:
        if heads_a_block[node]:
            block[node], head[count] = count, parent[node]
            count += 1
        elif parent[node] != node:
            block[node] = block[parent[node]]
    return Blocks(block, head[:count].copy(), order)


@kernel
def _depth_first(graph: CSR, roots: Array) -> tuple[Array, Array, Array]:
    """The preorder, the parents, and which nodes are cut off from the root by their parent."""
    n_nodes = len(graph.offsets) - 1
    order, parent = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    rank, cut_off = np.zeros(n_nodes, np.uint32), np.zeros(n_nodes, np.bool_)
    # The path from the root: at each depth, the next arc and the lowest rank seen from below it.
    next_arc, lowest = np.empty(n_nodes, np.int64), np.empty(n_nodes, np.uint32)
    path = np.empty(n_nodes, np.int32)
    seen = 0
    for root in roots:
        depth, child, parent[root] = -1, root, root
        while True:
            if child >= 0:
                depth, seen = depth + 1, seen + 1
                order[seen - 1] = path[depth] = child
                rank[child] = lowest[depth] = seen
                next_arc[depth] = graph.offsets[child]
            node, low, child = path[depth], lowest[depth], -1
            arc, stop = next_arc[depth], graph.offsets[node + 1]
            while arc < stop and child < 0:
                other = neighbor(graph, np.uint64(arc))
                arc += 1
                if rank[other] == 0:
                    child, parent[other] = np.int32(other), node
                else:
                    low = min(low, rank[other])
            next_arc[depth], lowest[depth] = arc, low
            if child < 0:
                if depth == 0:
                    break
                depth -= 1
                prefetch(graph.neighbors, next_arc[max(depth - 8, 0)])
                cut_off[node] = low >= rank[path[depth]]
                lowest[depth] = min(lowest[depth], low)
    return order, parent, cut_off


def bridge_heads(blocks: Blocks) -> Array:
    """For each node, the other end of the bridge that leads from it towards a root, or -1."""
    return frozen(np.where(np.bincount(blocks.block) == 1, blocks.head, -1)[blocks.block])


@kernel
def are_bridges(edges: CSR, first_node: int, heads: Array) -> Array:
    """For each arc of some rows, whether it is a bridge, given the `bridge_heads`."""
    found = np.empty(len(edges.neighbors), np.bool_)
    for row in range(len(edges.offsets) - 1):
        for arc in arcs_of(edges, row):
            node, other = first_node + row, neighbor(edges, arc)
            found[arc] = (heads[node] == other) | (heads[other] == node)
    return found
