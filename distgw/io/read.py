"""Graphs from files."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from distgw.core.errors import InputError, option
from distgw.core.labels import Labels
from distgw.core.urls import absolute
from distgw.graph.build import assemble
from distgw.graph.build.assemble import Merge
from distgw.graph.graph import Graph
from distgw.graph.types import NodesLike, SignalLike
from distgw.io.content import BLOCK_BYTES, check_encoding
from distgw.io.coordinates import Coordinates, with_coordinates
from distgw.io.files import File, find_files
from distgw.io.formats.dispatch import build_graph, shared_format
from distgw.io.node_lists import listed_nodes
from distgw.io.sizes import BYTES_PER_EDGE, sampled_size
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
from distgw.runtime.runner import Runner
from distgw.storage.access import is_store
from distgw.tables.columns import Column, WeightOption

Format = Literal[
    "edges",
    "adjacency",
    "parquet",
    "mtx",
    "metis",
    "dimacs",
    "sif",
    "npz",
    "mat",
    "gml",
    "graphml",
    "gexf",
    "pajek",
    "gt",
]


PARSING_PER_BYTE = 14
"""The memory of a task that parses text, as measured on short integer labels."""


class GraphPlan(Plan[Graph]):
    """The base of the plans that make a graph of a user's edges."""

    weight: WeightOption
    merge: Merge | None
    columns: Sequence[Column] | None
    bipartite: bool | None
    revision = 2

    def check(self) -> None:
        if self.columns is not None and not len(self.columns) == len({*self.columns}) == 2:
            raise InputError(
                f"{option('columns')} must name the two different columns of nodes, not "
                f"{self.columns!r}."
            )

    def footprint(self, size: Size) -> Footprint:
        return assemble.footprint(size)


class FileInputs(NamedTuple):
    files: Sequence[File]
    kind: str
    size: Size
    nodes: Labels | None
    coordinates: Coordinates | None


class ReadPlan(GraphPlan):
    format: Format | None
    header: bool | None
    encoding: str | None
    decimal: Literal[".", ","] | None
    comments: bool | None

    def check(self) -> None:
        super().check()
        check_encoding(self.encoding)

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(*(getattr(self, name) for name in ReadOptions._fields))

    def inspect(self, files: Sequence[File]) -> tuple[str, Size]:
        """The files' format, and a guess at the size of their graph."""
        kind = self.format or shared_format(files, self.options)
        return kind, sampled_size(files, kind, self.options)

    def footprint(self, size: Size) -> Footprint:
        storing = super().footprint(size)
        block_bytes = min(BYTES_PER_EDGE * size.n_edges + size.other_bytes, BLOCK_BYTES)
        return storing._replace(task=max(storing.task, PARSING_PER_BYTE * block_bytes))

    def size(self, inputs: FileInputs) -> Size:
        return inputs.size

    def identity(self, inputs: FileInputs) -> Facts:
        return vars(self) | {
            "files": [file.version for file in inputs.files],
            "format": inputs.kind,
            "nodes": inputs.nodes,
            "coordinates": inputs.coordinates and inputs.coordinates.digest,
        }

    def rounds(self, run: Run, inputs: FileInputs) -> Facts:
        summary = build_graph(
            run, inputs.files, inputs.kind, self.options, self.merge, inputs.nodes
        )
        return with_coordinates(run, summary, inputs.coordinates)


@method(ReadPlan)
def read_graph(
    source: Location | Sequence[Location],
    *,
    format: Format | None = None,
    weight: WeightOption = None,
    merge: Merge | None = None,
    columns: Sequence[Column] | None = None,
    bipartite: bool | None = None,
    nodes: NodesLike | None = None,
    coordinates: SignalLike | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    comments: bool | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Read a graph from files, plain or compressed.

    Loops are dropped and repeated edges are merged. The graph's `summary` accounts for every line.
    What a file leaves open is refused, with the option that settles it.

    Parameters
    ----------
    source : str or path, or a list of them
        Paths, URLs, globs or folders; or one store of a graph.
    format : str, optional
        "edges", "adjacency", "parquet", "mtx", "metis", "dimacs", "sif", "npz", "mat", "gml",
        "graphml", "gexf", "pajek" or "gt". By default the file's content decides, or else its name.
    weight : str, int or bool, optional
        The weight column or attribute, by name or position from 0, or False for none. By default
        one named "weight" is used, and an unnamed column of numbers is refused.
    merge : {"sum", "mean", "max", "min"}, optional
        How to combine repeats that differ in weight, and parallel edges. Without weights, "sum"
        counts the repeats.
    columns : pair of str or int, optional
        The two node columns, by name or position. By default their names or values show them.
    bipartite : bool, optional
        Whether the two columns, or a matrix's rows and columns, are different kinds of node. Their
        labels then start with L and R, and a matrix may be rectangular.
    nodes : list of labels, table or path, optional
        For a matrix, the label of each row in turn, and with `bipartite` then of each column. For
        any other source, nodes to add even if they have no edge.
    coordinates : SignalLike, optional
        A point for each node, for `plot` and for methods that use positions in space. A bare array
        follows `nodes` if that lists them all.
    header : bool, optional
        Whether the first row names the columns. By default this is judged from the file.
    encoding : str, optional
        The text encoding, if it is neither UTF-8 nor given by a byte-order mark.
    decimal : {".", ","}, optional
        The decimal mark of the weights, where the file leaves it open.
    comments : bool, optional
        Whether a line that starts with # or % is a comment even if it reads as an edge.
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
    plan = ReadPlan(weight, merge, columns, bipartite, format, header, encoding, decimal, comments)
    locations: list[Any] = list(source) if isinstance(source, list | tuple | Iterator) else [source]
    if not locations or not all(isinstance(each, str | os.PathLike) for each in locations):
        raise InputError("read_graph takes paths or URLs. For objects in memory, use as_graph.")
    urls = [absolute(location) for location in locations]
    runner = choose_runner(client)
    if len(urls) == 1 and runner.call(is_store, urls[0]):
        if any(value is not None for value in (out, nodes, coordinates, *vars(plan).values())):
            raise InputError("The source is a store already. Use it as it is, without options.")
        return open_result(urls[0], _expect_graph, client)
    files = runner.call(find_files, urls)
    kind, size = runner.call(plan.inspect, files)
    labels = given_nodes(nodes, runner)
    inputs = FileInputs(files, kind, size, labels, Coordinates.of(coordinates, labels, runner))
    return plan.run(out, overwrite, runner, inputs=inputs)


def given_nodes(nodes: NodesLike | None, runner: Runner) -> Labels | None:
    if isinstance(nodes, str | os.PathLike):
        return runner.call(listed_nodes, absolute(nodes))
    return None if nodes is None else listed_nodes(nodes)


def _expect_graph(kind: str) -> type[Graph]:
    if kind != Graph.__name__:
        raise InputError(f"A graph is needed here, and this store holds {kind}.")
    return Graph
