"""Spectral sparsifiers: a few edges, weighted so that the Laplacian stays nearly the same.

The edges are those of several random spanning trees (Kyng and Song, "A Matrix Chernoff Bound for
Strongly Rayleigh Distributions and Spectral Sparsifiers from a Few Random Spanning Trees"). Trees
sample by leverage, as Spielman and Srivastava do, but cross every cut. Each edge's weight is
divided by its chance of being kept, and then adjusted so that nodes keep their strengths.
"""

import bisect
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypedDict

import numpy as np

from distgw.core.arrays import Array
from distgw.core.errors import InputError, LimitError, option
from distgw.core.options import Count, Seed
from distgw.core.random import generator, stream
from distgw.electrical.cuts import cuts_bytes, edge_list, in_tree
from distgw.electrical.resistance import Resistances, effective_resistance
from distgw.graph.build import assemble
from distgw.graph.csr import CSR, NO_WEIGHTS, on_both_arcs, strengths
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.graph.types import GraphLike
from distgw.io.convert import input_graph
from distgw.runtime import (
    Client,
    Facts,
    Footprint,
    Location,
    Part,
    Plan,
    Run,
    Size,
    Store,
    method,
    plan_of,
)
from distgw.trees.sampler import draw_tree, within_range

EDGES_PER_NODE = 8
MAX_TREES, MAX_SURVEYED = 64, 1 << 18
BALANCING_PASSES, MAX_BALANCING = 10, 1.5


class Recipe(TypedDict):
    """Keep the edges of `n_trees`, and any other with a chance of `rate` times its leverage."""

    n_trees: int
    rate: float


class SparsifyPlan(Plan[Graph]):
    n_edges: Count | None
    random_seed: Seed

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        return {"resistances": plan_of(effective_resistance, random_seed=self.random_seed)}

    def result_size(self, size: Size) -> Size:
        wanted = self.n_edges or EDGES_PER_NODE * size.n_nodes
        return size._replace(n_edges=min(wanted, size.n_edges), weighted=True)

    def footprint(self, size: Size) -> Footprint:
        sparse = self.result_size(size)
        trees = 4 * size.n_nodes * min(2 * sparse.n_edges // size.n_nodes + 8, MAX_TREES)
        task = 48 * size.n_edges + 64 * sparse.n_edges + 32 * size.n_nodes
        result = assemble.footprint(sparse).result
        return Footprint(cuts_bytes(size), task, result, result + trees)

    def rounds(self, run: Run, graph: Graph, resistances: Resistances) -> Facts:
        wanted = self.result_size(graph.size).n_edges
        recipe = run.once("recipe", _find_recipe, graph, resistances, wanted)
        # The trees must be independent of those that estimated the resistances.
        seed = int(stream(self.random_seed, "sparsifier"))
        run.round("trees", _draw, range(recipe["n_trees"]), graph, seed)
        run.once("sparse", _sparse_rows, graph, resistances, run.store, recipe, seed)
        nodes = run.once("nodes", _same_nodes, graph)
        rows = run.round("rows", _partition_rows, graph.partitions, run.store)
        for name, arrays in (("truth", ("offsets", "members")), ("coordinates", ("points",))):
            if graph.n_parts(name):
                run.once(name, _copy, graph.store, name, arrays)
        run.release("recipe", "trees", "sparse")
        return assemble.summary_of(nodes, rows, weighted=True)


@method(SparsifyPlan)
def sparsify(
    graph: GraphLike,
    *,
    n_edges: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Keep some of the edges, with new weights that leave the Laplacian nearly the same.

    So cuts, resistances and the spectrum are nearly the same too.

    Parameters
    ----------
    $graph
    n_edges : int, optional
        About how many edges to keep: by default 8 for each node. A graph that has no more keeps
        them all.
    $random_seed
    $out
    $client

    Returns
    -------
    Graph
        A weighted graph with the same nodes, components, true communities and coordinates.

    Examples
    --------
    >>> sparse = dg.sparsify(dg.generate.planted(500, mean_degree=40), n_edges=2000)
    >>> sparse.weighted, round(sparse.n_edges, -3)
    (True, 2000)
    """
    plan, graph = SparsifyPlan(n_edges, random_seed), input_graph(graph, client=client)
    resistances = plan.make("resistances", graph, client)
    return plan.run(out, overwrite, client, graph=graph, resistances=resistances)


def _leverage(graph: Graph, resistances: Resistances) -> Array:
    edges = edge_list(graph)
    weights = np.ldexp(edges.weights, edges.exponent) if graph.weighted else 1
    return np.asarray(np.clip(weights * resistances.resistance, 1e-200, 1))


def _chances(leverage: Array, n_trees: int, rate: float) -> Array:
    """Of each edge being kept."""
    with np.errstate(divide="ignore"):
        by_trees = -np.expm1(n_trees * np.log1p(-leverage))
    return np.asarray(by_trees + (1 - by_trees) * np.minimum(rate * leverage, 1))


def _find_recipe(graph: Graph, resistances: Resistances, n_edges: int) -> Recipe:
    """As many trees as have at most `n_edges` on average, and the rate that makes up the rest."""
    least = graph.n_nodes - (len(components(graph.csr).starts) - 1)
    if n_edges < least:
        raise InputError(
            f"It takes {least:,} edges to keep the components together, and {option('n_edges')} "
            f"is {n_edges:,}. Raise it."
        )
    if n_edges == graph.n_edges:
        return {"n_trees": 1, "rate": 1e300}
    stride = -(-graph.n_edges // MAX_SURVEYED)
    quantiles = np.sort(_leverage(graph, resistances))[stride // 2 :: stride]

    def n_kept(n_trees: int, rate: float = 0) -> int:
        return round(graph.n_edges * _chances(quantiles, n_trees, rate).mean())

    n_trees = max(bisect.bisect(range(1, MAX_TREES + 1), n_edges, key=n_kept), 1)
    rates = np.logspace(-6, 200, 1 << 16)
    return {
        "n_trees": n_trees,
        "rate": rates[bisect.bisect(rates[1:], n_edges, key=partial(n_kept, n_trees))],
    }


def _draw(graph: Graph, random_seed: int, draw: int) -> Part:
    return {"parent": draw_tree(graph, random_seed, draw)[0]}


def _sparse_rows(
    graph: Graph, resistances: Resistances, store: Store, recipe: Recipe, random_seed: int
) -> Part:
    (sources, targets, weights, exponent), leverage = (
        edge_list(graph),
        _leverage(graph, resistances),
    )
    is_kept = generator(random_seed, "extra").random(graph.n_edges) < recipe["rate"] * leverage
    for draw in range(recipe["n_trees"]):
        is_kept |= in_tree(store.read("trees", draw, "parent"), sources, targets)
    ends, chances = (sources[is_kept], targets[is_kept]), _chances(leverage[is_kept], **recipe)
    strength = strengths(within_range(graph.csr)[0])
    weights = _balanced(
        ends, (weights[is_kept] if graph.weighted else 1) / chances, chances, strength
    )
    with np.errstate(over="ignore"):
        weights = np.ldexp(weights, exponent)
    if not np.isfinite(weights).all():
        raise LimitError("The new weights are more than a float holds. Scale all weights down.")
    arcs = np.flatnonzero(on_both_arcs(graph.csr, is_kept))
    rows = CSR(np.searchsorted(arcs, graph.csr.offsets), graph.csr.neighbors[arcs], NO_WEIGHTS)
    return rows._replace(weights=on_both_arcs(rows.frozen(), weights))._asdict()


def _balanced(ends: tuple[Array, Array], weights: Array, chances: Array, strength: Array) -> Array:
    """The weights, scaled at both ends towards each node's `strength` as in Sinkhorn's method.

    An edge takes part as far as it was left to chance, so a bridge keeps its weight.
    """
    scale, balanced = np.ones(len(strength)), weights
    for _ in range(BALANCING_PASSES):
        reached = sum(np.bincount(end, balanced, len(strength)) for end in ends)
        scale *= np.sqrt(np.divide(strength, reached, out=np.ones(len(scale)), where=strength > 0))
        scale = scale.clip(1 / MAX_BALANCING, MAX_BALANCING)
        balanced = weights * (1 + (1 - chances) * (scale[ends[0]] * scale[ends[1]] - 1))
    return balanced


def _same_nodes(graph: Graph) -> Part:
    return assemble.nodes_part(graph.node_labels, graph.store.read("nodes", 0, "bounds"))


def _partition_rows(store: Store, span: range) -> Part:
    offsets = store.read("sparse", 0, "offsets", slice(span.start, span.stop + 1))
    arcs = slice(int(offsets[0]), int(offsets[-1]))
    neighbors, weights = (store.read("sparse", 0, name, arcs) for name in ("neighbors", "weights"))
    return assemble.rows_part(CSR(offsets - offsets[0], neighbors, weights), span.start, True)


def _copy(source: Store, round_name: str, arrays: Sequence[str]) -> Part:
    return {name: source.read(round_name, 0, name) for name in arrays}
