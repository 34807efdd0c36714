"""Loads a dataset, and checks it before its store can be opened."""

from collections.abc import Sequence
from pathlib import Path

import dask

from distgw.core.errors import InputError
from distgw.core.urls import absolute
from distgw.datasets.catalog import lookup
from distgw.datasets.fetching import fetch
from distgw.graph.build import assemble
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult
from distgw.io.files import File, find_files, is_web
from distgw.io.formats.dispatch import build_graph, shared_format
from distgw.io.node_sets import as_communities
from distgw.io.node_tables import read_node_table
from distgw.io.text.dialects import ReadOptions
from distgw.runtime import (
    Client,
    Facts,
    Footprint,
    Location,
    Part,
    Plan,
    Run,
    Size,
    Store,
    choose_runner,
    method,
)
from distgw.storage.store import Header


class DatasetPlan(Plan[Graph]):
    name: str

    def check(self) -> None:
        lookup(self.name)
        self.fill(name=self.name.lower())

    def result_size(self, size: Size) -> Size:
        return Size(lookup(self.name).n_nodes, lookup(self.name).n_records)

    def footprint(self, size: Size) -> Footprint:
        return assemble.footprint(self.result_size(size))

    def identity(self, files: Sequence[File]) -> Facts:
        return {"dataset": self.name, "files": [file.version for file in files]}

    def rounds(self, run: Run, files: Sequence[File]) -> Facts:
        dataset, (edges, truth) = lookup(self.name), files
        kind = run.runner.call(shared_format, [edges])
        summary = build_graph(run, [edges], kind, ReadOptions(), None)
        n_records = sum(summary[key] for key in ("n_edges", "repeats_merged", "loops_dropped"))
        _check(edges.name, "nodes", summary["n_nodes"], dataset.n_nodes)
        _check(edges.name, "edges", n_records, dataset.n_records)
        found = run.once("truth", _read_truth, run.store, summary, dataset.attribute, truth.url)
        _check(truth.name, "communities", found["n_communities"], dataset.n_communities)
        return summary | found | {"dataset": self.name, "citation": dataset.citation}


@method(DatasetPlan)
def load(
    name: str,
    *,
    mirror: Location | None = None,
    cache: Location | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Download a public graph with its true communities, and check it against published counts.

    Parameters
    ----------
    name : str
        One of `names()`.
    mirror : str or path, optional
        A web address or folder that stands in for the publisher. The default is the Dask setting
        `distgw.datasets.mirror`.
    cache : str or path, optional
        The folder for downloads, which on a cluster the workers must share. The default is the
        setting `distgw.datasets.cache`, or else the user's cache folder.
    $out
    $client

    Returns
    -------
    Graph
        The graph, whose `truth` holds the communities.

    Examples
    --------
    >>> "com-dblp" in dg.datasets.names()
    True
    >>> graph = dg.datasets.load("com-dblp", out="dblp.zarr")  # doctest: +SKIP
    """
    plan, runner = DatasetPlan(name), choose_runner(client)
    dataset, name = lookup(name), plan.name
    source, folder = _setting("mirror", mirror), _setting("cache", cache)
    urls = [runner.call(fetch, url, name, source, folder) for url in (dataset.graph, dataset.truth)]
    try:
        return plan.run(out, overwrite, runner, files=runner.call(find_files, urls))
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
