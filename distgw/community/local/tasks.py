"""What a task of `expand` does: it prepares the graph once, and runs a batch of queries."""

import numpy as np

from distgw.community.local.batch import Found, default_batch, pagerank_batch
from distgw.community.local.hierarchy import NO_HIERARCHY, NestedSpans
from distgw.community.local.workspace import Query, Workspace
from distgw.community.multiscale.result import Communities
from distgw.core.arrays import Array, Ragged, frozen
from distgw.electrical.resistance import Resistances
from distgw.graph.csr import on_both_arcs
from distgw.graph.graph import Graph
from distgw.runtime import Part

MIN_CLARITY = 0.35
"""A hierarchy is not used if the graph shows no communities."""


def expand_part(
    graph: Graph,
    method: str,
    resistances: Resistances | None,
    hierarchy: Communities | None,
    settings: Query,
    seeds: Ragged | range,
) -> Part:
    if isinstance(seeds, range):
        seeds = Ragged(np.arange(len(seeds) + 1), np.array(seeds, np.int32))
    # In units of the mean weight, so that scaling all weights changes nothing.
    mean_weight = graph.derived("mean weight", lambda: _mean_weight(graph))
    settings = settings._replace(tolerance=settings.tolerance / mean_weight)
    idle = graph.derived("idle workspaces", lambda: [Workspace.empty(graph.strength)])
    try:
        space = idle.pop()
    except IndexError:
        space = Workspace.empty(graph.strength)
    seeds, n_seeds = Ragged(*map(frozen, seeds)), np.diff(seeds.offsets)
    found = Found.empty(
        len(n_seeds), np.maximum(n_seeds, min(settings.max_size, graph.n_nodes)).sum()
    )
    if method == "auto":
        default_batch(graph.csr, _candidates(hierarchy), space, settings, seeds, found)
    else:
        pagerank_batch(
            graph.csr, _by_arc(graph, resistances, mean_weight), space, settings, seeds, found
        )
    idle.append(space)
    found.shrink()
    totals = {"n_members": found.size.sum(), "n_truncated": found.truncated.sum()}
    return found._asdict() | totals | {"n_seeds": n_seeds}


def _candidates(found: Communities | None) -> NestedSpans:
    if found is None or (found.clarity is not None and found.clarity < MIN_CLARITY):
        return NO_HIERARCHY
    return found.derived("candidates", lambda: NestedSpans.of(found))


def _mean_weight(graph: Graph) -> float:
    return float(graph.csr.weights.mean()) if len(graph.csr.weights) else 1.0


def _by_arc(graph: Graph, resistances: Resistances | None, mean_weight: float) -> Array:
    if resistances is None:
        return frozen(np.empty(0, np.float32))

    def spread() -> Array:
        # In single precision, resistances that differ only by rounding tie, as they should.
        by_edge = np.minimum(resistances.resistance * mean_weight, 1e38).astype(np.float32)
        return frozen(on_both_arcs(graph.csr, by_edge))

    return resistances.derived("by arc", spread)
