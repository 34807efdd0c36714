"""Builds Haar bases on spanning trees and on dendrograms."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, TypeAlias, cast

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, batches
from distgw.core.errors import InputError, option
from distgw.core.options import GIVEN, Count, Given, Seed
from distgw.core.random import stream
from distgw.graph.build.edge_blocks import integer_block
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.graph.types import GraphLike
from distgw.io.convert import graph_from_block, input_graph
from distgw.runtime import Client, Facts, Footprint, Location, Plan, Run, Size, method, plan_of
from distgw.trees.spanning import SpanningTrees, draw_trees, sampler_bytes
from distgw.wavelets.basis import Basis
from distgw.wavelets.drawing import keep_coordinates
from distgw.wavelets.haar import dendrograms, forests
from distgw.wavelets.haar.bases import N_TREES, Bases, as_bases
from distgw.wavelets.haar.centroids import balanced_hierarchy
from distgw.wavelets.haar.transform import Hierarchy

NODES_PER_TASK = 1 << 18
OTHER_TREES = {"bfs": forests.breadth_first_tree, "maximum": forests.maximum_tree}

TreeKind = Literal["uniform", "bfs", "maximum"]


BasesLike: TypeAlias = Bases | Basis | Sequence[Bases | Basis] | GraphLike
"""Wavelet bases, or a graph that stands for its default `tree_wavelets`."""


class BasesPlan(Plan[Bases]):
    """What the two kinds of Haar basis share. `given` holds a row for each of the user's trees."""

    n_trees: Count | None
    random_seed: Seed

    def footprint(self, size: Size) -> Footprint:
        return Footprint(
            shared=sampler_bytes(size),
            task=size.n_nodes * (60 + 24 * _trees_per_part(size)),
            result=size.n_nodes * (9 * self.result_size(size).n_bases + 8),
        )

    def size(self, graph: Graph, given: Array | None = None) -> Size:
        if given is not None and self.n_trees not in (None, len(given)):
            raise InputError(
                f"{option('n_trees', self.n_trees)} does not fit the {len(given)} given. "
                "Leave it out."
            )
        return graph.size._replace(n_bases=0 if given is None else len(given))

    def result_size(self, size: Size) -> Size:
        return Size(size.n_nodes, n_bases=self.n_trees or size.n_bases or 1)

    def identity(self, graph: Graph, given: Array | None = None) -> Facts:
        facts = {"graph": graph, **self._trees(given), "trees_a_part": _trees_per_part(graph.size)}
        if given is None:
            return facts | {"random_seed": self.random_seed}
        return facts | ({"merges": given[0]} if self.kind == "linkage" else {"parents": given})

    def rounds(self, run: Run, graph: Graph, given: Array | None = None) -> Facts:
        keep_labels(run, graph)
        keep_coordinates(run, graph)
        trees = self._trees(given)
        spans = batches(trees["n_trees"], _trees_per_part(graph.size))
        if given is None:
            parts = run.round("bases", _drawn_part, spans, graph, self.kind, self.random_seed)
        else:
            pieces = [given[span.start : span.stop] for span in spans]
            parts = run.round("bases", _given_part, pieces, graph.n_nodes, self.kind)
        return {"n_nodes": graph.n_nodes, **trees, "depth": max(part["depth"] for part in parts)}

    @property
    @abstractmethod
    def kind(self) -> str:
        """The kind of hierarchy, as the result's summary names it."""

    def _trees(self, given: Array | None) -> Facts:
        return {"n_trees": self.n_trees if given is None else len(given), "tree": self.kind}


class TreeWaveletsPlan(BasesPlan):
    revision: ClassVar = 2

    tree: TreeKind | Given

    def check(self) -> None:
        if self.n_trees is None and self.tree != GIVEN:
            self.fill(n_trees=N_TREES)

    def footprint(self, size: Size) -> Footprint:
        usual = super().footprint(size)
        return usual._replace(task=usual.task + 64 * size.n_edges * (self.tree == "maximum"))

    @property
    def kind(self) -> str:
        return str(self.tree)


class DendrogramWaveletsPlan(BasesPlan):
    linkage: Given | None

    def check(self) -> None:
        if self.n_trees is None and self.linkage is None:
            self.fill(n_trees=N_TREES)

    @property
    def kind(self) -> str:
        return "agglomerative" if self.linkage is None else "linkage"


@method(TreeWaveletsPlan)
def tree_wavelets(
    graph: GraphLike,
    *,
    n_trees: int | None = None,
    tree: TreeKind | SpanningTrees | Graph | np.ndarray | pd.DataFrame | list[Any] = "uniform",
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Bases:
    """Build an orthonormal wavelet basis on each of several spanning trees.

    A signal that changes across few edges has few coefficients in each (Sharpnack, Krishnamurthy
    and Singh, "Detecting Activations over Graphs using Spanning Tree Wavelet Bases").

    Parameters
    ----------
    $graph
    n_trees : int, optional
        The number of trees to draw: 32 by default.
    tree : {"uniform", "bfs", "maximum"}, SpanningTrees, array or graph, default "uniform"
        The trees of `spanning_trees`, breadth-first trees from random roots, or trees of greatest
        weight. Or your own: `SpanningTrees`, a parent array, or a forest in any form that
        `as_graph` takes, other than a path.
    $random_seed
    $out
    $client

    Returns
    -------
    Bases
        One basis for each tree.

    Examples
    --------
    >>> bases = dg.tree_wavelets(dg.generate.torus(4), n_trees=3)
    >>> len(bases), bases[0].transform(np.ones(16))[0].item()
    (3, 4.0)
    """
    plan = TreeWaveletsPlan(n_trees, random_seed, cast(Any, tree))
    graph = input_graph(graph, client=client)
    parents = forests.given_trees(graph, tree) if plan.tree == GIVEN else None
    return plan.run(out, overwrite, client, graph=graph, given=parents)


@method(DendrogramWaveletsPlan)
def dendrogram_wavelets(
    source: GraphLike,
    *,
    linkage: np.ndarray | Sequence[Sequence[float]] | None = None,
    n_trees: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Bases:
    """Build Haar bases that have a wavelet for each merge of a dendrogram.

    Parameters
    ----------
    source : GraphLike
        A graph, or a SciPy linkage, whose nodes are then 0 to n - 1.
    linkage : ndarray, optional
        A SciPy linkage of the graph's nodes, in the order of `nodes`. Without one, each
        dendrogram merges random clusters with their neighbours.
    n_trees : int, optional
        The number of random dendrograms: 32 by default.
    $random_seed
    $out
    $client

    Returns
    -------
    Bases
        One basis for each dendrogram.

    Examples
    --------
    >>> len(dg.dendrogram_wavelets(dg.generate.torus(4), n_trees=2))
    2
    """
    if linkage is None and isinstance(source, np.ndarray) and _is_linkage(source):
        nodes = integer_block(np.empty(0, np.int32), lone=np.arange(len(source) + 1))
        linkage = source
        source = graph_from_block(nodes, None, None, False, None)
    plan = DendrogramWaveletsPlan(n_trees, random_seed, None if linkage is None else GIVEN)
    graph = input_graph(source, client=client)
    merges = None if linkage is None else dendrograms.merges_of(linkage, graph.n_nodes)[None]
    return plan.run(out, overwrite, client, graph=graph, given=merges)


def default_bases(size: Size, random_seed: int) -> dict[str, Plan[Any]]:
    """The `dependencies` of a plan that takes a graph in place of its bases."""
    return {} if size.n_bases else {"bases": plan_of(tree_wavelets, random_seed=random_seed)}


def bases_for(source: Any, random_seed: int, client: Client) -> list[Basis]:
    """The given bases; or for a graph, its default `tree_wavelets`."""
    items = source if isinstance(source, list | tuple) else [source]
    if not items or isinstance(items[0], Bases | Basis):
        return as_bases(items)
    return list(tree_wavelets(source, random_seed=random_seed, client=client))


def _is_linkage(table: Array) -> bool:
    """The last cell of a linkage is its number of nodes."""
    return bool(table.shape[1:] == (4,) and len(table) and table[-1, 3] == len(table) + 1)


def _trees_per_part(size: Size) -> int:
    return min(max(NODES_PER_TASK // size.n_nodes, 1), 1024)


def _drawn_part(graph: Graph, kind: str, random_seed: int, draws: range) -> Facts:
    if kind == "agglomerative":
        keys = (stream(random_seed, "dendrogram", draw) for draw in draws)
        merges = (dendrograms.random_merges(graph.csr, key) for key in keys)
        return _merged_part(graph.n_nodes, merges)
    if kind == "uniform":
        return _tree_part(np.stack(list(draw_trees(graph, random_seed, draws, rough=True))))
    return _tree_part(np.stack([OTHER_TREES[kind](graph, random_seed, draw) for draw in draws]))


def _given_part(n_nodes: int, kind: str, rows: Array) -> Facts:
    return _merged_part(n_nodes, rows) if kind == "linkage" else _tree_part(rows)


def _tree_part(parents: Array) -> Facts:
    return {"parent": parents, **_stacked(map(balanced_hierarchy, parents))}


def _merged_part(n_nodes: int, merge_lists: Iterable[Array]) -> Facts:
    return _stacked(dendrograms.merged_hierarchy(np.array(pairs), n_nodes) for pairs in merge_lists)


def _stacked(hierarchies: Iterable[Hierarchy]) -> Facts:
    order, level = map(np.stack, zip(*hierarchies, strict=True))
    depth = int(level.max())
    return {"order": order, "level": level.astype(np.min_scalar_type(depth)), "depth": depth}
