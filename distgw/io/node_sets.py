"""Sets of nodes as users give them: seeds, and communities."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from distgw.core.arrays import Array, Ragged
from distgw.core.errors import InputError
from distgw.core.labels import as_labels, as_vector
from distgw.graph.alignment import (
    as_floats,
    as_index,
    by_node,
    in_label_type,
    labelled,
    row_positions,
)
from distgw.graph.labels import NodeResult, NodeSets, is_collection
from distgw.io.content import one_file
from distgw.io.formats.dispatch import format_of
from distgw.io.formats.parquet import parquet_table
from distgw.io.node_tables import read_cells, read_node_table, table_of
from distgw.io.text.sheets import Sheet
from distgw.runtime import Location
from distgw.tables.frames import column_names, from_arrow, with_named_index
from distgw.tables.names import names_classes, names_nodes
from distgw.tables.node_columns import class_column
from distgw.tables.numerals import is_number


def as_seed_sets(graph: NodeResult, source: Any) -> Ragged:
    """Seed sets as positions, from lists of labels, or from a table or file of them."""
    source = from_arrow(source)
    if isinstance(source, str | os.PathLike):
        seeds = _read_seeds(graph, source)
    elif isinstance(source, pd.DataFrame):
        seeds = _seeds_in(graph, with_named_index(source))
    elif isinstance(source, Mapping):
        seeds = graph.position_sets(source.values(), "seeds")
    else:
        seeds = graph.position_sets(source, "seeds")
    lengths = np.diff(seeds.offsets)
    if not len(lengths):
        raise InputError("There are no seed sets. Give at least one, such as [[1, 2]].")
    if not lengths.all():
        raise InputError(f"Seed set {lengths.argmin()} is empty. Give each at least one node.")
    return seeds


def as_node_set(graph: NodeResult, source: Any) -> Array:
    """The positions of the nodes in a list, table or file, or of those where a mask is true."""
    if isinstance(source, str | os.PathLike):
        file = one_file(source)
        names = read_cells(graph, file, sets=True).names if format_of(file) == "edges" else None
        if len(names or []) > 1 and sum(map(names_nodes, names or [])) == 1:
            return graph.positions(read_node_table(graph, source).index)
        return as_seed_sets(graph, source).values
    source = from_arrow(source)
    if isinstance(source, pd.DataFrame):
        return graph.positions(by_node(graph, source, "The table").index)
    if getattr(source, "dtype", None) == np.bool_:
        return np.flatnonzero(np.nan_to_num(as_floats(graph, source, "mask")))
    return graph.positions(source)


def as_communities(graph: NodeResult, source: Any) -> NodeSets:
    """Communities from a result, lists of labels, each node's class, or a file of either kind."""
    if isinstance(source, str | os.PathLike):
        return NodeSets(graph.nodes, _read_communities(graph, source))
    found = _sets_or_classes(graph, source, graph.index)
    if isinstance(found, NodeSets) and np.array_equal(found.nodes, graph.nodes):
        return found
    if isinstance(found, pd.Series):
        return NodeSets(graph.nodes, _by_class(graph, found, "members"))
    return NodeSets(graph.nodes, graph.position_sets(found, "members"))


def members_of(source: Any, nodes: Any = None, *, named: bool = False) -> pd.DataFrame:
    """Rows of `community` and `node`, for communities that come without a graph.

    A bare array of classes follows `nodes`. The classes are numbered, unless they stay `named`.
    """
    found = _sets_or_classes(None, source, nodes)
    if isinstance(found, NodeSets):
        return found.to_frame()
    if isinstance(found, pd.Series):
        classes = found.dropna()
        owners, members = classes.array if named else pd.factorize(classes)[0], classes.index
    else:
        rows = [list(row) for row in found]
        owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        members = [label for row in rows for label in row]
    labels = as_labels(as_vector(members))
    return pd.DataFrame({"community": owners, "node": labels}).drop_duplicates(ignore_index=True)


def _sets_or_classes(graph: NodeResult | None, source: Any, nodes: Any) -> Any:
    """Sets of labels, or a Series of classes that is indexed by label."""
    source = getattr(source, "communities", source) if not hasattr(source, "iloc") else source
    if isinstance(source, NodeResult) and hasattr(source, "membership"):
        return pd.Series(source.membership, source.index)
    found = labelled(graph, source, "table of classes")
    if isinstance(found, pd.DataFrame):
        names = [name for name in found if graph is None and names_nodes(str(name))]
        return class_column(found.set_index(names[0]) if names else found, "The table")
    if isinstance(found, pd.Series) and len(found) and is_collection(found.iloc[0]):
        raise InputError("Give each node one class, or give the communities as lists of nodes.")
    if not is_collection(found):
        raise InputError(
            f"A {type(found).__name__} holds no communities. Give a result, lists of labels, or "
            "each node's class."
        )
    if not isinstance(found, np.ndarray | list | tuple) or any(map(is_collection, found[:1])):
        return found
    nodes = range(len(found)) if nodes is None else nodes
    if len(found) != len(nodes):
        raise InputError(f"Give a class for each of the {len(nodes):,} nodes, not {len(found):,}.")
    return pd.Series(found, as_index(nodes))


def _is_long(names: list[str]) -> bool:
    """Whether a header such as `community,node` stands above a seed on each row."""
    return any(map(names_classes, names)) and sum(map(names_nodes, names)) == 1


def _seeds_in(graph: NodeResult, table: pd.DataFrame) -> Ragged:
    names = column_names(table.columns)
    if _is_long(names):
        return _by_class(graph, _sets_or_classes(graph, table, None), "seeds")
    if "node" in names:
        table = table.iloc[:, [names.index("node")]]
    cells = table.astype(object).to_numpy()
    owners, _ = np.nonzero(filled := ~pd.isna(cells))
    return Ragged.grouping(owners, graph.positions(cells[filled], "seeds"), len(table))


def _read_seeds(graph: NodeResult, location: Location) -> Ragged:
    file = one_file(location)
    if format_of(file) == "parquet":
        return _seeds_in(graph, with_named_index(parquet_table(file)))
    cells = read_cells(graph, file, sets=True)
    if _is_long(cells.names or []):
        return _by_class(graph, class_column(table_of(graph, cells), file.name), "seeds")
    return _by_row(graph, cells, "seeds")


def _read_communities(graph: NodeResult, location: Location) -> Ragged:
    """A table of classes if it has a header or two columns, and else a community on each line."""
    file = one_file(location)
    if format_of(file) != "edges":
        return _by_class(
            graph, class_column(read_node_table(graph, location), file.name), "members"
        )
    if ".cmty" not in file.name.rpartition("/")[2]:
        cells = read_cells(graph, file)
        widest = cells.widths.max()
        is_vector = widest == 1 and len(cells.widths) == graph.n_nodes
        is_pairs = widest == 2 and (cells.widths == 2).mean() > 0.5
        if is_vector or is_pairs or 1 < widest <= len(cells.names or []):
            return _by_class(graph, class_column(table_of(graph, cells), file.name), "members")
    return _by_row(graph, read_cells(graph, file, sets=True), "members")


def _by_class(graph: NodeResult, classes: pd.Series, what: str) -> Ragged:
    classes = classes.dropna()
    if classes.empty:
        raise InputError(f"There are no {what}: every node's class is empty.")
    owners, names = pd.factorize(classes, sort=True)
    return Ragged.grouping(owners, row_positions(graph, classes.index, what), len(names))


def _by_row(graph: NodeResult, cells: Sheet, what: str) -> Ragged:
    owners = np.repeat(np.arange(len(cells.widths)), cells.widths)
    kept = np.asarray(pc.not_equal(cells.texts, ""))
    if _has_named_rows(graph, cells):
        kept = kept & (np.arange(len(kept)) != cells.offsets[owners])
    labels = in_label_type(graph, cells.texts.filter(kept))
    positions = graph.positions(labels, f"{what} in {cells.file.name}")
    return Ragged.grouping(owners[kept], positions, len(cells.widths))


def _has_named_rows(graph: NodeResult, cells: Sheet) -> bool:
    """Whether each row starts with its set's name, as a header says or as SNAP's circles do."""
    if cells.names:
        return not cells.names[0] or names_classes(cells.names[0])
    starts = cells.head(20).column(0).to_pylist()
    return not graph.has_text_labels and not any(is_number(start) for start in starts)
