"""The three ways to sample the resistances of all edges.

Each writes a part for some draws. A partition then gets the moments of its own edges from those
parts, with no shuffle.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, batches, frozen
from distgw.core.simd import LANES
from distgw.electrical import cuts
from distgw.electrical.conditioning import credit_edges, find_shares, interleave
from distgw.electrical.edge_result import by_partition
from distgw.electrical.moments import Moments, moments_of, stored_moments
from distgw.electrical.random_currents import currents_footprint, squared_voltages
from distgw.graph.csr import CSR
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.runtime import Footprint, Part, Size, Store, held
from distgw.trees.ordering import centred_intervals
from distgw.trees.spanning import draw_trees, sampler_bytes


class Estimator(NamedTuple):
    draws_are: str
    sample: Callable[[Graph, int, range], Part]
    """The part of some draws, given the graph and the seed."""
    moments: Callable[[Store, str, Sequence[range], Graph, int, CSR], Moments]
    """Given the round of those parts, its draws, the graph, a partition and its edges."""
    footprint: Callable[[Size, int], Footprint]
    """Of one task of so many draws. `intermediate` is the size of its part."""
    is_held: bool = False
    """Whether every partition reads all of each part, which is therefore kept in memory."""


def _node_tables(graph: Graph, random_seed: int, draws: range) -> Part:
    """Each table has a row a node for each group of `LANES` draws in turn.

    An axis for the groups would make chunks of hundreds of megabytes, which are slow to read.
    """
    groups = batches(draws.stop, LANES, draws.start)
    spans = np.empty((len(groups), graph.n_nodes, 2, LANES), np.uint32)
    shares = np.empty((len(groups), graph.n_nodes, LANES))
    intervals = np.zeros((LANES, 2, graph.n_nodes), np.uint32)
    for index, group in enumerate(groups):
        for lane, parent in enumerate(draw_trees(graph, random_seed, group)):
            intervals[lane, 0], intervals[lane, 1] = centred_intervals(
                parent, component_sizes(graph)
            )
        interleave(intervals, spans[index])
        find_shares(graph.csr, spans[index], shares[index])
        shares[index, :, len(group) :] = 0  # Lanes without a tree credit nothing.
    return {"spans": spans.reshape(-1, 2, LANES), "shares": shares.reshape(-1, LANES)}


def component_sizes(graph: Graph) -> Array:
    """For each node, the number of nodes in its component."""

    def build() -> Array:
        parts = components(graph.csr)
        return frozen(np.diff(parts.starts).astype(np.int32)[parts.label])

    return graph.derived("component sizes", build)


def _from_node_tables(
    store: Store, round_name: str, tasks: Sequence[range], graph: Graph, partition: int, edges: CSR
) -> Moments:
    def load(task: int) -> list[Array]:
        return [store.read(round_name, task, name) for name in ("spans", "shares")]

    total, squares = np.zeros((2, len(edges.neighbors)))
    for task in range(len(tasks)):
        spans, shares = held(store, round_name, task, partial(load, task))
        for first in range(0, len(spans), graph.n_nodes):
            group = spans[first : first + graph.n_nodes], shares[first : first + graph.n_nodes]
            credit_edges(edges, graph.partitions[partition].start, *group, total, squares)
    count = sum(map(len, tasks))
    return Moments(count, total / count, np.sqrt(np.maximum(squares - total**2 / count, 0)))


def _edge_tables(
    samples: Callable[[Graph, int, range], Iterable[Array]],
    graph: Graph,
    random_seed: int,
    draws: range,
) -> Part:
    moments = moments_of(samples(graph, random_seed, draws))
    return by_partition(graph, cuts.edge_list(graph).sources, moments.part())


def _from_edge_tables(
    store: Store, round_name: str, tasks: Sequence[range], graph: Graph, partition: int, edges: CSR
) -> Moments:
    return stored_moments(store, round_name, tasks, f"-{partition}")


def _conditioning_footprint(size: Size, n_draws: int) -> Footprint:
    tables = 16 * size.n_nodes * n_draws
    return Footprint(sampler_bytes(size) + 4 * size.n_nodes, 2 * tables, intermediate=tables)


def _cuts_footprint(size: Size, n_draws: int) -> Footprint:
    task = 60 * size.n_edges + (cuts.TASK_BYTES_PER_NODE + 40) * size.n_nodes
    return Footprint(cuts.cuts_bytes(size), task, intermediate=16 * size.n_edges)


def _currents_footprint(size: Size, n_draws: int) -> Footprint:
    solving = currents_footprint(size)
    return solving._replace(task=solving.task + 80 * size.n_edges, intermediate=16 * size.n_edges)


CONDITIONING = Estimator("n_trees", _node_tables, _from_node_tables, _conditioning_footprint, True)
CUTS = Estimator(
    "n_trees", partial(_edge_tables, cuts.edge_resistances), _from_edge_tables, _cuts_footprint
)
CURRENTS = Estimator(
    "n_probes", partial(_edge_tables, squared_voltages), _from_edge_tables, _currents_footprint
)
