"""Guesses at the size of the graph in some files, before they are read."""

from collections.abc import Sequence

import numpy as np

from distgw.graph.build.assemble import guessed_size
from distgw.io.content import encoding_of
from distgw.io.files import File
from distgw.io.formats.parquet import sample_of
from distgw.io.text.dialects import ReadOptions, inspect_edge_list
from distgw.io.text.layout import first_rows, opening
from distgw.runtime import Size
from distgw.tables.columns import ROWS_JUDGED, edge_columns
from distgw.tables.frames import head_of

BYTES_PER_EDGE, COMPRESSION_RATIO = 12, 3
"""Low guesses, which suit integer labels."""


def size_of_files(files: Sequence[File]) -> Size:
    """A guess from the files' lengths alone."""
    n_edges = _unpacked_bytes(files) // BYTES_PER_EDGE
    return Size(int(n_edges**0.85) + 1, n_edges)


def sampled_size(files: Sequence[File], kind: str, options: ReadOptions) -> Size:
    """A guess that counts text labels, from the first rows of a table of edges."""
    largest, rough = max(files, key=lambda file: file.size), size_of_files(files)
    if kind not in ("edges", "parquet") or rough.n_edges < 100 * ROWS_JUDGED:
        return rough
    if kind == "parquet":
        n_rows, frame = sample_of(largest)
        head = head_of(frame, largest.name)
        columns = edge_columns(head, options.edges)
        ends = [*head.cells(columns.source), *head.cells(columns.target)]
        n_edges = n_rows * sum(file.size for file in files) // largest.size
    elif edge_list := inspect_edge_list(largest, options):
        text = opening(largest, encoding_of(largest, options.encoding))
        rows, _ = first_rows(text, edge_list.layout.syntax, ROWS_JUDGED)
        columns = edge_list.columns
        ends = [row[end] for row in rows[1:] for end in columns[:2] if end < len(row)]
        n_edges = int(
            _unpacked_bytes(files) / np.mean([len(",".join(row)) + 1 for row in rows or [[]]])
        )
    else:
        return rough
    labels = set(ends)
    if all(label.lstrip("-").isdigit() for label in labels):
        return rough
    label_bytes = 8 + np.mean([len(label.encode()) for label in labels])
    n_labels = int(2 * n_edges * len(labels) / len(ends))
    return guessed_size(n_edges, n_labels, float(label_bytes), columns.weight is not None)


def _unpacked_bytes(files: Sequence[File]) -> int:
    return sum(file.size * (COMPRESSION_RATIO if file.compression else 1) for file in files)
