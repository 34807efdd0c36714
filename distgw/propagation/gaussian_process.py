"""Gaussian processes whose kernel is a function of the normalized Laplacian.

A kernel is applied and never formed. The estimate is the posterior mean, about the known mean.
"""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.errors import LimitError, option
from distgw.core.random import generator
from distgw.factorization.result import Factorization
from distgw.graph.graph import Graph
from distgw.linalg import chebyshev, conjugate_gradients
from distgw.linalg.anchors import rescaled
from distgw.linalg.laplacian import COLUMNS_PER_SOLVE, LaplacianSolver, with_ground
from distgw.propagation.problem import Problem
from distgw.runtime import Part, Store

KernelName: TypeAlias = Literal["regularized", "diffusion"]

PROBED_VALUES = 1 << 20
"""The variance is exact where the nodes squared are at most this many, and else estimated."""


class Kernel(ABC):
    n_columns = COLUMNS_PER_SOLVE

    def __init__(self, scale: float) -> None:
        self.scale = scale

    @abstractmethod
    def times(self, problem: Problem, signals: Array) -> Array:
        """The kernel's product with at most `n_columns` signals."""

    def variance(self, problem: Problem, random_seed: int) -> float:
        """The mean of the diagonal. Each probe has random signs on a share of the nodes."""
        n_nodes, rng = problem.graph.n_nodes, generator(random_seed, "kernel variance")
        n_probes = min(max(PROBED_VALUES // n_nodes, self.n_columns), n_nodes)
        probe_of, signs = rng.permutation(n_nodes) % n_probes, rng.choice([-1.0, 1.0], n_nodes)
        trace = 0.0
        for span in batches(n_probes, self.n_columns):
            probes = (probe_of[:, None] == span) * signs[:, None]
            trace += conjugate_gradients.column_dots(probes, self.times(problem, probes)).sum()
        return trace / n_nodes

    def posterior(self, problem: Problem, columns: Array, noise: float, rtol: float) -> Array:
        """The mean of a process about zero, given known values with this variance of noise."""

        def spread(coefficients: Array) -> Array:
            return self.times(problem, _on_known(problem, coefficients))

        def observed(coefficients: Array) -> Array:
            return np.asarray(spread(coefficients)[problem.known] + noise * coefficients)

        try:
            return spread(conjugate_gradients.solve(observed, columns, rtol=rtol).values)
        except conjugate_gradients.ConvergenceError:
            raise LimitError(
                "The Gaussian process did not converge, since its kernel is nearly singular on "
                f"the known nodes. Raise {option('noise')} or lower {option('scale')}."
            ) from None


class DiffusionKernel(Kernel):
    """exp(-scale L), by its Chebyshev series, whose coefficients are Bessel functions."""

    n_columns = chebyshev.SIGNALS_PER_PASS

    def times(self, problem: Problem, signals: Array) -> Array:
        from scipy.special import ive

        graph, orders = problem.graph, np.arange(20 + 9 * self.scale**0.5)
        series = (-1) ** orders * np.where(orders, 2, 1) * ive(orders, self.scale)
        operator = problem.shared(
            "operator", lambda: chebyshev.Operator.normalized(rescaled(graph.csr), problem.strength)
        )
        needed = series[None, np.abs(series) > 1e-14 * series[0]]
        return np.ascontiguousarray(chebyshev.filtered(operator, needed, signals)[0])


class RegularizedKernel(Kernel):
    """(I + scale L)^-1. Its inverse is sparse, so a posterior takes a single solve."""

    def times(self, problem: Problem, signals: Array) -> Array:
        return self._solve(problem, "prior", np.ones(len(signals)), signals, 1e-8)

    def posterior(self, problem: Problem, columns: Array, noise: float, rtol: float) -> Array:
        shifts = np.ones(problem.graph.n_nodes)
        shifts[problem.known] += 1 / noise
        return self._solve(problem, "posterior", shifts, _on_known(problem, columns / noise), rtol)

    def _solve(
        self, problem: Problem, name: str, shifts: Array, signals: Array, rtol: float
    ) -> Array:
        """Solve with diag(shifts) + scale L. Scaled by the strengths' roots, it is a Laplacian."""
        graph, strength = problem.graph, np.where(problem.strength > 0, problem.strength, 1.0)

        def prepare() -> LaplacianSolver:
            grounded = with_ground(rescaled(graph.csr), strength / self.scale * shifts)
            return LaplacianSolver(grounded, [graph.n_nodes])

        roots, currents = np.sqrt(strength)[:, None], np.zeros((len(signals) + 1, signals.shape[1]))
        np.multiply(signals, roots / self.scale, out=currents[:-1])
        return np.asarray(roots * problem.shared(name, prepare).solve(currents, rtol).values[:-1])


class FactorizedKernel(Kernel):
    """Either kernel, of an MMF's approximation in place of the Laplacian."""

    def __init__(self, scale: float, name: KernelName, factorization: Factorization) -> None:
        super().__init__(scale)
        self.name, self.factorization = name, factorization

    def times(self, problem: Problem, signals: Array) -> Array:
        return np.ascontiguousarray(self.factorization.approximation.apply(self._gain, signals))

    def variance(self, problem: Problem, random_seed: int) -> float:
        return float(self._gain(self.factorization.frequencies).mean())

    def _gain(self, frequencies: Array) -> Array:
        scaled = self.scale * np.maximum(frequencies, 0)
        return np.asarray(np.exp(-scaled) if self.name == "diffusion" else 1 / (1 + scaled))


class GaussianProcess(NamedTuple):
    kernel: Kernel
    noise_variance: float

    @property
    def n_columns(self) -> int:
        return self.kernel.n_columns

    def extend(self, problem: Problem, columns: Array, rtol: float) -> Array:
        mean = columns.mean(axis=0)
        found = self.kernel.posterior(problem, columns - mean, self.noise_variance, rtol)
        return np.asarray(mean + found)


def choose_kernel(name: KernelName, scale: float, basis: Factorization | None) -> Kernel:
    if basis is not None:
        return FactorizedKernel(scale, name, basis)
    return DiffusionKernel(scale) if name == "diffusion" else RegularizedKernel(scale)


def measure_variance(graph: Graph, store: Store, kernel: Kernel, random_seed: int) -> Part:
    variance = kernel.variance(Problem(graph, np.empty(0, np.int32), store), random_seed)
    return {"variance": float(variance)}


def _on_known(problem: Problem, columns: Array) -> Array:
    signals = np.zeros((problem.graph.n_nodes, columns.shape[1]))
    signals[problem.known] = columns
    return signals
