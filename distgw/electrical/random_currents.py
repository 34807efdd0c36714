"""Resistances from random currents.

Spielman and Srivastava, "Graph Sparsification by Effective Resistances": send the square root of
each edge's weight through it, with a random sign. The squared voltage between two nodes then has
their resistance as its mean, with a relative variance of at most 2.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.random import generator
from distgw.electrical.cuts import edge_list
from distgw.graph.graph import Graph
from distgw.linalg.laplacian import (
    COLUMNS_PER_SOLVE,
    Potentials,
    laplacian_solver,
    solve_bytes,
    solver_bytes,
)
from distgw.runtime import Footprint, Size

RTOL = 1e-6


def random_potentials(graph: Graph, random_seed: int, draws: range) -> Iterator[Potentials]:
    """The potentials of these draws, a few columns at a time."""
    edges = edge_list(graph)
    sizes = np.sqrt(np.ldexp(edges.weights, edges.exponent)) if graph.weighted else 1.0
    for group in batches(draws.stop, COLUMNS_PER_SOLVE, draws.start):
        amounts = np.empty((graph.n_edges, len(group)))
        for column, draw in enumerate(group):
            signs = generator(random_seed, "current", draw).integers(
                2, size=graph.n_edges, dtype=bool
            )
            amounts[:, column] = np.where(signs, sizes, -sizes)
        yield laplacian_solver(graph).solve_flows(edges.sources, edges.targets, amounts, RTOL)


def squared_voltages(
    graph: Graph, random_seed: int, draws: range, pairs: Sequence[Array] | None = None
) -> Iterator[Array]:
    """For each draw, a sample of the resistance of each pair of nodes: by default, of each edge."""
    sources, targets = pairs or edge_list(graph)[:2]
    for potentials in random_potentials(graph, random_seed, draws):
        yield from potentials.drops(sources, targets).T ** 2


def currents_footprint(size: Size) -> Footprint:
    """The memory of `random_potentials`."""
    shared = size.graph_bytes + solver_bytes(size) + 16 * size.n_edges
    return Footprint(shared, solve_bytes(size, COLUMNS_PER_SOLVE) + 100 * size.n_edges)
