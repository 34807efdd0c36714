"""Solves, diffusion and determinants in one call, as commands and job files need them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.core.options import Between, NonNegative, Options, Probability, Seed
from distgw.factorization.determinant import LogDeterminant
from distgw.factorization.matrix import Laplacian
from distgw.factorization.mmf import mmf
from distgw.factorization.result import Factorization
from distgw.factorization.sources import as_source
from distgw.graph.types import GraphLike, SignalLike
from distgw.io.signals import as_signal
from distgw.runtime import Client, method

Shift = Annotated[float, Between(-math.inf)]


class SolveOptions(Options):
    shift: Shift
    rtol: Probability
    laplacian: Laplacian | None


class DiffusionOptions(Options):
    time: NonNegative
    rtol: Probability
    laplacian: Laplacian | None


class LogdetOptions(SolveOptions):
    random_seed: Seed


@method(SolveOptions)
def solve(
    matrix: Factorization | GraphLike,
    signal: SignalLike,
    *,
    shift: float = 0.0,
    rtol: float = 1e-8,
    laplacian: Laplacian | None = None,
    client: Client = None,
) -> pd.Series | pd.DataFrame:
    """Solve with a graph's Laplacian or a symmetric matrix, as `Factorization.solve` does.

    Parameters
    ----------
    matrix : Factorization or GraphLike
        A result of `mmf`, or a graph or symmetric matrix as `mmf` takes it.
    signal : SignalLike
        A right side, or a table with one in each column.
    shift : float, default 0
        What to add to the diagonal.
    rtol : float, default 1e-8
        The relative residual and error that each column may have.
    laplacian : {"normalized", "combinatorial"}, optional
        Which Laplacian of a graph. The default is the normalized one.
    $client

    Returns
    -------
    Series or DataFrame
        The solution, by node.

    Examples
    --------
    >>> dg.solve([("a", "b")], {"a": 1, "b": -1}, laplacian="combinatorial").round(6).to_dict()
    {'a': 0.5, 'b': -0.5}
    """
    SolveOptions(shift, rtol, laplacian)
    factors = _factorized(matrix, laplacian, client)
    return _by_node(factors, partial(factors.solve, shift=shift, rtol=rtol), signal)


@method(DiffusionOptions)
def diffuse(
    matrix: Factorization | GraphLike,
    signal: SignalLike,
    *,
    time: float = 1.0,
    rtol: float = 1e-8,
    laplacian: Laplacian | None = None,
    client: Client = None,
) -> pd.Series | pd.DataFrame:
    """Multiply by the heat kernel `exp(-time * matrix)`. `Factorization.apply` takes any function.

    Parameters
    ----------
    matrix : Factorization or GraphLike
        A result of `mmf`, or a graph or symmetric matrix as `mmf` takes it.
    signal : SignalLike
        The values at the start, or a table with such values in each column.
    time : float, default 1
        How long the signal diffuses.
    rtol : float, default 1e-8
        The relative error that each column may have.
    laplacian : {"normalized", "combinatorial"}, optional
        Which Laplacian of a graph. The default is the normalized one.
    $client

    Returns
    -------
    Series or DataFrame
        The values at the end, by node.

    Examples
    --------
    >>> dg.diffuse([("a", "b")], {"a": 1, "b": 0}, time=20).round(6).to_dict()
    {'a': 0.5, 'b': 0.5}
    """
    DiffusionOptions(time, rtol, laplacian)
    factors = _factorized(matrix, laplacian, client)
    return _by_node(factors, partial(factors.apply, lambda x: np.exp(-time * x), rtol=rtol), signal)


@method(LogdetOptions)
def logdet(
    matrix: Factorization | GraphLike,
    *,
    shift: float = 0.0,
    rtol: float = 0.01,
    laplacian: Laplacian | None = None,
    random_seed: int = 0,
    client: Client = None,
) -> LogDeterminant:
    """The log of a matrix's absolute determinant, as `Factorization.logdet` gives it.

    Parameters
    ----------
    matrix : Factorization or GraphLike
        A result of `mmf`, or a graph or symmetric matrix as `mmf` takes it.
    shift : float, default 0
        What to add to the diagonal. Without it, a Laplacian's zero eigenvalues are left out.
    rtol : float, default 0.01
        The relative standard error, where the matrix is too large for an exact answer.
    laplacian : {"normalized", "combinatorial"}, optional
        Which Laplacian of a graph. The default is the normalized one.
    $random_seed
    $client

    Returns
    -------
    float
        With its standard error as the attribute `stderr`.

    Examples
    --------
    A triangle has three spanning trees, and three nodes.

    >>> triangle = [(0, 1), (1, 2), (2, 0)]
    >>> round(np.exp(dg.logdet(triangle, laplacian="combinatorial")).item())
    9
    """
    LogdetOptions(shift, rtol, laplacian, random_seed)
    factors = _factorized(matrix, laplacian, client)
    return factors.logdet(shift=shift, rtol=rtol, random_seed=random_seed)


def _factorized(
    matrix: Factorization | GraphLike, laplacian: Laplacian | None, client: Client
) -> Factorization:
    if isinstance(matrix, Factorization):
        if laplacian and not matrix.summary["matrix"].startswith(laplacian):
            raise InputError(
                f"This factorization's matrix is {matrix.summary['matrix']!r}. Leave out "
                f"{option('laplacian')}, or give the graph."
            )
        return matrix
    source = as_source(matrix, "normalized", client)
    # A graph's multigrid pairs the nodes itself, and so needs no rotations.
    core_size = None if source.graph is None else source.graph.n_nodes
    return mmf(source.graph or matrix, core_size=core_size, laplacian=laplacian, client=client)


def _by_node(
    factors: Factorization, work: Callable[[SignalLike], Array], signal: SignalLike
) -> pd.Series | pd.DataFrame:
    signal = as_signal(factors, signal)
    values = work(signal)
    if values.ndim == 1:
        return pd.Series(values, factors.index, name=getattr(signal, "name", None) or "value")
    return pd.DataFrame(values, factors.index, getattr(signal, "columns", None))
