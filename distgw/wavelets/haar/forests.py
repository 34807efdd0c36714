"""Spanning forests other than uniform ones, as parent arrays."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.core.errors import InputError
from distgw.core.random import bits, fraction, generator, stream
from distgw.graph.csr import CSR, NO_WEIGHTS, arcs_of, neighbor, upper_half, weight
from distgw.graph.graph import Graph
from distgw.graph.traversal import search
from distgw.io.convert import as_graph
from distgw.trees.ordering import bottom_up
from distgw.trees.spanning import SpanningTrees


def breadth_first_tree(graph: Graph, random_seed: int, draw: int) -> Array:
    """Paths of fewest edges from a random root in each component."""
    roots = generator(random_seed, "roots", draw).permutation(graph.n_nodes)
    return _search_forest(graph.csr, roots, stream(random_seed, "parents", draw))


def maximum_tree(graph: Graph, random_seed: int, draw: int) -> Array:
    """A tree of greatest total weight. Ties are broken at random."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    edges = upper_half(graph.csr, 0)
    by_weight = generator(random_seed, "ties", draw).permutation(graph.n_edges)
    if graph.weighted:
        by_weight = by_weight[np.argsort(-edges.weights[by_weight], kind="stable")]
    ranks = np.empty(graph.n_edges)
    ranks[by_weight] = np.arange(1, graph.n_edges + 1)
    return _rooted(minimum_spanning_tree(edges._replace(weights=ranks).to_scipy()))


def given_trees(graph: Graph, tree: Any) -> Array:
    """A row of parents for each tree in `SpanningTrees`, a parent array, or a graph of its own."""
    if isinstance(tree, SpanningTrees):
        if not tree.has_nodes_of(graph):
            raise InputError("These trees have other nodes than the graph. Draw them from it.")
        parents = np.asarray(tree.parents)
    elif isinstance(tree, np.ndarray | list) and np.ndim(tree) == 1:
        parents = np.asarray(tree)[None]
    else:
        parents = _from_edges(graph, as_graph(tree))[None]
    return np.stack([_checked(parent, graph.n_nodes) for parent in parents])


def _checked(parent: Array, n_nodes: int) -> Array:
    integers = parent.dtype.kind in "iu" and len(parent) == n_nodes
    if not (integers and 0 <= parent.min() <= parent.max() < n_nodes):
        raise InputError(
            f"A parent array needs a position from 0 to {n_nodes - 1:,} for each of the "
            f"{n_nodes:,} nodes. A root is its own parent."
        )
    parent = frozen(parent.astype(np.int32))
    if len(bottom_up(parent)) != np.count_nonzero(parent != np.arange(n_nodes)):
        raise InputError("The parent array has a cycle. Make one node of each tree its own parent.")
    return parent


def _from_edges(graph: Graph, tree: Graph) -> Array:
    positions = graph.positions(tree.nodes, "nodes of the tree")
    own = _rooted(tree.to_scipy())
    if surplus := tree.n_edges - np.count_nonzero(own != np.arange(tree.n_nodes)):
        raise InputError(f"The tree has cycles: {surplus:,} of its edges must go.")
    parent = np.arange(graph.n_nodes)
    parent[positions] = positions[own]
    return parent


def _rooted(adjacency: Any) -> Array:
    both = (adjacency + adjacency.T).tocsr()
    forest = CSR(both.indptr.astype(np.int64), both.indices.astype(np.int32), NO_WEIGHTS)
    return _search_forest(forest.frozen(), np.arange(both.shape[0]), np.uint64(0))


@kernel
def _search_forest(graph: CSR, roots: Array, key: np.uint64) -> Array:
    """Each node picks a parent among its neighbours nearer the root, in proportion to weight."""
    depth, queue = np.full(len(roots), -1, np.int32), np.empty(len(roots), np.int32)
    reached = 0
    for root in roots:
        if depth[root] < 0:
            reached = search(graph, root, depth, queue, reached, len(roots))
    parent = np.empty(len(roots), np.int32)
    for node in range(len(roots)):
        parent[node], total = node, 0.0
        for arc in arcs_of(graph, node):
            if depth[neighbor(graph, arc)] < depth[node]:
                total += weight(graph, arc)
                if fraction(bits(key, arc)) * total <= weight(graph, arc):
                    parent[node] = neighbor(graph, arc)
    return parent
