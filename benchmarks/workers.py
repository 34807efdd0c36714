"""Two workers against one, and a local cluster against plain threads."""

import tempfile
from functools import partial

import numpy as np
from distributed import Client

import distgw as dg
from benchmarks.harness import lfr_million, table, threads, timed
from distgw.runtime.local import loopback_cluster
from distgw.runtime.runner import Threads

SEEDS = np.random.default_rng(0).integers(10**6, size=(16_000, 1))
WORK = {
    "128 trees": partial(dg.spanning_trees, n_trees=128),
    "resistances, 64 trees": partial(dg.effective_resistance, n_trees=64),
    "16,000 PageRank expansions": partial(dg.expand, seed_sets=SEEDS, method="ppr"),
    "4,000 of them": partial(dg.expand, seed_sets=SEEDS[:4000], method="ppr"),
}


def least_times(work, clients, n_turns=3):
    """The clients take turns of two runs, so that a slow spell does not fall on one alone."""
    runs = [[timed(partial(work, client=client), 2) for client in clients] for _ in range(n_turns)]
    assert all(result.summary == runs[0][0][0].summary for run in runs for result, _ in run)
    return np.min([[seconds for _, seconds in run] for run in runs], axis=0)


@table
def scaling():
    """Seconds on LFR-1M, from store to store. Targets: 1.7 times, and within 15% of threads."""
    with (
        tempfile.TemporaryDirectory() as folder,
        threads(2),
        loopback_cluster(1) as small,
        loopback_cluster(2) as large,
        Client(small, set_as_default=False) as one_worker,
        Client(large, set_as_default=False) as two_workers,
    ):
        graph = dg.read_graph(lfr_million()[0], out=f"{folder}/g.zarr")
        for name, work in WORK.items():
            job = partial(work, graph, out=f"{folder}/out.zarr", overwrite=True)
            local, one, two = least_times(job, [Threads(), one_worker, two_workers])
            yield {
                "work": name,
                "1 worker": one,
                "2 workers": two,
                "speed-up": one / two,
                "2 threads": local,
                "cluster / threads": two / local,
            }
