"""Filling the kernel cache ahead of the first real call."""

import os
import platform
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import distgw
from distgw.core.docstrings import documented
from distgw.runtime import Client, Facts, choose_runner
from distgw.runtime.runner import Threads


@documented
def compile(*, client: Client = None) -> pd.DataFrame:
    """Compile the kernels of every main method, here or on each machine of a cluster.

    Kernels otherwise compile when they are first used. They are cached for each user, release and
    kind of processor.

    Parameters
    ----------
    $client

    Returns
    -------
    DataFrame
        For each `process` that compiled, the `seconds` that it took.

    Examples
    --------
    >>> dg.jobs.compile().index.tolist()
    ['this process']
    """
    runner = choose_runner(client)
    # Workers on one machine share a cache, so one of them compiles for all.
    chosen = dict(runner.everywhere(_process).values())
    seconds = runner.everywhere(_compile_if_among, [*chosen.items()])
    return pd.Series(seconds, name="seconds").dropna().rename_axis("process").to_frame()


def _process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _compile_if_among(chosen: list[tuple[str, int]]) -> float | None:
    if _process() not in chosen:
        return None
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        _use_every_method(Path(folder))
    return time.perf_counter() - began


def _use_every_method(folder: Path) -> None:
    """Numba compiles for the types that it is called with, so we make ordinary calls."""
    here: Facts = {"client": Threads()}
    plain = distgw.generate.planted(600, **here)
    edges = plain.to_frame()
    edges["weight"] = 1 + np.arange(len(edges)) % 7
    distgw.export(edges.assign(source="n" + edges["source"].astype(str)), folder / "text.csv")
    distgw.export(edges, folder / "numbers.csv")
    distgw.read_graph(folder / "text.csv", merge="sum", **here)
    stiff = distgw.as_graph(edges.assign(weight=100.0 ** edges["weight"]), **here)
    distgw.currents(stiff, [0], [1], **here)
    distgw.effective_resistance(stiff, n_trees=8, **here)
    distgw.propagate(stiff, {0: "a", 1: "b"}, **here)
    for graph in (plain, distgw.read_graph(folder / "numbers.csv", **here)):
        nodes, seeds = graph.nodes, [graph.nodes[:3]]
        signal = np.sin(np.arange(graph.n_nodes)) + 5 * np.isin(
            nodes, plain.stored_sets("truth")[0]
        )
        bases = distgw.tree_wavelets(graph, n_trees=4, **here)
        distgw.detect(bases, signal, **here)
        distgw.detect(bases, np.ones(graph.n_nodes), population=1, **here)
        distgw.detect(bases, np.outer(signal, [1, -1, 2, 0]), window=2, **here)
        distgw.detect(bases, np.ones((graph.n_nodes, 4)), population=1, window=2, **here)
        distgw.denoise(bases, np.where(signal > -0.9, signal, np.nan), **here)
        distgw.effective_resistance(graph, n_trees=8, **here)
        distgw.currents(graph, nodes[:1], nodes[1:2], **here)
        distgw.electrical_closeness(graph, rtol=0.5, **here)
        distgw.sparsify(graph, n_edges=2 * graph.n_nodes, **here)
        distgw.distances(graph, nodes[0], nodes[1:], **here)
        distgw.expand(graph, seeds, **here)
        distgw.expand(graph, seeds, method="ppr", **here)
        distgw.communities(graph, **here)
        distgw.partition(graph, 2, **here)
        distgw.largest_component(graph, **here)
        factorization = distgw.mmf(graph, **here)
        factorization.solve(signal, shift=1)
        factorization.apply(np.exp, signal)
        distgw.spectral_wavelets(graph, **here).transform(signal, **here)
        distgw.embed(graph, n_epochs=1, **here)
        distgw.propagate(graph, {nodes[0]: "a", nodes[1]: "b"}, **here)
