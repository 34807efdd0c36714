"""Disjoint sets, as a forest of leaders."""

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper


@helper
def root_of(leader: Array, node: Integer) -> Integer:
    """The leader of a node's set. Halves the path to it on the way."""
    while leader[node] != node:
        leader[node] = leader[leader[node]]
        node = leader[node]
    return node
