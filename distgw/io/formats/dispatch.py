"""Which format a file has, and the rounds that make a graph of it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from distgw.core.errors import InputError, option
from distgw.core.labels import Labels
from distgw.graph.build import assemble
from distgw.graph.build.edge_blocks import EdgeBlock, block_items, slices, stored_blocks
from distgw.interop.network import Network
from distgw.io.edges import adjacency_block, check_kinds, matrix_block, matrix_nodes, network_block
from distgw.io.files import File, opened
from distgw.io.formats import gt, market, parquet
from distgw.io.formats.gml import read_gml
from distgw.io.formats.matrices import read_mat, read_numpy
from distgw.io.formats.metis import read_metis
from distgw.io.formats.pajek import read_pajek
from distgw.io.formats.xml_graphs import read_xml
from distgw.io.text.adjacency import find_matrix, read_matrix
from distgw.io.text.dialects import DIMACS, ReadOptions
from distgw.io.text.edgelist import INSPECTORS, import_edge_lists
from distgw.runtime import Facts, Run

NETWORK_READERS: dict[str, Callable[[File, str | None], Network]] = {
    "gml": read_gml,
    "graphml": read_xml,
    "gexf": read_xml,
    "pajek": read_pajek,
    "gt": gt.read_gt,
}
MATRIX_READERS: dict[str, Callable[[File], Any]] = {"npz": read_numpy, "mat": read_mat}

_SUFFIXES = {
    **{
        f".{name}": name
        for name in ("parquet", "metis", *INSPECTORS, *MATRIX_READERS, *NETWORK_READERS)
    },
    ".graph": "metis",
    ".pq": "parquet",
    ".npy": "npz",
    ".paj": "pajek",
}
_OPENINGS = {
    "mtx": market.BANNER,
    "gt": re.compile(gt.MAGIC),
    "parquet": re.compile(rb"PAR1\x15"),
    "gexf": re.compile(rb"(?s)\s*(<[?!].{0,2000}?>\s*)?<gexf\b"),
    "graphml": re.compile(rb"(?i)\s*<(\?xml|graphml|!--|!doctype|html|graph[\s>])"),
    "pajek": re.compile(rb"(?i)\s*(%[^\n]*\n\s*)*\*(vertices|network)\s"),
    "gml": re.compile(rb'\s*(Creator\s+"[^"]*"\s+)?(Version\s+\S+\s+)?graph\s+\[\s'),
    "dimacs": DIMACS,
}
_APPLIES = {
    "header": ["edges", "adjacency"],
    "decimal": ["edges", "adjacency"],
    "comments": ["edges"],
    "columns": ["edges", "parquet"],
    "bipartite": ["edges", "adjacency", "parquet", "mtx", *MATRIX_READERS],
}


def format_of(file: File) -> str:
    """The format that the file's first bytes show, or else its name."""
    with opened(file) as stream:
        start = stream.read(1 << 15).removeprefix(b"\xef\xbb\xbf")
    shown = (name for name, pattern in _OPENINGS.items() if pattern.match(start))
    return next(shown, _SUFFIXES.get(file.suffix, "edges"))


def shared_format(files: Sequence[File], options: ReadOptions | None = None) -> str:
    """The format of all these files. With `options`, a text table may prove to be a matrix."""
    formats = {format_of(file): file.name for file in files}
    if len(formats) > 1:
        found = ", ".join(f"{name} is {kind}" for kind, name in formats.items())
        raise InputError(f"The files differ in format: {found}. Name those of one format.")
    if "edges" in formats and options and find_matrix(files[0], options) is not None:
        return "adjacency"
    return next(iter(formats))


def build_graph(
    run: Run,
    files: Sequence[File],
    kind: str,
    options: ReadOptions,
    merge: str | None,
    nodes: Labels | None = None,
) -> Facts:
    """Run the rounds that make a graph of files in one format, and return its summary."""
    _check_options(files, kind, options)
    if kind in INSPECTORS:
        summary = import_edge_lists(run, files, kind, options, merge, nodes)
    elif kind == "parquet":
        shares = run.runner.call(parquet.share_out, files, options.edges)
        blocks = stored_blocks("edges", run.round("edges", parquet.parse_share, shares))
        built = assemble.build(run, blocks, merge, added=nodes)
        check_kinds(built, shares[0].kinds)
        summary = built.directed_summary
    else:
        summary = _import_whole(run, files[0], kind, options, merge, nodes)
    return summary | {"format": kind}


def _check_options(files: Sequence[File], kind: str, options: ReadOptions) -> None:
    if len(files) > 1 and kind not in ("edges", "parquet", "sif"):
        raise InputError(f"Each {kind} file is a whole graph, and {len(files)} match. Name one.")
    for name, kinds in _APPLIES.items():
        if kind not in kinds and getattr(options, name) is not None:
            raise InputError(f"{option(name)} does not apply to {files[0].name}, a {kind} file.")


def _import_whole(
    run: Run, file: File, kind: str, options: ReadOptions, merge: str | None, nodes: Labels | None
) -> Facts:
    facts = run.once("edges", _parse_whole, file, kind, options, merge)
    blocks = stored_blocks("edges", [facts])
    if "shape" in facts:
        listed = matrix_nodes(facts["shape"], int(kind == "metis"), options.bipartite, nodes)
        built = assemble.build(run, blocks, merge, listed=listed)
    else:
        built = assemble.build(run, blocks, merge, added=nodes)
    summary = built.directed_summary if facts["is_directed"] else built.summary
    return summary | {name: facts[name] for name in ("edge_attributes",) if name in facts}


def _parse_whole(
    file: File, kind: str, options: ReadOptions, merge: str | None
) -> Iterator[tuple[str, Any]]:
    """The edge blocks of a file, and as facts the `shape` of one whose ends are positions."""
    facts: Facts = {"is_directed": kind != "metis" and not options.bipartite}
    blocks: Iterator[EdgeBlock]
    if kind == "metis":
        blocks = read_metis(file, options, facts)
    elif kind in NETWORK_READERS:
        network = NETWORK_READERS[kind](file, options.encoding)
        blocks = slices(network_block(network, options.weight, merge, file.name))
        facts["is_directed"] = network.is_directed
        facts["edge_attributes"] = ", ".join(network.edge_attributes) or None
    else:
        matrix = read_matrix(file, options) if kind == "adjacency" else MATRIX_READERS[kind](file)
        if isinstance(matrix, pd.DataFrame):
            blocks = slices(adjacency_block(matrix, options.edges, file.name))
        else:
            facts["shape"] = list(matrix.shape)
            blocks = slices(matrix_block(matrix, options.edges, file.name))
    yield from block_items(blocks)
    yield from facts.items()
