"""The default pick of level, on graphs that are unlike block models."""

import numpy as np
import pytest
import scipy.sparse

import distgw as dg
from distgw.community.multiscale import resolution_scan


def blocks(n_nodes, size, inside, outside, seed=0):
    block = np.arange(n_nodes) // size
    chances = np.where(block[:, None] == block, inside, outside)
    present = np.triu(np.random.default_rng(seed).random(chances.shape) < chances, 1)
    return scipy.sparse.csr_array((present | present.T).astype(float))


def clouds(centres, size):
    classes = np.repeat(np.arange(len(centres)), size)
    noise = np.random.default_rng(0).normal(size=(len(classes), 2))
    return dg.generate.knn(np.array(centres)[classes] + noise, k=15), classes


@pytest.mark.parametrize("gap", [6, 30])
def test_clouds_of_points_are_not_cut_into_tiles(gap):
    graph, classes = clouds([[0, 0], [gap, 0], [0, gap], [gap, gap]], 500)
    found = dg.communities(graph)
    assert dg.evaluate.ari(found, classes) > 0.95
    assert found.clarity > 0.9


@pytest.mark.parametrize(
    "make",
    [
        lambda: clouds([[0, 0]], 3000)[0],
        lambda: dg.generate.torus(30),
        lambda: blocks(500, 500, 0.02, 0),
    ],
    ids=["one cloud", "torus", "random"],
)
def test_a_graph_without_communities_says_so(make):
    assert dg.communities(make()).summary["clarity"] < 0.35


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_each_component_is_resolved_at_its_own_scale(unit):
    pieces = [blocks(600, 600, 0.3, 0), unit * blocks(100, 25, 0.5, 0.02), blocks(60, 10, 1, 0.02)]
    classes = np.repeat(range(11), [600, *[25] * 4, *[10] * 6])
    assert dg.evaluate.ari(dg.communities(scipy.sparse.block_diag(pieces)).membership, classes) == 1


def test_heavy_tailed_noise_in_the_weights_does_not_hide_communities():
    edges = scipy.sparse.triu(blocks(600, 100, 0.15, 0.01))
    edges.data = np.random.default_rng(0).lognormal(0, 3, edges.nnz)
    assert dg.evaluate.ari(dg.communities(edges + edges.T), np.arange(600) // 100) > 0.9


def test_a_few_heavy_edges_mark_communities_among_many_light_ones():
    weights = 1000 * blocks(600, 60, 0.1, 0) + blocks(600, 600, 0.1, 0, seed=1)
    assert dg.evaluate.ari(dg.communities(weights), np.arange(600) // 60) > 0.95


def test_the_shortcuts_for_large_graphs_find_both_levels(monkeypatch):
    monkeypatch.setattr(resolution_scan, "LARGE", 0)
    monkeypatch.setattr(resolution_scan, "MANY_COMMUNITIES", 50)
    graph = dg.generate.hierarchical(6000, branching=(6, 8), mixing=0.3)
    found = dg.communities(graph)
    coarse, fine = dg.generate.truth_levels(graph)
    assert dg.evaluate.ari(found, fine) > 0.99
    assert max(dg.evaluate.ari(level, coarse) for level in found.levels) > 0.99


@pytest.mark.parametrize(
    ("name", "least"),
    [("news-dense", 0.65), ("school", 0.7), ("knn-digits", 0.78), ("cora-systems", 0.3)],
)
def test_real_classes_are_found(data, name, least):
    edges, labels = (data / f"labelled/{name}.{each}.csv.gz" for each in ("edges", "labels"))
    graph = dg.as_graph(edges)
    assert dg.evaluate.scores(graph, dg.communities(graph), labels)["ari"] > least


def test_small_components_are_clear_and_a_complete_bipartite_graph_is_whole():
    assert dg.communities(blocks(60, 3, 1, 0)).clarity == 1
    found = dg.communities([(a, b) for a in range(20) for b in range(20, 50)])
    assert (len(found), found.clarity) == (1, 0)
