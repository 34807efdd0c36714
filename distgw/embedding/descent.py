"""Stochastic Riemannian descent in the Poincare ball.

The loss is that of Nickel and Kiela, "Poincare Embeddings for Learning Hierarchical
Representations": a node should pick its neighbour from among negative samples. The score is
cosh(distance)^-2 in place of exp(-distance). That is a ratio of polynomials in the coordinates,
so a step takes no logarithm, exponential or root. A row of `points` holds a node's coordinates
and then its *margin*, 1 - |x|^2.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.core.random import below, bits, fraction
from distgw.graph.csr import CSR, degree, neighbor, weight

MAX_UPDATES_PER_NODE = 16
"""How many of a node's edges are sampled in an epoch. A hub is also moved by its neighbours."""
POSITIVE, NEARBY, N_SAMPLES = 0, 1, 6
"""An update samples a neighbour, one of that one's neighbours, and random nodes."""
MIN_PUSH = 1e-3


class Schedule(NamedTuple):
    rates: Array
    """For each epoch, the longest step."""
    min_margins: Array
    """For each epoch, the margin at the largest radius allowed."""
    negative_weight: float
    """How many nodes each random negative sample stands for."""


@kernel
def descend(graph: CSR, strength: Array, points: Array, plan: Schedule, key: np.uint64) -> None:
    samples, scores = np.empty((MAX_UPDATES_PER_NODE, N_SAMPLES), np.uint32), np.empty(N_SAMPLES)
    for epoch in range(len(plan.rates)):
        for node in range(len(points)):
            n_updates = min(degree(graph, node), MAX_UPDATES_PER_NODE)
            visit = bits(key, epoch * len(points) + node)
            _draw_samples(graph, node, strength[node], visit, n_updates, samples, points)
            for update in range(n_updates):
                total = _weigh(graph, points, node, samples, update, plan.negative_weight, scores)
                for place in range(N_SAMPLES):
                    push = scores[place] / total - (place == POSITIVE)
                    if abs(push) > MIN_PUSH:
                        rate, min_margin = plan.rates[epoch], plan.min_margins[epoch]
                        _move_apart(points, node, samples[update, place], rate * push, min_margin)


@helper
def squared_gap(points: Array, one: Integer, other: Integer) -> float:
    gap = 0.0
    for axis in range(points.shape[1] - 1):
        gap += (points[one, axis] - points[other, axis]) ** 2
    return gap


@helper
def _draw_samples(
    graph: CSR,
    node: int,
    strength: float,
    key: Integer,
    n_updates: int,
    samples: Array,
    points: Array,
) -> None:
    """Sample neighbours systematically by weight. Drawing all first lets cache misses overlap."""
    arc, last = graph.offsets[node], graph.offsets[node + 1] - 1
    ahead = fraction(key) * strength / n_updates
    for update in range(n_updates):
        while arc < last and ahead >= weight(graph, arc):
            ahead, arc = ahead - weight(graph, arc), arc + 1
        ahead += strength / n_updates
        positive = samples[update, POSITIVE] = neighbor(graph, arc)
        onward = np.int64(below(bits(key, update * N_SAMPLES), degree(graph, positive)))
        samples[update, NEARBY] = neighbor(graph, graph.offsets[positive] + onward)
        for place in range(NEARBY + 1, N_SAMPLES):
            samples[update, place] = below(bits(key, update * N_SAMPLES + place), len(points))
        for place in range(N_SAMPLES):
            prefetch(points, np.int64(samples[update, place]) * points.shape[1])


@helper
def _weigh(
    graph: CSR,
    points: Array,
    node: int,
    samples: Array,
    update: int,
    negative_weight: float,
    scores: Array,
) -> float:
    """Fill `scores`, and return their sum. A node with a heavier edge is no negative sample."""
    total, to_positive = (
        0.0,
        _edge_weight(graph, node, samples[update, POSITIVE]) if len(graph.weights) else 1.0,
    )
    for place in range(N_SAMPLES):
        other = samples[update, place]
        margin = points[node, -1] * points[other, -1]
        score = (margin / (margin + 2 * squared_gap(points, node, other))) ** 2
        score *= negative_weight if place > NEARBY else 1.0
        if (
            place != POSITIVE
            and score > MIN_PUSH * total
            and _edge_weight(graph, node, other) >= to_positive
        ):
            score = 0.0
        scores[place] = score
        total += score
    return total


@helper
def _edge_weight(graph: CSR, node: int, other: Integer) -> float:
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
    gap, margin, other_margin = squared_gap(points, one, other), points[one, -1], points[other, -1]
    scale = push / (margin * other_margin + 2 * gap)
    square = other_square = 0.0
    for axis in range(points.shape[1] - 1):
        x, y = points[one, axis], points[other, axis]
        new_x = x + scale * margin * (margin * (x - y) + gap * x)
        new_y = y + scale * other_margin * (other_margin * (y - x) + gap * y)
        points[one, axis], points[other, axis] = new_x, new_y
        square, other_square = square + new_x**2, other_square + new_y**2
    _confine(points, one, square, least)
    _confine(points, other, other_square, least)


@helper
def _confine(points: Array, node: Integer, square: float, min_margin: float) -> None:
    points[node, -1] = max(1 - square, min_margin)
    if 1 - square < min_margin:
        shrink = np.sqrt((1 - min_margin) / square)
        for axis in range(points.shape[1] - 1):
            points[node, axis] *= shrink
