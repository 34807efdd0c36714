"""Scores of communities: on their graph, and against true ones."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from distgw.community.local.result import Expansion
from distgw.community.multiscale.levels import network_of
from distgw.community.multiscale.quality import Fit, adjusted_rand
from distgw.community.multiscale.result import Communities, Level
from distgw.core.arrays import Array, Ragged
from distgw.core.docstrings import documented
from distgw.core.errors import InputError, name_some
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult, NodeSets, is_collection
from distgw.graph.types import GraphLike
from distgw.io.convert import input_graph
from distgw.io.node_sets import as_communities, members_of
from distgw.partitioning.partition import Partition
from distgw.runtime import Location

InMemory: TypeAlias = (
    Communities | Expansion | Partition | Level | pd.DataFrame | Mapping[Any, Any] | Iterable[Any]
)
"""A result, a level, lists of labels, or each node's class in a Series, dictionary or array."""

CommunitiesLike: TypeAlias = InMemory | Location


@documented
def scores(
    graph: GraphLike, found: CommunitiesLike, truth: CommunitiesLike | None = None
) -> dict[str, float]:
    """A partition's `n_communities`, `modularity` and mean `conductance`.

    With `truth`, or a graph that carries one, also its `ari`, `nmi` and `f1`.

    Parameters
    ----------
    $graph
    found : result, level, lists of labels or classes
        The communities. Classes are a Series, a dictionary, or an array in the order of `nodes`.
    truth : result, level, lists of labels or classes, optional
        The true communities. By default `graph.truth`.

    Returns
    -------
    dict
        The scores by name.

    Examples
    --------
    >>> edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
    >>> dg.evaluate.scores(edges, [[0, 1, 2], [3, 4, 5]])["n_communities"]
    2
    """
    graph = input_graph(graph)
    sets, truth = (
        as_communities(graph, found),
        graph.truth if truth is None else as_communities(graph, truth),
    )
    figures = {
        "n_communities": len(sets),
        "modularity": modularity(graph, sets),
        "conductance": float(pd.Series(conductance(graph, sets)).mean()),
    }
    if truth is None:
        return figures
    return figures | {score.__name__: score(sets, truth) for score in (ari, nmi, f1)}


@documented
def modularity(graph: GraphLike, found: CommunitiesLike) -> float:
    """Newman's modularity of a partition. A node in no community counts as one of its own.

    Parameters
    ----------
    $graph
    found : result, level, lists of labels or classes
        The communities. Classes are a Series, a dictionary, or an array in the order of `nodes`.

    Returns
    -------
    float
        The modularity at resolution 1.

    Examples
    --------
    >>> edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
    >>> round(dg.evaluate.modularity(edges, [[0, 1, 2], [3, 4, 5]]), 3)
    0.357
    """
    graph = input_graph(graph)
    return Fit.of(network_of(graph), membership_of(graph, found)).modularity


@documented
def conductance(graph: GraphLike, found: CommunitiesLike) -> Array:
    """Each community's cut over the smaller side's volume; NaN where that side has no edges.

    Parameters
    ----------
    $graph
    found : result, level, lists of labels or classes
        The communities. Classes are a Series, a dictionary, or an array in the order of `nodes`.

    Returns
    -------
    ndarray of float64
        A value for each community.

    Examples
    --------
    >>> edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
    >>> dg.evaluate.conductance(edges, [[0, 1]]).tolist()
    [0.5]
    """
    graph = input_graph(graph)
    members = _incidence(as_communities(graph, found).positions, graph.n_nodes)
    volume = members @ graph.strength
    cut = np.maximum(volume - (members @ graph.to_scipy() * members).sum(axis=1), 0)
    n_linked = members @ np.sign(graph.strength)
    both_sides = (n_linked > 0) & (n_linked < np.count_nonzero(graph.strength))
    smaller = np.minimum(volume, graph.strength.sum() - volume)
    return np.asarray(cut / np.where(both_sides, smaller, np.nan))


@documented
def ari(found: InMemory, truth: InMemory) -> float:
    """The adjusted Rand index, over the nodes that are in exactly one community of each.

    Parameters
    ----------
    found : result, level, lists of labels or classes
        The communities. Classes are a Series, a dictionary, or an array in the order of `nodes`.
    truth : result, level, lists of labels or classes
        The true communities.

    Returns
    -------
    float
        1 for equal partitions, and about 0 for unrelated ones.

    Examples
    --------
    >>> dg.evaluate.ari([0, 0, 1, 1], ["b", "b", "a", "a"])
    1.0
    """
    return adjusted_rand(*_classes(found, truth))


@documented
def nmi(found: InMemory, truth: InMemory) -> float:
    """Normalized mutual information, over the nodes that are in exactly one community of each.

    Parameters
    ----------
    found : result, level, lists of labels or classes
        The communities. Classes are a Series, a dictionary, or an array in the order of `nodes`.
    truth : result, level, lists of labels or classes
        The true communities.

    Returns
    -------
    float
        1 for equal partitions, and 0 for independent ones.

    Examples
    --------
    >>> dg.evaluate.nmi([0, 0, 1, 1], [0, 1, 0, 1])
    0.0
    """
    from sklearn.metrics import normalized_mutual_info_score

    return float(normalized_mutual_info_score(*_classes(found, truth)))


@documented
def f1(found: InMemory, truth: InMemory) -> float:
    """The F1 of each community with its best match, averaged on each side and then over the two.

    Communities may overlap. Nodes that are in no true community are left out.

    Parameters
    ----------
    found : result, level, lists of labels or classes
        The communities. Classes are a Series, a dictionary, or an array in the order of `nodes`.
    truth : result, level, lists of labels or classes
        The true communities.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> dg.evaluate.f1([[1, 2]], [[1, 2, 3]])
    0.8
    """
    ours, true = _members(found, truth)
    ours = ours[_among(ours, true)]
    common = ours.merge(true, on="node").value_counts(["community_x", "community_y"])
    sizes = [side["community"].value_counts() for side in (ours, true)]
    both = sum(size[common.index.get_level_values(i)].to_numpy() for i, size in enumerate(sizes))
    best = [(2 * common / both).groupby(level=i).max().sum() / len(sizes[i]) for i in range(2)]
    return float(np.mean(best))


def membership_of(graph: Graph, found: Any) -> Array:
    """Each node's community, numbered without gaps. A node in none gets its own."""
    sets = as_communities(graph, found)
    repeated = np.bincount(sets.positions.values, minlength=graph.n_nodes) > 1
    if repeated.any():
        raise InputError(
            f"This score needs a partition, and {name_some(graph.nodes[repeated].tolist())} are in "
            "several communities. Give each node one."
        )
    membership, own = sets.membership, -1 - np.arange(graph.n_nodes)
    return pd.factorize(np.where(membership < 0, own, membership))[0].astype(np.int32)


def _incidence(sets: Ragged, n_nodes: int) -> Any:
    import scipy.sparse

    entries = np.ones(len(sets.values)), sets.values.copy(), sets.offsets.copy()
    return scipy.sparse.csr_array(entries, (sets.n_rows, n_nodes))


def _members(*sides: Any) -> list[pd.DataFrame]:
    """Each side as rows of `node` and `community`. An array follows the other side's nodes."""
    orders: list[Any] = [side.nodes for side in sides if isinstance(side, NodeResult | NodeSets)]
    orders += [side.communities.nodes for side in sides if isinstance(side, Level)]
    orders += [side.index for side in sides if isinstance(side, pd.Series)]
    is_vector = isinstance(sides[0], np.ndarray | list | tuple) and not any(
        map(is_collection, sides[0][:1])
    )
    orders += [range(len(sides[0]))] if is_vector else [None]
    tables = [members_of(side, orders[0]) for side in sides]
    if not _among(*tables).any():
        raise InputError("The two sets of communities share no node. Give both the same labels.")
    return tables


def _among(ours: pd.DataFrame, theirs: pd.DataFrame) -> Array:
    """Which of our rows have a node of theirs. On text, pandas's `isin` loops in Python."""
    return np.asarray(pd.Index(theirs["node"].unique()).get_indexer(ours["node"]) >= 0)


def _classes(found: Any, truth: Any) -> tuple[Array, Array]:
    ours, true = (side.drop_duplicates("node", keep=False) for side in _members(found, truth))
    both = ours.merge(true, on="node")
    if both.empty:
        raise InputError("No node is in exactly one community of each side. For overlaps, use f1.")
    return both["community_x"].to_numpy(), both["community_y"].to_numpy()
