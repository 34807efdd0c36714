"""Communities at every scale: what each method promises, and the parts by their definitions."""

from functools import partial
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.main import app
from distgw.community.multiscale import linkage as our_linkage
from distgw.community.multiscale.levels import network_of
from distgw.community.multiscale.moves import moved
from distgw.community.multiscale.overlaps import outside_shares
from distgw.graph import quotient
from distgw.graph.quotient import renumbered, singletons
from tests.cases import AWKWARD, TWO_TRIANGLES, graph_of, small_graphs, star

METHODS = {
    "auto": {},
    "spectral": {"method": "spectral"},
    "mmf": {"method": "mmf", "n_reps": 2},
    "mmf by linkage": {"method": "mmf", "n_reps": 4, "clustering": "linkage"},
}
each_method = pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)


@pytest.fixture(scope="module")
def blocks():
    return dg.generate.hierarchical(240, branching=[6], mean_degree=16, mixing=0.1)


def clique_ring(n_cliques, size):
    inside = np.array(list(combinations(range(size), 2)))
    bridges = [(size * i, (size * (i + 1) + 1) % (size * n_cliques)) for i in range(n_cliques)]
    return np.vstack([*(inside + size * i for i in range(n_cliques)), bridges])


def assert_is_a_hierarchy(found):
    for level in found.levels:
        sizes = np.bincount(level.membership)
        assert len(sizes) == level.n_communities
        assert sizes.all()
        assert (np.diff(sizes) <= 0).all()
        assert -1 <= level.stability <= 1
    for coarse, fine in pairwise(found.levels):
        pairs = set(zip(coarse.membership, fine.membership, strict=True))
        assert coarse.n_communities < fine.n_communities == len(pairs)
    np.testing.assert_array_equal(found.membership, found.levels[found.level].membership)


@each_method
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs_get_nested_levels_and_any_count(name, options):
    graph = AWKWARD[name]()
    found = dg.communities(graph, **options)
    assert_is_a_hierarchy(found)
    assert sorted(np.concatenate(list(found))) == list(graph.nodes)
    for wanted in {min(2, graph.n_nodes), graph.n_nodes}:
        counted = dg.communities(graph, n_communities=wanted, **options)
        assert len(counted) == wanted
        assert_is_a_hierarchy(counted)


@settings(max_examples=25)
@given(small_graphs())
def test_picked_communities_are_connected_and_modularity_is_networkx_s(graph):
    found, peer = dg.communities(graph), nx.from_scipy_sparse_array(graph.to_scipy())
    assert_is_a_hierarchy(found)
    assert all(nx.is_connected(peer.subgraph(members)) for members in found)
    for level in found.levels if graph.n_edges else []:
        expected = nx.community.modularity(peer, map(set, level.communities))
        assert level.modularity == pytest.approx(expected, abs=1e-12)


@each_method
@pytest.mark.parametrize("wanted", [None, 6])
def test_clear_blocks_are_found(blocks, options, wanted):
    found = dg.communities(blocks, n_communities=wanted, **options)
    assert dg.evaluate.ari(found, blocks.truth) > 0.95
    assert found.levels[found.level].stability > 0.8


def test_both_levels_of_a_two_level_model_are_found_and_are_the_most_stable():
    graph = dg.generate.hierarchical(2000, branching=(4, 5), mean_degree=24, mixing=0.35)
    levels = dg.communities(graph).levels
    for truth in dg.generate.truth_levels(graph):
        (level,) = (level for level in levels if level.n_communities == len(truth))
        assert dg.evaluate.ari(level, truth) > 0.99
        assert level.stability > 0.99 > levels[-1].stability


def test_a_count_finds_a_faint_fine_level_and_not_the_coarse_one_with_strays():
    graph = dg.generate.hierarchical(720, branching=(5, 3), mean_degree=12, mixing=(0.2, 0.45))
    found = (dg.communities(graph, n_communities=15, random_seed=seed) for seed in range(4))
    assert np.mean([dg.evaluate.ari(each, graph.truth) for each in found]) > 0.65


def test_cliques_below_the_resolution_limit_of_modularity_are_found():
    found = dg.communities(graph_of(clique_ring(200, 5)))
    assert dg.evaluate.ari(found, np.arange(1000) // 5) == 1


def test_a_random_graph_shows_that_it_has_no_communities():
    graph = graph_of(np.random.default_rng(0).integers(500, size=(2500, 2)))
    found = dg.communities(graph)
    assert found.scores.loc[found.level, "bits_saved"] < 0
    assert found.levels[found.level].stability < 0.5


@each_method
def test_a_star_is_one_community_and_two_triangles_are_two(options):
    assert len(dg.communities(graph_of(star(200)), **options)) == 1
    found = dg.communities(graph_of(TWO_TRIANGLES), **options)
    assert sorted(map(list, found)) == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_weights_alone_make_communities_whatever_their_unit(unit):
    edges = [(a, b, unit * (4 if a % 3 == b % 3 else 1)) for a, b in combinations(range(45), 2)]
    assert dg.evaluate.ari(dg.communities(graph_of(edges)), np.arange(45) % 3) == 1


@each_method
def test_isolated_nodes_do_not_use_up_the_count(options):
    graph = graph_of(clique_ring(2, 12), 60)
    membership = dg.communities(graph, n_communities=2, **options).membership
    assert dg.evaluate.ari(membership[:24], np.arange(24) // 12) == 1


def test_overlap_follows_the_shares_of_edge_weight(blocks):
    found = dg.communities(blocks)
    own = np.eye(len(found))[found.membership]
    shares = blocks.to_scipy() @ own / blocks.strength[:, None]
    expected = [np.flatnonzero(column).tolist() for column in ((shares >= 0.1) | (own > 0)).T]
    assert [members.tolist() for members in found.overlapping(0.1)] == expected
    assert sum(map(len, expected)) > blocks.n_nodes


@each_method
def test_workers_and_a_store_give_the_same_result(blocks, options, client, tmp_path):
    here = dg.communities(blocks, **options)
    dg.communities(blocks, **options, client=client, out=tmp_path / "c.zarr")
    there = dg.open(tmp_path / "c.zarr")
    assert there.scores.equals(here.scores)
    assert there.overlapping(0.1).to_frame().equals(here.overlapping(0.1).to_frame())


@pytest.mark.parametrize(
    "change", [{"k": 4, "f_drop": 0.75}, {"t_drop": "frequency"}, {"n_reps": 1}]
)
def test_the_settings_of_the_factorizations_matter(blocks, change):
    usual, changed = (dg.communities(blocks, **METHODS["mmf"] | each) for each in ({}, change))
    assert not usual.scores.equals(changed.scores)
    assert dg.evaluate.ari(changed, blocks.truth) > 0.95


@given(small_graphs())
def test_contraction_is_a_matrix_product(graph):
    membership = renumbered(singletons(graph.n_nodes) % 3)
    own = np.eye(membership.max() + 1)[membership]
    expected = own.T @ graph.to_scipy() @ own
    np.fill_diagonal(expected, 0)
    links = network_of(graph).contracted(membership).links
    np.testing.assert_allclose(links.to_scipy().toarray(), expected)


@given(small_graphs())
def test_moving_never_lowers_modularity(graph):
    start = renumbered(singletons(graph.n_nodes) % 3)
    penalty, random = 1 / (graph.strength.sum() or 1), np.random.default_rng(0)
    after = moved(network_of(graph), start, penalty, random, 10)
    assert dg.evaluate.modularity(graph, after) >= dg.evaluate.modularity(graph, start) - 1e-12


def test_linkage_on_a_complete_graph_is_scipy_s_with_one_merge_a_round(monkeypatch):
    monkeypatch.setattr(our_linkage, "SHARE_PER_ROUND", 0.01)
    features = np.random.default_rng(0).normal(size=(30, 8))
    tree = our_linkage.average_linkage(graph_of(list(combinations(range(30), 2))).csr, features)
    np.testing.assert_allclose(
        tree.heights, linkage(features, "average", "cosine")[:, 2], atol=1e-6
    )


def test_the_plot_marks_the_picked_level(blocks):
    assert dg.communities(blocks).plot().lines[-1].get_xdata()[0] == 6


def test_the_command_prints_members_or_levels(tmp_path):
    np.savetxt(tmp_path / "edges.txt", TWO_TRIANGLES, "%d")
    command = ["communities", str(tmp_path / "edges.txt")]
    assert CliRunner().invoke(app, command).output.split()[3::2] == list("000111")
    assert "bits_saved" in CliRunner().invoke(app, [*command, "--levels"]).output
    assert (
        CliRunner().invoke(app, [*command, "--resolution", "0.1"]).output.split()[3::2] == ["0"] * 6
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_communities": 7}, "at most 6"),
        ({"n_communities": 0}, "at least 1"),
        ({"method": "leiden"}, "must be one of"),
        ({"resolution": 0}, "resolution must be"),
        ({"resolution": 1, "n_communities": 2}, "does not go with n_communities"),
        ({"k": 3}, "needs method='mmf'"),
        ({"method": "mmf", "f_drop": 1}, "f_drop must be"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.communities(graph_of(TWO_TRIANGLES), **options)


@settings(max_examples=25)
@given(small_graphs(), st.sampled_from([0.3, 1, 3]))
def test_one_resolution_gives_connected_communities(graph, resolution):
    found = dg.communities(graph, resolution=resolution)
    peer, sets = nx.from_scipy_sparse_array(graph.to_scipy()), [set(each) for each in found]
    assert found.scores["resolution"].tolist() == [resolution]
    assert all(nx.is_connected(peer.subgraph(members)) for members in sets)
    if graph.n_edges:
        score = partial(nx.community.modularity, peer, resolution=resolution)
        assert score(sets) >= score([{node} for node in peer]) - 1e-12


@pytest.mark.parametrize("resolution", [0.5, 1, 4])
def test_one_resolution_reaches_the_modularity_of_igraph_s_leiden(resolution):
    graph = dg.generate.knn(2000, k=8)
    peer, ours = graph.to_igraph(), dg.communities(graph, resolution=resolution).membership
    theirs = peer.community_leiden("modularity", resolution=resolution).membership
    score = partial(peer.modularity, resolution=resolution)
    assert score(ours.tolist()) > score(theirs) - 0.01


def test_passes_over_many_tiles_give_what_one_does(blocks, monkeypatch):
    network, membership = network_of(blocks), renumbered(singletons(blocks.n_nodes) % 7)

    def passes():
        cut, overlaps = outside_shares(network, membership)
        links = network.contracted(membership).links
        return [cut, *overlaps.values(), *links, network.connected(membership)]

    whole = passes()
    monkeypatch.setattr(quotient, "ARCS_PER_TILE", 100)
    for tiled, expected in zip(passes(), whole, strict=True):
        np.testing.assert_array_equal(tiled, expected)
    assert dg.evaluate.ari(dg.communities(blocks, resolution=1), blocks.truth) > 0.95
