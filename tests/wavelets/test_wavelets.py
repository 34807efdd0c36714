import itertools
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.cluster import hierarchy

import distgw as dg
from distgw.core.errors import InputError, StoreError
from distgw.trees.ordering import preorder_intervals
from tests import cases

BUILDERS = {
    "uniform": lambda graph: dg.tree_wavelets(graph, n_trees=3),
    "bfs": lambda graph: dg.tree_wavelets(graph, n_trees=3, tree="bfs"),
    "maximum": lambda graph: dg.tree_wavelets(graph, n_trees=3, tree="maximum"),
    "agglomerative": lambda graph: dg.dendrogram_wavelets(graph, n_trees=3),
}


def forest_of(parent):
    forest = nx.empty_graph(len(parent))
    forest.add_edges_from((child, above) for child, above in enumerate(parent) if child != above)
    return forest


def haar_vector(n_nodes, left, right):
    vector = np.zeros(n_nodes)
    vector[list(left)], vector[list(right)] = 1 / len(left), -1 / max(len(right), 1)
    return vector / np.linalg.norm(vector)


def naive_basis(parent):
    """The paper's algorithms on sets. Its free choices go by rank in preorder."""
    forest, rank = forest_of(parent), preorder_intervals(parent).first.tolist().__getitem__

    def parts_around(piece, node):
        parts = nx.connected_components(forest.subgraph(piece - {node}))
        return sorted(parts, key=lambda part: min(map(rank, part)))

    def form_wavelets(parts):
        if len(parts) > 1:
            left, right = parts[: len(parts) // 2], parts[len(parts) // 2 :]
            yield haar_vector(len(parent), set().union(*left), set().union(*right))
            yield from itertools.chain(form_wavelets(left), form_wavelets(right))

    def wavelets(piece):
        if len(piece) == 2:
            yield from form_wavelets([{node} for node in sorted(piece, key=rank)])
        elif len(piece) > 2:
            centre = min(piece, key=lambda v: (max(map(len, parts_around(piece, v))), rank(v)))
            parts = parts_around(piece, centre)
            min(parts, key=len).add(centre)
            yield from itertools.chain(form_wavelets(parts), *map(wavelets, parts))

    trees = list(nx.connected_components(forest))
    constants = [haar_vector(len(parent), tree, []) for tree in trees]
    return np.array([*constants, *itertools.chain(*map(wavelets, trees))])


def assert_same_rows(matrix, expected):
    matches = np.isclose(matrix @ expected.T, 1)
    assert (matches.sum(axis=0) == 1).all() and (matches.sum(axis=1) == 1).all()


def assert_orthonormal(basis):
    matrix, identity = basis.to_scipy().toarray(), np.eye(len(basis))
    assert np.allclose(matrix @ matrix.T, identity)
    assert np.allclose(basis.transform(identity), matrix)
    assert np.allclose(basis.inverse(identity), matrix.T)


def assert_lemma_4(basis, patterns):
    forest = forest_of(basis.parent)
    degree = max(degree for _, degree in forest.degree)
    logs = math.ceil(math.log2(max(degree, 2))) * math.ceil(math.log2(max(len(basis), 2)))
    cuts = (patterns != patterns[basis.parent]).sum(axis=0)
    counts = (np.abs(basis.transform(patterns)) > 1e-9).sum(axis=0)
    assert (counts <= cuts * logs + nx.number_connected_components(forest)).all()


@pytest.mark.parametrize("n_nodes", range(2, 9))
def test_every_small_tree_from_every_root(n_nodes):
    patterns = np.array(list(itertools.product([0, 1], repeat=n_nodes))).T
    for tree in nx.nonisomorphic_trees(n_nodes):
        graph = cases.graph_of(list(tree.edges))
        for root in tree:
            above = {child: parent for parent, child in nx.bfs_edges(tree, root)}
            parent = [above.get(node, root) for node in range(n_nodes)]
            (basis,) = dg.tree_wavelets(graph, tree=parent)
            assert_orthonormal(basis)
            assert_lemma_4(basis, patterns)
            assert_same_rows(basis.to_scipy().toarray(), naive_basis(basis.parent))


@pytest.mark.parametrize("name", cases.AWKWARD)
@pytest.mark.parametrize("kind", BUILDERS)
def test_awkward_graphs(name, kind):
    graph = cases.AWKWARD[name]()
    network = nx.from_scipy_sparse_array(graph.to_scipy())
    for basis in BUILDERS[kind](graph):
        assert_orthonormal(basis)
        assert (basis.levels == 0).sum() == nx.number_connected_components(network)
        if basis.parent is None:
            supports = (np.flatnonzero(row) for row in basis.to_scipy().toarray())
            assert all(nx.is_connected(network.subgraph(nodes)) for nodes in supports)
        else:
            assert all(network.has_edge(*edge) for edge in forest_of(basis.parent).edges)
            assert_lemma_4(basis, np.hstack([np.eye(len(basis)), np.tri(len(basis))]))
            assert_same_rows(basis.to_scipy().toarray(), naive_basis(basis.parent))


@given(cases.small_graphs(most_nodes=25))
def test_equals_the_naive_construction(graph):
    (basis,) = dg.tree_wavelets(graph, n_trees=1)
    assert_same_rows(basis.to_scipy().toarray(), naive_basis(basis.parent))


@pytest.mark.parametrize("edges", [cases.path, cases.star])
def test_round_trip_at_a_million_nodes(edges):
    (basis,) = dg.tree_wavelets(edges(10**6), n_trees=1)
    noise = np.random.default_rng(0).normal(size=len(basis))
    coefficients = basis.transform(np.column_stack([noise, 280 + noise]))
    assert np.abs(basis.inverse(coefficients[:, 1]) - 280 - noise).max() < 1e-10
    assert np.abs(coefficients[1:, 0] - coefficients[1:, 1]).max() < 1e-10
    assert basis.levels.max() <= 21


def test_a_level_counts_the_wavelets_that_contain_it():
    basis = dg.tree_wavelets(cases.grid(7), n_trees=1)[0]
    supports = [set(basis.support(i)) for i in range(len(basis))]
    containing = [sum(own <= other for other in supports[1:]) for own in supports[1:]]
    assert basis.levels.tolist() == [0, *containing] == sorted(basis.levels)


def test_signals_are_aligned_by_label():
    basis = dg.tree_wavelets(cases.AWKWARD["text labels"](), n_trees=1)[0]
    signal = pd.Series([1.0, 2, 4, 8], basis.labelled.nodes)
    assert np.allclose(basis.inverse(basis.transform(signal[::-1])), signal)


def test_kinds_of_tree():
    graph = cases.graph_of(cases.with_weights(cases.grid(6)))
    network = nx.from_scipy_sparse_array(graph.to_scipy())
    heaviest = nx.maximum_spanning_tree(network).edges
    for tree in ("maximum", list(heaviest)):
        parent = dg.tree_wavelets(graph, tree=tree, n_trees=1)[0].parent
        assert nx.utils.edges_equal(forest_of(parent).edges, heaviest)

    parent = dg.tree_wavelets(graph, tree="bfs", n_trees=1)[0].parent
    (root,) = np.flatnonzero(parent == np.arange(36))
    assert nx.shortest_path_length(forest_of(parent), root) == nx.shortest_path_length(
        network, root
    )

    trees = dg.spanning_trees(graph, n_trees=3, random_seed=5)
    for options in ({"tree": trees}, {"n_trees": 3, "random_seed": 5}):
        parents = [basis.parent for basis in dg.tree_wavelets(graph, **options)]
        assert np.array_equal(parents, trees.parents)


def test_a_linkage_gives_a_wavelet_for_each_merge():
    linkage = hierarchy.linkage(np.random.default_rng(0).random((20, 2)), "average")
    merges = hierarchy.to_tree(linkage, rd=True)[1][20:]
    expected = [haar_vector(20, m.left.pre_order(), m.right.pre_order()) for m in merges]
    expected = np.array([haar_vector(20, range(20), []), *expected])
    labelled = dg.dendrogram_wavelets(cases.path(20) + 100, linkage=linkage)
    for (basis,) in (dg.dendrogram_wavelets(linkage), labelled):
        assert_same_rows(basis.to_scipy().toarray(), expected)


def test_a_dendrogram_as_deep_as_a_large_star():
    (basis,) = dg.dendrogram_wavelets(cases.star(100_000), n_trees=1)
    signal = np.random.default_rng(0).normal(size=len(basis))
    assert np.allclose(basis.inverse(basis.transform(signal)), signal)
    with pytest.raises(dg.DistgwError, match="Use transform"):
        basis.to_scipy()


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ([1, 2, 0, 3], "has a cycle"),
        ([0, 0, 0, 4], "position from 0 to 3"),
        ([-1, 0, 0, 0], "its own parent"),
        ([(0, 1), (1, 2), (2, 0)], "1 of its edges"),
        ([(0, 1), (1, 9)], "not in the graph: 9"),
        ("dfs", "must be one of"),
    ],
)
def test_bad_trees(tree, message):
    with pytest.raises(InputError, match=message):
        dg.tree_wavelets(cases.ring(4), tree=tree)


def test_bad_linkages():
    for linkage in ([[0, 1, 1, 2]], [[0, 1, 1, 2], [1, 2, 1, 3]], [[0, 3, 1, 2], [1, 2, 1, 3]]):
        with pytest.raises(InputError, match="linkage"):
            dg.dendrogram_wavelets(cases.path(3), linkage=linkage)


def test_stored_by_a_cluster(client, tmp_path):
    graph = cases.graph_of(cases.grid(300))
    dg.tree_wavelets(graph, n_trees=3, out=tmp_path / "bases.zarr", client=client)
    stored = dg.open(tmp_path / "bases.zarr")
    for ours, theirs in zip(dg.tree_wavelets(graph, n_trees=3), stored, strict=True):
        assert np.array_equal(ours.hierarchy, theirs.hierarchy)


@pytest.mark.parametrize(
    ("order", "level"),
    [([0, 1, 3], [0, 1, 2]), ([0, 1, 1], [0, 1, 2]), ([0, 1, 2], [1, 1, 2]), ([0, 1], [0, 1])],
)
def test_arrays_from_a_store_are_validated(order, level, tmp_path, monkeypatch):
    unsound = (np.array(order), np.array(level))
    monkeypatch.setattr("distgw.wavelets.haar.build.balanced_hierarchy", lambda _: unsound)
    (basis,) = dg.tree_wavelets(cases.path(3), n_trees=1, out=tmp_path / "bases.zarr")
    with pytest.raises(StoreError, match="bases/0"):
        basis.transform(np.ones(3))
