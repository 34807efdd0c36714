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
from tests.cases import AWKWARD, dense_laplacian, graph_of, grid, small_graphs, star, with_weights


def normalized_laplacian(graph):
    laplacian = dense_laplacian(graph)
    scale = np.where(laplacian.diagonal() > 0, laplacian.diagonal(), 1) ** -0.5
    return scale[:, None] * laplacian * scale


def indefinite(size, seed=0):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(size, size)) * (random.random((size, size)) < 0.3)
    return matrix + matrix.T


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


@given(small_graphs(), st.integers(2, 5), st.integers(1, 4), st.sampled_from(["loss", "frequency"]))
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


def test_functions_of_a_matrix():
    matrix, signal = indefinite(30) + np.eye(30) / 3, np.random.default_rng(1).normal(size=(30, 2))
    f = dg.mmf(matrix, core_size=8)
    approximation = check_against_dense(f, matrix)
    np.testing.assert_allclose(f.solve(signal), np.linalg.solve(approximation, signal), atol=1e-8)
    np.testing.assert_allclose(f.apply(np.exp, signal), scipy.linalg.expm(approximation) @ signal)
    np.testing.assert_allclose(signal.T @ f, signal.T @ approximation, atol=1e-10)
    np.testing.assert_allclose(f.operator() @ signal, approximation @ signal, atol=1e-10)
    assert f.logdet() == pytest.approx(np.linalg.slogdet(approximation)[1])
    assert f.logdet(shift=9) == pytest.approx(np.linalg.slogdet(approximation + 9 * np.eye(30))[1])


def test_a_laplacians_null_space():
    graph = AWKWARD["pieces"]()
    laplacian, signal = normalized_laplacian(graph), np.arange(6.0) ** 2
    exact = dg.mmf(graph, core_size=6)
    np.testing.assert_allclose(exact.solve(signal), np.linalg.pinv(laplacian) @ signal, atol=1e-10)
    shifted = np.linalg.solve(laplacian + np.eye(6) / 2, signal)
    np.testing.assert_allclose(exact.solve(signal, shift=0.5), shifted)
    assert exact.logdet() == pytest.approx(np.log(np.linalg.eigvalsh(laplacian)[3:]).sum())


def test_diffusion_keeps_mass_and_the_preconditioner_helps(mesh):
    f = dg.mmf(mesh, core_size=20, k=4, laplacian="combinatorial")
    signal = np.random.default_rng(0).normal(size=mesh.n_nodes)
    assert f.apply(lambda x: np.exp(-x), signal).sum() == pytest.approx(signal.sum())
    laplacian, steps = dense_laplacian(mesh), {"plain": [], "ours": []}
    for name, preconditioner in (("plain", None), ("ours", f.preconditioner())):
        solution, _ = scipy.sparse.linalg.cg(
            laplacian,
            signal - signal.mean(),
            rtol=1e-9,
            M=preconditioner,
            callback=steps[name].append,
        )
        np.testing.assert_allclose(laplacian @ solution, signal - signal.mean(), atol=1e-7)
    assert len(steps["ours"]) < len(steps["plain"]) / 2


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
    assert f.nodes.tolist() == list("abcd")
    check_against_dense(f, prices[list("abcd")].corr().to_numpy())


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


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (np.triu(np.ones((4, 4))), {}, "not symmetric"),
        (np.diag([1, 2, np.nan, 4]), {}, r"\(2, 2\).*finite"),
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
    assert len({task["worker"] for task in stream.data if "proposals" in str(task["key"])}) == 2


def test_a_stopped_run_resumes_from_its_last_stage(mesh, tmp_path, small_blocks, monkeypatch):
    undisturbed, propose, stages = dg.mmf(mesh, core_size=10), tasks.propose, []

    def watched(rows, start, nodes, state, settings):
        if state.stage == stop_at:
            raise KeyboardInterrupt
        stages.append(state.stage)
        return propose(rows, start, nodes, state, settings)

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


def test_a_function_that_works_in_place_leaves_the_eigenvalues_alone():
    f = dg.mmf(np.eye(4) + 1, core_size=2)
    before = f.logdet()
    f.apply(lambda values: np.negative(values - 1, out=values), np.ones(4))
    assert f.logdet() == before


def test_a_shift_that_cancels_an_eigenvalue_gives_the_least_squares_solution():
    matrix, signal = np.eye(5) + 1, np.arange(5.0)
    expected = np.linalg.pinv(matrix - np.eye(5)) @ signal
    np.testing.assert_allclose(dg.mmf(matrix, core_size=2).solve(signal, shift=-1), expected)


def test_a_function_may_be_constant_and_must_be_real():
    f, signal = dg.mmf(dg.generate.torus(4), core_size=2), np.arange(16.0)
    np.testing.assert_allclose(f.apply(lambda _: 2, signal), 2 * signal, atol=1e-12)
    with pytest.raises(dg.DistgwError, match="real"):
        f.apply(lambda values: np.exp(1j * values), signal)


def test_treelets_do_not_take_samples_for_a_list_of_edges():
    with pytest.raises(dg.DistgwError, match="covariance"):
        dg.treelets(np.arange(12).reshape(6, 2))
