"""Multiresolution matrix factorization (Kondor, Teneva and Garg), block by block."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask
import numpy as np
from dask.system import CPU_COUNT

from distgw.core import checks
from distgw.core.errors import InputError, option
from distgw.core.urls import absolute
from distgw.factorization.blocks import count_blocks
from distgw.factorization.matrix import LAPLACIANS
from distgw.factorization.result import Factorization
from distgw.factorization.rotations import HIGHEST_FREQUENCY, LEAST_LOSS
from distgw.factorization.rounds import run_stages
from distgw.factorization.sources import Source, as_source
from distgw.factorization.spectrum import null_space_part
from distgw.factorization.stage import Settings, entry_budget
from distgw.graph.labels import keep_labels
from distgw.partitioning.partition import Partition, cutting_bytes
from distgw.runtime import Client, Facts, Footprint, Location, Run, choose_runner
from distgw.runtime.run import run_job
from distgw.runtime.runner import Threads

DROPS = {"loss": LEAST_LOSS, "frequency": HIGHEST_FREQUENCY}
DEFAULT_CORE_SIZE, MAX_ROTATED = 100, 32


def mmf(
    matrix: Any,
    *,
    core_size: int | None = None,
    max_error: float | None = None,
    k: int = 2,
    n_drop: int = 1,
    drop: str = "loss",
    laplacian: str | None = None,
    guide: Any = None,
    partition: Partition | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Factorization:
    """Factorize a graph's Laplacian, or a symmetric matrix as it is, into wavelets and a core.

    Args:
        matrix: A graph; or a symmetric matrix, sparse or dense, in memory or in a `.mtx`, `.npz`,
            `.npy` or Zarr file.
        core_size: Stop when this many indices are left: by default 100, or 1 with `max_error`.
        max_error: Stop before the relative Frobenius error would pass this.
        k: The most indices that one rotation takes in.
        n_drop: How many of them it retires.
        drop: Which it retires: those of least "loss", or of highest "frequency".
        laplacian: A graph's "normalized" (the default) or "combinatorial" Laplacian.
        guide: For a graph, pair indices by "resistance", "tree" or "hyperbolic" distance, or by
            the distance between given coordinates, in place of their loss.
        partition: The first stage's blocks. By default a large matrix is cut here.
    """
    k = checks.whole("k", k, 2, MAX_ROTATED)
    if max_error is not None:
        max_error = checks.number("max_error", max_error, closed=True)
    if core_size is None:
        core_size = DEFAULT_CORE_SIZE if max_error is None else 1
    settings = Settings(
        core_size=checks.whole("core_size", core_size),
        k=k,
        n_drop=checks.whole("n_drop", n_drop, most=k - 1),
        rule=DROPS[checks.choice("drop", drop, DROPS)],
        max_error=math.inf if max_error is None else max_error,
        random_seed=checks.seed(random_seed),
    )
    kind = checks.choice("laplacian", laplacian or "normalized", LAPLACIANS)
    source = as_source(matrix, kind, client)
    if source.graph is None:
        if laplacian is not None or guide is not None:
            raise InputError(
                f"{option('laplacian')} and {option('guide')} need a graph. For an adjacency "
                "matrix, use as_graph."
            )
    elif guide is not None:
        from distgw.factorization.guides import make_guide

        settings = settings._replace(guide=make_guide(source.graph, guide, random_seed, client))
    return factorization_job(source, kind, partition, settings, out, overwrite, client)


def mmf_ensemble(
    matrix: Any,
    *,
    n_reps: int = 8,
    random_seed: int = 0,
    out: Location | None = None,
    client: Client = None,
    **options: Any,
) -> list[Factorization]:
    """Factorize `n_reps` times side by side, with the seeds from `random_seed` up.

    The options are `mmf`'s. `out` is a folder, which gets a store for each seed.
    """
    seeds = range(checks.seed(random_seed), random_seed + checks.whole("n_reps", n_reps))
    runner = choose_runner(client)
    matrix = as_source(matrix, "normalized", runner).graph or matrix  # A file is imported once.

    def factorize(seed: int) -> Factorization:
        store = out and f"{absolute(out)}/seed-{seed}.zarr"
        return mmf(matrix, random_seed=seed, out=store, client=runner, **options)

    n_local = dask.config.get("num_workers", None) or CPU_COUNT
    with ThreadPoolExecutor(n_local if isinstance(runner, Threads) else 32) as drivers:
        return list(drivers.map(factorize, seeds))


def factorization_job(
    source: Source,
    laplacian: str,
    partition: Partition | None,
    settings: Settings,
    out: Location | None,
    overwrite: bool,
    client: Client,
) -> Factorization:
    if partition is not None and not _fits(partition, source):
        raise InputError(
            f"{option('partition')} must be what distgw.partition gave for these very nodes."
        )

    def steps(run: Run) -> Facts:
        if source.graph is not None:
            keep_labels(run, source.graph)
            run.once("null", null_space_part, source.graph, laplacian)
        found = run_stages(run, source, partition, settings)
        n_nodes, norm = found.pop("n_nodes"), found.pop("norm")
        if source.graph is None:
            labels = np.arange(n_nodes) if source.labels is None else source.labels
            run.once("nodes", dict, {"labels": labels})
        return {
            "n_nodes": n_nodes,
            "matrix": "as given" if source.graph is None else f"{laplacian} Laplacian",
            "k": settings.k,
            **found,
            "error": norm and math.sqrt(found["squared_error"]) / norm,
        }

    plan = settings._asdict() | {
        "matrix": source.identity,
        "laplacian": laplacian,
        "partition": partition,
        "guide": settings.guide and settings.guide.plan,
        "max_error": str(settings.max_error),
    }
    footprint = _footprint(source, settings, must_cut=partition is None)
    return run_job(Factorization, plan, steps, footprint, out, overwrite, client)


def _fits(partition: Any, source: Source) -> bool:
    labels = source.labels if source.graph is None else source.graph.nodes
    return isinstance(partition, Partition) and (
        labels is None or np.array_equal(labels, partition.nodes)
    )


def _footprint(source: Source, settings: Settings, must_cut: bool) -> Footprint:
    n_indices = source.graph.n_nodes if source.graph else source.n_entries**0.8
    n_entries = source.n_entries
    if settings.k - settings.n_drop > 1:
        n_entries = min(entry_budget(int(n_entries)), n_indices**2)
    n_blocks = count_blocks(int(source.n_entries))
    rotations = n_indices * 8 * (settings.k + 2) ** 2
    inputs = source.nbytes + (settings.guide.nbytes if settings.guide else 0)
    return Footprint(
        shared=inputs + max(must_cut * cutting_bytes(n_indices, source.n_entries), 2 * rotations),
        task=(48 * n_entries + 600 * n_indices) / n_blocks + 20 * n_indices,
        result=24 * n_entries + 2 * rotations,
    )
