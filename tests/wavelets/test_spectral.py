"""Spectral wavelets against an eigendecomposition, and against PyGSP."""

import numpy as np
import pandas as pd
import pygsp
import pytest
from hypothesis import given

import distgw as dg
from tests.cases import AWKWARD, dense_laplacian, graph_of, grid, path, small_graphs, with_weights

LAPLACIANS = ["normalized", "combinatorial"]


def noise(graph, *shape):
    return np.random.default_rng(0).normal(size=(graph.n_nodes, *shape))


def spectrum(graph, laplacian):
    matrix = dense_laplacian(graph)
    if laplacian == "normalized":
        root = np.sqrt(np.where(graph.strength > 0, graph.strength, 1))
        matrix = matrix / root / root[:, None]
    return np.linalg.eigh(matrix)


@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("name", AWKWARD)
def test_a_filter_scales_each_eigenvector(name, laplacian):
    graph = AWKWARD[name]()
    kernels = [lambda x: np.exp(-x / 2), lambda x: x, lambda x: 1]
    bank = dg.spectral_wavelets(graph, kernel=kernels, laplacian=laplacian)
    values, vectors = spectrum(graph, laplacian)
    signals = noise(graph, 19)
    expected = [vectors * kernel(values) @ vectors.T @ signals for kernel in kernels]
    np.testing.assert_allclose(bank.transform(signals), expected, atol=1e-9)


@given(small_graphs())
def test_the_top_bounds_the_spectrum(graph):
    bank = dg.spectral_wavelets(graph, laplacian="combinatorial")
    assert spectrum(graph, "combinatorial")[0].max() <= bank.top * (1 + 1e-12)


@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize(("kernel", "peer"), [("mexican_hat", "MexicanHat"), ("meyer", "Meyer")])
def test_banks_equal_pygsp(kernel, peer, laplacian):
    graph = graph_of(with_weights(grid(9)))
    bank = dg.spectral_wavelets(graph, kernel=kernel, laplacian=laplacian)
    theirs = pygsp.graphs.Graph(graph.to_scipy(), lap_type=laplacian)
    theirs.estimate_lmax(method="bounds")
    signals = noise(graph, 3)
    expected = getattr(pygsp.filters, peer)(theirs, Nf=6).filter(signals, order=30)
    np.testing.assert_allclose(bank.transform(signals), np.moveaxis(expected, 2, 0), atol=1e-10)


@pytest.mark.parametrize("kernel", ["mexican_hat", "meyer", "heat"])
@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_the_inverse_restores_the_signal(kernel, shape):
    graph = AWKWARD["weighted grid"]()
    bank, signal = dg.spectral_wavelets(graph, kernel=kernel), noise(graph, *shape)
    np.testing.assert_allclose(bank.inverse(bank.transform(signal)), signal, atol=1e-7)


def test_the_stated_error_bounds_the_loss_of_energy_in_a_tight_frame():
    graph = graph_of(grid(8))
    bank, signal = dg.spectral_wavelets(graph, kernel="meyer", order=200), noise(graph)
    assert bank.error < 0.01
    assert np.linalg.norm(bank.transform(signal)) == pytest.approx(np.linalg.norm(signal), rel=0.01)


def test_a_wavelet_reaches_as_far_as_the_order():
    wavelets = dg.spectral_wavelets(graph_of(path(40)), order=7).wavelet(20)
    assert np.flatnonzero(wavelets.any(axis=0)).tolist() == list(range(13, 28))


def test_a_series_is_aligned_by_label():
    graph = AWKWARD["text labels"]()
    bank, signal = dg.spectral_wavelets(graph), noise(graph)
    backwards = pd.Series(signal, graph.nodes)[::-1]
    np.testing.assert_array_equal(bank.transform(backwards), bank.transform(signal))


def test_workers_give_the_same_coefficients(client):
    graph = graph_of(grid(7))
    bank, signals = dg.spectral_wavelets(graph), noise(graph, 40)
    np.testing.assert_array_equal(bank.transform(signals, client=client), bank.transform(signals))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: dg.spectral_wavelets(g, kernel="haar"), "kernel must be one of"),
        (lambda g: dg.spectral_wavelets(g, kernel=[lambda x: np.nan]), "must be finite"),
        (lambda g: dg.spectral_wavelets(g, order=0), "order must be"),
        (lambda g: dg.spectral_wavelets(g).transform([np.nan, 1]), "finite value at every node"),
        (lambda g: dg.spectral_wavelets(g).inverse(np.ones((2, 2))), "for 6 filters"),
        (lambda g: dg.spectral_wavelets(g, kernel=[lambda x: x]).inverse([[1, 2]]), "cover"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(dg.DistgwError, match=message):
        call(AWKWARD["one edge"]())
