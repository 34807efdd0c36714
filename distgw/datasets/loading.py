"""Loads a dataset, and checks it before its store can be opened."""

from pathlib import Path

import dask

from distgw.core.errors import InputError
from distgw.core.urls import absolute
from distgw.datasets.catalog import Dataset, lookup
from distgw.datasets.fetching import fetch
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult
from distgw.io.files import find_files, is_web
from distgw.io.formats.dispatch import build_graph, shared_format
from distgw.io.node_sets import as_communities
from distgw.io.node_tables import read_node_table
from distgw.io.read import footprint_of
from distgw.io.text.dialects import ReadOptions
from distgw.runtime import Client, Facts, Location, Part, Run, Store, choose_runner
from distgw.runtime.run import run_job
from distgw.storage.store import Header


def load(
    name: str,
    *,
    mirror: Location | None = None,
    cache: Location | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """A public graph with its `truth`, downloaded once and checked against its published counts.

    Args:
        name: One of `names()`.
        mirror: A web address or folder that stands in for the publisher. By default, the Dask
            setting `distgw.datasets.mirror`.
        cache: The folder for downloads, which on a cluster the workers must share. By default, the
            setting `distgw.datasets.cache`, or else the user's cache folder.
    """
    dataset, name, runner = lookup(name), name.lower(), choose_runner(client)
    source, folder = _setting("mirror", mirror), _setting("cache", cache)
    urls = [runner.call(fetch, url, name, source, folder) for url in (dataset.graph, dataset.truth)]
    try:
        return _import(name, dataset, urls, out, overwrite, runner)
    except InputError as error:
        if source and not is_web(source):
            raise
        runner.call(_discard, urls)
        raise InputError(
            f"{error} The download is discarded, so the next call repeats it."
        ) from None


def _setting(name: str, given: Location | None) -> str | None:
    location = given or dask.config.get(f"distgw.datasets.{name}", None)
    return absolute(location) if location else None


def _import(
    name: str,
    dataset: Dataset,
    urls: list[str],
    out: Location | None,
    overwrite: bool,
    client: Client,
) -> Graph:
    runner = choose_runner(client)
    edges, truth = runner.call(find_files, urls)
    kind = runner.call(shared_format, [edges])

    def steps(run: Run) -> Facts:
        summary = build_graph(run, [edges], kind, ReadOptions(), None)
        n_records = sum(summary[key] for key in ("n_edges", "repeats_merged", "loops_dropped"))
        _check(edges.name, "nodes", summary["n_nodes"], dataset.n_nodes)
        _check(edges.name, "edges", n_records, dataset.n_records)
        found = run.once("truth", _read_truth, run.store, summary, dataset.attribute, truth.url)
        _check(truth.name, "communities", found["n_communities"], dataset.n_communities)
        return summary | found | {"dataset": name, "citation": dataset.citation}

    plan = {"dataset": name, "files": [edges.version, truth.version]}
    return run_job(Graph, plan, steps, footprint_of([edges]), out, overwrite, runner)


def _read_truth(store: Store, summary: Facts, attribute: str | None, url: str) -> Part:
    nodes = NodeResult(store, Header({}, summary, {}))
    truth = as_communities(nodes, read_node_table(nodes, url).get(attribute) if attribute else url)
    offsets, members = truth.positions
    return {"offsets": offsets, "members": members, "n_communities": len(truth)}


def _check(file_name: str, what: str, found: int, published: int | None) -> None:
    if published not in (None, found):
        raise InputError(f"{file_name} has {found:,} {what}, and the published one {published:,}.")


def _discard(paths: list[str]) -> None:
    for path in paths:
        Path(path).unlink(missing_ok=True)
