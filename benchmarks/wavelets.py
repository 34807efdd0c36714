"""Building tree wavelets, transforming with them, and denoising."""

import tempfile

import numpy as np
import pygsp
from scipy.sparse import eye_array
from scipy.sparse.csgraph import dijkstra, laplacian
from scipy.sparse.linalg import spsolve

import distgw as dg
from benchmarks.harness import load, table, timed
from benchmarks.trees import peer_trees

GRAPHS = ["com-Amazon", "com-DBLP", "LFR-1M", "grid"]


def check_round_trip(basis):
    signal = np.random.default_rng(0).normal(size=len(basis))
    coefficients = basis.transform(signal)
    assert np.isclose(coefficients @ coefficients, signal @ signal)
    assert np.abs(basis.inverse(coefficients) - signal).max() < 1e-10


@table
def tree_and_basis(names=GRAPHS):
    """A tree and its basis, with the graph's preparation, against NetworKit's tree alone."""
    dg.tree_wavelets(dg.generate.torus(30), n_trees=1)
    for name in names:
        graph = load(name)
        bases, seconds = timed(lambda graph=graph: dg.tree_wavelets(graph))
        check_round_trip(bases[-1])
        _, n_drawn, peer_seconds = peer_trees(graph, 8)
        ours, theirs = seconds / len(bases), peer_seconds / n_drawn
        yield {
            "graph": name,
            "distgw (s)": ours,
            "NetworKit (s)": theirs,
            "ratio": theirs / ours,
            "target": 1,
        }


@table
def transform(names=GRAPHS):
    """The transform of 32 signals, against SciPy's product with the basis as a sparse matrix."""
    for name in names:
        (basis,) = dg.tree_wavelets(load(name), n_trees=1)
        matrix, signals = basis.to_scipy(), np.random.default_rng(0).normal(size=(len(basis), 32))
        found, ours = timed(lambda b=basis, y=signals: b.transform(y), repeats=3)
        expected, theirs = timed(lambda m=matrix, y=signals: m @ y, repeats=3)
        assert np.abs(found - expected).max() < 1e-10
        yield {
            "graph": name,
            "distgw (s)": ours,
            "SciPy (s)": theirs,
            "ratio": theirs / ours,
            "target": 3,
        }


@table
def stored_bases(n_nodes=3_072_441, mean_degree=76):
    """32 bases of a planted graph of Orkut's size, from a store to a store."""
    dg.tree_wavelets(dg.generate.torus(30), n_trees=1)
    with tempfile.TemporaryDirectory() as folder:
        dg.generate.planted(n_nodes, mean_degree=mean_degree, out=f"{folder}/graph.zarr")
        bases, seconds = timed(
            lambda: dg.tree_wavelets(f"{folder}/graph.zarr", out=f"{folder}/bases.zarr")
        )
        check_round_trip(bases[-1])
    yield {"nodes": n_nodes, "seconds": seconds, "target on two threads": 40}


def piecewise_constant(adjacency, n_pieces, random):
    """A standard Gaussian value on each cell around random centres."""
    centres = random.choice(adjacency.shape[0], n_pieces, replace=False)
    return random.normal(size=n_pieces)[dijkstra(adjacency, indices=centres).argmin(axis=0)]


@table
def denoising(names=("minnesota/edges.csv", "water/Net6.edges.csv")):
    """RMS error on ten piecewise-constant signals, against PyGSP's Tikhonov filter.

    "Best" is the setting that the true signal favours: of 25 strengths for Tikhonov, and of 5
    multiples of the noise level for us. The ratio is Tikhonov's best over our default.
    """
    random = np.random.default_rng(0)
    for name in names:
        graph = load(name)
        bases, adjacency = dg.tree_wavelets(graph), graph.to_scipy()
        peer = pygsp.graphs.Graph(adjacency)
        peer.compute_fourier_basis()
        for n_pieces in (5, 20, 80):
            clean = np.column_stack(
                [piecewise_constant(adjacency, n_pieces, random) for _ in range(10)]
            )
            for sigma in (0.25, 0.5, 1, 2):
                errors = denoising_errors(bases, peer, clean, sigma, random)
                yield {"graph": name, "pieces": n_pieces, "sigma": sigma, **errors, "target": 1}


def denoising_errors(bases, peer, clean, sigma, random):
    def error(estimate):
        return rms(estimate - clean)

    def tikhonov(strength):
        kernel = pygsp.filters.Filter(peer, lambda frequency: 1 / (1 + strength * frequency))
        return kernel.filter(noisy, method="exact")

    noisy = clean + sigma * random.normal(size=clean.shape)
    default = error(dg.denoise(bases, noisy))
    tuned = [error(dg.denoise(bases, noisy, sigma=k * sigma)) for k in (0.8, 0.9, 1, 1.1, 1.2)]
    theirs = min(error(tikhonov(strength)) for strength in np.geomspace(0.03, 300, 25))
    return {
        "default": default,
        "best": min(tuned),
        "Tikhonov's best": theirs,
        "ratio": theirs / default,
    }


@table
def tied_and_missing(names=("minnesota/edges.csv", "water/Net6.edges.csv"), n_signals=10):
    """RMS error on signals of 20 pieces, for readings that are tied and for readings with gaps.

    The peer for ties is `denoise` with the true sigma, and for gaps harmonic interpolation.
    """
    random = np.random.default_rng(0)
    for name in names:
        graph = load(name)
        bases, adjacency = dg.tree_wavelets(graph), graph.to_scipy()
        clean = np.column_stack(
            [piecewise_constant(adjacency, 20, random) for _ in range(n_signals)]
        )
        noise, means = random.normal(size=clean.shape), np.exp(clean / 2)
        tied = {
            "rounded, sigma 0.3": (clean, np.round(clean + 0.3 * noise)),
            "counts near 1": (means, random.poisson(means)),
            "5% ones": (means / 20, 1.0 * (random.random(clean.shape) < means / 20)),
        }
        for kind, (truth, readings) in tied.items():
            told = dg.denoise(bases, readings, sigma=rms(readings - truth))
            yield {"graph": name, "readings": kind, **compared(bases, readings, told, truth, 1.15)}
        gaps = random.random(len(clean)) < 0.9
        for sigma in (0, 0.3):
            readings = np.where(gaps[:, None], np.nan, clean + sigma * noise)
            errors = compared(bases, readings, harmonic(adjacency, readings, gaps), clean, 1)
            yield {"graph": name, "readings": f"90% gaps, sigma {sigma}", **errors}


def rms(values):
    return np.sqrt(np.mean(values**2))


def compared(bases, readings, peer, truth, target):
    ours, theirs = rms(dg.denoise(bases, readings) - truth), rms(peer - truth)
    return {"default": ours, "peer": theirs, "ratio": ours / theirs, "target": target}


def harmonic(adjacency, readings, gaps):
    """The small shift gives 0 to a component without readings."""
    rows, filled = laplacian(adjacency).tocsr()[gaps], readings.copy()
    inner = rows[:, gaps] + 1e-9 * eye_array(gaps.sum())
    filled[gaps] = spsolve(inner.tocsc(), -rows[:, ~gaps] @ readings[~gaps])
    return filled
