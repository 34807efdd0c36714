"""Graphs from files."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from distgw.core import checks
from distgw.core.errors import InputError
from distgw.core.urls import absolute
from distgw.graph.build import assemble
from distgw.graph.graph import Graph
from distgw.io.columns import Column, WeightOption
from distgw.io.files import File, find_files
from distgw.io.formats.dispatch import FORMATS, build_graph, shared_format
from distgw.io.text.dialects import ReadOptions
from distgw.io.text.numerals import MARKS
from distgw.runtime import Client, Facts, Footprint, Location, Run, choose_runner
from distgw.runtime.result import open_result
from distgw.runtime.run import run_job
from distgw.storage.access import is_store

BYTES_PER_EDGE, COMPRESSED_BYTES_PER_EDGE = 12, 4
"""Low guesses, to tell a file's edges from its size before it is read."""


def read_graph(
    source: Location | Sequence[Location],
    *,
    format: str | None = None,
    weight: WeightOption = None,
    merge: str | None = None,
    header: bool | None = None,
    columns: Sequence[Column] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Read a graph from a path, URL, glob or list of them, plain or compressed.

    Loops are dropped and repeated edges merged; the graph's `summary` accounts for every line.

    Args:
        format: "edges", "parquet", "mtx", "metis", "npz", "mat", "gml", "graphml", "pajek" or
            "gt". By default the file's first bytes tell, or else its name.
        weight: The weight column or attribute, by name or position from 0, or False for none. By
            default one named "weight" is used, and an unnamed third column is refused.
        merge: How to combine repeats that differ in weight: "sum", "mean", "max" or "min".
            Without weights, "sum" counts the repeats.
        header: Whether the first row names the columns. By default this is judged from the file.
        columns: The two node columns, by name or position.
        encoding: The text encoding, if it is neither UTF-8 nor given by a byte-order mark.
        decimal: The decimal mark of the weights, "." or ",", where the file leaves it open.
    """
    merge = assemble.merge_rule(merge)
    if format is not None:
        checks.choice("format", format, FORMATS)
    if decimal is not None:
        checks.choice("decimal", decimal, MARKS)
    options = ReadOptions(weight, header, columns, encoding, decimal)
    locations: list[Any] = list(source) if isinstance(source, list | tuple | Iterator) else [source]
    if not locations or not all(isinstance(each, str | os.PathLike) for each in locations):
        raise InputError("read_graph takes paths or URLs. For objects in memory, use as_graph.")
    urls = [absolute(location) for location in locations]
    runner = choose_runner(client)
    if len(urls) == 1 and runner.call(is_store, urls[0]):
        if out is not None or any(option is not None for option in (*options, merge, format)):
            raise InputError("The source is a store already. Use it as it is, without options.")
        return open_result(urls[0], _expect_graph, client)
    files = runner.call(find_files, urls)
    kind = format or runner.call(shared_format, files)

    def steps(run: Run) -> Facts:
        return build_graph(run, files, kind, options, merge)

    plan = {"files": [file.version for file in files], "format": kind, "merge": merge}
    return run_job(
        Graph, plan | options._asdict(), steps, footprint_of(files), out, overwrite, client
    )


def footprint_of(files: Sequence[File]) -> Footprint:
    return assemble.footprint(
        sum(
            f.size / (COMPRESSED_BYTES_PER_EDGE if f.compression else BYTES_PER_EDGE) for f in files
        )
    )


def _expect_graph(kind: str) -> type[Graph]:
    if kind != Graph.__name__:
        raise InputError(f"A graph is needed here, and this store holds {kind}.")
    return Graph
