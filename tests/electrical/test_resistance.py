import dask
import numpy as np
import pytest
from hypothesis import given

import distgw as dg
from distgw.electrical import resistance, sampling
from tests.cases import AWKWARD, dense_laplacian, graph_of, grid, small_graphs, with_weights


def by_pseudoinverse(graph):
    inverse, edges = np.linalg.pinv(dense_laplacian(graph), hermitian=True), graph.to_frame()
    a, b = graph.positions(edges["source"]), graph.positions(edges["target"])
    return inverse[a, a] + inverse[b, b] - 2 * inverse[a, b]


def check_error_bars(found, exact):
    """The bars cover the truth about as often as they should, and the overall error is right."""
    miss = np.abs(found.resistance - exact)
    assert 0.9 < np.mean(miss <= 2 * found.stderr + 1e-6) < 0.985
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
    triangle = dg.effective_resistance(graph_of([(0, 1, 1), (0, 2, 2), (1, 2, 3)]), rtol=0.003)
    np.testing.assert_allclose(
        triangle.resistance * [1, 2, 3], np.array([5, 8, 9]) / 11, rtol=0.015
    )


@given(small_graphs())
def test_even_a_few_trees_obey_fosters_theorem(graph):
    weights = graph.to_frame().get("weight", 1)
    total = (dg.effective_resistance(graph, n_trees=3).resistance * weights).sum()
    assert total == pytest.approx(np.linalg.matrix_rank(dense_laplacian(graph)))


@pytest.mark.parametrize("n_trees", [32, 500])
def test_error_bars_are_honest(graph, n_trees):
    check_error_bars(dg.effective_resistance(graph, n_trees=n_trees), by_pseudoinverse(graph))


def test_rtol_is_reached_without_much_waste(graph):
    found = dg.effective_resistance(graph, rtol=0.02)
    assert 0.016 < found.relative_error <= 0.02
    check_error_bars(found, by_pseudoinverse(graph))


def test_large_graphs_are_sketched(graph, monkeypatch):
    monkeypatch.setattr(resistance, "MAX_NODES_EXACT", 10)
    found = dg.effective_resistance(graph, method="solve", rtol=0.1)
    assert found.summary["n_probes"] > 32 and found.relative_error <= 0.1
    check_error_bars(found, by_pseudoinverse(graph))


def test_batches_do_not_change_the_estimate(graph, monkeypatch):
    at_once = dg.effective_resistance(graph, n_trees=100)
    monkeypatch.setattr(sampling, "BATCH_BYTES", 0)
    in_batches = dg.effective_resistance(graph, n_trees=100)
    np.testing.assert_allclose(in_batches.resistance, at_once.resistance)
    assert in_batches.relative_error == pytest.approx(at_once.relative_error, rel=0.01)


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
        ({"rtol": 1e-9}, "Raise rtol"),
        ({"method": "exact"}, "'trees', 'solve'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.effective_resistance(AWKWARD["two triangles"](), **options)
