"""Resistances by other routes, and graphs on which estimates go wrong."""

from fractions import Fraction

import numpy as np
from scipy.sparse.csgraph import connected_components

import distgw as dg
from tests.cases import dense_laplacian, graph_of, grid, ring
from tests.trees.forests import barbell, clique, gaussian_neighbours, log_normal, strip

HARD = {
    "clique": lambda: clique(150),
    "barbell": lambda: barbell(40, 50),
    "ring": lambda: ring(300),
    "ladder": lambda: strip(2, 400),
    "two sides": lambda: [(a, 4 + b) for a in range(4) for b in range(300)],
    "dense, sigma 1": lambda: log_normal(clique(100), 1),
    "dense, sigma 3": lambda: log_normal(clique(100), 3),
    "grid, sigma 1": lambda: log_normal(grid(25), 1),
    "grid, sigma 4": lambda: log_normal(grid(25), 4),
    "ring, sigma 2": lambda: log_normal(ring(300), 2),
    "planted, sigma 4": lambda: log_normal(dg.generate.planted(600).edges()[0], 4),
    "Gaussian neighbours": lambda: gaussian_neighbours(600),
}


def all_by_pseudoinverse(graph):
    """The matrix of resistances, for weights of a narrow range."""
    inverse = np.linalg.pinv(dense_laplacian(graph), rcond=1e-10, hermitian=True)
    component = connected_components(graph.to_scipy())[1]
    resistance = np.diag(inverse)[:, None] + np.diag(inverse) - 2 * inverse
    return np.where(component[:, None] == component, resistance, np.inf)


def by_pseudoinverse(graph):
    return all_by_pseudoinverse(graph)[*graph.edges()[0].T]


def grounded_inverse(graph):
    """Of a connected graph's Laplacian in exact arithmetic, with the last node grounded."""
    size = graph.n_nodes
    adjacency = np.vectorize(Fraction, [object])(graph.to_scipy().toarray())
    laplacian = np.diag(adjacency.sum(axis=1)) - adjacency
    rows = np.hstack([laplacian[:-1, :-1], np.eye(size - 1, size, dtype=int).astype(object)])
    for pivot in range(size - 1):
        row = rows[pivot] / rows[pivot, pivot]
        rows -= rows[:, [pivot]] * row
        rows[pivot] = row
    return np.vstack([rows[:, size - 1 :], [0] * size])


def all_by_fractions(graph):
    inverse = grounded_inverse(graph)
    return (np.diag(inverse)[:, None] + np.diag(inverse) - 2 * inverse).astype(float)


def by_fractions(graph):
    return all_by_fractions(graph)[*graph.edges()[0].T]


def extreme_grid(side=4, decades=15):
    weights = 10 ** np.random.default_rng(1).uniform(-decades, decades, len(grid(side)))
    return graph_of(np.column_stack([grid(side), weights]))
