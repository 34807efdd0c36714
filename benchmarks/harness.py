"""Timing, thread counts and the graphs that the benchmarks share."""

import contextlib
import os
import time
from pathlib import Path

import dask
import networkit as nk
import numpy as np
from threadpoolctl import threadpool_limits

import distgw as dg

INPUTS = Path(os.environ.get("DISTGW_BENCHMARK_INPUTS", Path(__file__).parent / ".inputs"))
TABLES = {}

FILES = {
    "com-Amazon": "com-amazon/out.com-amazon.gz",
    "com-DBLP": "com-dblp/com-dblp.ungraph.txt.gz",
}


def table(function):
    """Register a function that yields a dictionary for each row, and checks the answers."""
    TABLES[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = function
    return function


@contextlib.contextmanager
def threads(count):
    nk.setNumberOfThreads(count)
    with dask.config.set(num_workers=count), threadpool_limits(count):
        yield


def timed(call, repeats=1):
    """What `call` returns, and its least time in seconds."""
    times = []
    for _ in range(repeats):
        value = None  # Frees the last result, and with it whatever it had cached.
        start = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - start)
    return value, min(times)


def data(name):
    """A file in the folder of real graphs."""
    if "DISTGW_DATA" not in os.environ:
        raise SystemExit("Set DISTGW_DATA to the folder of real graphs: see docs/benchmarks.md.")
    return Path(os.environ["DISTGW_DATA"], name)


def load(name):
    """A named graph, in memory, with nothing prepared from it yet."""
    if name == "grid":
        ids = np.arange(10**6).reshape(1000, 1000)
        pairs = [np.stack([rows[:-1], rows[1:]], axis=-1).reshape(-1, 2) for rows in (ids, ids.T)]
        return dg.as_graph(np.vstack(pairs))
    return dg.read_graph(lfr_million()[0] if name == "LFR-1M" else data(FILES.get(name, name)))


def lfr(n_nodes, degrees, sizes, mixing, seed=1):
    """An LFR graph as an edge list, and each node's community.

    `degrees` is (mean, most, exponent) and `sizes` is (least, most, exponent).
    """
    stem = INPUTS / "-".join(map(str, ["lfr", n_nodes, *degrees, *sizes, mixing, seed]))
    edges, truth = Path(f"{stem}.txt"), Path(f"{stem}.npy")
    if not truth.exists():
        INPUTS.mkdir(exist_ok=True)
        nk.setSeed(seed, False)
        generator = nk.generators.LFRGenerator(n_nodes)
        generator.generatePowerlawDegreeSequence(*degrees[:2], -degrees[2])
        generator.generatePowerlawCommunitySizeSequence(*sizes[:2], -sizes[2])
        generator.setMu(mixing)
        nk.writeGraph(generator.generate(), str(edges), nk.Format.EdgeListTabZero)
        np.save(truth, generator.getPartition().getVector())
    return edges, np.load(truth)


def lfr_million():
    return lfr(10**6, (20, 500, 2.5), (30, 1000, 1.5), 0.3)


def to_networkit(graph):
    """The same unweighted graph, with positions as ids."""
    arcs = graph.to_scipy().tocoo()
    once = arcs.row < arcs.col
    peer = nk.Graph(graph.n_nodes)
    peer.addEdges((arcs.row[once].astype(np.uint64), arcs.col[once].astype(np.uint64)))
    peer.indexEdges()
    return peer
