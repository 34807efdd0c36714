"""Small, awkward graphs that every method should handle, and ways to look at them."""

import numpy as np
import pandas as pd
import scipy.sparse
from hypothesis import strategies as st

import distgw as dg


def graph_of(edges, n_nodes=None):
    """The graph on nodes 0 to n - 1 with edges (source, target) or (source, target, weight)."""
    edges = np.array(edges, dtype=float).reshape(len(edges), -1) if len(edges) else np.empty((0, 2))
    ends = edges[:, :2].astype(int)
    weights = edges[:, 2] if edges.shape[1] == 3 else np.ones(len(edges))
    n_nodes = n_nodes or ends.max() + 1
    return dg.as_graph(scipy.sparse.coo_array((weights, ends.T), shape=(n_nodes, n_nodes)))


def path(n_nodes):
    return np.column_stack([np.arange(n_nodes - 1), np.arange(1, n_nodes)])


def ring(n_nodes):
    return np.vstack([path(n_nodes), [0, n_nodes - 1]])


def star(n_leaves):
    return np.column_stack([np.zeros(n_leaves, int), np.arange(1, n_leaves + 1)])


def grid(side):
    ids = np.arange(side * side).reshape(side, side)
    down, across = (ids[:-1], ids[1:]), (ids[:, :-1], ids[:, 1:])
    return np.vstack([np.stack(ends, axis=-1).reshape(-1, 2) for ends in (down, across)])


def with_weights(edges, seed=0):
    return np.column_stack([edges, np.random.default_rng(seed).lognormal(size=len(edges))])


TWO_TRIANGLES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]

AWKWARD = {
    "one node": lambda: graph_of([], 1),
    "one edge": lambda: graph_of([(0, 1)]),
    "pieces": lambda: graph_of([(0, 1), (0, 2), (1, 2), (3, 4)], 6),
    "two triangles": lambda: graph_of(TWO_TRIANGLES),
    "star": lambda: graph_of(star(20)),
    "path": lambda: graph_of(path(30)),
    "weighted ring": lambda: graph_of(with_weights(ring(12))),
    "weighted grid": lambda: graph_of(with_weights(grid(6))),
    "text labels": lambda: dg.as_graph(
        pd.DataFrame({"source": ["é", "b", "NA", "b"], "target": ["b", "NA", "é", "=1+1"]})
    ),
}


@st.composite
def small_graphs(draw, most_nodes=12):
    n_nodes = draw(st.integers(2, most_nodes))
    node = st.integers(0, n_nodes - 1)
    pairs = draw(st.sets(st.tuples(node, node).map(sorted).map(tuple), min_size=1, max_size=30))
    edges = sorted(pairs)
    return graph_of(with_weights(edges) if draw(st.booleans()) else edges, n_nodes)


def dense_laplacian(graph):
    adjacency = graph.to_scipy().toarray()
    return np.diag(adjacency.sum(axis=1)) - adjacency
