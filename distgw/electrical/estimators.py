"""The two sources of resistance samples. Each makes per-node tables, from which any partition can
work out the samples of its own edges without a shuffle."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.random import stream
from distgw.core.simd import LANES
from distgw.electrical.conditioning import credit_edges, find_shares, interleave
from distgw.electrical.random_currents import credit_voltages, random_currents
from distgw.graph.graph import Graph
from distgw.runtime import Size
from distgw.trees.ordering import preorder_intervals
from distgw.trees.spanning import draw_trees, sampler_bytes


class Estimator(NamedTuple):
    draws_are: str
    tables: tuple[str, ...]
    sample: Callable[[Graph, int, range], dict[str, Array]]
    """The tables of some draws, with a row a node for each group of `LANES` draws in turn.

    An axis for the groups would make chunks of hundreds of megabytes, which are slow to read.
    """
    credit: Callable[..., None]
    """Adds one group's samples to the sums of some edges."""
    prepared_bytes: Callable[[Size], int]


def _sample_trees(graph: Graph, random_seed: int, draws: range) -> dict[str, Array]:
    groups = batches(draws.stop, LANES, draws.start)
    spans = np.empty((len(groups), graph.n_nodes, 2, LANES), np.uint32)
    shares = np.empty((len(groups), graph.n_nodes, LANES))
    intervals = np.zeros((LANES, 2, graph.n_nodes), np.uint32)
    for index, group in enumerate(groups):
        for lane, parent in enumerate(draw_trees(graph, random_seed, group)):
            intervals[lane, 0], intervals[lane, 1] = preorder_intervals(parent)
        interleave(intervals, spans[index])
        find_shares(graph.csr, spans[index], shares[index])
        shares[index, :, len(group) :] = 0  # Lanes without a tree credit nothing.
    return {"spans": spans.reshape(-1, 2, LANES), "shares": shares.reshape(-1, LANES)}


def _sample_currents(graph: Graph, random_seed: int, draws: range) -> dict[str, Array]:
    from distgw.linalg.laplacian import grounded_solver

    free, solver = grounded_solver(graph)
    potentials = np.zeros((-(-len(draws) // LANES), graph.n_nodes, LANES))
    for index, draw in enumerate(draws):
        current = random_currents(graph.csr, stream(random_seed, "current", draw))
        potentials[index // LANES, free, index % LANES] = solver.solve(current[free], rtol=1e-6)
    return {"potentials": potentials.reshape(-1, LANES)}


def _solver_bytes(size: Size) -> int:
    return size.graph_bytes + 200 * (size.n_edges + size.n_nodes)


TREES = Estimator("n_trees", ("spans", "shares"), _sample_trees, credit_edges, sampler_bytes)
CURRENTS = Estimator("n_probes", ("potentials",), _sample_currents, credit_voltages, _solver_bytes)


def random_potentials(graph: Graph, random_seed: int, draws: range) -> Iterator[Array]:
    """Node potentials whose squared differences have the effective resistance as their mean."""
    for group in batches(draws.stop, LANES, draws.start):
        yield from CURRENTS.sample(graph, random_seed, group)["potentials"].T[: len(group)]
