"""Balls and shortest paths, which the sets of a hierarchy fit only roughly.

Given a relative risk for each node, a set's likelihood ratio is the product of its nodes' ratios.
So sums over vast numbers of sets factorize. A ball stands for every choice of the nodes in its
fringe, and one sweep away from a root sums over all the shortest paths that lead away from it.
"""

from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, Ragged
from distgw.core.compiled import kernel
from distgw.core.random import generator
from distgw.detection.scan.likelihood_ratios import MAX_LOG_RATIO
from distgw.graph.csr import CSR, NO_WEIGHTS
from distgw.graph.traversal import search
from distgw.wavelets.haar.links import tree_links

BALL_SIZES, PATH_LENGTHS = (3, 6, 12, 24, 48, 96, 192), (6, 12)
CORE, FRINGE = 0.75, 1.35
"""A ball of size k has its nearest `CORE * k` nodes, and any of the next up to `FRINGE * k`."""

BALLS_PER_NODE = 16
"""About how many balls of each size hold a node."""

N_ROOTS, SHAPE_TREES = 16, 32
MAX_SHAPE_NODES, MAX_ARCS = 1 << 15, 1 << 19
"""On a larger graph the shapes would cost many times what the hierarchies do."""

MAX_RATIO = np.float32(1e18)
"""The product of two ratios must stay within single precision."""


class RootedOrder(NamedTuple):
    """The nodes by their distance from a root, each with its neighbours that are nearer."""

    order: Array
    nearer: Ragged


class Shapes(NamedTuple):
    links: Any
    balls: dict[int, Any]
    """By size, a sparse matrix whose rows pick a ball's core, and then from column n its fringe."""
    sweeps: list[RootedOrder]

    @property
    def cost(self) -> int:
        """About how many sums one signal takes."""
        arcs = sum(len(sweep.order) + len(sweep.nearer.values) for sweep in self.sweeps)
        return int(sum(balls.nnz for balls in self.balls.values()) + len(PATH_LENGTHS) * arcs)

    def ball_ratios(self, size: int, log_ratios: Array, ratios: Array) -> Array:
        """The likelihood ratio of each ball of one size, for each column."""
        terms = np.empty((2, *ratios.shape), np.float32)
        terms[0], either_way = log_ratios, np.add(ratios, 1, out=terms[1])
        np.log(np.multiply(either_way, 0.5, out=either_way), out=either_way)
        sums = self.balls[size] @ terms.reshape(-1, ratios.shape[1])
        return np.asarray(np.exp(np.clip(sums, -MAX_LOG_RATIO, MAX_LOG_RATIO, out=sums), out=sums))

    def best_ball(self, size: int, log_ratios: Array, ratios: Array) -> Array:
        """For a single column: the best ball's core, and the nodes of its fringe that add to it."""
        best = self.ball_ratios(size, log_ratios, ratios).argmax()
        in_fringe, nodes = np.divmod(self.balls[size][[best]].indices, len(ratios))
        return np.asarray(nodes[(in_fringe == 0) | (log_ratios[nodes, 0] > 0)])

    def mean_over_paths(self, length: int, ratios: Array) -> Array:
        """The mean likelihood ratio of paths whose lengths are geometric about this one."""
        ending = np.empty_like(ratios)
        totals = [_sum_paths(sweep, 1 / length, ratios, ending) for sweep in self.sweeps]
        return np.asarray(np.mean(totals, axis=0) / len(ratios))

    def best_path(self, length: int, ratios: Array) -> Array:
        """The nodes of a path that has a large part in that mean, for a single column."""
        ending = np.empty_like(ratios)
        sweep = max(self.sweeps, key=lambda each: _sum_paths(each, 1 / length, ratios, ending)[0])
        _sum_paths(sweep, 1 / length, ratios, ending)
        places, path = np.argsort(sweep.order), [ending.argmax()]
        while len(nearer := sweep.nearer.row(places[path[-1]])) and ending[nearer].max() > 1:
            path.append(nearer[ending[nearer, 0].argmax()])
        return np.array(path)


def shapes_of(parents: Array) -> Shapes:
    """The shapes in the graph that some trees make up together. A large one has none."""
    links, n_nodes = tree_links(parents), len(parents)
    sizes = [size for size in BALL_SIZES if 2 * FRINGE * size <= n_nodes]
    if links.nnz > MAX_ARCS or n_nodes < 2 * FRINGE * max(PATH_LENGTHS):
        return Shapes(links, {}, [])
    graph = CSR(links.indptr.astype(np.int64), links.indices.astype(np.int32), NO_WEIGHTS).frozen()
    random = generator(0, "shapes")
    balls = {size: _balls(graph, size, random.permutation(n_nodes)) for size in sizes}
    return Shapes(
        links, balls, [_sweep(graph, random.permutation(n_nodes)) for _ in range(N_ROOTS)]
    )


def _balls(graph: CSR, size: int, centres: Array) -> Any:
    import scipy.sparse

    n_nodes = len(centres)
    members = _grow(
        graph, np.sort(centres[: BALLS_PER_NODE * n_nodes // size]), round(FRINGE * size)
    )
    ball, rank = np.nonzero(members >= 0)
    columns = members[ball, rank] + n_nodes * (rank >= round(CORE * size))
    entries = (np.ones(len(ball), np.float32), (ball, columns))
    return scipy.sparse.csr_array(entries, (len(members), 2 * n_nodes))


def _sweep(graph: CSR, roots: Array) -> RootedOrder:
    order, depth = _search_all(graph, roots)
    owners = Ragged(graph.offsets, graph.neighbors).owners()
    is_nearer = depth[graph.neighbors] < depth[owners]
    places = np.argsort(order)[owners[is_nearer]]
    return RootedOrder(order, Ragged.grouping(places, graph.neighbors[is_nearer], len(order)))


@kernel
def _search_all(graph: CSR, roots: Array) -> tuple[Array, Array]:
    order, depth = np.empty(len(roots), np.int32), np.full(len(roots), -1, np.int32)
    reached = 0
    for root in roots:
        if depth[root] < 0:
            reached = search(graph, root, depth, order, reached, len(roots))
    return order, depth


@kernel
def _grow(graph: CSR, centres: Array, size: int) -> Array:
    """For each centre its nearest nodes in order, and -1 where a component runs out of them.

    Each member warms its neighbours, and the warmest joins next. That gives rounder balls than
    counting hops does.
    """
    members = np.full((len(centres), size), -1, np.int32)
    heat, found = np.zeros(len(graph.offsets) - 1), np.empty(2 * size + 16, np.int32)
    for ball in range(len(centres)):
        found[0], heat[centres[ball]], n_found, rank = centres[ball], 1.0, 1, 0
        while rank < min(size, n_found):
            warmest, most = rank, 0.0
            for place in range(rank, n_found):
                if heat[found[place]] > most:
                    warmest, most = place, heat[found[place]]
            found[rank], found[warmest] = found[warmest], found[rank]
            node = members[ball, rank] = found[rank]
            rank += 1
            first = graph.offsets[node]
            for arc in range(first, min(graph.offsets[node + 1], first + len(found))):
                other = graph.neighbors[arc]
                if heat[other] == 0:
                    if n_found == len(found):
                        continue
                    found[n_found], n_found = other, n_found + 1
                heat[other] += (
                    heat[node] / (graph.offsets[other + 1] - graph.offsets[other]) + 1e-300
                )
        for place in range(n_found):
            heat[found[place]] = 0
    return members


@kernel
def _sum_paths(sweep: RootedOrder, stop: float, ratios: Array, ending: Array) -> Array:
    """Set `ending` to the mean ratio of the paths from each node, and return its column sums.

    After each node a path stops with the chance `stop`, or steps to a random nearer neighbour.
    """
    columns = range(np.uint64(ratios.shape[1]))
    totals, rest = np.zeros(len(columns), np.float32), np.empty(len(columns), np.float32)
    for place in range(len(sweep.order)):
        first, end = sweep.nearer.offsets[place], sweep.nearer.offsets[place + 1]
        for column in columns:
            rest[column] = stop if end > first else 1.0
        for arc in range(first, end):
            other, chance = (
                np.uint32(sweep.nearer.values[arc]),
                np.float32((1 - stop) / (end - first)),
            )
            for column in columns:
                rest[column] += chance * ending[other, column]
        node = np.uint32(sweep.order[place])
        for column in columns:
            product = rest[column] * ratios[node, column]
            ending[node, column] = product if product < MAX_RATIO else MAX_RATIO
            totals[column] += ending[node, column]
    return totals
