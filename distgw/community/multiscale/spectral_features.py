"""Tremblay and Borgnat's method: "Graph Wavelets for Multiscale Community Mining".

Nodes belong together at a scale if the wavelets centred on them are correlated. Filtering a few
random signals estimates all those correlations at once.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from distgw.community.multiscale.features import link_and_nest, without_null_space
from distgw.community.multiscale.levels import Search
from distgw.core.arrays import Array
from distgw.core.random import generator
from distgw.linalg.chebyshev import SIGNALS_PER_PASS, damped, expansion, filtered
from distgw.runtime import Facts, Part, Run
from distgw.wavelets.spectral.bank import operator_of

N_SCALES, N_BLOCKS, ORDER = 12, 4, 100
BYTES_PER_NODE = 4 * SIGNALS_PER_PASS * N_BLOCKS * N_SCALES
"""Of the stored features. A task that makes them needs about as much."""

LOWEST_FREQUENCY = 0.01
"""Polynomials of our order cannot tell lower eigenvalues apart."""


def spectral_levels(run: Run, search: Search) -> Facts:
    spectrum = run.once("spectrum", _spectrum_part, search)
    run.round("features", _feature_part, range(N_BLOCKS), search, spectrum)
    run.release("spectrum")
    return link_and_nest(run, search, N_BLOCKS, 1 / _scales(spectrum))


def _scales(spectrum: Facts) -> Array:
    return np.asarray(np.geomspace(1 / spectrum["second"], 1 / spectrum["second"] ** 2, N_SCALES))


def _band_pass(scaled: Array, spectrum: Facts) -> Array:
    """It rises as a square, and falls tenfold between the second and third eigenvalues."""
    from scipy.interpolate import CubicHermiteSpline

    end, decay = 1 / spectrum["second"], 1 / np.log10(spectrum["third"] / spectrum["second"])
    middle = CubicHermiteSpline([1, end], [1, 1], [2, -decay / end])
    falling = (end / np.maximum(scaled, end)) ** decay
    return np.where(scaled < 1, scaled**2, np.where(scaled < end, middle(scaled), falling))


def _spectrum_part(search: Search) -> Part:
    """The two lowest eigenvalues above zero, by subspace iteration, within the method's range."""
    graph, operator = search.graph, operator_of(search.graph, "normalized")
    basis = generator(search.random_seed, "spectrum").normal(size=(graph.n_nodes, SIGNALS_PER_PASS))
    lazy_walk = expansion(lambda eigenvalue: (1 - eigenvalue / 2) ** 30, 30, 2)
    for _ in range(5):
        basis = np.linalg.qr(without_null_space(graph, filtered(operator, lazy_walk, basis)[0])).Q
    estimates = np.linalg.eigvalsh(basis.T @ filtered(operator, np.ones((1, 2)), basis)[0])
    second, third = [*estimates[estimates > 1e-9], 1, 1][:2]
    second = np.clip(second, LOWEST_FREQUENCY, 0.9)
    return {"second": second, "third": np.clip(third, 1.02 * second, 3 * second)}


def _feature_part(search: Search, spectrum: Facts, block: int) -> Iterator[tuple[str, Any]]:
    graph = search.graph
    noise = generator(search.random_seed, "features", block).normal(
        size=(graph.n_nodes, SIGNALS_PER_PASS)
    )
    filters = expansion(lambda at: _band_pass(np.outer(_scales(spectrum), at), spectrum), 4096, 2)
    polynomials, signals = damped(filters[:, : ORDER + 1]), without_null_space(graph, noise)
    for scale, band in enumerate(filtered(operator_of(graph, "normalized"), polynomials, signals)):
        yield str(scale), band.astype(np.float32)
