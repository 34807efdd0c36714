import dask.array
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import zarr
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import spsolve

import distgw as dg
from distgw.core.errors import InputError
from tests import cases


@pytest.fixture(scope="module")
def graph():
    return dg.generate.knn(1000, k=6)


@pytest.fixture(scope="module")
def bases(graph):
    return dg.tree_wavelets(graph, n_trees=16)


@pytest.fixture(scope="module")
def clean(graph):
    return 280.0 + (graph.coordinates > [0.4, 0.6]) @ [1, 2]


@pytest.fixture(scope="module")
def noisy(clean):
    return clean + 0.4 * np.random.default_rng(0).normal(size=len(clean))


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize("method", ["hard", "soft", "wiener"])
def test_equals_the_definition(bases, noisy, method):
    matrices = [basis.to_scipy().toarray() for basis in bases[:3]]

    def spun(gain):
        return np.mean([m.T @ (np.r_[1, gain(m[1:])] * (m @ noisy)) for m in matrices], axis=0)

    hard = spun(lambda m: np.abs(m @ noisy) > 1)
    expected = {
        "hard": hard,
        "soft": spun(lambda m: np.maximum(1 - 1 / np.abs(m @ noisy), 0)),
        "wiener": spun(lambda m: 2 * (m @ hard) ** 2 / (2 * (m @ hard) ** 2 + 0.25)),
    }
    found = dg.denoise(bases[:3], noisy, sigma=0.5, threshold=2, method=method)
    assert np.allclose(found, expected[method], rtol=0, atol=1e-9)


def test_beats_one_basis_and_the_best_tikhonov_filter(graph, bases, clean, noisy):
    identity, roughness = scipy.sparse.eye(1000), laplacian(graph.to_scipy())
    smoothed = [
        spsolve((identity + t * roughness).tocsc(), noisy) for t in np.geomspace(0.01, 9, 9)
    ]
    error = rms(dg.denoise(bases, noisy) - clean)
    assert error < 0.8 * min(rms(each - clean) for each in smoothed)
    assert error < 0.8 * rms(dg.denoise(bases[0], noisy) - clean)
    assert rms(dg.denoise(dg.mmf(graph, core_size=10), noisy) - clean) < 0.8 * rms(noisy - clean)


def test_a_clean_signal_is_left_alone(bases, clean):
    assert np.allclose(dg.denoise(bases, clean), clean, rtol=0, atol=1e-9)


def test_gaps_are_filled(graph, bases, clean, noisy):
    gaps = np.random.default_rng(1).random(1000) < 0.3
    for signal in (clean, noisy):
        for source, most in ((bases, 0.3), (dg.mmf(graph, core_size=10), 0.6)):
            filled = dg.denoise(source, np.where(gaps, np.nan, signal))
            assert rms((filled - clean)[gaps]) < most


def test_wide_gaps_are_filled_as_well_as_by_harmonic_interpolation(graph, bases, clean, noisy):
    gaps, roughness = (
        np.random.default_rng(1).random(1000) < 0.9,
        laplacian(graph.to_scipy()).tocsr(),
    )
    smooth = np.sin(5 * graph.coordinates).sum(axis=1)
    for truth, signal in ((clean, clean), (clean, noisy), (smooth, smooth)):
        harmonic = signal.copy()
        harmonic[gaps] = spsolve(
            roughness[gaps][:, gaps], -roughness[gaps][:, ~gaps] @ signal[~gaps]
        )
        filled = dg.denoise(bases, np.where(gaps, np.nan, signal))
        assert rms(filled - truth) < 1.03 * rms(harmonic - truth)


TIED = {
    "rounded": lambda random, mean: (mean, np.round(mean + 0.3 * random.normal(size=1000))),
    "counts": lambda random, mean: (mean, random.poisson(mean)),
    "rare counts": lambda random, mean: (mean / 20, random.poisson(mean / 20)),
    "flags": lambda random, mean: (mean / 9, random.random(1000) < mean / 9),
    "rain": lambda random, mean: (
        mean / 9,
        (random.random(1000) < 1 / 9) * random.exponential(mean),
    ),
}


@pytest.mark.parametrize("kind", TIED)
def test_tied_readings_are_denoised_as_well_as_with_sigma(graph, bases, clean, kind):
    truth, signal = TIED[kind](np.random.default_rng(0), clean - 279.8)
    error, noise = rms(dg.denoise(bases, signal) - truth), rms(signal - truth)
    assert error < 0.6 * noise
    assert error < 1.15 * rms(dg.denoise(bases, signal, sigma=noise) - truth)
    for other in (dg.mmf(graph, core_size=10), dg.dendrogram_wavelets(graph, n_trees=8)):
        assert rms(dg.denoise(other, signal) - truth) < 0.95 * noise


@pytest.mark.parametrize("method", ["hard", "soft", "wiener"])
def test_a_column_does_not_depend_on_the_gaps_of_others(bases, noisy, method):
    holed = np.where(np.arange(1000) % 3, noisy, np.nan)
    together = dg.denoise(bases, np.column_stack([noisy, holed]), method=method)
    assert np.allclose(together[:, 0], dg.denoise(bases, noisy, method=method), rtol=0, atol=1e-9)


def test_lazy_signals_stay_on_the_workers(bases, noisy, client, tmp_path):
    signals = noisy[:, None] * np.arange(1, 71)
    stored = zarr.create_array(tmp_path / "signals.zarr", data=signals, chunks=(300, 16))
    for lazy in (stored, dask.array.from_zarr(stored)):
        with dask.config.set({"distgw.scratch": str(tmp_path / "scratch")}):
            found = dg.denoise(bases[:2], lazy, client=client)
        assert len(list((tmp_path / "scratch").glob("denoised-*"))) == 1
        assert np.allclose(client.compute(found).result(), dg.denoise(bases[:2], signals))


def test_the_signal_keeps_its_type(bases, noisy):
    expected, series = dg.denoise(bases, noisy), pd.Series(noisy, name="level")[::-1]
    pd.testing.assert_series_equal(
        dg.denoise(bases, series), pd.Series(expected, name="level")[::-1]
    )
    frame = dg.denoise(bases, pd.DataFrame({"a": series, "b": -3 * series}))
    assert np.allclose(frame.sort_index()[["a", "b"]], np.outer(expected, [1, -3]))
    assert dg.denoise(bases, series.to_dict()) == dict(enumerate(expected))
    assert dg.denoise(bases, noisy.tolist()) == expected.tolist()
    assert np.array_equal(dg.denoise(bases, dask.array.from_array(noisy)).compute(), expected)


@pytest.mark.parametrize("name", cases.AWKWARD)
def test_awkward_graphs(name):
    bases = dg.tree_wavelets(cases.AWKWARD[name](), n_trees=2)
    signal = np.random.default_rng(0).normal(size=bases.n_nodes)
    assert dg.denoise(bases, signal).sum() == pytest.approx(signal.sum())
    assert np.allclose(dg.denoise(bases, signal, sigma=0), signal)


def test_on_a_cluster_in_several_tasks(bases, noisy, client, monkeypatch):
    signals = noisy[:, None] * np.arange(1, 71)
    expected = dg.denoise(bases, signals)
    monkeypatch.setattr("distgw.denoising.denoise.CELLS_PER_TASK", 1000)
    assert np.allclose(dg.denoise(bases, signals, client=client), expected, rtol=1e-12)


def test_compression(bases, clean, noisy):
    signals = np.column_stack([clean, noisy])
    kept = dg.compress(bases, signals, n_coefficients=40)
    dropped = [np.sort(basis.transform(signals) ** 2, axis=0)[:-40].sum() for basis in bases]
    assert kept.which == np.argmin(dropped) and len(kept.to_frame()) == 80
    assert np.sum((kept.restore() - signals) ** 2) == pytest.approx(min(dropped))
    assert kept.error == pytest.approx(np.sqrt(min(dropped)) / np.linalg.norm(signals))
    assert np.allclose(dg.compress(bases, clean, n_coefficients=250).restore(), clean)


def test_refusals(graph, bases, noisy):
    with pytest.raises(InputError, match="not a Graph"):
        dg.denoise([bases, graph], noisy)
    with pytest.raises(InputError, match="different nodes"):
        dg.denoise([bases, dg.tree_wavelets(cases.path(3))], noisy)
    with pytest.raises(InputError, match="Fill gaps first"):
        dg.compress(bases, np.r_[np.nan, noisy[1:]])
