"""Graphs from files."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from distgw.core.errors import InputError
from distgw.core.urls import absolute
from distgw.graph.build import assemble
from distgw.graph.build.assemble import Merge
from distgw.graph.graph import Graph
from distgw.io.columns import Column, WeightOption
from distgw.io.files import File, find_files
from distgw.io.formats.dispatch import build_graph, shared_format
from distgw.io.text.dialects import ReadOptions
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
from distgw.runtime.result import open_result
from distgw.storage.access import is_store

BYTES_PER_EDGE, COMPRESSED_BYTES_PER_EDGE = 12, 4
"""Low guesses, to tell a file's edges from its size before it is read."""


Format = Literal["edges", "parquet", "mtx", "metis", "npz", "mat", "gml", "graphml", "pajek", "gt"]


class ReadPlan(Plan[Graph]):
    format: Format | None
    weight: WeightOption
    merge: Merge | None
    header: bool | None
    columns: Sequence[Column] | None
    encoding: str | None
    decimal: Literal[".", ","] | None

    def size(self, files: Sequence[File], **inputs: Any) -> Size:
        return size_of_files(files)

    def footprint(self, size: Size) -> Footprint:
        return assemble.footprint(size)

    def identity(self, files: Sequence[File], kind: str) -> Facts:
        return vars(self) | {"files": [file.version for file in files], "format": kind}

    def rounds(self, run: Run, files: Sequence[File], kind: str) -> Facts:
        options = ReadOptions(self.weight, self.header, self.columns, self.encoding, self.decimal)
        return build_graph(run, files, kind, options, self.merge)


@method(ReadPlan)
def read_graph(
    source: Location | Sequence[Location],
    *,
    format: Format | None = None,
    weight: WeightOption = None,
    merge: Merge | None = None,
    header: bool | None = None,
    columns: Sequence[Column] | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Read a graph from files, plain or compressed.

    Loops are dropped and repeated edges are merged. The graph's `summary` accounts for every line.

    Parameters
    ----------
    source : str or path, or a list of them
        Paths, URLs, globs or folders; or one store of a graph.
    format : str, optional
        "edges", "parquet", "mtx", "metis", "npz", "mat", "gml", "graphml", "pajek" or "gt". By
        default the file's first bytes decide, or else its name.
    weight : str, int or bool, optional
        The weight column or attribute, by name or position from 0, or False for none. By default
        one named "weight" is used, and an unnamed third column is refused.
    merge : {"sum", "mean", "max", "min"}, optional
        How to combine repeats that differ in weight. Without weights, "sum" counts the repeats.
    header : bool, optional
        Whether the first row names the columns. By default this is judged from the file.
    columns : pair of str or int, optional
        The two node columns, by name or position.
    encoding : str, optional
        The text encoding, if it is neither UTF-8 nor given by a byte-order mark.
    decimal : {".", ","}, optional
        The decimal mark of the weights, where the file leaves it open.
    $out
    $client

    Returns
    -------
    Graph

    Examples
    --------
    >>> dg.export(dg.generate.torus(4), "edges.csv")
    >>> dg.read_graph("edges.csv").n_edges
    32
    """
    plan = ReadPlan(format, weight, merge, header, columns, encoding, decimal)
    locations: list[Any] = list(source) if isinstance(source, list | tuple | Iterator) else [source]
    if not locations or not all(isinstance(each, str | os.PathLike) for each in locations):
        raise InputError("read_graph takes paths or URLs. For objects in memory, use as_graph.")
    urls = [absolute(location) for location in locations]
    runner = choose_runner(client)
    if len(urls) == 1 and runner.call(is_store, urls[0]):
        if out is not None or any(value is not None for value in vars(plan).values()):
            raise InputError("The source is a store already. Use it as it is, without options.")
        return open_result(urls[0], _expect_graph, client)
    files = runner.call(find_files, urls)
    kind: str = format or runner.call(shared_format, files)
    return plan.run(out, overwrite, runner, files=files, kind=kind)


def size_of_files(files: Sequence[File]) -> Size:
    """A guess at the size of the graph in some files, before they are read."""
    n_edges = sum(
        file.size // (COMPRESSED_BYTES_PER_EDGE if file.compression else BYTES_PER_EDGE)
        for file in files
    )
    return Size(int(n_edges**0.85) + 1, n_edges)


def _expect_graph(kind: str) -> type[Graph]:
    if kind != Graph.__name__:
        raise InputError(f"A graph is needed here, and this store holds {kind}.")
    return Graph
