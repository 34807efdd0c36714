"""Gaussian process regression at 100,000 points, with a compactly supported kernel.

python examples/gaussian_process.py [points]

One factorization of the kernel serves every noise level: the marginal likelihood picks one, and
the posterior mean follows. The same code is first checked against a dense solve at 3,000 points.
"""

import sys

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.spatial import KDTree

import distgw as dg

N_NEIGHBORS, NOISE = 60, 0.3
VARIANCES = (0.06, 0.09, 0.12)


def wendland(points, radius):
    """Wendland's twice differentiable kernel, which is zero beyond the radius."""
    tree = KDTree(points)
    pairs = tree.sparse_distance_matrix(tree, radius, output_type="ndarray")
    distance = pairs["v"] / radius
    values = (1 - distance) ** 4 * (4 * distance + 1)
    return scipy.sparse.csr_array((values, (pairs["i"], pairs["j"])))


def problem(n_points):
    """The kernel, its factorization, a field drawn from the process, and noisy readings."""
    rng, radius = np.random.default_rng(0), np.sqrt(N_NEIGHBORS / np.pi / n_points)
    kernel = wendland(rng.random((n_points, 2)), radius)
    f = dg.mmf(kernel)
    field = f.apply(np.sqrt, rng.normal(size=n_points), rtol=0.01)
    return kernel, f, field, field + NOISE * rng.normal(size=n_points)


def log_likelihood(readings, weights, logdet):
    return -(readings @ weights + logdet + len(readings) * np.log(2 * np.pi)) / 2


def fit(f, readings, variance):
    """The weights of the posterior mean, the log marginal likelihood, and its standard error."""
    weights, logdet = f.solve(readings, shift=variance), f.logdet(shift=variance)
    return weights, log_likelihood(readings, weights, logdet), logdet.stderr / 2


def check_against_dense(n_points):
    kernel, f, _, readings = problem(n_points)
    weights, likelihood, stderr = fit(f, readings, NOISE**2)
    factor = scipy.linalg.cho_factor(kernel.toarray() + NOISE**2 * np.eye(n_points))
    exact_weights = scipy.linalg.cho_solve(factor, readings)
    exact = log_likelihood(readings, exact_weights, 2 * np.log(factor[0].diagonal()).sum())
    difference = abs(kernel @ (weights - exact_weights)).max()
    print(f"{n_points:,} points: the mean is within {difference:.0e} of the dense one.")
    print(f"Log marginal likelihood {likelihood:.1f} +- {stderr:.1f}, and exactly {exact:.1f}.\n")
    assert difference < 1e-6 and abs(likelihood - exact) < 4 * stderr


def regress(n_points):
    kernel, f, field, readings = problem(n_points)
    fits = {}
    print(f"{n_points:,} points, {kernel.nnz:,} entries. The noise has the variance {NOISE**2:g}.")
    for variance in VARIANCES:
        weights, likelihood, stderr = fit(f, readings, variance)
        fits[likelihood] = variance, weights
        print(f"Variance {variance:g}: log marginal likelihood {likelihood:,.0f} +- {stderr:.0f}")
    variance, weights = fits[max(fits)]
    error = np.sqrt(np.mean((kernel @ weights - field) ** 2))
    print(f"At {variance:g}, the mean has a root mean square error of {error:.3f}.")


if __name__ == "__main__":
    check_against_dense(3000)
    regress(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
