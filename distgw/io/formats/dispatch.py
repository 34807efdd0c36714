"""Which format a file has, and the round of edge blocks that its reader makes."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from distgw.core.errors import InputError, option
from distgw.graph.build import assemble
from distgw.graph.build.edge_blocks import EdgeBlock, block_items, slices
from distgw.interop.network import Network
from distgw.io.edges import network_block
from distgw.io.files import File, opened
from distgw.io.formats import gt, market
from distgw.io.formats.gml import read_gml, read_pajek
from distgw.io.formats.graphml import read_graphml
from distgw.io.formats.matrices import read_adjacency, read_mat, read_numpy
from distgw.io.formats.metis import read_metis
from distgw.io.text.dialects import ReadOptions
from distgw.io.text.edgelist import import_edge_lists
from distgw.runtime import Facts, Run

NETWORK_READERS: dict[str, Callable[[File, str | None], Network]] = {
    "gml": read_gml,
    "graphml": read_graphml,
    "pajek": read_pajek,
    "gt": gt.read_gt,
}
BLOCK_READERS: dict[str, Callable[[File, ReadOptions], Iterator[EdgeBlock]]] = {
    "metis": read_metis,
    "npz": partial(read_adjacency, read_numpy),
    "mat": partial(read_adjacency, read_mat),
}
FORMATS = ("edges", "parquet", "mtx", *BLOCK_READERS, *NETWORK_READERS)

_SUFFIXES = {f".{name}": name for name in FORMATS} | {".graph": "metis", ".pq": "parquet"}
_OPENINGS = {
    "mtx": market.BANNER,
    "gt": re.compile(gt.MAGIC),
    "parquet": re.compile(rb"PAR1\x15"),
    "graphml": re.compile(rb"\s*<(\?xml|graphml)"),
    "pajek": re.compile(rb"(?i)\s*(%[^\n]*\n\s*)*\*(vertices|network)\s"),
    "gml": re.compile(rb'\s*(Creator\s+"[^"]*"\s+)?(Version\s+\S+\s+)?graph\s+\[\s'),
}


def format_of(file: File) -> str:
    """The format that the file's first bytes show, or else its name."""
    with opened(file) as stream:
        start = stream.read(4096).removeprefix(b"\xef\xbb\xbf")
    shown = (name for name, pattern in _OPENINGS.items() if pattern.match(start))
    return next(shown, _SUFFIXES.get(file.suffix, "edges"))


def shared_format(files: Sequence[File]) -> str:
    formats = {format_of(file): file.name for file in files}
    if len(formats) > 1:
        found = ", ".join(f"{name} is {kind}" for kind, name in formats.items())
        raise InputError(f"The files differ in format: {found}. Name those of one format.")
    return next(iter(formats))


def build_graph(
    run: Run, files: Sequence[File], kind: str, options: ReadOptions, merge: str | None
) -> Facts:
    """Run the rounds that make a graph of files in one format, and return its summary."""
    _check_options(files, kind, options)
    if kind in ("edges", "mtx"):
        summary = import_edge_lists(run, files, options, merge, is_matrix=kind == "mtx")
    elif kind == "parquet":
        from distgw.io.formats.parquet import parse_parquet

        summary = assemble.assemble(run, "edges", parse_parquet(run, files, options), merge)
    else:
        facts = run.once("edges", _parse_whole, kind, options, files[0])
        summary = assemble.assemble(run, "edges", [facts], merge) | facts["notes"]
    return summary | {"format": kind}


def _check_options(files: Sequence[File], kind: str, options: ReadOptions) -> None:
    if len(files) > 1 and kind not in ("edges", "parquet"):
        raise InputError(f"Each {kind} file is a whole graph, and {len(files)} match. Name one.")
    applies = {"header": ["edges"], "decimal": ["edges"], "columns": ["edges", "parquet"]}
    for name, kinds in applies.items():
        if kind not in kinds and getattr(options, name) is not None:
            raise InputError(f"{option(name)} does not apply to {files[0].name}, a {kind} file.")


def _parse_whole(kind: str, options: ReadOptions, file: File) -> Iterator[tuple[str, Any]]:
    notes = {}
    if kind in BLOCK_READERS:
        blocks = BLOCK_READERS[kind](file, options)
    else:
        network = NETWORK_READERS[kind](file, options.encoding)
        blocks = iter([network_block(network, options.weight, file.name)])
        notes["edge_attributes"] = ", ".join(network.edge_attributes) or None
    yield from block_items(piece for block in blocks for piece in slices(block))
    yield "notes", notes
