"""Resistances estimated in batches: draw samples in parallel, then sum them by partition."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.compiled import kernel
from distgw.core.errors import LimitError, option
from distgw.core.simd import LANES
from distgw.electrical.estimators import Estimator
from distgw.graph.csr import CSR, upper_half, weight
from distgw.graph.graph import Graph
from distgw.runtime import Facts, Footprint, Part, Run, Size, Store, held

FIRST_BATCH, MAX_DRAWS = 32, 10_000_000
BATCH_BYTES, BYTES_PER_NODE_AND_DRAW = 2 << 30, 16

PRIOR_DRAWS = 2
"""A few draws can miss the rare trees that move an estimate, and so claim no error at all. Each
edge's variance therefore starts from this many imaginary draws of relative variance p(1 - p),
for its chance p of being in a tree. That is about what real graphs show, and zero for a bridge."""


class DrawBatch(NamedTuple):
    number: int
    draws: range
    tasks: Sequence[range]

    @property
    def samples(self) -> str:
        return f"samples-{self.number}"

    @property
    def edges(self) -> str:
        return f"edges-{self.number}"


def estimate(
    run: Run, graph: Graph, estimator: Estimator, random_seed: int, n_draws: int | None, rtol: float
) -> Facts:
    """Make `n_draws`, or without them as many as bring the RMS relative error down to `rtol`."""
    wanted, last, error = n_draws or FIRST_BATCH, None, math.inf
    while last is None or last.draws.stop < wanted:
        start = last.draws.stop if last else 0
        stop = min(wanted, start + _draws_per_batch(graph.size))
        tasks = batches(stop, _draws_per_task(graph.size), start)
        batch = DrawBatch(last.number + 1 if last else 0, range(start, stop), tasks)
        run.round(batch.samples, estimator.sample, tasks, graph, random_seed)
        partitions = range(graph.n_parts("rows"))
        sums = run.round(
            batch.edges, _sum_edges, partitions, run.store, graph, estimator, batch, last
        )
        run.release(batch.samples, *([last.edges] if last else []))
        last = batch
        error = math.sqrt(sum(facts["squared_error"] for facts in sums) / max(graph.n_edges, 1))
        if n_draws is None:
            wanted = stop if error <= rtol else _draws_needed(stop, error, rtol)
    return {estimator.draws_are: wanted, "relative_error": error}


def footprint(size: Size, estimator: Estimator, n_draws: int | None) -> Footprint:
    draws_held = min(_draws_per_batch(size), n_draws or 4 * FIRST_BATCH)
    tables = BYTES_PER_NODE_AND_DRAW * size.n_nodes * (draws_held + LANES)
    sampling = 2 * BYTES_PER_NODE_AND_DRAW * size.n_nodes * _draws_per_task(size)
    summing = 80 * min(size.n_edges, max(size.n_edges // 8, 1 << 18), 1 << 22)
    edges = 20 * size.n_edges
    earlier_edges = 0 if n_draws and n_draws <= draws_held else edges
    shared = estimator.prepared_bytes(size) + tables
    return Footprint(shared, max(sampling, summing), edges, tables + earlier_edges)


def _draws_per_task(size: Size) -> int:
    return LANES * min(max((1 << 17) // (size.n_nodes + size.n_edges), 1), 256)


def _draws_per_batch(size: Size) -> int:
    fit = BATCH_BYTES // (BYTES_PER_NODE_AND_DRAW * size.n_nodes * LANES)
    return min(LANES * max(fit, 1), 32 * _draws_per_task(size))


def _draws_needed(n_draws: int, error: float, rtol: float) -> int:
    needed = 1.02 * n_draws * (error / rtol) ** 2
    if needed > MAX_DRAWS:
        raise LimitError(
            f"{option('rtol', rtol)} would take about {needed:.1e} draws, and the limit is "
            f"{MAX_DRAWS:,}. Raise rtol. On a small graph, {option('method', 'solve')} is exact."
        )
    return LANES * math.ceil(needed / LANES)


def _sum_edges(
    store: Store,
    graph: Graph,
    estimator: Estimator,
    batch: DrawBatch,
    last: DrawBatch | None,
    partition: int,
) -> Part:
    first_node = graph.partitions[partition].start
    edges = upper_half(graph.rows(partition), first_node).frozen()
    total, squares = np.zeros(len(edges.neighbors)), np.zeros(len(edges.neighbors))
    if last:
        mean, stderr = (
            store.read(last.edges, partition, name) for name in ("resistance", "stderr")
        )
        count = last.draws.stop
        total, squares = count * mean, count * (mean**2 + (count - 1 + PRIOR_DRAWS) * stderr**2)
    for task in range(len(batch.tasks)):
        tables = _tables(store, estimator, batch, task)
        for first in range(0, len(tables[0]), graph.n_nodes):
            group = (table[first : first + graph.n_nodes] for table in tables)
            estimator.credit(edges, first_node, *group, total, squares)
    squared_error = _to_mean_and_error(edges, batch.draws.stop, last is None, total, squares)
    return edge_part(edges, total, squares) | {"squared_error": squared_error}


def edge_part(edges: CSR, resistance: Array, stderr: Array) -> Facts:
    degrees = np.diff(edges.offsets).astype(np.int32)
    return {
        "counts": degrees,
        "targets": edges.neighbors,
        "resistance": resistance,
        "stderr": stderr,
    }


def _tables(store: Store, estimator: Estimator, batch: DrawBatch, task: int) -> list[Array]:
    def load() -> list[Array]:
        return [store.read(batch.samples, task, name) for name in estimator.tables]

    return held(store, batch.samples, task, load)


@kernel
def _to_mean_and_error(
    edges: CSR, count: int, add_prior: bool, total: Array, squares: Array
) -> float:
    """Turn sums into means and standard errors. Returns the sum of squared relative errors."""
    squared_error = 0.0
    for edge in range(len(total)):
        mean = total[edge] / count
        scatter = squares[edge] - count * mean**2
        if add_prior:
            in_tree = min(mean * weight(edges, edge), 1.0)
            scatter += PRIOR_DRAWS * mean**2 * in_tree * (1 - in_tree)
        variance = max(scatter, 0.0) / (count * (count - 1 + PRIOR_DRAWS))
        total[edge], squares[edge] = mean, np.sqrt(variance)
        squared_error += variance / mean**2
    return squared_error
