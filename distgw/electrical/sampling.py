"""The resistances of all edges from samples: drawn in parallel, then summed by partition."""

import math

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper, kernel
from distgw.core.errors import LimitError
from distgw.core.simd import LANES
from distgw.electrical.draw_batches import (
    FIRST_BATCH,
    DrawBatch,
    draw_batches,
    draws_per_task,
    tasks_per_batch,
)
from distgw.electrical.edge_result import edge_part, edges_per_partition
from distgw.electrical.estimators import Estimator
from distgw.electrical.moments import Moments, pooled
from distgw.graph.csr import CSR, upper_half
from distgw.graph.graph import Graph
from distgw.runtime import Facts, Footprint, Part, Run, Size, Store
from distgw.trees.biconnected import are_bridges, bridge_heads
from distgw.trees.sampler import blocks_of

UNSEEN_VARIANCE = 0.025
"""A run that misses the rare trees that move an estimate would claim too small an error, or none.
So standard errors allow for this much more relative variance in each draw, but at bridges. Fitted
on 27 graphs, from rings to cliques, so that two standard errors cover the truth."""


def estimate(
    run: Run, graph: Graph, estimator: Estimator, random_seed: int, n_draws: int | None, rtol: float
) -> Facts:
    """Write a round of edges whose name starts with "edges", and return its summary."""

    def run_batch(batch: DrawBatch) -> float:
        run.round(batch.round("samples"), estimator.sample, batch.tasks, graph, random_seed)
        partitions = range(graph.n_parts("rows"))
        sums = run.round(
            batch.round("edges"), _sum_edges, partitions, run.store, graph, estimator, batch
        )
        run.release(
            batch.round("samples"), *([batch.round("edges", back=1)] if batch.number else [])
        )
        return math.sqrt(sum(facts["squared_error"] for facts in sums) / max(graph.n_edges, 1))

    part_bytes = estimator.footprint(graph.size, draws_per_task(graph.size)).intermediate
    last, error = draw_batches(run_batch, graph.size, part_bytes, n_draws, rtol)
    return {estimator.draws_are: last.tasks[-1].stop, "relative_error": error}


def footprint(size: Size, estimator: Estimator, n_draws: int | None) -> Footprint:
    """Without `n_draws`, the second batch is taken to be the largest, as it is at usual errors."""
    per_task = min(draws_per_task(size), max(n_draws or 4 * FIRST_BATCH, LANES))
    one = estimator.footprint(size, per_task)
    n_tasks = min(tasks_per_batch(one.intermediate), -(-(n_draws or 4 * FIRST_BATCH) // per_task))
    samples, edges = n_tasks * one.intermediate, result_bytes(size)
    is_one_batch = n_draws is not None and n_draws <= n_tasks * per_task
    return Footprint(
        shared=one.shared + estimator.is_held * (samples + one.intermediate),
        task=max(one.task, 100 * edges_per_partition(size)),
        result=edges,
        intermediate=samples + (0 if is_one_batch else edges),
    )


def result_bytes(size: Size) -> int:
    return (28 if size.weighted else 20) * size.n_edges + 12 * size.n_nodes


def resistance_part(graph: Graph, edges: CSR, resistance: Array, stderr: Array) -> Facts:
    check_finite(graph, resistance)
    leverage = {"leverage": edges.weights * resistance} if graph.weighted else {}
    return edge_part(edges) | {"resistance": resistance, "stderr": stderr, **leverage}


def check_finite(graph: Graph, values: Array) -> None:
    if not np.isfinite(values).all():
        raise LimitError(
            f"With weights as small as {graph.csr.weights.min():g}, a resistance or length is "
            "more than a float holds. Scale all weights up, or drop the weakest edges."
        )


def _sum_edges(
    store: Store, graph: Graph, estimator: Estimator, batch: DrawBatch, partition: int
) -> Part:
    first_node = graph.partitions[partition].start
    edges = upper_half(graph.rows(partition), first_node).frozen()
    moments = estimator.moments(store, batch.round("samples"), batch.tasks, graph, partition, edges)
    check_finite(graph, moments.mean)
    heads = graph.derived("bridges", lambda: bridge_heads(blocks_of(graph)))
    is_uncertain = ~are_bridges(edges, first_node, heads)

    def unseen(count: int) -> Array:
        return np.asarray(UNSEEN_VARIANCE * max(count, FIRST_BATCH) * is_uncertain)

    if batch.number:
        count, earlier = batch.tasks[0].start, batch.round("edges", back=1)
        mean, stderr = (store.read(earlier, partition, name) for name in ("resistance", "stderr"))
        scatter = mean * np.sqrt(
            np.maximum((max(count - 1, 1) * (stderr / mean)) ** 2 - unseen(count), 0)
        )
        moments = pooled([Moments(count, mean, scatter), moments])
    stderr, error = _to_errors(unseen(moments.n_samples), *moments)
    return resistance_part(graph, edges, moments.mean, stderr) | {"squared_error": error}


@kernel
def _to_errors(unseen: Array, count: int, mean: Array, scatter: Array) -> tuple[Array, float]:
    """The standard errors, and the sum of the squared relative errors."""
    stderr, total = np.empty(len(mean)), 0.0
    for edge in range(len(mean)):
        deviations = (scatter[edge] / mean[edge]) ** 2
        stderr[edge] = mean[edge] * math.sqrt(deviations + unseen[edge]) / max(count - 1, 1)
        total += _relative_error(count, deviations) ** 2 if count > 1 else unseen[edge]
    return stderr, total


@helper
def _relative_error(count: int, deviations: float) -> float:
    """An edge's relative error, from its sum of squared relative deviations.

    One large sample inflates a mean as much as its standard error, and would hide itself in their
    ratio. So where that ratio is large, the error is measured against the mean less the error.
    """
    ratio = math.sqrt(deviations / (count * (count - 1)))
    return ratio / max(1 - ratio * min(2 * ratio, 1.0), 1 / count)
