"""The default method's quality, size ranges, nested alternatives, and every node at once."""

import json
from functools import partial
from itertools import combinations, pairwise
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.main import app
from distgw.community.evaluation.expansion import draw_trials, score_sets
from distgw.runtime import plan_of
from tests.cases import TWO_TRIANGLES, graph_of, path, small_graphs, star

METHODS = ("auto", "germination", "ppr")


def blocks(chances, seed=0):
    """A graph with each edge present by the chance that a symmetric matrix gives."""
    present = np.random.default_rng(seed).random(chances.shape) < chances
    return graph_of(np.argwhere(np.triu(present, 1)), len(chances))


def together(n_nodes, block_size):
    block = np.arange(n_nodes) // block_size
    return block[:, None] == block


def f1(found, wanted):
    return score_sets([found], [wanted])["f1"]


@pytest.fixture(scope="module")
def two_levels():
    """Teams of 20 within departments of 100."""
    return blocks(0.6 * together(1000, 20) + 0.05 * together(1000, 100) + 0.001)


with_and_without_a_hierarchy = pytest.mark.parametrize("hierarchy", ["always", "never"])


@with_and_without_a_hierarchy
@pytest.mark.parametrize(
    ("n_nodes", "size", "inside", "outside"), [(600, 10, 0.9, 0.005), (1200, 600, 0.04, 0.002)]
)
def test_one_setting_finds_a_small_team_and_a_large_camp(n_nodes, size, inside, outside, hierarchy):
    graph = blocks(np.where(together(n_nodes, size), inside, outside))
    for found in dg.expand(graph, [[0, 1, 2], [3, 4, 5], [9]], hierarchy=hierarchy):
        assert f1(found, np.arange(size)) > 0.95


@pytest.mark.parametrize(("n_seeds", "least"), [(1, 0.75), (3, 0.9)])
def test_the_default_holds_where_half_of_the_edges_leave(n_seeds, least):
    graph = dg.generate.planted(4000, mixing=0.5, max_degree=60, max_size=150)
    options = {"n_trials": 60, "n_seeds": n_seeds, "methods": ["auto", "ppr"]}
    scores = dg.evaluate.expansion(graph, **options)["f1"]
    assert scores["auto"] > max(least, scores["ppr"])


@with_and_without_a_hierarchy
def test_the_spread_of_the_seeds_tells_a_team_from_its_class(hierarchy):
    classes = dg.generate.hierarchical(8000, branching=[4], mean_degree=10, mixing=0.1)
    wanted = classes.truth[0]
    team = np.array(list(combinations(wanted[:10], 2)))
    graph = dg.as_graph(np.vstack([classes.to_frame().to_numpy(), team]))
    small, large = dg.expand(graph, [wanted[:3], wanted[[100, 900, 1700]]], hierarchy=hierarchy)
    assert f1(small, wanted[:10]) == 1
    assert f1(large, wanted) > 0.9


def test_a_stray_seed_does_not_bring_its_whole_community():
    graph = blocks(np.where(together(1000, 100), 0.15, 0.002))
    assert f1(dg.expand(graph, [[*range(20), 500]])[0], np.arange(100)) > 0.95


def test_a_large_graph_uses_only_a_hierarchy_that_it_is_given(two_levels):
    plan, size = plan_of(dg.expand), two_levels.size
    assert list(plan.dependencies(size)) == ["hierarchy"]
    assert not plan.dependencies(size._replace(n_edges=10**6))
    departments = dg.communities(two_levels, resolution=0.5)
    assert f1(dg.expand(two_levels, [[0, 30, 60]], hierarchy=departments)[0], np.arange(100)) == 1
    with pytest.raises(dg.DistgwError, match="this very graph"):
        dg.expand(TWO_TRIANGLES, [[0]], hierarchy=departments)


@pytest.mark.parametrize(("name", "least"), [("news-3", 0.74), ("school", 0.8), ("cora-ai", 0.45)])
def test_real_classes_are_found(data, name, least):
    edges, labels = (data / f"labelled/{name}.{each}.csv.gz" for each in ("edges", "labels"))
    assert dg.evaluate.expansion(edges, labels, methods="auto", n_trials=100)["f1"].item() > least


def test_every_node_is_refused_if_its_communities_would_not_fit():
    graph = dg.generate.hierarchical(12_000, branching=[2], mean_degree=10, mixing=0.05)
    with (
        dask.config.set({"distgw.memory-limit": "1.2GB"}),
        pytest.raises(dg.DistgwError, match="memory"),
    ):
        dg.expand(graph)


def test_weights_reveal_communities_that_the_edges_hide():
    edges = blocks(np.full((600, 600), 0.1)).to_frame()
    same = edges["source"] // 100 == edges["target"] // 100
    graph = dg.as_graph(edges.assign(weight=np.where(same, 15.0, 1.0)))
    assert f1(dg.expand(graph, [[1, 2, 3]])[0], np.arange(100)) > 0.9


def test_a_hub_tied_to_everyone_is_passed_over():
    triangles = [(a + i, a + j) for a in range(1, 9000, 3) for i, j in [(0, 1), (0, 2), (1, 2)]]
    found = dg.expand(graph_of(np.vstack([star(9000), triangles])), [[1], [5, 6]])
    assert [set(each) for each in found] == [{1, 2, 3}, {4, 5, 6}]


@given(small_graphs(), st.sampled_from([*METHODS, "local"]), st.integers(1, 8), st.integers(0, 4))
def test_sizes_keep_to_their_range(graph, method, least, leeway):
    _, component = connected_components(graph.to_scipy())
    reachable = np.bincount(component)[component]
    options = {"hierarchy": "never"} if method == "local" else {"method": method}
    found = dg.expand(graph, **options, min_size=least, max_size=least + leeway)
    assert (np.minimum(least, reachable) <= found.sizes).all()
    assert (found.sizes <= np.minimum(least + leeway, reachable)).all()
    assert [len(set(each)) for each in found] == found.sizes.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_min_size_is_met_beyond_the_reach_of_diffusion(method):
    (found,) = dg.expand(graph_of(path(5000)), [[2500]], method=method, min_size=900, max_size=900)
    assert sorted(found) == list(range(found.min(), found.min() + 900))


@with_and_without_a_hierarchy
def test_a_size_range_picks_the_level(two_levels, hierarchy):
    expand = partial(dg.expand, hierarchy=hierarchy)
    assert f1(expand(two_levels, [[0, 1]])[0], np.arange(20)) == 1
    assert f1(expand(two_levels, [[0, 1]], min_size=70, max_size=150)[0], np.arange(100)) > 0.95
    with pytest.raises(dg.DistgwError, match="above max_size of 5"):
        dg.expand(two_levels, [[0]], min_size=6, max_size=5)


def test_alternatives_hold_both_levels(two_levels):
    plain, found = dg.expand(two_levels, [[0, 1]]), dg.expand(two_levels, [[0, 1]], nested=True)
    nest = found.alternatives(0)
    np.testing.assert_array_equal(found[0], plain[0])
    assert all(set(inner) < set(outer) for inner, outer in pairwise(nest))
    for size in (20, 100):
        assert max(f1(each, np.arange(size)) for each in nest) > 0.95
    assert [each.tolist() for each in found.alternatives(0, most=1)] == [found[0].tolist()]
    frame = found.alternatives_frame()
    assert all(frame["node"][frame["size"] <= len(each)].tolist() == list(each) for each in nest)
    with pytest.raises(dg.DistgwError, match="nested=True"):
        plain.alternatives(0)


def test_every_node_is_streamed_to_a_store(two_levels, tmp_path):
    dg.expand(two_levels, out=tmp_path / "all.zarr")
    stored = dg.open(tmp_path / "all.zarr")
    expected = dg.expand(two_levels, two_levels.nodes[:, None])
    pd.testing.assert_frame_equal(stored.to_frame(), expected.to_frame())
    for which in (0, 31, 517, -1):
        np.testing.assert_array_equal(stored[which], expected.communities[which])
    with pytest.raises(IndexError):
        stored[1000]


def test_trials_are_drawn_from_distinct_communities_that_are_large_enough():
    truth = dg.expand(graph_of(TWO_TRIANGLES)).communities
    with pytest.raises(dg.DistgwError, match="No true community has 4 nodes"):
        draw_trials(truth, 10, 2, 4, 0)
    wanted, _ = draw_trials(truth, 30, 2, 3, 0)
    assert {frozenset(each) for each in wanted} == {frozenset({0, 1, 2}), frozenset({3, 4, 5})}


def test_the_plot_marks_the_cut(two_levels):
    found = dg.expand(two_levels, [[0, 1]])
    curve, cut = found.plot().lines
    np.testing.assert_array_equal(curve.get_ydata(), found.profile(0)["conductance"])
    assert cut.get_xdata()[0] == len(found[0])


def test_the_command_takes_seeds_or_every_node(tmp_path):
    edges = tmp_path / "edges.txt"
    np.savetxt(edges, TWO_TRIANGLES, fmt="%d")
    run = CliRunner().invoke(app, ["expand", str(edges), "--every-node", "--nested", "--json"])
    assert '{"community":5,"node":3,"size":3}' in run.stdout
    assert "--every-node" in str(CliRunner().invoke(app, ["expand", str(edges)]).exception)


def test_a_stored_hierarchy_serves_a_job_file_and_the_command(two_levels, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dg.export(two_levels, "edges.csv")
    Path("seeds.txt").write_text("0 30 60\n")
    Path("job.toml").write_text(
        'out = "out"\n[graphs.g]\nsource = "edges.csv"\n[steps.communities]\nresolution = 0.5\n'
        '[steps.expand]\nseed_sets = "seeds.txt"\nhierarchy = "@communities"\n'
    )
    assert CliRunner().invoke(app, ["run", "job.toml"]).exit_code == 0
    assert sorted(dg.open("out/g/expand.zarr")[0]) == list(range(100))
    command = "expand edges.csv --seeds seeds.txt --hierarchy out/g/communities.zarr --json"
    assert len(json.loads(CliRunner().invoke(app, command).stdout)) == 100


def test_a_class_beyond_max_size_is_marked_as_cut_short():
    found = dg.expand(blocks(np.where(together(1200, 600), 0.04, 0.002)), [[0, 1, 2]], max_size=200)
    assert found.sizes[0] <= 200
    assert found.truncated.tolist() == [True]
