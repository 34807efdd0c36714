"""Whether a machine or cluster is ready for a job."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from typing import Any

import pandas as pd
from dask.utils import format_bytes

import distgw
from distgw.core.docstrings import documented
from distgw.core.errors import DistgwError
from distgw.core.urls import absolute, redacted
from distgw.graph.graph import Graph
from distgw.graph.types import GraphLike
from distgw.jobs.dry_run import estimate
from distgw.runtime import Client, Location, choose_runner, plan_of
from distgw.runtime.cluster import Cluster
from distgw.runtime.runner import Runner
from distgw.runtime.status import explain
from distgw.runtime.tasks import versions
from distgw.storage.tree import ZarrTree

MAIN_METHODS = (
    "spanning_trees",
    "effective_resistance",
    "tree_wavelets",
    "mmf",
    "communities",
    "embed",
)

Finding = tuple[str, bool, str]


@documented
def doctor(
    graph: GraphLike | None = None, *, storage: Location | None = None, client: Client = None
) -> pd.DataFrame:
    """Check that a machine or cluster is ready: versions, the kernel cache, storage and memory.

    Parameters
    ----------
    graph : GraphLike, optional
        A graph against which to check the memory of each main method.
    storage : str or path, optional
        A folder or URL that all workers must be able to write and read.
    $client

    Returns
    -------
    DataFrame
        A row for each `check`, with `ok` and a `detail`.

    Examples
    --------
    >>> bool(dg.jobs.doctor(storage="scratch")["ok"].all())
    True
    """
    runner = choose_runner(client)
    findings = list(_software(runner))
    if all(ok for _, ok, _ in findings):  # The other checks run our code on the workers.
        findings += _caches(runner)
        if storage := storage or runner.scratch:
            findings.append(_storage(absolute(storage), runner))
        if graph is not None:
            findings += _memory(distgw.as_graph(graph, client=runner), runner)
    return pd.DataFrame(findings, columns=["check", "ok", "detail"]).set_index("check")


def _software(runner: Runner) -> Iterator[Finding]:
    if not isinstance(runner, Cluster):
        yield "versions", True, ", ".join(map(" ".join, versions().items()))
        return
    threads = runner.client.nthreads()
    yield "workers", bool(threads), f"{len(threads)}, with {sum(threads.values())} threads in all"
    found: Any = runner.client.get_versions(packages=list(versions()))
    others = {"the scheduler": found["scheduler"], **found["workers"]}
    for package in ("python", "distributed", "numpy", "pandas", *versions()):
        ours, *theirs = (_version(each, package) for each in (found["client"], *others.values()))
        odd = [f"{it} on {who}" for who, it in zip(others, theirs, strict=True) if it != ours]
        yield package, not odd, f"{ours} here, but {', '.join(odd)}" if odd else f"{ours} on all"


def _version(found: Any, package: str) -> str:
    version = str(found["packages"].get(package) or "none")
    return ".".join(version.split(".")[:2]) if package == "python" else version


def _caches(runner: Runner) -> Iterator[Finding]:
    for folder, writable, n_kernels in sorted(set(runner.everywhere(_cache).values())):
        detail = f"{n_kernels} kernels in {folder}"
        remedy = f"{folder} cannot be written, so every start compiles. Set NUMBA_CACHE_DIR."
        yield "compile cache", writable, detail if writable else remedy


def _cache() -> tuple[str, bool, int]:
    from distgw.core.compiled import CACHE_FOLDER

    nearest = next(folder for folder in (CACHE_FOLDER, *CACHE_FOLDER.parents) if folder.exists())
    writable = nearest.is_dir() and os.access(nearest, os.W_OK)
    return str(CACHE_FOLDER), writable, len({file.name for file in CACHE_FOLDER.rglob("*.nbi")})


def _storage(url: str, runner: Runner) -> Finding:
    probe = f"_probe-{uuid.uuid4().hex}"
    try:
        runner.call_aside(_leave, url, probe)
        blind = [who for who, seen in runner.everywhere(_sees, url, probe).items() if not seen]
    except DistgwError as error:
        return "storage", False, explain(error)
    finally:
        runner.everywhere(_remove, url, probe)
    if blind:
        return "storage", False, f"{redacted(url)} is not shared with {', '.join(blind)}"
    return "storage", True, f"{redacted(url)} can be written, and is shared"


def _leave(url: str, probe: str) -> None:
    ZarrTree(url).write_document(probe, {})


def _sees(url: str, probe: str) -> bool:
    with contextlib.suppress(DistgwError):
        return ZarrTree(url).document(probe, expected=True) is not None
    return False


def _remove(url: str, probe: str) -> None:
    with contextlib.suppress(DistgwError):
        ZarrTree(url).delete(probe)


def _memory(graph: Graph, runner: Runner) -> Iterator[Finding]:
    limit = runner.memory_limit()
    for name in MAIN_METHODS:
        needed = estimate(plan_of(getattr(distgw, name)), graph.size).footprint.needed()
        detail = f"about {format_bytes(needed)} of {format_bytes(limit)} a process"
        yield f"memory for {name}", needed <= limit, detail
