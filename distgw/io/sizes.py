"""Guesses at the size of the graph in some files, before they are read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distgw.graph.build.assemble import guessed_size
from distgw.io.files import File
from distgw.io.formats.parquet import sample_of
from distgw.io.text.dialects import ReadOptions, inspect_edge_list
from distgw.io.text.layout import first_rows, opening
from distgw.runtime import Size
from distgw.tables.columns import ROWS_JUDGED, edge_columns
from distgw.tables.frames import head_of

BYTES_PER_EDGE, COMPRESSION_RATIO = 12, 3
"""Low guesses, which suit integer labels."""


NODES_PER_SOURCE = 3


class EdgeSample(NamedTuple):
    """The ends of a file's first edges, and about how many rows it has in all."""

    sources: list[str]
    targets: list[str]
    n_rows: int
    weighted: bool


def size_of_files(files: Sequence[File]) -> Size:
    """A guess from the files' lengths alone."""
    n_edges = _unpacked_bytes(files) // BYTES_PER_EDGE
    return Size(int(n_edges**0.85) + 1, n_edges)


def sampled_size(files: Sequence[File], kind: str, options: ReadOptions) -> Size:
    """A guess that counts text labels, from the first rows of a table of edges."""
    largest, rough = max(files, key=lambda file: file.size), size_of_files(files)
    if kind not in ("edges", "parquet") or rough.n_edges < 100 * ROWS_JUDGED:
        return rough
    sample = (_parquet_sample if kind == "parquet" else _text_sample)(largest, options)
    labels = {*sample.sources, *sample.targets}
    if all(label.lstrip("-").isdigit() for label in labels):
        return rough
    n_edges = int(sample.n_rows * _unpacked_bytes(files) / _unpacked_bytes([largest]))
    # Where each source has many rows, as in a crawl, most targets are sources further down.
    n_new = min(len(labels), NODES_PER_SOURCE * len({*sample.sources}))
    label_bytes = 8 + float(np.mean([len(label.encode()) for label in labels]))
    n_nodes = n_edges * n_new // len(sample.sources)
    return guessed_size(n_edges, n_nodes, label_bytes, sample.weighted)


def _parquet_sample(file: File, options: ReadOptions) -> EdgeSample:
    n_rows, frame = sample_of(file)
    head = head_of(frame, file.name)
    source, target, weight = edge_columns(head, options.edges)
    return EdgeSample(head.cells(source), head.cells(target), n_rows, weight is not None)


def _text_sample(file: File, options: ReadOptions) -> EdgeSample:
    if (edge_list := inspect_edge_list(file, options)) is None:
        return EdgeSample([], [], 0, False)
    layout, (source, target, weight) = edge_list.layout, edge_list.columns
    rows, _ = first_rows(opening(file, layout.encoding), layout.syntax, ROWS_JUDGED)
    rows = [row for row in rows[layout.n_titles + 1 :] if len(row) > max(source, target)]
    n_bytes = sum(len(",".join(row)) + 1 for row in rows)
    n_rows = _unpacked_bytes([file]) * len(rows) // max(n_bytes, 1)
    sources, targets = ([row[end] for row in rows] for end in (source, target))
    return EdgeSample(sources, targets, n_rows, weight is not None)


def _unpacked_bytes(files: Sequence[File]) -> int:
    return sum(file.size * (COMPRESSION_RATIO if file.compression else 1) for file in files)
