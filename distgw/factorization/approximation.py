"""The matrix that a factorization stands for, whose eigenvalues are known."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from distgw.core.arrays import Array
from distgw.core.errors import LimitError, option
from distgw.factorization.eigenvalues import gains_of, inverted, log_product, zeroed
from distgw.factorization.null_space import projected
from distgw.graph.types import SignalLike
from distgw.io.signals import aligned

if TYPE_CHECKING:
    from distgw.factorization.result import Factorization

LARGEST_DENSE_CORE = 15_000


class Approximation:
    """The matrix `Q.T @ H @ Q` of a factorization. Each operation costs two wavelet transforms.

    A small Frobenius error does not keep the small eigenvalues, so these answers can be far from
    those for the matrix itself. For a graph, the Laplacian's null space is treated exactly.
    """

    def __init__(self, factorization: "Factorization") -> None:
        self._factors = factorization

    def __matmul__(self, signal: SignalLike) -> Array:
        return self._factors @ signal

    def apply(self, function: Callable[[Array], Array], signal: SignalLike) -> Array:
        """A function of the approximation times a signal: `apply(lambda x: np.exp(-x), y)`."""
        values, gains = aligned(self._factors, signal), gains_of(function, self._spectrum[0])
        if (null_space := self._factors.null_space) is None:
            return self._filtered(values, gains)
        null_part = projected(null_space, values)
        rest = self._filtered(values - null_part, gains)
        rest -= projected(null_space, rest)
        return np.asarray(rest + gains_of(function, np.zeros(1)) * null_part)

    def solve(self, signal: SignalLike, *, shift: float = 0.0) -> Array:
        """Solve with the approximation plus `shift` times the identity, by least squares."""
        return self.apply(partial(inverted, shift=shift), signal)

    def logdet(self, *, shift: float = 0.0) -> float:
        """The log of the approximation's absolute determinant, after adding `shift`.

        A graph's Laplacian has a zero eigenvalue for each component, and those are left out.
        """
        null_space = self._factors.null_space
        n_null = 0 if null_space is None or shift else null_space.shape[0]
        return log_product(self._spectrum[0], shift, n_null)

    @property
    def _spectrum(self) -> tuple[Array, Array]:
        """All eigenvalues, the core's first, and the core's eigenvectors."""
        return self._factors.derived("spectrum", self._diagonalize)

    def _diagonalize(self) -> tuple[Array, Array]:
        factors = self._factors
        if factors.core_size > LARGEST_DENSE_CORE:
            raise LimitError(
                f"The core has {factors.core_size:,} rows, and the approximation's functions take "
                f"at most {LARGEST_DENSE_CORE:,}. Factorize to a smaller {option('core_size')}."
            )
        values, vectors = np.linalg.eigh(factors.core.toarray())
        return zeroed(np.concatenate([values, factors.frequencies[len(values) :]])), vectors

    def _filtered(self, signal: Array, gains: Array) -> Array:
        """The signal, with its share in each eigenvector multiplied by that one's gain."""
        vectors = self._spectrum[1]
        coefficients = self._factors.analyze(signal.reshape(len(signal), -1))
        core, scaled = slice(len(vectors)), coefficients * gains[:, None]
        scaled[core] = vectors @ (gains[core, None] * (vectors.T @ coefficients[core]))
        return self._factors.synthesize(scaled).reshape(signal.shape)
