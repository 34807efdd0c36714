import dask
import numpy as np
import pytest
from hypothesis import given

import distgw as dg
from distgw.electrical import draw_batches, method_choice
from distgw.linalg.dense import resistance_matrix
from tests.cases import AWKWARD, dense_laplacian, graph_of, grid, small_graphs, with_weights
from tests.electrical.networks import HARD, by_fractions, by_pseudoinverse, extreme_grid
from tests.trees.forests import gaussian_neighbours


def check_error_bars(found, exact):
    """The bars cover the truth about as often as they should, and the overall error is right."""
    miss = np.abs(found.resistance - exact)
    assert 0.93 < np.mean(miss <= 2 * found.stderr + 1e-6) < 0.995
    actual = np.sqrt(np.mean((miss / exact) ** 2))
    assert actual == pytest.approx(found.relative_error, rel=0.15)


@pytest.fixture(scope="module", params=["weighted grid", "planted"])
def graph(request):
    if request.param == "planted":
        return dg.generate.planted(600, mean_degree=10)
    return graph_of(with_weights(grid(25)))


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_graphs(case):
    graph = AWKWARD[case]()
    exact = by_pseudoinverse(graph)
    solved = dg.effective_resistance(graph, method="solve")
    np.testing.assert_allclose(solved.resistance, exact)
    assert solved.to_frame()[["source", "target"]].equals(graph.to_frame()[["source", "target"]])
    drawn = dg.effective_resistance(graph, n_trees=2001)
    assert (np.abs(drawn.resistance - exact) <= 4.5 * drawn.stderr + 1e-9).all()


def test_known_values():
    pieces = dg.effective_resistance(AWKWARD["pieces"](), n_trees=20_000)
    np.testing.assert_allclose(pieces.resistance, [2 / 3, 2 / 3, 2 / 3, 1], atol=0.01)
    assert pieces.stderr[-1] == 0
    triangle = dg.effective_resistance(
        graph_of([(0, 1, 1), (0, 2, 2), (1, 2, 3)]), rtol=0.003, method="trees"
    )
    np.testing.assert_allclose(
        triangle.resistance * [1, 2, 3], np.array([5, 8, 9]) / 11, rtol=0.015
    )


@given(small_graphs())
def test_even_a_few_trees_obey_fosters_theorem(graph):
    total = dg.effective_resistance(graph, n_trees=3).to_frame()["leverage"].sum()
    assert total == pytest.approx(np.linalg.matrix_rank(dense_laplacian(graph)))


@pytest.mark.parametrize("n_trees", [32, 500])
def test_error_bars_are_honest(graph, n_trees):
    check_error_bars(dg.effective_resistance(graph, n_trees=n_trees), by_pseudoinverse(graph))


def test_rtol_is_reached_without_much_waste(graph):
    found = dg.effective_resistance(graph, rtol=0.02, method="trees")
    assert 0.016 < found.relative_error <= 0.02
    check_error_bars(found, by_pseudoinverse(graph))


def test_large_graphs_are_sketched(graph, monkeypatch):
    monkeypatch.setattr(method_choice, "MAX_NODES_EXACT", 10)
    found = dg.effective_resistance(graph, method="solve", rtol=0.1)
    assert found.summary["n_probes"] > 32 and found.relative_error <= 0.1
    check_error_bars(found, by_pseudoinverse(graph))


def test_batches_do_not_change_the_estimate(graph, monkeypatch):
    at_once = dg.effective_resistance(graph, n_trees=100)
    monkeypatch.setattr(draw_batches, "BATCH_BYTES", 0)
    in_batches = dg.effective_resistance(graph, n_trees=100)
    np.testing.assert_allclose(in_batches.resistance, at_once.resistance)
    np.testing.assert_allclose(in_batches.stderr, at_once.stderr)


@pytest.mark.parametrize("name", HARD)
def test_trees_meet_rtol_in_truth_on_hard_graphs(name):
    graph = graph_of(HARD[name]())
    exact = resistance_matrix(graph.csr)[*graph.edges()[0].T]
    found = dg.effective_resistance(graph, method="trees")
    assert np.sqrt(np.mean((found.resistance / exact - 1) ** 2)) < 1.1 * 0.05
    assert np.mean(np.abs(found.resistance - exact) <= 2 * found.stderr + 1e-9 * exact) >= 0.93
    assert found.to_frame()["leverage"].sum() == pytest.approx(
        np.linalg.matrix_rank(dense_laplacian(graph_of(graph.edges()[0])))
    )


@pytest.mark.parametrize(("method", "max_nodes"), [("trees", 0), ("solve", 0), ("auto", 100)])
def test_weights_may_span_thirty_orders_of_magnitude(method, max_nodes, monkeypatch):
    monkeypatch.setattr(method_choice, "MAX_NODES_EXACT", max_nodes)
    graph = extreme_grid()
    found, exact = dg.effective_resistance(graph, method=method, rtol=0.1), by_fractions(graph)
    assert (np.abs(found.resistance - exact) <= 4 * found.stderr + 1e-9 * exact).all()
    assert (found.stderr < 0.25 * exact).all()


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e300])
@pytest.mark.parametrize(("method", "max_nodes"), [("trees", 0), ("solve", 0), ("auto", 100)])
def test_the_unit_of_weight_only_scales_resistances(scale, method, max_nodes, monkeypatch):
    monkeypatch.setattr(method_choice, "MAX_NODES_EXACT", max_nodes)
    edges = with_weights(grid(5))
    exact = by_pseudoinverse(graph_of(edges)) / scale
    found = dg.effective_resistance(graph_of(edges * [1, 1, scale]), method=method, rtol=0.1)
    assert (np.abs(found.resistance - exact) <= 4 * found.stderr + 1e-9 * exact).all()
    assert (found.stderr < 0.25 * exact).all()


def test_a_far_outlier_hangs_from_its_own_edges():
    graph = graph_of(gaussian_neighbours(1500, outlier=7))
    weights, found = graph.edges()[1], dg.effective_resistance(graph, method="trees", rtol=0.1)
    own = graph.edges()[0][:, 0] == 0
    assert weights[own].max() < 1e-100
    np.testing.assert_allclose(found.resistance[own], 1 / weights[own].sum(), rtol=1e-3)


@pytest.mark.parametrize("method", ["trees", "solve"])
def test_a_resistance_beyond_a_float_is_refused(method):
    with pytest.raises(dg.DistgwError, match="more than a float holds"):
        dg.effective_resistance(
            graph_of([(0, 1, 1), (1, 2, 1), (0, 2, 1), (2, 3, 1e-320)]), method=method
        )


def test_the_default_takes_the_cheaper_method():
    graph = dg.generate.planted(2000)
    assert dg.effective_resistance(graph).summary["method"] == "trees"
    assert dg.effective_resistance(graph_of(grid(10))).relative_error == 0
    assert dg.effective_resistance(graph_of(grid(30)), rtol=1e-6).summary["method"] == "solve"


def test_threads_and_a_cluster_agree(client, tmp_path):
    graph = dg.generate.planted(30_000)
    assert len(graph.partitions) > 1
    frames = []
    for n_threads in (1, 2):
        with dask.config.set(num_workers=n_threads):
            frames.append(dg.effective_resistance(graph, n_trees=20).to_frame())
    dg.effective_resistance(graph, n_trees=20, client=client, out=tmp_path / "r.zarr")
    assert frames[0].equals(frames[1]) and frames[0].equals(dg.open(tmp_path / "r.zarr").to_frame())
    assert frames[0]["resistance"].sum() == pytest.approx(graph.n_nodes - 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_trees": 0}, "n_trees must be"),
        ({"n_trees": 8, "rtol": 0.1}, "neither rtol="),
        ({"rtol": 1e-9, "method": "trees"}, "Raise rtol"),
        ({"method": "exact"}, "'trees', 'solve'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.effective_resistance(AWKWARD["two triangles"](), **options)
