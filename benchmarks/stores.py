"""What it costs to make a store safe against power cuts."""

import tempfile
import time
from unittest import mock

import distgw as dg
from benchmarks.harness import table
from benchmarks.orkut import N_NODES
from distgw.storage.tree import ZarrTree


@table
def flushing():
    """The share of a call that goes to flushing its result, on a graph of Orkut's size."""
    flush, spent = ZarrTree.flush, []

    def timed_flush(tree, path):
        began = time.perf_counter()
        flush(tree, path)
        spent.append(time.perf_counter() - began)

    def measured(function, *args, **options):
        spent.clear()
        began, out = time.perf_counter(), f"{folder}/{function.__name__}.zarr"
        function(*args, **options, out=out)
        seconds, size = time.perf_counter() - began, ZarrTree(out).nbytes() / 1e9
        return {
            "call": function.__name__,
            "GB": size,
            "s": seconds,
            "of which flushing": sum(spent),
        }

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(ZarrTree, "flush", timed_flush):
        yield measured(dg.generate.planted, N_NODES, mean_degree=76)
        graph = dg.open(f"{folder}/planted.zarr")
        yield measured(dg.tree_wavelets, graph, n_trees=8)
        yield measured(dg.effective_resistance, graph, n_trees=8)
