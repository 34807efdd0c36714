"""Each method's memory estimate beside the peak of the worker that runs it."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import dask
import numpy as np
import psutil
from distributed import Client

import distgw as dg
from benchmarks.breadth import GRAPHS, inputs_for
from benchmarks.harness import load, table
from distgw.runtime.cluster import Cluster
from distgw.runtime.local import loopback_cluster


class Watching(Cluster):
    """Notes the estimate of each plan that has begun. By then the workers have made way for it."""

    def __init__(self, client):
        super().__init__(client)
        self.estimates = []

    def run(self, work, store, pieces):
        self.estimates.append(work.footprint.needed())
        return super().run(work, store, pieces)


def peak_during(call, runner, worker):
    with ThreadPoolExecutor(1) as pool:
        future, peak = pool.submit(call), 0
        while not wait([future], 0.01).done:
            peak = max(peak, worker.memory_info().rss * bool(runner.estimates))
    return future.result(), peak


def rows_for(edges, client):
    """One worker runs every method in turn, as in a job file."""
    worker, rows = psutil.Process(*client.run(os.getpid).values()), []

    def measure(name, function, *args, **options):
        runner = Watching(client)
        result, peak = peak_during(
            partial(function, *args, **options, client=runner), runner, worker
        )
        estimate = max(runner.estimates)
        rows.append({"call": name, "peak GB": peak / 1e9, "estimate / peak": estimate / peak})
        return result

    graph = measure("import", dg.read_graph, edges)
    some, signal, known = inputs_for(graph)
    measure("partition", dg.partition, graph, 32)
    measure("effective_resistance", dg.effective_resistance, graph, n_trees=32)
    measure("spanning_trees", dg.spanning_trees, graph, n_trees=8)
    measure("distances", dg.distances, graph, some[:100], some[100:], n_draws=8)
    bases = measure("tree_wavelets", dg.tree_wavelets, graph)
    measure("detect", dg.detect, bases, signal + 3 * np.isin(graph.nodes, some))
    measure("denoise", dg.denoise, bases, signal)
    measure("expand", dg.expand, graph, some[:, None])
    measure("mmf", dg.mmf, graph, core_size=1000)
    measure("communities", dg.communities, graph)
    measure("propagate", dg.propagate, graph, known)
    measure("embed", dg.embed, graph, n_epochs=1)
    return rows


@table
def estimates(names=("LFR-1M", "grid", "cnr-2000", "text")):
    """The target for each ratio is from 1 to 2."""
    for name in names:
        with (
            tempfile.TemporaryDirectory() as folder,
            dask.config.set({"distgw.scratch": folder}),
            loopback_cluster(1) as cluster,
        ):
            dg.export(GRAPHS[name]() if name in GRAPHS else load(name), f"{folder}/edges.csv")
            with Client(cluster) as client:
                yield from (
                    {"graph": name} | row for row in rows_for(f"{folder}/edges.csv", client)
                )
