import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings

import distgw as dg
from distgw.trees.tree_paths import heavy_paths, path_lengths
from tests.cases import (
    AWKWARD,
    graph_of,
    grid,
    path,
    ring,
    small_graphs,
    with_weights,
)
from tests.electrical.networks import all_by_fractions, all_by_pseudoinverse, extreme_grid
from tests.trees.forests import all_forests, clique, log_normal


def all_pairs(graph):
    return [graph.nodes[end.ravel()] for end in np.indices((graph.n_nodes,) * 2)]


def forests(graph, n_trees):
    adjacency = graph.to_scipy().toarray()
    for parent in dg.spanning_trees(graph, n_trees=n_trees).parents:
        forest = nx.empty_graph(graph.n_nodes)
        children = np.flatnonzero(parent != np.arange(graph.n_nodes))
        forest.add_weighted_edges_from(
            (v, parent[v], 1 / adjacency[v, parent[v]]) for v in children
        )
        yield forest


@settings(max_examples=25)
@given(small_graphs())
def test_tree_distance_and_stretch_are_means_over_the_spanning_trees(graph):
    graph = graph_of(graph.edges()[0], graph.n_nodes)
    lengths = np.array([nx.floyd_warshall_numpy(forest) for forest in forests(graph, 5)])
    found = dg.distances(graph, *all_pairs(graph), n_draws=5)
    assert np.allclose(found.values, lengths.mean(axis=0).ravel())
    spread = np.where(np.isinf(lengths), 0, lengths).std(axis=0, ddof=1)
    assert np.allclose(found.stderr, spread.ravel() / np.sqrt(5))
    edges = graph.to_frame()
    expected = lengths.mean(axis=0)[edges.source, edges.target]
    assert np.allclose(dg.stretch(graph, n_trees=5).to_frame().stretch, expected)


@pytest.mark.parametrize("sigma", [1, 6])
def test_weighted_tree_distances_have_the_mean_over_all_trees(sigma):
    graph = graph_of(log_normal(clique(5), sigma))
    chances, lengths = all_forests(graph), graph.to_scipy().power(-1)
    expected = sum(
        chance
        * nx.floyd_warshall_numpy(
            nx.Graph((*edge, {"weight": lengths[edge]}) for edge in forest), range(5)
        )
        for forest, chance in chances.items()
    ) / sum(chances.values())
    found = dg.distances(graph, *all_pairs(graph), n_draws=500)
    assert (abs(found.values - expected.ravel()) <= 4 * found.stderr).all()
    assert (found.stderr <= 0.05 * found.values).all()
    ends, weights = graph.edges()
    stretch = dg.stretch(graph, n_trees=500).values
    np.testing.assert_allclose(stretch, weights * found.values.reshape(5, 5)[*ends.T])


def test_errors_of_tree_distances_are_honest_on_a_dense_weighted_graph():
    graph = graph_of(log_normal(clique(60), 3))
    reference = dg.distances(graph, *graph.edges()[0].T, n_draws=3000, random_seed=99).values
    runs = [dg.distances(graph, *graph.edges()[0].T, random_seed=seed) for seed in range(6)]
    assert np.mean([abs(run.values - reference) <= 2 * run.stderr for run in runs]) > 0.92


def test_short_paths_keep_their_digits_below_long_edges():
    graph = extreme_grid(8, decades=100)
    parent, forest = dg.spanning_trees(graph).parents[0], next(forests(graph, 1))
    found = path_lengths(heavy_paths(parent, graph.csr), *all_pairs(graph))
    np.testing.assert_allclose(found, nx.floyd_warshall_numpy(forest).ravel(), rtol=1e-11)


@pytest.mark.parametrize("decades", [1, 15])
def test_all_pairs_of_a_few_sites_are_exact(decades, monkeypatch):
    monkeypatch.setattr("distgw.metrics.pair_rounds.MAX_NODES_EXACT", 0)
    graph = extreme_grid(decades=decades)
    found = dg.distances(graph, *all_pairs(graph), metric="resistance", n_draws=16)
    np.testing.assert_allclose(found.values, all_by_fractions(graph).ravel(), rtol=1e-6)
    assert found.summary["n_draws"] is None and not found.stderr.any()


def test_partition_similarity_is_the_mean_over_roots_of_the_ancestor_test():
    graph = graph_of(with_weights(grid(4)))
    for a, b in [(0, 15), (5, 6), (3, 9)]:
        together = [
            nx.lowest_common_ancestor(nx.bfs_tree(forest, root), a, b) != root
            for forest in forests(graph, 4)
            for root in set(range(16)) - {a, b}
        ]
        found = dg.distances(graph, a, b, metric="partition", n_draws=4).to_frame()
        assert found.similarity[0] == pytest.approx(np.mean(together))


@pytest.mark.parametrize("name", AWKWARD)
def test_resistance_follows_the_pseudoinverse(name):
    graph = AWKWARD[name]()
    expected = all_by_pseudoinverse(graph)
    apart = np.isinf(expected)
    found = dg.distances(graph, *all_pairs(graph), metric="resistance")
    assert np.allclose(found.values, expected.ravel())
    similarity = dg.distances(graph, *all_pairs(graph), metric="partition").values
    assert (similarity[apart.ravel()] == 0).all() and (similarity <= 1).all()


def test_a_large_ring_is_solved_for_few_pairs_and_sketched_for_many():
    graph, steps = graph_of(ring(7000)), np.arange(1, 7000, 10)
    expected = steps * (7000 - steps) / 7000
    few = dg.distances(graph, 0, steps[:5], metric="resistance")
    assert np.allclose(few.values, expected[:5]) and not few.stderr.any()
    many = dg.distances(graph, 0, steps, metric="resistance", n_draws=100)
    assert (abs(many.values - expected) < 5 * many.stderr).all()
    assert (many.stderr < 0.3 * expected).all()


def test_a_long_path_is_its_own_tree():
    found = dg.distances(graph_of(path(200_000)), [0, 70], [199_999, 3], n_draws=20)
    assert found.values.tolist() == [199_999, 67] and not found.stderr.any()


def test_a_cluster_stores_the_same_values(client, tmp_path):
    graph = graph_of(grid(5))
    stored = dg.stretch(graph, out=tmp_path / "stretch.zarr", client=client)
    assert stored.to_frame().equals(dg.stretch(graph).to_frame())


@pytest.mark.parametrize(
    ("sources", "targets", "message"),
    [([0, 1], [2], "2 sources and 1 targets"), ([0], [99], "99"), ([], [], "no pairs")],
)
def test_bad_pairs_are_named(sources, targets, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.distances(graph_of(path(4)), sources, targets)
