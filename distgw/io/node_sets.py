"""Sets of nodes as users give them: seeds, and true communities."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from distgw.core.arrays import Ragged
from distgw.core.errors import InputError, name_some
from distgw.graph.labels import NodeResult, NodeSets
from distgw.io.columns import names_classes, names_nodes
from distgw.io.formats.dispatch import format_of
from distgw.io.node_tables import read_node_table, table_of
from distgw.io.text.cells import one_file, read_cells
from distgw.io.text.sheets import Sheet
from distgw.io.text.spelling import in_label_type
from distgw.runtime import Location


def as_seed_sets(graph: NodeResult, source: Any) -> Ragged:
    """Seed sets as positions, from lists of labels or a file with a set on each line."""
    if isinstance(source, str | os.PathLike):
        seeds = _read_seeds(graph, source)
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
        return NodeSets(graph.nodes, _read_communities(graph, source))
    if isinstance(source, pd.DataFrame):
        table = source.set_index("node") if "node" in source else source
        source = _class_column(table, "The table")
    if isinstance(source, np.ndarray) and source.shape == (graph.n_nodes,):
        source = pd.Series(source, graph.index)
    if isinstance(source, Mapping | pd.Series):
        return NodeSets(graph.nodes, _by_class(graph, pd.Series(source), "members"))
    return NodeSets(graph.nodes, graph.position_sets(source, "members"))


def _read_seeds(graph: NodeResult, location: Location) -> Ragged:
    """A set on each line or, below a header such as `community,node`, a seed on each."""
    cells = read_cells(graph, one_file(location), only_labels=True)
    names = cells.names or []
    if any(map(names_classes, names)) and sum(map(names_nodes, names)) == 1:
        return _by_class(graph, _class_column(table_of(graph, cells), cells.file.name), "seeds")
    return _by_row(graph, cells, "seeds")


def _read_communities(graph: NodeResult, location: Location) -> Ragged:
    """A table of classes if it has a header or two columns, and else a community on each line."""
    file = one_file(location)
    if format_of(file) != "edges":
        return _by_class(
            graph, _class_column(read_node_table(graph, location), file.name), "members"
        )
    if ".cmty" not in file.name.rpartition("/")[2]:
        cells = read_cells(graph, file, only_labels=False)
        widest = cells.widths.max()
        is_vector = widest == 1 and len(cells.widths) == graph.n_nodes
        is_pairs = widest == 2 and (cells.widths == 2).mean() > 0.5
        if is_vector or is_pairs or 1 < widest <= len(cells.names or []):
            return _by_class(graph, _class_column(table_of(graph, cells), file.name), "members")
    return _by_row(graph, read_cells(graph, file, only_labels=True), "members")


def _class_column(table: pd.DataFrame, where: str) -> pd.Series:
    # GML calls a node's own name its "label": a column that hardly repeats holds no classes.
    repeating = [name for name in table if table[name].nunique() < 0.9 * len(table)] or list(table)
    names = [name for name in repeating if names_classes(str(name))] or repeating
    if len(names) != 1:
        raise InputError(
            f"{where} has {len(names)} columns that may hold the classes ({name_some(names)}). "
            "Choose one with read_node_table(graph, path)[name]."
        )
    return table[names[0]]


def _by_class(graph: NodeResult, classes: pd.Series, what: str) -> Ragged:
    classes = classes.dropna()
    if classes.empty:
        raise InputError(f"There are no {what}: every node's class is empty.")
    owners, names = pd.factorize(classes, sort=True)
    return Ragged.grouping(owners, graph.positions(classes.index, what), len(names))


def _by_row(graph: NodeResult, cells: Sheet, what: str) -> Ragged:
    owners = np.repeat(np.arange(len(cells.widths)), cells.widths)
    kept = np.asarray(pc.not_equal(cells.texts, ""))
    if cells.names and (not cells.names[0] or names_classes(cells.names[0])):
        kept = kept & (np.arange(len(kept)) != cells.offsets[owners])  # The rows' own names.
    labels = in_label_type(cells.texts.filter(kept), graph.nodes)
    positions = graph.positions(labels, f"{what} in {cells.file.name}")
    return Ragged.grouping(owners[kept], positions, len(cells.widths))
