"""Each plan's memory estimate, beside the peak resident size of a process that runs it."""

import ctypes
import gc
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import distgw as dg
from distgw.runtime import worker_cache
from distgw.runtime.runner import Threads

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Reads the peak from /proc.")

N_NODES = 150_000
BUFFERS = 24 << 20
"""Chunks on their way to and from the store, which the allowance for the interpreter covers."""

CALLS = {
    "read_graph": lambda x, **where: dg.read_graph(x.edges, **where),
    "largest_component": lambda x, **where: dg.largest_component(x.graph, **where),
    "partition": lambda x, **where: dg.partition(x.graph, 8, **where),
    "spanning_trees": lambda x, **where: dg.spanning_trees(x.graph, n_trees=8, **where),
    "resistances": lambda x, **where: dg.effective_resistance(x.graph, n_trees=16, **where),
    "distances": lambda x, **where: dg.distances(x.graph, x.some, x.some[::-1], n_draws=4, **where),
    "hyperbolicity": lambda x, **where: dg.hyperbolicity(x.graph, sample_size=8, **where),
    "tree_wavelets": lambda x, **where: dg.tree_wavelets(x.graph, n_trees=4, **where),
    "detect": lambda x, **where: dg.detect(x.bases, x.signal, n_draws=99, **where),
    "denoise": lambda x, client, out: dg.denoise(x.bases, x.signal, client=client),
    "expand": lambda x, **where: dg.expand(x.graph, x.some[:, None], **where),
    "communities": lambda x, **where: dg.communities(x.graph, **where),
    "mmf": lambda x, **where: dg.mmf(x.graph, core_size=300, **where),
    "propagate": lambda x, **where: dg.propagate(x.graph, x.known, **where),
    "embed": lambda x, **where: dg.embed(x.graph, n_epochs=1, **where),
}


class Inputs:
    def __init__(self, folder, n_nodes, has_urls):
        edges = dg.generate.planted(n_nodes, mean_degree=10).to_frame()
        if has_urls:
            edges = "https://example.org/" + 180 * "x" + edges.astype(str)
        self.edges = folder / "edges.csv"
        edges.to_csv(self.edges, index=False)
        self.graph = dg.read_graph(self.edges, out=folder / "graph")
        self.bases = dg.tree_wavelets(self.graph, n_trees=4, out=folder / "bases")
        self.some = self.graph.nodes[:: self.graph.n_nodes // 50].copy()
        self.known = pd.Series(np.arange(len(self.some)) % 3, self.some)
        self.signal = np.random.default_rng(0).normal(size=self.graph.n_nodes)


class Measuring(Threads):
    """Notes the most that was estimated for a round, and the most that the tasks of one took."""

    def __init__(self, scratch):
        worker_cache._entries.clear()
        self.scratch, self.estimate, self.peak, self.idle = scratch, 0, 0, None

    def run(self, work, store, pieces):
        if self.idle is None:
            worker_cache._entries.clear()  # What the client looked up is not a worker's to hold.
            gc.collect()
            pa.default_memory_pool().release_unused()
            ctypes.CDLL(None).malloc_trim(0)
            self.idle = resident("VmRSS")
        Path("/proc/self/clear_refs").write_text("5")
        yield from super().run(work, store, pieces)
        self.estimate = max(self.estimate, work.footprint.shared + work.footprint.task)
        self.peak = max(self.peak, resident("VmHWM") - self.idle)


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(has_urls):
    """A small graph goes first, to load all code."""
    for n_nodes in (3000, N_NODES):
        with tempfile.TemporaryDirectory() as folder, dask.config.set(num_workers=1):
            inputs, found = Inputs(Path(folder), n_nodes, has_urls), {}
            for name, call in CALLS.items():
                call(inputs, client=(runner := Measuring(folder)), out=f"{folder}/{name}")
                found[name] = runner.estimate, runner.peak
    return found


@pytest.fixture(scope="module", params=["integers", "urls"])
def measured(request):
    # As Dask's workers are, the process is told to hand freed memory back at once.
    settings = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    command = [sys.executable, "-m", __name__, request.param]
    return json.loads(subprocess.check_output(command, env=settings))


@pytest.mark.parametrize("name", CALLS)
def test_the_estimate_covers_the_peak(measured, name):
    estimate, peak = measured[name]
    assert peak <= estimate + BUFFERS
    assert (
        estimate <= 8 * peak + BUFFERS
    )  # Some provide for a solver that this graph does not need.


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1] == "urls")))
