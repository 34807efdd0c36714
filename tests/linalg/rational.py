"""Laplacian systems in exact arithmetic, and small graphs with hard weights."""

from fractions import Fraction
from itertools import combinations

import numpy as np

from tests.cases import graph_of, grid, path


def exact_potentials(graph, held, flows=()):
    """`held` maps nodes to potentials, and `flows` are (source, target, amount)."""
    size, adjacency = graph.n_nodes, graph.to_scipy().tocoo()
    rows = [[Fraction(0)] * (size + 1) for _ in range(size)]
    for node, other, weight in zip(adjacency.row, adjacency.col, adjacency.data, strict=True):
        rows[node][other] -= Fraction(weight)
        rows[node][node] += Fraction(weight)
    for source, target, amount in flows:
        rows[source][size] += Fraction(amount)
        rows[target][size] -= Fraction(amount)
    for node, potential in held.items():
        rows[node] = [Fraction(int(node == other)) for other in range(size)] + [Fraction(potential)]
    for node, pivot_row in enumerate(rows):
        pivot_row[:] = [value / pivot_row[node] for value in pivot_row]
        for row in rows[node + 1 :]:
            if multiple := row[node]:
                row[:] = [a - multiple * b if b else a for a, b in zip(row, pivot_row, strict=True)]
    found = [Fraction(0)] * size
    for node in reversed(range(size)):
        found[node] = rows[node][size] - sum(map(Fraction.__mul__, rows[node], found))
    return np.array(found)


def exact_resistance(graph, source, target):
    return float(exact_potentials(graph, {target: 0}, [(source, target, 1)])[source])


def cliques_in_a_row(size, bridges, inner=None):
    """Clique i has the weights `inner[i]`, and is joined to the next by `bridges[i]`."""
    edges = [(size * (i + 1) - 1, size * (i + 1), weight) for i, weight in enumerate(bridges)]
    for i, weight in enumerate(inner or [1] * (len(bridges) + 1)):
        edges += [(a, b, weight) for a, b in combinations(range(size * i, size * (i + 1)), 2)]
    return edges


def spread(edges, orders, seed=0):
    """The edges with log-uniform weights over so many orders of magnitude."""
    weights = 10 ** np.random.default_rng(seed).uniform(-orders / 2, orders / 2, len(edges))
    return [(*edge[:2], weight) for edge, weight in zip(edges, weights, strict=True)]


def scaled(edges, factor):
    return [(a, b, weight * factor) for a, b, weight in edges]


CLIQUES = cliques_in_a_row(5, [1e-30, 1e-10])
HARD_EDGES = {
    "grid, 5 orders": spread(grid(4), 5),
    "grid, 30 orders": spread(grid(4), 30),
    "clique, 30 orders": spread(list(combinations(range(10), 2)), 30),
    "path, 30 orders": spread(path(15), 30),
    "grid, 200 orders": spread(grid(3), 200),
    "weak bridges": CLIQUES,
    "strong and weak cliques": cliques_in_a_row(5, [1e-15, 1e-12], [1e15, 1e-15, 3.0]),
    "all tiny": scaled(CLIQUES, 1e-160),
    "all huge": scaled(CLIQUES, 1e300),
    "all huge and alike": scaled(spread(grid(4), 1), 1e300),
}


def hard_graph(name):
    return graph_of(HARD_EDGES[name])
