"""Eliminating the nodes at which walks linger, and putting them back into a tree.

Eliminating a node joins each two of its neighbours by a *fill* edge, whose weight is the product
of theirs over the node's strength (the Schur complement). A walk on what is left is the same walk
with its visits to that node skipped, so a trap or a long strip costs nothing once it is gone.

A random tree of the smaller graph gives one of the larger, exactly. Each of its arrows that is a
fill edge passes through a copy of the eliminated node. Erasing the loops between the copies, as
Wilson's algorithm would, leaves the node one parent with the right law. Nodes keep their numbers:
an eliminated one has an empty row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen, offsets_of
from distgw.core.compiled import helper, kernel
from distgw.core.random import bits, fraction
from distgw.graph.csr import CSR, arcs_of, neighbor

ROUNDING = 1e-14


class Eliminated(NamedTuple):
    """Nodes that were eliminated together. No two of them were neighbours."""

    nodes: Array
    rows: CSR
    """Row i holds the edges that `nodes[i]` had."""


class _Tree(NamedTuple):
    """A forest as it is being restored. All arrays are by node."""

    parent: Array
    weight: Array
    """Of the edge to the parent, less the fill that is known not to have made it."""
    via: Array
    """The eliminated node that the arrow passes through, or -1."""
    onward: Array
    """The weight of the edge from that node to the parent."""
    link: Array
    """The weight of the edge to the eliminated node at hand, or 0."""
    settled_in: Array
    """The last round in which the way to the root was cleared of loops."""


@kernel
def independent_set(graph: CSR, candidates: Array) -> Array:
    """The candidates that have no neighbour among those chosen before them."""
    blocked, chosen, count = np.zeros(len(graph.offsets) - 1, np.bool_), candidates.copy(), 0
    for node in candidates:
        if not blocked[node]:
            chosen[count], count = node, count + 1
            for arc in arcs_of(graph, node):
                blocked[neighbor(graph, arc)] = True
    return chosen[:count]


def eliminate(
    graph: CSR, strength: Array, nodes: Array, max_arcs: int
) -> tuple[CSR | None, Eliminated]:
    """The weighted graph without these independent nodes, or None if it has over `max_arcs`."""
    degrees = graph.offsets[nodes + 1] - graph.offsets[nodes]
    offsets = offsets_of(degrees)
    arcs = np.repeat(graph.offsets[nodes] - offsets[:-1], degrees) + np.arange(offsets[-1])
    rows = CSR(offsets, graph.neighbors[arcs], graph.weights[arcs]).frozen()
    role = np.zeros(len(strength), np.uint8)
    role[rows.neighbors], role[nodes] = _NEIGHBOR, _ELIMINATED
    room = min(len(graph.neighbors) + int(degrees @ degrees), max_arcs + len(strength))
    rest = CSR(np.zeros_like(graph.offsets), np.empty(room, np.int32), np.empty(room))
    n_arcs = _schur_complement(graph, strength, role, max_arcs, rest)
    rest = CSR(rest.offsets, rest.neighbors[:n_arcs], rest.weights[:n_arcs])
    return rest.frozen() if n_arcs <= max_arcs else None, Eliminated(frozen(nodes), rows)


_UNTOUCHED, _NEIGHBOR, _ELIMINATED = range(3)


@kernel
def _schur_complement(graph: CSR, strength: Array, role: Array, max_arcs: int, rest: CSR) -> int:
    """Fill `rest`, whose rows are not sorted. Returns its arcs, counted until past the most."""
    place, count = np.full(len(role), -1, np.int64), 0
    for node in range(len(role)):
        first = count
        if role[node] == _UNTOUCHED:
            for arc in arcs_of(graph, node):
                rest.neighbors[count], rest.weights[count] = (
                    graph.neighbors[arc],
                    graph.weights[arc],
                )
                count += 1
        elif role[node] == _NEIGHBOR:
            for arc in arcs_of(graph, node):
                via, weight = neighbor(graph, arc), graph.weights[arc]
                if role[via] != _ELIMINATED:
                    count = _add_arc(rest, place, first, count, via, weight)
                    continue
                # The two arcs of an edge may have rounded apart, so use the eliminated node's.
                weight = _weight_to(graph, via, node)
                for onward in arcs_of(graph, via):
                    fill = _fill(weight, graph.weights[onward], float(strength[via]))
                    if neighbor(graph, onward) != node and fill > 0:
                        count = _add_arc(rest, place, first, count, neighbor(graph, onward), fill)
        rest.offsets[node + 1] = count
        if count > max_arcs:
            break
    return count


@helper
def _add_arc(
    rest: CSR, place: Array, first: int, count: int, target: Integer, weight: float
) -> int:
    """Add weight towards `target` to the row from `first` to `count`. Returns the row's new end."""
    if place[target] >= first:
        rest.weights[np.uint64(place[target])] += weight
        return count
    place[target], rest.neighbors[count], rest.weights[count] = count, target, weight
    return count + 1


@helper
def _fill(one: float, other: float, strength: float) -> float:
    return min(one, other) * (max(one, other) / strength)


@helper
def _weight_to(graph: CSR, node: Integer, other: Integer) -> float:
    for arc in arcs_of(graph, node):
        if neighbor(graph, arc) == other:
            return float(graph.weights[arc])
    return 0.0


def restore(rest: CSR, rounds: Sequence[Eliminated], key: np.uint64, parent: Array) -> None:
    """Turn a random forest of `rest` into one of the graph before these rounds of elimination."""
    n_nodes = len(parent)
    via, settled_in = np.full((2, n_nodes), -1, np.int32)
    onward, link = np.zeros((2, n_nodes))
    tree = _Tree(parent, weights_to_parents(rest, parent), via, onward, link, settled_in)
    for number in reversed(range(len(rounds))):
        _restore_round(rounds[number], number, key, tree)


@kernel
def weights_to_parents(graph: CSR, parent: Array) -> Array:
    """The weight of each node's edge in a forest of a weighted graph: 0 at a root."""
    weights = np.empty(len(parent))
    for node in range(len(parent)):
        weights[node] = _weight_to(graph, node, parent[node])
    return weights


@kernel
def _restore_round(eliminated: Eliminated, number: int, key: np.uint64, tree: _Tree) -> None:
    rows, key = eliminated.rows, bits(key, -1 - number)  # Walks use the counts from 0 up.
    for row, node in enumerate(eliminated.nodes):
        _claim_arrows(rows, row, node, key, tree)
    for node in rows.neighbors:
        if tree.via[node] >= 0 and tree.settled_in[node] != number:
            _erase_loops(tree, number, node)
    for node in rows.neighbors:
        if tree.via[node] >= 0:
            tree.parent[node], tree.via[node] = tree.via[node], -1


@helper
def _claim_arrows(rows: CSR, row: int, node: Integer, key: np.uint64, tree: _Tree) -> None:
    """Draw which arrows of a node's neighbours pass through it, and a parent in case none do."""
    strength = 0.0
    for arc in arcs_of(rows, row):
        tree.link[neighbor(rows, arc)] = rows.weights[arc]
        strength += rows.weights[arc]
    pick = fraction(bits(key, -1 - row)) * strength
    for arc in arcs_of(rows, row):
        child, weight = neighbor(rows, arc), rows.weights[arc]
        if pick >= 0:
            tree.parent[node], tree.weight[node], pick = child, weight, pick - weight
        onward = tree.link[np.uint32(tree.parent[child])]
        if onward > 0 and tree.parent[child] != child and tree.via[child] < 0:
            fill = _fill(weight, onward, strength)
            if fraction(bits(key, arc)) * tree.weight[child] < fill * (1 + ROUNDING):
                tree.via[child], tree.weight[child], tree.onward[child] = node, weight, onward
            else:
                tree.weight[child] -= fill
    for arc in arcs_of(rows, row):
        tree.link[neighbor(rows, arc)] = 0


@helper
def _erase_loops(tree: _Tree, number: int, start: Integer) -> None:
    """Follow the arrows from `start`. An eliminated node keeps the last way out that they take."""
    node = start
    while tree.settled_in[node] != number and tree.parent[node] != node:
        via = tree.via[node]
        if via >= 0:
            if tree.settled_in[via] == number:
                break
            tree.parent[via], tree.weight[via] = tree.parent[node], tree.onward[node]
        node = tree.parent[node]
    node = start
    while tree.settled_in[node] != number:
        tree.settled_in[node] = number
        node = tree.via[node] if tree.via[node] >= 0 else tree.parent[node]
