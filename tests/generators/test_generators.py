import dask
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import distgw as dg
from distgw import generate


def share_leaving(graph, sets):
    edges = graph.to_frame()
    return np.mean(sets.membership[edges.source] != sets.membership[edges.target])


@pytest.mark.parametrize(("side", "dimension"), [(2, 2), (5, 1), (6, 2), (3, 3)])
def test_torus(side, dimension):
    graph = generate.torus(side, dimension=dimension)
    apart = np.abs(graph.coordinates[:, None] - graph.coordinates)
    assert graph.n_nodes == side**dimension
    assert np.array_equal(graph.to_scipy().toarray(), np.minimum(apart, side - apart).sum(2) == 1)


def test_knn_joins_a_pair_if_either_chooses_the_other():
    graph = generate.knn(200, k=4, dimension=3)
    ranks = cdist(graph.coordinates, graph.coordinates).argsort().argsort()
    chosen = (ranks > 0) & (ranks <= 4)
    assert np.array_equal(graph.to_scipy().toarray(), chosen | chosen.T)


def test_knn_of_points_at_one_place():
    graph = generate.knn(np.repeat([[0.0, 0], [5, 5]], 500, axis=0), k=3)
    edges = graph.to_frame()
    assert graph.strength.min() >= 3 and (edges.source // 500 == edges.target // 500).all()


def test_epsilon():
    graph = generate.epsilon(200, radius=0.05)
    near = cdist(graph.coordinates, graph.coordinates) <= 0.05
    assert np.array_equal(graph.to_scipy().toarray(), near & ~np.eye(200, dtype=bool))
    assert np.median(generate.epsilon(2000).strength) == pytest.approx(16, abs=1)
    assert generate.epsilon(10, radius=0).n_edges == 0


@pytest.mark.parametrize("labels", [["d", "a", "c", "b"], [40, 10, 30, 20]])
def test_labelled_points(labels, tmp_path):
    points = pd.DataFrame({"x": [0, 1, 10, 11], "y": [0, 0, 5, 5]}, labels)
    generate.knn(points, k=1, out=tmp_path / "graph.zarr")
    points.to_csv(tmp_path / "points.csv", index_label="node")
    near = [generate.epsilon(source, radius=2) for source in (points, tmp_path / "points.csv")]
    for graph in (dg.open(tmp_path / "graph.zarr"), *near):
        assert np.array_equal(graph.coordinates, points.loc[graph.nodes])
        edges = graph.to_frame().to_numpy().tolist()
        assert nx.utils.edges_equal(edges, [labels[:2], labels[2:]])


def test_a_file_of_points_needs_labels(tmp_path):
    (tmp_path / "points.csv").write_text("x,y\n0.5,1\n1.5,2\n2.5,7\n")
    with pytest.raises(dg.DistgwError, match="Put a label"):
        generate.knn(tmp_path / "points.csv", k=1)


@pytest.mark.parametrize(
    ("mixing", "leaving"), [(0.4, [0.064, 0.16, 0.4]), ([0.1, 0.1, 0.5], [0.1, 0.1, 0.5])]
)
def test_hierarchical(mixing, leaving):
    graph = generate.hierarchical(1000, branching=(2, 3, 4), mean_degree=12, mixing=mixing)
    levels = generate.truth_levels(graph)
    assert (graph.n_nodes, graph.n_edges) == (1000, 6000)
    assert [len(sets) for sets in levels] == [2, 6, 24]
    assert [share_leaving(graph, sets) for sets in levels] == pytest.approx(leaving)
    assert {len(block) for block in graph.truth} == {41, 42}
    assert all(len(set(sets.membership[block])) == 1 for sets in levels for block in graph.truth)


@pytest.mark.parametrize(("mean_degree", "mixing"), [(20, 0.3), (8, 0.1), (30, 0.6)])
def test_planted(mean_degree, mixing):
    graph = generate.planted(10_000, mean_degree=mean_degree, mixing=mixing, min_size=40)
    assert graph.strength.mean() == pytest.approx(mean_degree, rel=0.02)
    assert graph.strength.max() > 4 * mean_degree
    assert share_leaving(graph, graph.truth) == pytest.approx(mixing, abs=0.01)
    assert np.array_equal(np.sort(np.concatenate(list(graph.truth))), np.arange(10_000))
    assert min(map(len, graph.truth)) >= 40


def test_planted_is_the_same_on_a_cluster(client, tmp_path, monkeypatch):
    monkeypatch.setattr("distgw.generators.planted.EDGES_PER_TASK", 5000)
    with dask.config.set(num_workers=1):
        local = generate.planted(3000)
    remote = generate.planted(3000, out=tmp_path / "graph.zarr", client=client)
    assert remote.fingerprint == local.fingerprint
    assert np.array_equal(remote.truth.membership, local.truth.membership)


@pytest.mark.parametrize("model", ["planted", "hierarchical", "knn", "epsilon"])
def test_the_seed_decides_the_graph(model):
    first, again, other = (getattr(generate, model)(800, random_seed=seed) for seed in (1, 1, 2))
    assert first.fingerprint == again.fingerprint != other.fingerprint


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: generate.torus(10**5), "at most 500,000,000"),
        (lambda: generate.knn(5), "k can be at most 4"),
        (lambda: generate.knn([[0, 0], [1, np.nan]], k=1), "points 1 lack finite"),
        (lambda: generate.knn([["a", "b"], ["c", "d"]], k=1), "numbers"),
        (lambda: generate.knn(pd.DataFrame({"x": [1, 2, 3]}, [7, 7, 8]), k=1), "repeats"),
        (lambda: generate.epsilon(300_000, radius=2), "memory"),
        (lambda: generate.hierarchical(100), "have room for"),
        (lambda: generate.hierarchical(1000, mixing=[0.5, 0.1]), "never fall"),
        (lambda: generate.planted(10, mean_degree=20), "mean_degree"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(dg.DistgwError, match=message):
        call()
