"""A user's points, from an array, a table or a file."""

import os
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError, name_some
from distgw.graph.build.edge_blocks import labelled_block
from distgw.graph.build.numbering import all_labels
from distgw.graph.graph import Graph
from distgw.io.columns import names_nodes
from distgw.io.convert import graph_from_block
from distgw.io.signals import aligned
from distgw.io.text.cells import one_file, read_cells
from distgw.io.text.spelling import as_meant
from distgw.runtime import Location


def labelled_points(points: Any) -> tuple[Array, Array]:
    """The sorted labels, and the point of each."""
    if isinstance(points, str | os.PathLike):
        lone = _nodes_of_file(points)
    elif np.ndim(points) in (1, 2) and len(points) >= 2:
        points = pd.DataFrame(points)
        lone = _without_edges(points.index.to_numpy())
    else:
        raise InputError("Give two points or more, one in each row, or the number to draw.")
    located = aligned(lone, points, "table of points").reshape(lone.n_nodes, -1)
    if (unplaced := ~np.isfinite(located).all(axis=1)).any():
        raise InputError(
            f"The points {name_some(lone.nodes[unplaced].tolist())} lack finite coordinates. "
            "Fill them in, or drop those rows."
        )
    return lone.nodes, located.copy()


def _without_edges(labels: Array) -> Graph:
    return graph_from_block(labelled_block(np.repeat(labels, 2)))


def _nodes_of_file(file: Location) -> Graph:
    """The labels in a table's column of nodes, or else its first, as a graph without edges."""
    any_text = _without_edges(np.array(["?"], object))  # No label is known yet.
    sheet = read_cells(any_text, one_file(file), only_labels=False).as_table()
    column = next((i for i, name in enumerate(sheet.names or []) if names_nodes(name)), 0)
    texts = as_meant(sheet.column(column)).unique()
    lone = _without_edges(all_labels([texts.to_numpy(zero_copy_only=False)], untyped=True))
    if (pd.to_numeric(pd.Series(lone.nodes[:1000]), errors="coerce") % 1 > 0).mean() > 0.5:
        raise InputError(
            f"The first column of the points holds numbers such as {lone.nodes[0]}, and must hold "
            "the nodes' labels. Put a label in front of each point."
        )
    return lone
