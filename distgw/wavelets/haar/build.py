"""Builds Haar bases on spanning trees and on dendrograms."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, batches
from distgw.core.errors import InputError, option
from distgw.core.random import stream
from distgw.graph.build.edge_blocks import integer_block
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.io.convert import as_graph, graph_from_block
from distgw.runtime import Client, Facts, Footprint, Location, Part, Run
from distgw.runtime.run import run_job
from distgw.trees.spanning import draw_trees, sampler_bytes
from distgw.wavelets.basis import Basis
from distgw.wavelets.drawing import keep_coordinates
from distgw.wavelets.haar import dendrograms, forests
from distgw.wavelets.haar.bases import Bases, as_bases
from distgw.wavelets.haar.centroids import balanced_hierarchy
from distgw.wavelets.haar.transform import Hierarchy

N_TREES = 32
NODES_PER_TASK = 1 << 18
OTHER_TREES = {"bfs": forests.breadth_first_tree, "maximum": forests.maximum_tree}


def tree_wavelets(
    graph: Any,
    *,
    n_trees: int | None = None,
    tree: Any = "uniform",
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Bases:
    """An orthonormal wavelet basis on each of several spanning trees.

    A signal that changes across few edges has few coefficients in each (Sharpnack, Krishnamurthy
    and Singh, "Detecting Activations over Graphs using Spanning Tree Wavelet Bases").

    Args:
        n_trees: How many trees to draw: 32 by default.
        tree: "uniform" for the trees of `spanning_trees`, "bfs" for breadth-first trees from
            random roots, or "maximum" for trees of greatest weight. Or your own: `SpanningTrees`,
            a parent array, or a forest in any form that `as_graph` takes but a path.
    """
    graph, random_seed = as_graph(graph, client=client), checks.seed(random_seed)
    placement = (out, overwrite, client)
    if isinstance(tree, str):
        kind = checks.choice("tree", tree, ["uniform", *OTHER_TREES])
        plan = {"tree": kind, "n_trees": _count(n_trees), "random_seed": random_seed}
        return _build(graph, plan, _drawn_part, (graph, kind, random_seed), None, *placement)
    parents = forests.given_trees(graph, tree)
    plan = {"tree": "given", "n_trees": _count(n_trees, len(parents)), "parents": parents}
    return _build(graph, plan, _tree_part, (), parents, *placement)


def dendrogram_wavelets(
    source: Any,
    *,
    linkage: Any = None,
    n_trees: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Bases:
    """Haar bases with a wavelet for each merge of a dendrogram.

    Args:
        source: A graph, or a SciPy linkage, whose nodes are then 0 to n - 1.
        linkage: A SciPy linkage of the graph's nodes, in the order of `nodes`. Without one, each
            of `n_trees` (32) dendrograms merges random clusters with their neighbours.
    """
    if linkage is None and _is_linkage(source):
        nodes = integer_block(np.empty(0, np.int32), lone=np.arange(len(source) + 1))
        source, linkage = graph_from_block(nodes, None, None, False, None), source
    graph, random_seed = as_graph(source, client=client), checks.seed(random_seed)
    placement = (out, overwrite, client)
    if linkage is None:
        plan = {"tree": "agglomerative", "n_trees": _count(n_trees), "random_seed": random_seed}
        return _build(graph, plan, _agglomerated_part, (graph, random_seed), None, *placement)
    merges = dendrograms.merges_of(linkage, graph.n_nodes)
    plan = {"tree": "linkage", "n_trees": _count(n_trees, 1), "merges": merges}
    return _build(graph, plan, _merged_part, (graph.n_nodes,), merges[None], *placement)


def bases_for(source: Any, random_seed: int, client: Client) -> list[Basis]:
    """The given bases; or for a graph, its default `tree_wavelets`."""
    items = source if isinstance(source, list | tuple) else [source]
    if not items or isinstance(items[0], Bases | Basis):
        return as_bases(items)
    return list(tree_wavelets(source, random_seed=random_seed, client=client))


def _is_linkage(source: Any) -> bool:
    """A linkage's last cell counts its nodes."""
    is_table = isinstance(source, np.ndarray) and source.shape[1:] == (4,) and len(source) > 0
    return bool(is_table and source[-1, 3] == len(source) + 1)


def _count(n_trees: int | None, n_given: int | None = None) -> int:
    if n_given and n_trees not in (None, n_given):
        raise InputError(
            f"{option('n_trees', n_trees)} does not fit the {n_given} given. Leave it out."
        )
    return n_given or checks.whole("n_trees", N_TREES if n_trees is None else n_trees)


def _build(
    graph: Graph,
    plan: Facts,
    make_part: Callable[..., Part],
    shared: tuple[Any, ...],
    given: Array | None,
    out: Location | None,
    overwrite: bool,
    client: Client,
) -> Bases:
    """A task gets a range of draws, or those rows of `given`."""
    n_nodes, n_trees = graph.n_nodes, plan["n_trees"]
    trees_per_part = min(max(NODES_PER_TASK // n_nodes, 1), 1024)
    spans = batches(n_trees, trees_per_part)
    pieces: Sequence[Any] = spans if given is None else [given[s.start : s.stop] for s in spans]

    def steps(run: Run) -> Facts:
        keep_labels(run, graph)
        keep_coordinates(run, graph)
        depth = max(facts["depth"] for facts in run.round("bases", make_part, pieces, *shared))
        return {"n_nodes": n_nodes, "n_trees": n_trees, "tree": plan["tree"], "depth": depth}

    footprint = Footprint(
        shared=sampler_bytes(graph.size),
        task=n_nodes * (60 + 24 * trees_per_part)
        + 64 * graph.n_edges * (plan["tree"] == "maximum"),
        result=n_nodes * (9 * n_trees + 8),
    )
    plan = {"graph": graph, **plan, "trees_a_part": trees_per_part}
    return run_job(Bases, plan, steps, footprint, out, overwrite, client)


def _drawn_part(graph: Graph, kind: str, random_seed: int, draws: range) -> Part:
    if kind == "uniform":
        return _tree_part(np.stack(list(draw_trees(graph, random_seed, draws))))
    return _tree_part(np.stack([OTHER_TREES[kind](graph, random_seed, draw) for draw in draws]))


def _tree_part(parents: Array) -> Part:
    return {"parent": parents, **_stacked(map(balanced_hierarchy, parents))}


def _agglomerated_part(graph: Graph, random_seed: int, draws: range) -> Part:
    keys = (stream(random_seed, "dendrogram", draw) for draw in draws)
    return _merged_part(graph.n_nodes, (dendrograms.random_merges(graph.csr, key) for key in keys))


def _merged_part(n_nodes: int, merge_lists: Iterable[Array]) -> Part:
    return _stacked(dendrograms.merged_hierarchy(np.array(pairs), n_nodes) for pairs in merge_lists)


def _stacked(hierarchies: Iterable[Hierarchy]) -> Facts:
    order, level = map(np.stack, zip(*hierarchies, strict=True))
    depth = int(level.max())
    return {"order": order, "level": level.astype(np.min_scalar_type(depth)), "depth": depth}
