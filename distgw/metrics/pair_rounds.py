"""The rounds that measure pairs of nodes, exactly or from samples."""

from typing import TypeAlias

import numpy as np

from distgw.core.arrays import Array, batches, frozen
from distgw.electrical import cuts
from distgw.electrical.method_choice import MAX_NODES_EXACT, exact_footprint
from distgw.electrical.moments import stored_moments
from distgw.electrical.random_currents import currents_footprint
from distgw.electrical.sampling import check_finite
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.graph.traversal import components
from distgw.linalg.laplacian import COLUMNS_PER_SOLVE
from distgw.metrics import pair_samples
from distgw.runtime import Facts, Footprint, Part, Run, Size, Store
from distgw.trees.spanning import sampler_bytes

MAX_PARTS, WORK_PER_TASK = 32, 1 << 21

Pairs: TypeAlias = tuple[Array, Array]


def _draws_by_part(size: Size, n_draws: int) -> list[range]:
    per_part = WORK_PER_TASK // (size.n_nodes + size.n_queries)
    return batches(n_draws, max(-(-n_draws // MAX_PARTS), per_part, 1))


def _solves_by_part(n_solves: int) -> list[range]:
    return batches(n_solves, COLUMNS_PER_SOLVE * -(-n_solves // (COLUMNS_PER_SOLVE * MAX_PARTS)))


def footprint(size: Size, metric: str, n_draws: int) -> Footprint:
    n_parts = len(_draws_by_part(size, n_draws))
    if metric != "resistance":
        shared = cuts.cuts_bytes(size) if size.weighted else sampler_bytes(size)
        work = Footprint(shared, cuts.TASK_BYTES_PER_NODE * size.n_nodes)
    elif size.n_nodes <= MAX_NODES_EXACT:
        work, n_parts = exact_footprint(size), 1
    else:
        work, n_parts = currents_footprint(size), max(n_parts, len(_solves_by_part(n_draws)))
    return Footprint(
        shared=work.shared + 24 * size.n_queries,
        task=work.task + (120 if metric == "resistance" else 64) * size.n_queries,
        result=40 * size.n_queries,
        intermediate=16 * size.n_queries * n_parts,
    )


def measure(
    run: Run, graph: Graph, pairs: Pairs | None, metric: str, n_draws: int, random_seed: int
) -> Facts:
    """Without `pairs`, the edges are measured."""
    n_pairs = graph.n_edges if pairs is None else len(pairs[0])
    keep_labels(run, graph)
    run.once("pairs", _keep_pairs, graph, pairs)
    found = _solve(run, graph, pairs, n_draws) if pairs and metric == "resistance" else None
    sizes = {"n_nodes": graph.n_nodes, "n_pairs": n_pairs, "n_draws": None if found else n_draws}
    if found is None:
        tasks = _draws_by_part(graph.size._replace(n_queries=n_pairs), n_draws)
        run.round("samples", pair_samples.drawn, tasks, graph, run.store, metric, random_seed)
        found = run.once("values", _mean_of_samples, graph, run.store, metric, tasks)
    run.release("samples")
    return {"metric": metric, **sizes, **found}


def _solve(run: Run, graph: Graph, pairs: Pairs, max_solves: int) -> Facts | None:
    """Write exact resistances, unless they take more solves than random currents would."""
    n_pairs, n_sites = len(pairs[0]), len(pair_samples.sites_of(*pairs))
    by_site = False
    if graph.n_nodes <= MAX_NODES_EXACT:
        parts = [run.once("samples", pair_samples.from_matrix, graph, run.store)]
    elif min(n_pairs, n_sites) <= max_solves:
        by_site = n_sites < n_pairs
        solve = pair_samples.solved_sites if by_site else pair_samples.solved_pairs
        parts = run.round(
            "samples", solve, _solves_by_part(min(n_pairs, n_sites)), graph, run.store
        )
    else:
        return None
    return run.once("values", _sum_of_terms, graph, run.store, len(parts), by_site)


def _keep_pairs(graph: Graph, pairs: Pairs | None) -> Part:
    sources, targets = graph.edges()[0].T if pairs is None else pairs
    parts = components(graph.csr)
    one, other = parts.label[sources], parts.label[targets]
    size = np.where(one == other, np.diff(parts.starts)[one], 0).astype(np.int32)
    return {"source": frozen(sources), "target": frozen(targets), "component_size": size}


def _sum_of_terms(graph: Graph, store: Store, n_parts: int, by_site: bool) -> Part:
    def total(name: str) -> Array:
        return np.asarray(sum(store.read("samples", part, name) for part in range(n_parts)))

    resistance = total("term")
    if by_site:
        resistance = pair_samples.resolved(graph, store, resistance, total("to_ground"))
    return _values(graph, store, resistance, np.zeros_like(resistance), np.inf)


def _mean_of_samples(graph: Graph, store: Store, metric: str, tasks: list[range]) -> Part:
    moments = stored_moments(store, "samples", tasks)
    if metric != "partition":
        stderr = moments.cautious_stderr if graph.weighted else moments.stderr
        return _values(graph, store, moments.mean, stderr, np.inf)
    # The random root separates two nodes just when it is one of the inner nodes of their path.
    others = np.maximum(store.read("pairs", 0, "component_size") - 2, 1)
    similarity = 1 - np.maximum(moments.mean - 1, 0) / others
    return _values(graph, store, similarity, moments.stderr / others, 0)


def _values(graph: Graph, store: Store, mean: Array, stderr: Array, if_apart: float) -> Part:
    check_finite(graph, mean)
    joined = store.read("pairs", 0, "component_size") > 0
    return {
        "mean": np.where(joined, mean, if_apart),
        "stderr": np.where(joined, stderr, 0),
        "average": float(mean[joined].mean()) if joined.any() else None,
    }
