"""Stochastic Riemannian descent in the Poincare ball.

The loss is that of Nickel and Kiela, "Poincare Embeddings for Learning Hierarchical
Representations": a node should pick its neighbour from among rivals. Here a point's appeal is
cosh(distance)^-2 in place of exp(-distance). That is a ratio of polynomials in the coordinates,
so a step takes no logarithm, exponential or root. A row of `points` holds a node's coordinates
and then its *room*, 1 - |x|^2.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.core.random import below, bits, fraction
from distgw.graph.csr import CSR, degree, neighbor, weight

MAX_TURNS = 16
"""How many of its edges a node attends to in an epoch. A hub is also moved by its neighbours."""
FRIEND, NEARBY, FIELD = 0, 1, 6
"""A turn's field is a neighbour, one of that one's neighbours, and random nodes."""
MIN_PUSH = 1e-3


class Schedule(NamedTuple):
    rates: Array
    """For each epoch, the longest step."""
    least_rooms: Array
    """For each epoch, the room at the largest radius allowed."""
    crowd: float
    """How many nodes each random rival stands for."""


@kernel
def descend(graph: CSR, strength: Array, points: Array, plan: Schedule, key: np.uint64) -> None:
    fields, appeals = np.empty((MAX_TURNS, FIELD), np.uint32), np.empty(FIELD)
    for epoch in range(len(plan.rates)):
        for node in range(len(points)):
            n_turns = min(degree(graph, node), MAX_TURNS)
            visit = bits(key, epoch * len(points) + node)
            _draw_fields(graph, node, strength[node], visit, n_turns, fields, points)
            for turn in range(n_turns):
                total = _weigh(graph, points, node, fields, turn, plan.crowd, appeals)
                for place in range(FIELD):
                    push = appeals[place] / total - (place == FRIEND)
                    if abs(push) > MIN_PUSH:
                        rate, least_room = plan.rates[epoch], plan.least_rooms[epoch]
                        _move_apart(points, node, fields[turn, place], rate * push, least_room)


@helper
def squared_gap(points: Array, one: Integer, other: Integer) -> float:
    gap = 0.0
    for axis in range(points.shape[1] - 1):
        gap += (points[one, axis] - points[other, axis]) ** 2
    return gap


@helper
def _draw_fields(
    graph: CSR, node: int, strength: float, key: Integer, n_turns: int, fields: Array, points: Array
) -> None:
    """Friends come at even steps along the row's weights. All is drawn first, to overlap misses."""
    arc, last = graph.offsets[node], graph.offsets[node + 1] - 1
    ahead = fraction(key) * strength / n_turns
    for turn in range(n_turns):
        while arc < last and ahead >= weight(graph, arc):
            ahead, arc = ahead - weight(graph, arc), arc + 1
        ahead += strength / n_turns
        friend = fields[turn, FRIEND] = neighbor(graph, arc)
        onward = np.int64(below(bits(key, turn * FIELD), degree(graph, friend)))
        fields[turn, NEARBY] = neighbor(graph, graph.offsets[friend] + onward)
        for place in range(NEARBY + 1, FIELD):
            fields[turn, place] = below(bits(key, turn * FIELD + place), len(points))
        for place in range(FIELD):
            prefetch(points, np.int64(fields[turn, place]) * points.shape[1])


@helper
def _weigh(
    graph: CSR, points: Array, node: int, fields: Array, turn: int, crowd: float, appeals: Array
) -> float:
    """Fill `appeals`, and return their sum. No rival is as well tied to the node as the friend."""
    total, bond = 0.0, _tie(graph, node, fields[turn, FRIEND]) if len(graph.weights) else 1.0
    for place in range(FIELD):
        other = fields[turn, place]
        room = points[node, -1] * points[other, -1]
        appeal = (room / (room + 2 * squared_gap(points, node, other))) ** 2
        appeal *= crowd if place > NEARBY else 1.0
        if place != FRIEND and appeal > MIN_PUSH * total and _tie(graph, node, other) >= bond:
            appeal = 0.0
        appeals[place] = appeal
        total += appeal
    return total


@helper
def _tie(graph: CSR, node: int, other: Integer) -> float:
    """The weight between two nodes, by a binary search without branches."""
    if other == node:
        return np.inf
    arc, span = graph.offsets[node], degree(graph, node)
    while span > 1:
        half = span >> 1
        arc += half * (neighbor(graph, arc + half) <= other)
        span -= half
    return weight(graph, arc) if neighbor(graph, arc) == other else 0.0


@helper
def _move_apart(points: Array, one: Integer, other: Integer, push: float, least: float) -> None:
    """Move both points along the Riemannian gradient of log cosh(distance), whose norm is < 1."""
    gap, room, other_room = squared_gap(points, one, other), points[one, -1], points[other, -1]
    scale = push / (room * other_room + 2 * gap)
    square = other_square = 0.0
    for axis in range(points.shape[1] - 1):
        x, y = points[one, axis], points[other, axis]
        new_x = x + scale * room * (room * (x - y) + gap * x)
        new_y = y + scale * other_room * (other_room * (y - x) + gap * y)
        points[one, axis], points[other, axis] = new_x, new_y
        square, other_square = square + new_x**2, other_square + new_y**2
    _confine(points, one, square, least)
    _confine(points, other, other_square, least)


@helper
def _confine(points: Array, node: Integer, square: float, least_room: float) -> None:
    points[node, -1] = max(1 - square, least_room)
    if 1 - square < least_room:
        shrink = np.sqrt((1 - least_room) / square)
        for axis in range(points.shape[1] - 1):
            points[node, axis] *= shrink
