"""Log-determinants: exact for a small matrix, and estimated for a large one.

An approximate inverse Cholesky factor C takes out most of the answer, and leaves `C.T @ A @ C`
well conditioned. The trace of its logarithm is estimated by stochastic Lanczos quadrature (Ubaru,
Chen and Saad, "Fast Estimation of tr(f(A)) via Stochastic Lanczos Quadrature").
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import batches
from distgw.core.errors import option
from distgw.core.random import generator
from distgw.factorization.sparse_inverse import inverse_factor
from distgw.factorization.system import ShiftedMatrix
from distgw.linalg.aggregation import Conductances
from distgw.linalg.anchors import weight_unit
from distgw.linalg.conjugate_gradients import ConvergenceError, IndefiniteError, TableMap
from distgw.linalg.lanczos import log_quadrature
from distgw.linalg.laplacian import COLUMNS_PER_SOLVE, factored_system, with_ground

ALWAYS_DENSE_ROWS, MAX_DENSE_ROWS = 2000, 10_000
MIN_PROBES, MAX_PROBES = 24, 10_000


class LogDeterminant(float):
    """A number with its standard error, `stderr`, which is 0 if it is exact."""

    stderr: float

    def __new__(cls, value: float, stderr: float = 0.0) -> "LogDeterminant":
        estimate = super().__new__(cls, value)
        estimate.stderr = float(stderr)
        return estimate

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"logdet": [float(self)], "stderr": self.stderr})


class Remainder(NamedTuple):
    """The log-determinant is `known` plus that of an operator on `size` rows."""

    known: float
    size: int
    multiply: TableMap


def log_determinant(system: ShiftedMatrix, rtol: float, random_seed: int) -> LogDeterminant:
    """Of the absolute value. A graph's null space is left out."""
    if system.is_singular and not system.matrix.is_graph:
        return LogDeterminant(-np.inf)
    is_dense = system.network is None and system.matrix.is_dense
    if system.size > (MAX_DENSE_ROWS if is_dense else ALWAYS_DENSE_ROWS):
        try:
            return _estimated(_remainder(system), rtol, random_seed)
        except ConvergenceError:
            if system.size > MAX_DENSE_ROWS:
                raise
    if system.network is None:
        return LogDeterminant(np.linalg.slogdet(system.dense())[1])
    # The dense Laplacian would have lost its weak links to rounding.
    known, size, multiply = _remainder(system)
    dense = np.empty((size, size))
    for rows in batches(size, COLUMNS_PER_SOLVE):
        dense[rows] = multiply(np.eye(size, COLUMNS_PER_SOLVE, -rows.start)).T[: len(rows)]
    return LogDeterminant(known + np.linalg.slogdet(dense)[1])


def _remainder(system: ShiftedMatrix) -> Remainder:
    if system.network is not None:
        return _of_network(system, system.network)
    with suppress(IndefiniteError):
        factor = inverse_factor(system.matrix.rows, system.shift, system.factors.order)
        known = -2 * np.log(factor.diagonal()).sum()
        return Remainder(known, system.size, lambda x: factor @ system.multiply(factor.T @ x))
    return Remainder(0.0, system.size, system.multiply)


def _of_network(system: ShiftedMatrix, network: Conductances) -> Remainder:
    """With the Laplacian solver's Cholesky factor, whose coordinates are exact for any weights.

    That solver holds one node of each component at zero. By the matrix-tree theorem, the minor
    that is left does not depend on which node it is.
    """
    links = with_ground(*network) if network.excess.any() else network.links
    unit, scale = weight_unit(links), system.matrix.scale
    factored = factored_system(links)
    size, multiply = factored.n_free, factored.remainder
    roots = np.sqrt(factored.inverse_pivots[:size])
    known = size * np.log(unit) - 2 * np.log(roots).sum() + 2 * np.log(scale).sum()
    if system.is_singular:  # The minor lacks the held node's share of the null vector.
        known += 2 * np.log(system.matrix.null_space @ (1 / scale)).sum()
    return Remainder(known, size, multiply)


def _estimated(remainder: Remainder, rtol: float, random_seed: int) -> LogDeterminant:
    known, size, multiply = remainder
    random, samples = generator(random_seed, "logdet"), np.empty(0)
    while size:
        probes = random.choice([-1.0, 1.0], (size, COLUMNS_PER_SOLVE))
        samples = np.append(samples, known + log_quadrature(multiply, probes))
        if len(samples) < MIN_PROBES:
            continue
        # A logarithm may be near zero by chance, and then has no relative accuracy.
        allowed, deviation = rtol * max(abs(samples.mean()), size / 10), samples.std(ddof=1)
        if deviation <= allowed * np.sqrt(len(samples)):
            return LogDeterminant(samples.mean(), deviation / np.sqrt(len(samples)))
        if deviation > allowed * np.sqrt(MAX_PROBES):
            raise ConvergenceError(
                f"The log-determinant would take about {(deviation / allowed) ** 2:,.0f} probes at "
                f"{option('rtol', rtol)}, and the limit is {MAX_PROBES:,}. Allow a larger error."
            )
    return LogDeterminant(known)
