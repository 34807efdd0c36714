"""`solve`, `apply`, `logdet` and `preconditioner` against dense answers for the matrix itself."""

import functools
import shutil

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from hypothesis import given

import distgw as dg
from distgw.factorization import determinant, solving
from tests.cases import (
    AWKWARD,
    dense_laplacian,
    graph_of,
    grid,
    path,
    small_graphs,
    star,
    with_weights,
)
from tests.factorization.matrices import gaussian_kernel, indefinite, normalized_laplacian
from tests.storage.test_old_stores import ARCHIVES

SIZE = 400


def mesh():
    return graph_of(with_weights(grid(20)))


def pieces():
    return graph_of(with_weights(np.vstack([grid(15), star(100) + 225, path(70) + 326])), SIZE)


def gapped():
    """Indefinite, with no eigenvalue near zero."""
    return indefinite(SIZE) / 30 + np.diag(np.resize([2, -3], SIZE))


def stiffness():
    """Definite, with entries of both signs off the diagonal."""
    laplacian = dense_laplacian(graph_of(grid(20)))
    return laplacian @ laplacian + laplacian + np.eye(SIZE) / 100


GRAPHS = {"mesh": mesh, "pieces": pieces}
MATRICES = {
    "narrow kernel": lambda: gaussian_kernel(SIZE, 0.03) + np.eye(SIZE) / 100,
    "kernel": lambda: gaussian_kernel(SIZE, 0.1) + np.eye(SIZE) / 100,
    "wide kernel": lambda: gaussian_kernel(SIZE, 0.4) + np.eye(SIZE) / 100,
    "indefinite": gapped,
    "stiffness": stiffness,
    "grounded Laplacian": lambda: dense_laplacian(mesh()) + np.diag(np.arange(SIZE) < 3),
    "scaled Laplacian": lambda: normalized_laplacian(mesh()) + np.eye(SIZE) / 1e4,
}
CASES = [
    *MATRICES,
    *(f"{name} {kind}" for name in GRAPHS for kind in ("normalized", "combinatorial")),
]
SIGNALS = np.random.default_rng(0).normal(size=(SIZE, 3)) * [1, 0, 1e-200]


@functools.cache
def factorized(case):
    """A factorization, its matrix, and that one's eigenvalues and eigenvectors."""
    if case in MATRICES:
        f = dg.mmf(matrix := MATRICES[case](), core_size=40)
    else:
        name, kind = case.split()
        f = dg.mmf(graph := GRAPHS[name](), core_size=40, laplacian=kind)
        matrix = normalized_laplacian(graph) if kind == "normalized" else dense_laplacian(graph)
    values, vectors = np.linalg.eigh(matrix)
    return f, matrix, np.where(abs(values) > 1e-11, values, 0), vectors


def assert_columns_close(found, expected, rtol):
    errors, sizes = (abs(each).max(axis=0) for each in (found - expected, expected))
    assert (errors <= rtol * sizes).all()


def count_iterations(matrix, preconditioner):
    right_side, steps = matrix @ np.linalg.pinv(matrix, 1e-12, True) @ SIGNALS[:, 0], []
    _, failed = scipy.sparse.linalg.cg(
        matrix, right_side, rtol=1e-8, M=preconditioner, callback=steps.append
    )
    assert not failed
    return len(steps)


@pytest.fixture
def never_dense(monkeypatch):
    monkeypatch.setattr(solving, "MAX_DIAGONALIZED_ROWS", 0)
    monkeypatch.setattr(determinant, "ALWAYS_DENSE_ROWS", 0)
    monkeypatch.setattr(determinant, "MAX_DENSE_ROWS", 0)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("shift", [0, 1e-3, 0.5, -0.77])
def test_solves(case, shift, never_dense):
    f, matrix, values, vectors = factorized(case)
    gains = np.divide(1, values + shift, out=np.zeros(SIZE), where=values + shift != 0)
    assert_columns_close(f.solve(SIGNALS, shift=shift), vectors * gains @ vectors.T @ SIGNALS, 1e-6)
    np.testing.assert_allclose(f.matrix.toarray(), matrix, atol=1e-14)


@pytest.mark.parametrize("case", CASES)
def test_functions(case, never_dense):
    f, _, values, vectors = factorized(case)
    top, middle = values.max(), values[SIZE // 2]
    functions = [
        lambda x: np.exp(-3 * x),
        lambda x: np.exp(-3000 * (x - values[0]) / top),
        lambda x: 1 + np.exp(-((100 * (x - middle) / top) ** 2)),  # The first Ritz values miss it.
    ]
    for function in functions + [np.sqrt] * bool(values[0] > 0):
        expected = vectors * function(values) @ vectors.T @ SIGNALS
        assert_columns_close(f.apply(function, SIGNALS), expected, 3e-8)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("shift", [0, 0.01])
def test_log_determinants(case, shift, request):
    f, _, values, _ = factorized(case)
    expected = np.log(abs(values + shift)[values + shift != 0]).sum()
    exact = f.logdet(shift=shift)
    assert exact == pytest.approx(expected) and exact.stderr == 0
    request.getfixturevalue("never_dense")
    estimate = f.logdet(shift=shift, rtol=0.03)
    assert (
        abs(estimate - expected) < 4 * estimate.stderr <= 4 * 0.03 * max(abs(estimate), SIZE / 10)
    )


def test_the_standard_error_is_the_spread_over_seeds(never_dense):
    f = factorized("mesh combinatorial")[0]
    estimates = [f.logdet(random_seed=seed) for seed in range(25)]
    errors = [
        (each - np.log(factorized("mesh combinatorial")[2][1:]).sum()) / each.stderr
        for each in estimates
    ]
    assert 0.6 < np.sqrt(np.mean(np.square(errors))) < 1.5


@given(small_graphs())
def test_any_small_graph(graph):
    f, laplacian = dg.mmf(graph, core_size=1), normalized_laplacian(graph)
    signal, values = np.cos(np.arange(graph.n_nodes)), np.linalg.eigvalsh(laplacian)
    np.testing.assert_allclose(
        f.solve(signal), np.linalg.pinv(laplacian, 1e-10) @ signal, atol=1e-7
    )
    np.testing.assert_allclose(f.apply(np.exp, signal), scipy.linalg.expm(laplacian) @ signal)
    assert f.logdet() == pytest.approx(np.log(values[values > 1e-10]).sum(), abs=1e-9)


def test_graphs_without_edges():
    for graph in (AWKWARD["one node"](), graph_of([], SIZE)):
        f, signal = dg.mmf(graph), np.ones(graph.n_nodes)
        assert not f.solve(signal).any() and f.logdet() == 0
        assert (f.solve(signal, shift=2) == 0.5).all() and (f.apply(np.exp, signal) == 1).all()


@pytest.mark.parametrize("decades", [2.5, 15])
def test_a_tree_with_weights_over_many_orders_of_magnitude(never_dense, decades):
    """Its determinant is its weights' product, and its resistances add up along paths."""
    weights = 10 ** np.random.default_rng(0).uniform(-decades, decades, SIZE - 1)
    f = dg.mmf(graph_of(np.column_stack([path(SIZE), weights])), laplacian="combinatorial")
    potentials = f.solve(np.eye(SIZE)[0] - np.eye(SIZE)[-1])
    assert potentials[0] - potentials[-1] == pytest.approx((1 / weights).sum(), rel=1e-7)
    assert f.logdet() == pytest.approx(np.log(weights).sum() + np.log(SIZE), abs=1e-3)


@pytest.mark.parametrize("strong", [1e5, 1e18])
def test_very_strong_links_act_as_shorts(strong):
    """A path whose nodes are each split in two, with a strong link between the halves."""
    weights, signal = np.resize([strong, 1], SIZE - 1), SIGNALS[:, 0]
    f = dg.mmf(graph_of(np.column_stack([path(SIZE), weights])), laplacian="combinatorial")
    heat = scipy.linalg.expm(-3 / 2 * dense_laplacian(graph_of(path(SIZE // 2))))
    expected = np.repeat(heat @ signal.reshape(-1, 2).mean(axis=1), 2)
    found = f.apply(lambda x: np.exp(-3 * x), signal)
    np.testing.assert_allclose(found, expected, atol=1e-8 + 1 / strong)


@pytest.mark.parametrize("case", ["pieces normalized", "grounded Laplacian"])
def test_functions_that_are_steep_at_zero(case):
    f, _, values, vectors = factorized(case)
    for function in (
        lambda x: 1 / (x + 1e-7),
        lambda x: (x > 0) / np.maximum(x, 1e-300),
        lambda x: np.log(x + 1e-9),
    ):
        expected = vectors * function(values) @ vectors.T @ SIGNALS
        assert_columns_close(f.apply(function, SIGNALS), expected, 1e-7)


def test_singular_matrices_are_solved_by_least_squares():
    samples = np.random.default_rng(0).normal(size=(SIZE, 5))
    for matrix in (samples @ samples.T, dense_laplacian(pieces()), normalized_laplacian(pieces())):
        expected = np.linalg.pinv(matrix, 1e-12, True) @ SIGNALS
        assert_columns_close(dg.mmf(matrix).solve(SIGNALS), expected, 1e-6)
    expected = np.linalg.pinv(np.ones((5, 5))) @ np.arange(5)
    np.testing.assert_allclose(dg.mmf(np.eye(5) + 1).solve(np.arange(5), shift=-1), expected)


@pytest.mark.parametrize("may_be_dense", [True, False])
def test_a_solve_that_cannot_converge_is_an_error(may_be_dense, request, monkeypatch):
    if not may_be_dense:
        request.getfixturevalue("never_dense")
    monkeypatch.setattr(solving, "MAX_ITERATIONS", 300)
    with pytest.raises(dg.DistgwError, match="shift="):
        dg.mmf(gaussian_kernel(SIZE, 0.3)).solve(SIGNALS[:, 0])


def test_a_function_that_jumps_is_exact_or_an_error(request, monkeypatch):
    monkeypatch.setattr("distgw.factorization.functions.MAX_PRODUCTS", 100)
    f, _, values, vectors = factorized("mesh normalized")
    low = vectors[:, values < 0.7]
    assert_columns_close(f.apply(lambda x: x < 0.7, SIGNALS), low @ low.T @ SIGNALS, 1e-8)
    request.getfixturevalue("never_dense")
    with pytest.raises(dg.DistgwError, match="jumps"):
        f.apply(lambda x: x < 0.7, SIGNALS)


def test_bad_functions_and_signals_are_refused():
    f, signal = factorized("mesh normalized")[0], SIGNALS[:, 0]
    np.testing.assert_allclose(f.apply(lambda _: 2, signal), 2 * signal)
    with pytest.raises(dg.DistgwError, match="real"):
        f.apply(lambda values: np.exp(1j * values), signal)
    with pytest.raises(dg.DistgwError, match="not finite"):
        f.apply(lambda values: np.where(values > 1, np.nan, 1), signal)
    with pytest.raises(dg.DistgwError, match="missing or infinite at 7"):
        f.solve(np.where(np.arange(SIZE) == 7, np.nan, signal))


@pytest.mark.parametrize("case", [case for case in CASES if case != "indefinite"])
def test_the_preconditioner_is_definite_and_halves_the_iterations(case):
    f, matrix, values, vectors = factorized(case)
    inverse = vectors.T @ (f.preconditioner() @ vectors)
    np.testing.assert_allclose(inverse, inverse.T, atol=1e-8 * abs(inverse).max())
    assert np.linalg.eigvalsh(inverse[values > 0][:, values > 0])[0] > 0
    assert count_iterations(matrix, f.preconditioner()) <= count_iterations(matrix, None) / 2


def test_the_preconditioner_is_no_worse_than_none_with_few_distinct_eigenvalues():
    samples = np.random.default_rng(0).normal(size=(SIZE, 3))
    for matrix in (samples @ samples.T + np.eye(SIZE), SIZE * np.eye(SIZE) - 1):
        preconditioner = dg.mmf(matrix).preconditioner()
        assert count_iterations(matrix, preconditioner) <= count_iterations(matrix, None)


def test_a_store_without_its_matrix_says_how_to_get_true_answers(tmp_path):
    shutil.unpack_archive(ARCHIVES[0], tmp_path)
    f = dg.open(tmp_path / "factorization.zarr")
    assert np.isfinite(f.approximation.solve(np.arange(9))).all()
    with pytest.raises(dg.DistgwError, match=r"factorize it again.*f\.approximation"):
        f.solve(np.arange(9))


def test_a_kernel_with_a_tiny_jitter_is_solved_as_well_as_by_cholesky(never_dense):
    kernel, signal = gaussian_kernel(SIZE, 0.5), SIGNALS[:, :1]
    expected = scipy.linalg.solve(kernel + 1e-8 * np.eye(SIZE), signal, assume_a="pos")
    assert_columns_close(dg.mmf(kernel).solve(signal, shift=1e-8), expected, 1e-4)


@pytest.mark.parametrize("case", ["indefinite", "kernel"])
def test_rows_in_very_different_units_are_not_taken_for_singular(case):
    units, matrix = np.resize([1e5, 1e-5], SIZE)[:, None], MATRICES[case]()
    found = dg.mmf(units * matrix * units.T).solve(units * SIGNALS[:, :1])
    assert_columns_close(units * found, np.linalg.solve(matrix, SIGNALS[:, :1]), 1e-6)


def test_damaged_rows_of_the_matrix_are_refused():
    f = dg.mmf(mesh())
    rows = {name: f.store.read("matrix", 0, name) for name in ("offsets", "neighbors", "weights")}
    f.store.write("matrix", 0, rows | {"neighbors": rows["neighbors"] + 1})
    with pytest.raises(dg.DistgwError, match="not the rows of a matrix"):
        f.solve(SIGNALS)
