"""What `expand` promises, whatever the method."""

import dask
import numpy as np
import pandas as pd
import pytest

import distgw as dg
from distgw.community.evaluation.expansion import draw_trials, score_sets
from tests.cases import AWKWARD, TWO_TRIANGLES, graph_of, path, star

METHODS = ("auto", "germination", "ppr")

every_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def planted():
    return dg.generate.planted(2000, mean_degree=12, mixing=0.15, max_degree=40, max_size=80)


@pytest.fixture(scope="module")
def seed_sets(planted):
    return draw_trials(planted.truth, 40, 3, 8, 0)[1]


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    pd.testing.assert_frame_equal(found.germinated.to_frame(), expected.germinated.to_frame())
    np.testing.assert_array_equal(found.conductance, expected.conductance)


@every_method
def test_results_are_in_the_users_labels(method):
    graph = dg.as_graph(np.array([[30, 10], [10, 20]]))
    (found,) = dg.expand(graph, [[30]], method=method)
    assert found[0] == 30
    assert set(found) <= {10, 20, 30}
    with pytest.raises(dg.DistgwError, match="not in the graph: 0"):
        dg.expand(graph, [[0]], method=method)


@every_method
def test_an_isolated_seed_returns_itself(method):
    found = dg.expand(AWKWARD["pieces"](), [[0], [5], [3], [5, 0]], method=method)
    assert [set(each) for each in found] == [{0, 1, 2}, {5}, {3, 4}, {0, 1, 2, 5}]


@every_method
@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_a_seed_away_from_the_bridge_finds_its_triangle(method, scale):
    graph = graph_of([(*edge, scale) for edge in TWO_TRIANGLES])
    found = dg.expand(graph, [[0], [5]], method=method)
    assert [set(each) for each in found] == [{0, 1, 2}, {3, 4, 5}]
    np.testing.assert_allclose(found.conductance, 1 / 7)


@every_method
@pytest.mark.parametrize("name", AWKWARD)
def test_a_community_starts_with_its_seed_and_has_the_stated_conductance(method, name):
    graph = AWKWARD[name]()
    found, adjacency = dg.expand(graph, graph.nodes[:, None], method=method), graph.to_scipy()
    for seed, members, conductance in zip(graph.nodes, found, found.conductance, strict=True):
        inside = np.isin(graph.nodes, members)
        assert members[0] == seed
        assert inside.sum() == len(members)
        smaller = min(graph.strength[inside].sum(), graph.strength[~inside].sum())
        cut = adjacency[inside][:, ~inside].sum()
        assert conductance == pytest.approx(cut / smaller if smaller else np.inf)


@every_method
def test_weights_alone_can_make_a_community(method):
    group = np.arange(24) % 3
    weights = np.where(group[:, None] == group, 20.0, 1.0) - 20 * np.eye(24)
    found = dg.expand(weights, [[0], [1, 4]], method=method)
    assert [sorted(each) for each in found] == [list(range(0, 24, 3)), list(range(1, 24, 3))]


@every_method
def test_growth_stops_at_max_size_and_says_so(method):
    found = dg.expand(graph_of(path(1000)), [[500]], method=method, max_size=5)
    assert len(found[0]) <= 5
    assert found.truncated.tolist() == [True]


@every_method
def test_a_large_star(method):
    found = dg.expand(graph_of(star(100_000)), [[0], [7], [8, 9]], method=method)
    assert [each[0] for each in found] == [0, 7, 8]
    assert max(map(len, found)) <= 10_000


@every_method
def test_queries_leave_no_trace_on_each_other(method, planted, seed_sets):
    together = dg.expand(planted, seed_sets, method=method)
    backwards = dg.expand(planted, seed_sets[::-1], method=method)
    assert [each.tolist() for each in together] == [each.tolist() for each in backwards[::-1]]


@every_method
def test_threads_and_a_cluster_give_identical_arrays(method, planted, seed_sets, client, tmp_path):
    with dask.config.set(num_workers=1):
        expected = dg.expand(planted, seed_sets, method=method)
    with dask.config.set(num_workers=2):
        assert_same(dg.expand(planted, seed_sets, method=method), expected)
    dg.expand(planted, seed_sets, method=method, out=tmp_path / "found.zarr", client=client)
    assert_same(dg.open(tmp_path / "found.zarr"), expected)


def test_seed_files_are_read_in_the_graphs_label_type(tmp_path):
    (tmp_path / "seeds.csv").write_bytes(b"\xef\xbb\xbf0,1\r\n\r\n5\r\n")
    found = dg.expand(graph_of(TWO_TRIANGLES), tmp_path / "seeds.csv")
    assert [set(each) for each in found] == [{0, 1, 2}, {3, 4, 5}]


@pytest.mark.parametrize(
    ("seeds", "options", "message"),
    [
        ([], {}, "no seed sets"),
        ([[0], []], {}, "Seed set 1 is empty"),
        ([0, 1], {}, "list of lists"),
        ([["0"]], {}, "labels are integers"),
        ([[0]], {"method": "louvain"}, "'ppr'"),
        ([[0]], {"teleport": 1.5}, "teleport"),
        ([[0]], {"max_size": 0}, "max_size"),
        ([[0]], {"method": "germination", "resistances": 3}, "this very graph"),
    ],
)
def test_mistakes_are_named(seeds, options, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.expand(graph_of(TWO_TRIANGLES), seeds, **options)


def test_scores_of_sets():
    scores = score_sets([[1, 2], [1, 2, 3, 4]], [[1, 2], [4, 5]])
    expected = {"f1": 2 / 3, "f1_stderr": 1 / 3, "precision": 5 / 8, "recall": 3 / 4, "size": 3}
    assert scores == pytest.approx(expected)


def test_evaluation_scores_every_method_on_the_same_trials(planted):
    table = dg.evaluate.expansion(planted, n_trials=40)
    wanted, seed_sets = draw_trials(planted.truth, 40, 3, 8, 0)
    assert all(np.isin(seeds, each).all() for seeds, each in zip(seed_sets, wanted, strict=True))
    for method in METHODS:
        found = dg.expand(planted, seed_sets, method=method)
        assert table.loc[method, "f1"] == score_sets(found, wanted)["f1"]
    assert table.loc["auto", "f1"] > 0.8
    with pytest.raises(dg.DistgwError, match="no true communities"):
        dg.evaluate.expansion(graph_of(TWO_TRIANGLES))
