"""Spanning forests by enumeration, and graphs that trap random walks."""

from collections import Counter
from itertools import combinations

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.stats import chisquare

from tests.cases import path


def n_components(edges, n_nodes):
    ends = np.reshape(edges, (-1, 2)).T.astype(int)
    matrix = scipy.sparse.coo_array((np.ones(ends.shape[1]), ends), shape=(n_nodes, n_nodes))
    return connected_components(matrix)[0]


def edges_of(parent):
    return tuple(sorted((min(v, p), max(v, p)) for v, p in enumerate(parent.tolist()) if v != p))


def all_forests(graph):
    """Every spanning forest, with the product of its weights."""
    weights = dict(scipy.sparse.triu(graph.to_scipy()).todok().items())
    count = n_components(list(weights), graph.n_nodes)
    return {
        edges: np.prod([weights[edge] for edge in edges])
        for edges in combinations(sorted(weights), graph.n_nodes - count)
        if n_components(edges, graph.n_nodes) == count
    }


def check_forest(graph, parent):
    adjacency, children = graph.to_scipy(), np.flatnonzero(parent != np.arange(graph.n_nodes))
    count = connected_components(adjacency)[0]
    assert len(children) == graph.n_nodes - count
    assert n_components(np.column_stack([children, parent[children]]), graph.n_nodes) == count
    assert not len(children) or adjacency[children, parent[children]].all()


def check_frequencies(graph, parents):
    """A chi-square test against the weights' products, with the rare forests pooled."""
    forests, seen = all_forests(graph), Counter(map(edges_of, parents))
    assert set(seen) <= set(forests)
    expected = seen.total() * np.array(list(forests.values())) / sum(forests.values())
    counts, is_rare = np.array([seen[forest] for forest in forests]), expected < 5
    assert (~is_rare).sum() > 2
    is_rare[np.where(is_rare, np.inf, expected).argmin()] = True
    pooled = [[*each[~is_rare], each[is_rare].sum()] for each in (counts, expected)]
    assert chisquare(*pooled).pvalue > 1e-3


def strip(width, length):
    ids = np.arange(width * length).reshape(length, width)
    along, across = (ids[:-1], ids[1:]), (ids[:, :-1], ids[:, 1:])
    return np.vstack([np.stack(ends, axis=-1).reshape(-1, 2) for ends in (along, across)])


def clique(n_nodes):
    return np.column_stack(np.triu_indices(n_nodes, 1))


def barbell(n_nodes, length):
    """Two cliques, and two paths between them."""
    first, second = 2 * n_nodes, 2 * n_nodes + length
    joints = [(0, first), (n_nodes, second - 1), (1, second), (n_nodes + 1, second + length - 1)]
    cliques = clique(n_nodes), clique(n_nodes) + n_nodes
    return np.vstack([*cliques, path(length) + first, path(length) + second, joints])


def log_normal(edges, sigma):
    return np.column_stack([edges, np.random.default_rng(0).lognormal(0, sigma, len(edges))])


def gaussian_neighbours(n_points, outlier=0):
    """Normal points in the plane, each joined to its ten nearest by a Gaussian weight."""
    points = np.random.default_rng(0).normal(size=(n_points, 2))
    points[0, 0] += outlier
    distance, nearest = (each[:, 1:] for each in KDTree(points).query(points, 11))
    ends = np.sort([np.repeat(np.arange(n_points), 10), nearest.ravel()], axis=0).T
    ends, first = np.unique(ends, axis=0, return_index=True)
    weights = np.exp(-((distance.ravel()[first] / np.median(distance)) ** 2) / 2)
    return np.column_stack([ends, weights])
