import numpy as np
import pytest

from distgw.linalg.conjugate_gradients import ConvergenceError, IndefiniteError, solve


def with_spectrum(eigenvalues):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(len(eigenvalues),) * 2))[0]
    return basis * eigenvalues @ basis.T


@pytest.mark.parametrize("rtol", [1e-3, 1e-8])
@pytest.mark.parametrize("preconditioned", [False, True])
def test_the_error_meets_the_tolerance(rtol, preconditioned):
    matrix = with_spectrum(np.geomspace(1e-4, 1, 150))
    wanted = np.random.default_rng(1).normal(size=(150, 3))
    precondition = (lambda table: table / matrix.diagonal()[:, None]) if preconditioned else None
    error = solve(matrix.dot, matrix @ wanted, precondition, rtol=rtol).values - wanted
    assert (
        (error * (matrix @ error)).sum(0) <= rtol**2 * (wanted * (matrix @ wanted)).sum(0)
    ).all()


@pytest.mark.parametrize("unit", [1e-160, 1, 1e160])
def test_columns_may_have_any_scale(unit):
    matrix, scales = with_spectrum(np.linspace(1, 9, 40)) * unit, np.array([1e-100, 0, 1e100])
    found = solve(matrix.dot, matrix.sum(axis=1)[:, None] * scales)
    assert np.allclose(found.values, scales, atol=0)


def test_an_exact_preconditioner_takes_one_iteration():
    matrix = with_spectrum(np.geomspace(1e-3, 1, 20))
    assert solve(matrix.dot, np.ones((20, 1)), np.linalg.inv(matrix).dot).n_iterations == 1


def test_failures_are_errors():
    with pytest.raises(IndefiniteError):
        solve(with_spectrum(np.linspace(-1, 2, 30)).dot, np.ones((30, 1)))
    with pytest.raises(ConvergenceError, match="in 5 iterations"):
        solve(with_spectrum(np.geomspace(1e-6, 1, 30)).dot, np.ones((30, 1)), max_iterations=5)
    with pytest.raises(ConvergenceError, match="singular"):
        solve(with_spectrum(np.append(1e-14, np.ones(29))).dot, np.ones((30, 1)), rtol=1e-12)
