import dask
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
import zarr
from distributed import get_task_stream
from hypothesis import given
from hypothesis import strategies as st

import distgw as dg
from distgw.core.compiled import kernel
from distgw.factorization import blocks, stage, tasks
from distgw.factorization.angles import best_turn
from distgw.factorization.mmf import DROPS
from tests.cases import AWKWARD, dense_laplacian, graph_of, grid, small_graphs, star, with_weights
from tests.factorization.matrices import indefinite, normalized_laplacian


def check_against_dense(f, matrix):
    """The basis is orthonormal, and everything else follows from it by the definition of MMF."""
    size, core = len(matrix), f.core_size
    basis = f.to_scipy().toarray()
    np.testing.assert_allclose(basis @ basis.T, np.eye(size), atol=1e-12)
    np.testing.assert_allclose(f.transform(np.eye(size)), basis, atol=1e-12)
    np.testing.assert_allclose(f.inverse(basis), np.eye(size), atol=1e-12)
    rotated = basis @ matrix @ basis.T
    kept = np.diag(rotated.diagonal())
    kept[:core, :core] = rotated[:core, :core]
    approximation = basis.T @ kept @ basis
    np.testing.assert_allclose(f @ np.eye(size), approximation, atol=1e-10)
    np.testing.assert_allclose(f.frequencies, rotated.diagonal(), atol=1e-10)
    missed = np.linalg.norm(matrix - approximation)
    assert f.squared_error == pytest.approx(missed**2, abs=1e-10)
    assert f.error == pytest.approx(missed / (np.linalg.norm(matrix) or 1), abs=1e-7)
    assert f.stages()["squared_error"].sum() == pytest.approx(f.squared_error)
    return approximation


def same_arrays(a, b):
    names = ("members", "matrices", "order", "frequencies", "core-values", "squared_errors")
    return all(np.array_equal(*a.parts("factors", n), *b.parts("factors", n)) for n in names)


@pytest.fixture(scope="module")
def mesh():
    return graph_of(with_weights(grid(14)))


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize(("k", "n_drop"), [(2, 1), (3, 1), (5, 3)])
def test_awkward_graphs(case, k, n_drop):
    graph = AWKWARD[case]()
    f = dg.mmf(graph, core_size=2, k=k, n_drop=n_drop)
    assert f.core_size == min(2, graph.n_nodes)
    check_against_dense(f, normalized_laplacian(graph))


@given(small_graphs(), st.integers(2, 5), st.integers(1, 4), st.sampled_from(list(DROPS)))
def test_any_graph_in_any_blocks(graph, k, n_drop, drop):
    options = {"k": k, "n_drop": min(n_drop, k - 1), "drop": drop, "laplacian": "combinatorial"}
    f = dg.mmf(graph, core_size=1, partition=dg.partition(graph, 2), **options)
    check_against_dense(f, dense_laplacian(graph))


@pytest.mark.parametrize(("k", "n_drop"), [(2, 1), (4, 1), (4, 2), (4, 3)])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_matrix])
def test_indefinite_matrices(form, k, n_drop):
    f = dg.mmf(form(indefinite(40)), core_size=7, k=k, n_drop=n_drop)
    assert f.core_size == 7
    check_against_dense(f, indefinite(40))


@kernel
def turn(a, b, c, d, e):
    return best_turn(a, b, c, d, e)


def test_the_angle_is_the_best_of_a_fine_grid():
    random, angles = np.random.default_rng(0), np.linspace(0, np.pi, 5001)
    for _ in range(300):
        rest = random.normal(size=(2, 3)) * random.integers(2)
        entry, gap = random.normal(size=2) * random.integers(2, size=2)

        def left(cos, sin, rest=rest, entry=entry, gap=gap):
            outside = ((np.outer(cos, rest[0]) + np.outer(sin, rest[1])) ** 2).sum(axis=1)
            return outside + ((cos**2 - sin**2) * entry - cos * sin * gap) ** 2

        loss, cos, sin = turn(rest[0] @ rest[0], rest[1] @ rest[1], rest[0] @ rest[1], entry, gap)
        half = np.arctan2(sin, cos) / 2
        assert loss == pytest.approx(left(np.cos(half), np.sin(half))[0], abs=1e-9)
        assert loss <= left(np.cos(angles), np.sin(angles)).min() + 1e-3


def test_a_star_factorizes_without_loss():
    assert dg.mmf(graph_of(star(3000)), core_size=2).error < 1e-6


@pytest.mark.parametrize("blocks", [None, 3])
def test_the_error_budget_is_nearly_spent_and_never_passed(mesh, blocks):
    f = dg.mmf(mesh, max_error=0.15, partition=blocks and dg.partition(mesh, blocks))
    assert 0.13 < f.error <= 0.15
    check_against_dense(f, normalized_laplacian(mesh))


def test_rotations_narrow_where_fill_in_would_pass_its_budget(mesh, monkeypatch):
    monkeypatch.setattr(stage, "entry_budget", lambda n_entries: 4 * n_entries)
    f = dg.mmf(mesh, core_size=10, k=6)
    widths = f.rotations().groupby(["stage", "rotation"]).size().groupby("stage").max()
    assert widths.iloc[0] == 3 and widths.min() == 2 and widths.max() == 6
    check_against_dense(f, normalized_laplacian(mesh))


def test_the_graph_of_rotations_is_a_forest_of_wavelet_supports(mesh):
    f = dg.mmf(mesh, core_size=5)
    links = f.rotations()
    assert links["retired"].sum() == mesh.n_nodes - 5
    assert (links.loc[links["retired"], "next_rotation"] == -1).all()
    onward = links[links["next_rotation"] >= 0]
    assert onward["rotation"].is_unique and (onward["next_rotation"] > onward["rotation"]).all()
    first = links[links["rotation"] == 0]
    assert set(f.support(mesh.n_nodes - 1)) == set(first["node"])
    assert (np.diff(f.levels) >= 0).all() and (f.levels == 0).sum() == 5
    assert f.plot().lines[0].get_ydata()[-1] == pytest.approx(f.error)


def test_treelets_follow_the_published_algorithm():
    covariance = np.cov(np.random.default_rng(0).normal(size=(12, 40)) * np.arange(1, 13)[:, None])
    matrix, active, variances = covariance.copy(), list(range(12)), []
    while len(active) > 1:
        pairs = [(i, j) for i in active for j in active if i < j]
        pair = max(pairs, key=lambda p: matrix[p] ** 2 / (matrix[p[0], p[0]] * matrix[p[1], p[1]]))
        values, vectors = np.linalg.eigh(matrix[np.ix_(pair, pair)])
        rotation = np.eye(12)
        rotation[np.ix_(pair, pair)] = vectors.T
        matrix = rotation @ matrix @ rotation.T
        variances.append(values[0])
        active.remove(pair[0])
    f = dg.treelets(covariance, share=0)
    np.testing.assert_allclose(f.frequencies[:0:-1], variances)
    check_against_dense(f, covariance)


def test_a_labelled_matrix_keeps_its_labels():
    prices = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 4)), columns=list("dbca"))
    f = dg.mmf(prices.corr(), core_size=2)
    assert f.nodes.tolist() == list("dbca")
    check_against_dense(f, prices.corr().to_numpy())


@pytest.mark.parametrize("name", ["m.mtx", "m.npz", "dense.npz", "m.npy", "m.zarr"])
def test_files_keep_signs_and_diagonal(tmp_path, name):
    matrix, path = indefinite(20), tmp_path / name
    {
        "m.mtx": lambda: scipy.io.mmwrite(path, scipy.sparse.coo_array(matrix)),
        "m.npz": lambda: scipy.sparse.save_npz(path, scipy.sparse.csr_array(matrix)),
        "dense.npz": lambda: np.savez(path, matrix),
        "m.npy": lambda: np.save(path, matrix),
        "m.zarr": lambda: zarr.create_array(path, data=matrix),
    }[name]()
    dg.mmf(path, core_size=4, out=tmp_path / "f.zarr")
    check_against_dense(dg.open(tmp_path / "f.zarr"), matrix)
    np.testing.assert_allclose(dg.open(tmp_path / "f.zarr").matrix.toarray(), matrix)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (np.triu(np.ones((4, 4))), {}, "not symmetric"),
        (np.diag([1, 2, np.nan, 4]), {}, r"\(2, 2\).*finite"),
        (scipy.sparse.eye_array(4, k=1), {}, r"not symmetric: entry \(0, 1\)"),
        (scipy.sparse.diags_array([1, -np.inf]), {}, r"\(1, 1\).*finite"),
        (np.ones((4, 5)), {}, "square"),
        (np.eye(4) * 1j, {}, "real"),
        (np.eye(4), {"k": 3, "n_drop": 3}, "n_drop"),
        (np.eye(4), {"laplacian": "normalized"}, "need a graph"),
        (np.eye(4), {"partition": [0, 0, 1, 1]}, "partition"),
    ],
)
def test_refusals(matrix, options, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.mmf(matrix, **options)


def test_seeds_differ_and_an_ensemble_repeats_them(mesh):
    first, second = dg.mmf_ensemble(mesh, n_reps=2, core_size=5, random_seed=3)
    assert same_arrays(second, dg.mmf(mesh, core_size=5, random_seed=4))
    assert not same_arrays(first, second)


@pytest.fixture
def small_blocks(monkeypatch):
    """Keeps a small matrix in blocks for many stages, as a large one would be."""
    monkeypatch.setattr(blocks, "ONE_TASK_ENTRIES", 300)
    monkeypatch.setattr(blocks, "count_blocks", lambda n_entries: max(n_entries // 150, 1))


def test_threads_and_a_cluster_agree_and_both_workers_work(mesh, client, tmp_path, small_blocks):
    options = {"core_size": 10, "partition": dg.partition(mesh, 4)}
    with dask.config.set(num_workers=1):
        alone = dg.mmf(mesh, **options)
    check_against_dense(alone, normalized_laplacian(mesh))
    assert alone.error < 1.05 * dg.mmf(mesh, core_size=10).error
    with get_task_stream(client) as stream:
        spread = dg.mmf(mesh, **options, client=client, out=tmp_path / "f.zarr")
    assert same_arrays(alone, spread)
    assert np.array_equal(alone.solve(mesh.strength), spread.solve(mesh.strength))
    assert len({task["worker"] for task in stream.data if "proposals" in str(task["key"])}) == 2


def test_a_stopped_run_resumes_from_its_last_stage(mesh, tmp_path, small_blocks, monkeypatch):
    undisturbed, propose, stages = dg.mmf(mesh, core_size=10), tasks.propose, []

    def watched(rows, start, indices, state, settings):
        if state.stage == stop_at:
            raise KeyboardInterrupt
        stages.append(state.stage)
        return propose(rows, start, indices, state, settings)

    monkeypatch.setattr(tasks, "propose", watched)
    stop_at = 2
    with pytest.raises(KeyboardInterrupt):
        dg.mmf(mesh, core_size=10, out=tmp_path / "f.zarr")
    with pytest.raises(dg.DistgwError, match="unfinished"):
        dg.open(tmp_path / "f.zarr")
    stop_at = None
    stages.clear()
    assert same_arrays(dg.mmf(mesh, core_size=10, out=tmp_path / "f.zarr"), undisturbed)
    assert min(stages) == 2


def test_cora_has_under_half_the_error_of_pmmf(data):
    assert dg.mmf(data / "citation/cora.edges.csv", core_size=100).squared_error < 150


def test_treelets_do_not_take_samples_for_a_list_of_edges():
    with pytest.raises(dg.DistgwError, match="covariance"):
        dg.treelets(np.arange(12).reshape(6, 2))


@pytest.mark.parametrize(("k", "n_drop"), [(2, 1), (4, 1), (4, 3)])
@pytest.mark.parametrize("n_blocks", [1, 4])
def test_details_are_orthogonal_to_the_null_vector(mesh, small_blocks, k, n_drop, n_blocks):
    options = {"k": k, "n_drop": n_drop, "partition": dg.partition(mesh, n_blocks)}
    f = dg.mmf(mesh, core_size=5, drop="detail", **options)
    assert f.core_size == 5
    np.testing.assert_allclose(f.transform(np.sqrt(mesh.strength))[5:], 0, atol=1e-12)
    check_against_dense(f, normalized_laplacian(mesh))


@pytest.mark.parametrize("factor", [1e-160, 1e300])
def test_weights_of_any_size_are_factorized_or_refused(mesh, small_blocks, factor):
    graph, signal = dg.as_graph(mesh.to_scipy() * factor), np.arange(mesh.n_nodes)
    f = dg.mmf(graph, core_size=10)
    check_against_dense(f, normalized_laplacian(mesh))
    exact = dg.mmf(mesh)
    np.testing.assert_allclose(f.solve(signal), exact.solve(signal), atol=1e-3)
    assert f.logdet() == pytest.approx(exact.logdet())
    with pytest.raises(dg.DistgwError, match="Divide the matrix or the weights"):
        dg.mmf(graph, laplacian="combinatorial")


@pytest.mark.parametrize("drop", ["loss", "detail"])
def test_outliers_on_the_least_weights_that_floats_hold(drop):
    edges = [*with_weights(grid(14)), (0, 196, 1e-320), (196, 197, 1e-320), (5, 198, 1e-200)]
    graph, signal = graph_of(edges), np.cos(np.arange(199))
    f = dg.mmf(graph, core_size=10, drop=drop)
    check_against_dense(f, normalized_laplacian(graph))
    expected = np.linalg.pinv(normalized_laplacian(graph), 1e-10) @ signal
    np.testing.assert_allclose(f.solve(signal), expected, atol=1e-6)


def test_the_approximation_has_exact_functions_of_its_own():
    matrix, signal = indefinite(30) + np.eye(30) / 3, np.random.default_rng(1).normal(size=(30, 2))
    f = dg.mmf(matrix, core_size=8)
    dense, fast = check_against_dense(f, matrix), f.approximation
    np.testing.assert_allclose(fast.solve(signal), np.linalg.solve(dense, signal), atol=1e-8)
    np.testing.assert_allclose(fast.apply(np.exp, signal), scipy.linalg.expm(dense) @ signal)
    np.testing.assert_allclose(signal.T @ f, signal.T @ dense, atol=1e-10)
    for product in (fast, f.operator()):
        np.testing.assert_allclose(product @ signal, dense @ signal, atol=1e-10)
    fast.apply(lambda values: np.negative(values - 1, out=values), signal)
    assert fast.logdet() == pytest.approx(np.linalg.slogdet(dense)[1])
    assert fast.logdet(shift=9) == pytest.approx(np.linalg.slogdet(dense + 9 * np.eye(30))[1])


def test_the_approximation_keeps_a_laplacians_null_space(mesh):
    graph, signal = AWKWARD["pieces"](), np.arange(6.0) ** 2
    laplacian, whole = normalized_laplacian(graph), dg.mmf(graph, core_size=6).approximation
    np.testing.assert_allclose(whole.solve(signal), np.linalg.pinv(laplacian) @ signal, atol=1e-10)
    assert whole.logdet() == pytest.approx(np.log(np.linalg.eigvalsh(laplacian)[3:]).sum())
    fast = dg.mmf(mesh, core_size=20, laplacian="combinatorial").approximation
    assert fast.apply(lambda x: np.exp(-x), mesh.strength).sum() == pytest.approx(
        mesh.strength.sum()
    )
