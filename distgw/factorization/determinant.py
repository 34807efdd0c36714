"""Log-determinants: exact for a small matrix, and estimated for a large one.

A sparse matrix C with a known determinant takes out most of the answer, and leaves `C.T @ A @ C`
well conditioned. The trace of its logarithm is estimated by stochastic Lanczos quadrature (Ubaru,
Chen and Saad, "Fast Estimation of tr(f(A)) via Stochastic Lanczos Quadrature").
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, batches
from distgw.core.errors import LimitError, option
from distgw.core.random import generator
from distgw.factorization.sparse_inverse import inverse_factor
from distgw.factorization.system import ShiftedMatrix
from distgw.linalg.aggregation import Conductances, coarsenings
from distgw.linalg.conjugate_gradients import ConvergenceError, IndefiniteError, TableMap
from distgw.linalg.lanczos import log_quadrature

ALWAYS_DENSE_ROWS, MAX_DENSE_ROWS = 2000, 10_000
PROBES_AT_ONCE, MIN_PROBES, MAX_PROBES = 8, 24, 10_000
MAX_ASYMMETRY = 1e-6


class LogDeterminant(float):
    """A number with its standard error, `stderr`, which is 0 if it is exact."""

    stderr: float

    def __new__(cls, value: float, stderr: float = 0.0) -> "LogDeterminant":
        estimate = super().__new__(cls, value)
        estimate.stderr = float(stderr)
        return estimate


class Remainder(NamedTuple):
    """The log-determinant is `known` plus that of an operator on `size` rows."""

    known: float
    size: int
    multiply: TableMap


def log_determinant(system: ShiftedMatrix, rtol: float, random_seed: int) -> LogDeterminant:
    """Of the absolute value. A graph's null space is left out."""
    if system.is_singular and not system.matrix.is_graph:
        return LogDeterminant(-np.inf)
    if system.size > ALWAYS_DENSE_ROWS:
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
    for rows in batches(size, 64):
        dense[rows] = multiply(np.eye(size, len(rows), -rows.start)).T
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
    basis, energies = hierarchical_basis(network)
    scale = system.matrix.scale
    known = np.log(energies).sum() + 2 * np.log(scale).sum()
    if system.is_singular:
        # The basis holds one node of each component at zero. By the matrix-tree theorem, that minor
        # is the product of the other eigenvalues times the node's share of the null vector.
        known += 2 * np.log(system.matrix.null_space @ (1 / scale)).sum()
    remainder = Remainder(known, len(energies), lambda x: basis.T @ network.multiply(basis @ x))
    _check_rounding(remainder)
    return remainder


def hierarchical_basis(network: Conductances) -> tuple[Any, Array]:
    """Sparse columns of unit energy, and the energies by whose roots they were divided.

    They are the indicators of the nodes of all coarse networks, without the heaviest member of each
    group. That matrix has the determinant 1, and it separates the scales of the weights. A singular
    component's constant has no energy, and is left out.
    """
    import scipy.sparse

    indicators = scipy.sparse.eye_array(len(network.excess), format="csr")
    columns, energies = [], []
    for _, diagonal, group, coarse in coarsenings(network, 0):
        n_nodes, n_groups = len(group), len(coarse.excess)
        heaviest = pd.Series(diagonal).groupby(group).idxmax().to_numpy()[:n_groups]
        is_kept = diagonal > 0
        is_kept[heaviest] = False
        energies.append(diagonal[is_kept])
        columns.append(indicators[:, is_kept] @ scipy.sparse.diags_array(energies[-1] ** -0.5))
        merging = scipy.sparse.csr_array((np.ones(n_nodes), (np.arange(n_nodes), group)))
        indicators = indicators @ merging[:, :n_groups]
    return scipy.sparse.hstack(columns, format="csr"), np.concatenate(energies)


def _check_rounding(remainder: Remainder) -> None:
    """The operator is symmetric, so any asymmetry measures its rounding errors."""
    pair = generator(0, "symmetry").normal(size=(remainder.size, 2))
    products = pair.T @ remainder.multiply(pair)
    if not abs(products[0, 1] - products[1, 0]) <= MAX_ASYMMETRY * np.sqrt(remainder.size):
        raise LimitError(
            "Some group of nodes hangs on weights under about 1e-20 of its own, which the "
            "determinant would lose to rounding. Drop or clip those weights, or give a "
            f"{option('shift')}."
        )


def _estimated(remainder: Remainder, rtol: float, random_seed: int) -> LogDeterminant:
    known, size, multiply = remainder
    random, samples = generator(random_seed, "logdet"), np.empty(0)
    while size:
        probes = random.choice([-1.0, 1.0], (size, PROBES_AT_ONCE))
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
