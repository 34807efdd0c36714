"""Pairs of nodes, as users give them."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError
from distgw.graph.labels import NodeResult


def as_pairs(graph: NodeResult, sources: Any, targets: Any) -> tuple[Array, Array]:
    """Two equally long arrays of positions. A single label goes with all on the other side."""
    ends = [graph.positions([end] if graph.is_label(end) else end) for end in (sources, targets)]
    if len(ends[0]) != len(ends[1]) and not (graph.is_label(sources) or graph.is_label(targets)):
        raise InputError(
            f"There are {len(ends[0]):,} sources and {len(ends[1]):,} targets. Give as many of "
            "each, or a single node on one side."
        )
    first, second = np.broadcast_arrays(*ends)
    return frozen(first), frozen(second)
