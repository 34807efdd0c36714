"""Two workers against one, and a local cluster against plain threads."""

import functools
import tempfile

import numpy as np
from distributed import Client

import distgw as dg
from benchmarks.harness import lfr_million, table, threads, timed
from distgw.runtime.local import loopback_cluster

SEEDS = np.random.default_rng(0).integers(10**6, size=(4000, 1))
WORK = {
    "128 trees": functools.partial(dg.spanning_trees, n_trees=128),
    "resistances, 64 trees": functools.partial(dg.effective_resistance, n_trees=64),
    "4,000 PageRank expansions": functools.partial(dg.expand, seed_sets=SEEDS, method="ppr"),
}


def run_all(folder):
    """Each job's time from store to store, the lesser of two, and its summary."""
    graph, results = dg.open(f"{folder}/g.zarr"), {}
    for name, work in WORK.items():
        run = functools.partial(work, graph, out=f"{folder}/out.zarr", overwrite=True)
        result, seconds = timed(run, 2)
        results[name] = seconds, dict(result.summary)
    return results


@table
def scaling():
    """Seconds on LFR-1M. Targets: 1.7 times, and a cluster within 15% of threads."""
    with tempfile.TemporaryDirectory() as folder:
        dg.read_graph(lfr_million()[0], out=f"{folder}/g.zarr")
        with threads(2):
            runs = [run_all(folder)]
        for n_workers in (1, 2):
            with loopback_cluster(n_workers) as cluster, Client(cluster):
                runs.append(run_all(folder))
    for name in WORK:
        (local, one, two), summaries = zip(*(run[name] for run in runs), strict=True)
        assert summaries[0] == summaries[1] == summaries[2]
        yield {
            "work": name,
            "1 worker": one,
            "2 workers": two,
            "speed-up": one / two,
            "2 threads": local,
            "cluster / threads": two / local,
        }
