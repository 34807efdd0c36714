"""Sets of nodes as users give them: seeds, and true communities."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, Ragged, offsets_of
from distgw.core.errors import InputError
from distgw.core.urls import Location, absolute
from distgw.graph.io.files import find_files, text_blocks
from distgw.graph.io.layout import find_layout
from distgw.graph.io.rows import LineError, rows_of
from distgw.graph.labels import NodeResult, NodeSets


def as_seed_sets(graph: NodeResult, source: Any) -> Ragged:
    """Seed sets as positions, from lists of labels or a file with a set on each line."""
    if isinstance(source, str | os.PathLike):
        seeds = _sets_from_cells(graph, _read_cells(source), "seeds")
    else:
        seeds = graph.position_sets(source, "seeds")
    lengths = np.diff(seeds.offsets)
    if not len(lengths):
        raise InputError("There are no seed sets. Give at least one, such as [[1, 2]].")
    if not lengths.all():
        raise InputError(f"Seed set {lengths.argmin()} is empty. Give each at least one node.")
    return seeds


def as_communities(graph: NodeResult, source: Any) -> NodeSets:
    """Communities from lists of labels, each node's class, or a file of either kind."""
    if isinstance(source, str | os.PathLike):
        cells = _read_cells(source)
        if (np.diff(cells.offsets) != 2).any():
            return NodeSets(graph.nodes, _sets_from_cells(graph, cells, "members"))
        source = pd.Series(cells.values[1::2], _typed(graph, cells.values[::2]))
    if isinstance(source, np.ndarray) and source.shape == (graph.n_nodes,):
        source = pd.Series(source, graph.index)
    if isinstance(source, Mapping | pd.Series):
        classes = pd.Series(source).dropna()
        owners, names = pd.factorize(classes, sort=True)
        members = graph.positions(classes.index, "members")
        return NodeSets(graph.nodes, Ragged.grouping(owners, members, len(names)))
    return NodeSets(graph.nodes, graph.position_sets(source, "members"))


def _read_cells(location: Location) -> Ragged:
    """The rows of a text file below any header, as text."""
    widths, cells = [], []
    for file in find_files([absolute(location)]):
        layout = find_layout(file, None, None, lambda row: row[0].casefold() in ("node", "id"))
        first_line = layout.first_line if layout.names else 0
        try:
            for rows in rows_of(file, text_blocks(file, layout.encoding), layout.separator):
                rows.keep(rows.lines >= first_line)
                fields = (
                    np.arange(rows.firsts[0], rows.fields.offsets[-1]) if len(rows) else rows.firsts
                )
                widths.append(rows.widths)
                cells.append(rows.texts(fields).to_numpy(zero_copy_only=False))
        except LineError as error:
            raise error.within(file) from None
    return Ragged(
        offsets_of(np.concatenate([[], *widths])), np.concatenate([np.empty(0, object), *cells])
    )


def _sets_from_cells(graph: NodeResult, cells: Ragged, what: str) -> Ragged:
    positions = graph.positions(_typed(graph, cells.values), what)
    return Ragged.grouping(cells.owners(), positions, cells.n_rows)


def _typed(graph: NodeResult, texts: Array) -> Array:
    """Text in the graph's label type, if all of it can be."""
    try:
        return texts.astype(graph.nodes.dtype)
    except (ValueError, OverflowError):
        return texts
