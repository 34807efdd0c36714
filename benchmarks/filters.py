"""Spectral wavelet filter banks beside PyGSP."""

import numpy as np
import pygsp

import distgw as dg
from benchmarks.harness import load, table, timed


@table
def filter_bank(names=("com-DBLP", "grid")):
    """16 signals, 6 scales, order 30. Our time includes designing the bank."""
    dg.spectral_wavelets([(0, 1)]).transform(np.ones((2, 16)))  # Compiles.
    for name in names:
        yield {"graph": name, **_compare(load(name)), "target": 4 if name == "com-DBLP" else None}


def _compare(graph):
    signals = np.random.default_rng(0).normal(size=(graph.n_nodes, 16))
    peer = pygsp.graphs.Graph(graph.to_scipy(), lap_type="normalized")
    peer.estimate_lmax(method="bounds")
    theirs, their_time = timed(lambda: pygsp.filters.MexicanHat(peer, 6).filter(signals, order=30))
    ours, our_time = timed(lambda: dg.spectral_wavelets(graph).transform(signals), repeats=2)
    np.testing.assert_allclose(ours, np.moveaxis(theirs, 2, 0), atol=1e-9)
    return {"distgw s": our_time, "PyGSP s": their_time, "ratio": their_time / our_time}
