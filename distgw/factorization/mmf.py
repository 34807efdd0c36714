"""Multiresolution matrix factorization (Kondor, Teneva and Garg), block by block."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, Literal

import dask
import numpy as np
import pandas as pd
from dask.system import CPU_COUNT

from distgw.core import checks
from distgw.core.docstrings import documented
from distgw.core.errors import InputError, option
from distgw.core.options import Between, Count, Given, NonNegative, Seed
from distgw.core.urls import absolute
from distgw.embedding.result import Embedding
from distgw.factorization.guides import Guide, GuideName, guide_bytes, guide_of, guide_plan
from distgw.factorization.matrix import Laplacian
from distgw.factorization.result import Factorization
from distgw.factorization.rotations import DETAIL, HIGHEST_FREQUENCY, LEAST_LOSS
from distgw.factorization.rounds import footprint_of, run_stages
from distgw.factorization.sources import Source, as_source
from distgw.factorization.stage import Settings
from distgw.graph.types import GraphLike
from distgw.partitioning.partition import Partition
from distgw.runtime import (
    Client,
    Facts,
    Footprint,
    Location,
    Plan,
    Run,
    Size,
    choose_runner,
    method,
)
from distgw.runtime.runner import Threads

Drop = Literal["loss", "frequency", "detail"]
DROPS = {"loss": LEAST_LOSS, "frequency": HIGHEST_FREQUENCY, "detail": DETAIL}
DEFAULT_CORE_SIZE, MAX_ROTATED = 100, 32


class MMFPlan(Plan[Factorization]):
    core_size: Count | None
    max_error: NonNegative | None
    k: Annotated[int, Between(2, MAX_ROTATED)]
    n_drop: Count
    drop: Drop
    laplacian: Laplacian | None
    guide: GuideName | Given | None
    partition: Given | None
    random_seed: Seed

    revision = 2

    def check(self) -> None:
        checks.whole("n_drop", self.n_drop, most=self.k - 1)

    @property
    def settings(self) -> Settings:
        return Settings(
            core_size=self.core_size or (DEFAULT_CORE_SIZE if self.max_error is None else 1),
            k=self.k,
            n_drop=self.n_drop,
            rule=DROPS[self.drop],
            max_error=math.inf if self.max_error is None else self.max_error,
            random_seed=self.random_seed,
        )

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        if self.guide is None or isinstance(self.guide, Given):
            return {}
        return {"guide": guide_plan(self.guide, size, self.random_seed)}

    def footprint(self, size: Size) -> Footprint:
        size = size._replace(other_bytes=size.other_bytes + guide_bytes(self.guide, size))
        return footprint_of(size, self.settings, must_cut=self.partition is None)

    def size(self, source: Source, guide: Guide | None, partition: Partition | None) -> Size:
        given = guide.nbytes if guide and isinstance(self.guide, Given) else 0
        return source.size._replace(other_bytes=source.size.other_bytes + given)

    def identity(self, source: Source, guide: Guide | None, partition: Partition | None) -> Facts:
        return self.settings.identity() | {
            "matrix": source.identity,
            "laplacian": self.laplacian or "normalized",
            "partition": partition,
            "guide": guide and guide.identity,
        }

    def rounds(
        self, run: Run, source: Source, guide: Guide | None, partition: Partition | None
    ) -> Facts:
        return run_stages(run, source, partition, self.settings._replace(guide=guide))

    def run(
        self,
        out: Location | None = None,
        overwrite: bool = False,
        client: Client = None,
        **inputs: Any,
    ) -> Factorization:
        """The input `graph` may also be a matrix. `guide` and `partition` are optional."""
        source = as_source(inputs["graph"], self.laplacian or "normalized", client)
        partition, guide = inputs.get("partition"), None
        if source.graph is None and (self.laplacian or self.guide):
            raise InputError(
                f"{option('laplacian')} and {option('guide')} need a graph. For an adjacency "
                "matrix, use as_graph."
            )
        if partition is not None and not _fits(partition, source):
            raise InputError(
                f"{option('partition')} must be what distgw.partition gave for these very nodes."
            )
        if source.graph is not None and self.guide:
            is_given = isinstance(self.guide, Given)
            data = inputs["guide"] if is_given else self.make("guide", source.graph, client)
            guide = guide_of(source.graph, data)
        return super().run(out, overwrite, client, source=source, guide=guide, partition=partition)


@method(MMFPlan)
def mmf(
    matrix: GraphLike,
    *,
    core_size: int | None = None,
    max_error: float | None = None,
    k: int = 2,
    n_drop: int = 1,
    drop: Drop = "loss",
    laplacian: Laplacian | None = None,
    guide: GuideName | Embedding | np.ndarray | pd.DataFrame | None = None,
    partition: Partition | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Factorization:
    """Factorize a graph's Laplacian, or a symmetric matrix as it is, into wavelets and a core.

    Parameters
    ----------
    matrix : GraphLike
        A graph; or a symmetric matrix, sparse or dense, in memory or in a `.mtx`, `.npz`, `.npy`
        or Zarr file.
    core_size : int, optional
        Stop when this many indices are left. The default is 100, or 1 with `max_error`.
    max_error : float, optional
        Stop before the relative Frobenius error would pass this.
    k : int, default 2
        The most indices that one rotation takes in. A higher `k` lowers the error and takes longer.
    n_drop : int, default 1
        How many of them the rotation retires.
    drop : {"loss", "frequency", "detail"}, default "loss"
        Which indices it retires: those that lose the least, or those of the highest frequency.
        "detail" retires only wavelets that are orthogonal to a Laplacian's null vector, or to the
        constants. That raises the error, and keeps the low frequencies in the coarse wavelets.
    laplacian : {"normalized", "combinatorial"}, optional
        Which Laplacian of a graph to factorize. The default is the normalized one.
    guide : {"resistance", "tree", "hyperbolic"}, Embedding or array, optional
        For a graph, pair indices by this distance, or by that between the given coordinates, in
        place of their loss.
    partition : Partition, optional
        The first stage's blocks. By default a large matrix is cut here.
    $random_seed
    $out
    $client

    Returns
    -------
    Factorization
        A wavelet basis that nearly diagonalizes the matrix, and a solver for that matrix.

    Examples
    --------
    >>> f = dg.mmf(dg.generate.torus(8), core_size=10)
    >>> f.core.shape
    (10, 10)
    """
    data: dict[str, Any] = {"guide": guide, "partition": partition}
    plan = MMFPlan(
        core_size, max_error, k, n_drop, drop, laplacian, random_seed=random_seed, **data
    )
    return plan.run(out, overwrite, client, graph=matrix, **data)


@documented
def mmf_ensemble(
    matrix: GraphLike,
    *,
    n_reps: int = 8,
    random_seed: int = 0,
    out: Location | None = None,
    client: Client = None,
    **options: Any,
) -> list[Factorization]:
    """Factorize one matrix several times side by side, with different random seeds.

    Parameters
    ----------
    matrix : GraphLike
        A graph or a symmetric matrix, as for `mmf`.
    n_reps : int, default 8
        The number of factorizations.
    random_seed : int, default 0
        The seed of the first factorization. The others count up from it.
    out : str or path, optional
        A folder, which gets a store for each seed.
    $client
    **options : dict
        Further options of `mmf`.

    Returns
    -------
    list of Factorization
        One for each seed.

    Examples
    --------
    >>> len(dg.mmf_ensemble(dg.generate.torus(8), n_reps=2, core_size=10))
    2
    """
    seeds = range(checks.seed(random_seed), random_seed + checks.whole("n_reps", n_reps))
    runner = choose_runner(client)
    matrix = as_source(matrix, "normalized", runner).graph or matrix  # A file is imported once.

    def factorize(seed: int) -> Factorization:
        store = out and f"{absolute(out)}/seed-{seed}.zarr"
        return mmf(matrix, random_seed=seed, out=store, client=runner, **options)

    n_local = dask.config.get("num_workers", None) or CPU_COUNT
    with ThreadPoolExecutor(n_local if isinstance(runner, Threads) else 32) as callers:
        return list(callers.map(factorize, seeds))


def _fits(partition: Any, source: Source) -> bool:
    if not isinstance(partition, Partition):
        return False
    if source.graph is not None:
        return partition.has_nodes_of(source.graph)
    return source.labels is None or np.array_equal(source.labels, partition.nodes)
