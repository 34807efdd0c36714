"""Graphs that list their nodes and carry attributes, as other libraries and their files do."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from distgw.core.arrays import Array


class Network(NamedTuple):
    labels: Array
    """Distinct, in the source's order of nodes."""
    ends: Array
    """Source, target, source, target..., as indices of `labels`."""
    edge_attributes: Mapping[str, Any]
    node_attributes: Mapping[str, Any]
    is_directed: bool = True
    is_multigraph: bool = False
    """Whether a repeated edge is meant as a second edge."""
    has_own_labels: bool = True
    """Whether the nodes were integers or text, and not other objects that became text."""
