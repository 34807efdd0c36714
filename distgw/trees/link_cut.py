"""A forest whose edges can be exchanged in logarithmic time.

These are link-cut trees (Sleator and Tarjan, "Self-Adjusting Binary Search Trees"). Each path is a
splay tree of *items*, which stand for nodes and for edges alike. Item 0 stands for none. Sums are
always rebuilt from their parts and never subtracted, so lengths may span any range.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper
from distgw.core.random import bits, fraction
from distgw.core.simd import aligned_zeros

LEFT, RIGHT, ABOVE, FLIPPED = range(4)
LENGTH, TOTAL = 2, 3


class LinkCut(NamedTuple):
    """Two views of one table, so that an item lies in one cache line."""

    links: Array
    """An item's children, its parent or the item that its path hangs from, and whether its
    children have yet to be swapped."""
    lengths: Array
    """An item's own length, and the total of its splay subtree."""

    @classmethod
    def unlinked(cls, n_items: int) -> "LinkCut":
        table = aligned_zeros(n_items + 1, 4)
        return cls(table.view(np.uint32), table)


@helper
def expose(forest: LinkCut, one: Integer, other: Integer) -> float:
    """Make `one` the root, and the splay tree of `other` their path. Returns its length."""
    _access(forest, one)
    forest.links[one, FLIPPED] ^= 1
    _access(forest, other)
    return float(forest.lengths[other, TOTAL])


@helper
def random_edge(forest: LinkCut, item: Integer, key: np.uint64) -> Integer:
    """An item of the splay tree of `item`, drawn in proportion to its length."""
    while True:
        _push(forest, item)
        left, right = forest.links[item, LEFT], forest.links[item, RIGHT]
        before = forest.lengths[left, TOTAL]
        through = before + forest.lengths[item, LENGTH]
        pick = fraction(bits(key, item)) * (through + forest.lengths[right, TOTAL])
        if before <= pick < through:
            return item
        item = left if pick < before else right


@helper
def exchange(forest: LinkCut, edge: Integer, other: Integer, length: float) -> None:
    """Cut an edge of the path that was exposed to `other`, and reuse it to join the path's ends."""
    links = forest.links
    _splay(forest, edge)
    # The left part begins with the root, so hanging it from the edge attaches that end.
    links[links[edge, RIGHT], ABOVE] = 0
    links[edge, LEFT] = links[edge, RIGHT] = 0
    links[edge, ABOVE] = other
    forest.lengths[edge, LENGTH] = forest.lengths[edge, TOTAL] = length


@helper
def _access(forest: LinkCut, item: Integer) -> None:
    """Make the path from the root to `item` one splay tree, with `item` on top."""
    below, current = np.uint32(0), np.uint32(item)
    while current:
        _splay(forest, current)
        forest.links[current, RIGHT] = below
        _add_up(forest, current)
        below, current = current, forest.links[current, ABOVE]
    _splay(forest, item)


@helper
def _splay(forest: LinkCut, item: Integer) -> None:
    links = forest.links
    _push(forest, item)
    while _is_child(links, item):
        parent = links[item, ABOVE]
        grandparent, has_grandparent = links[parent, ABOVE], _is_child(links, parent)
        if has_grandparent:
            _push(forest, grandparent)
        _push(forest, parent)
        _push(forest, item)
        if has_grandparent:
            in_line = (links[parent, LEFT] == item) == (links[grandparent, LEFT] == parent)
            _rotate(forest, parent if in_line else np.uint32(item))
        _rotate(forest, item)
    _add_up(forest, item)


@helper
def _rotate(forest: LinkCut, item: Integer) -> None:
    """Lift an item above its parent. Its own total is left for the caller to add up."""
    links = forest.links
    parent = links[item, ABOVE]
    grandparent, side = links[parent, ABOVE], np.uint64(links[parent, RIGHT] == item)
    for each in (LEFT, RIGHT):
        links[grandparent, each] = (
            item if links[grandparent, each] == parent else links[grandparent, each]
        )
    inner = links[item, side ^ np.uint64(1)]
    links[parent, side], links[inner, ABOVE] = inner, parent
    links[item, side ^ np.uint64(1)], links[parent, ABOVE] = parent, item
    links[item, ABOVE] = grandparent
    _add_up(forest, parent)


@helper
def _is_child(links: Array, item: Integer) -> bool:
    above = links[item, ABOVE]
    return bool((links[above, LEFT] == item) | (links[above, RIGHT] == item))


@helper
def _push(forest: LinkCut, item: Integer) -> None:
    """Carry out a pending swap of an item's children. It has no branch to mispredict."""
    links = forest.links
    flipped = links[item, FLIPPED]
    left, right = links[item, flipped], links[item, flipped ^ np.uint32(1)]
    links[item, LEFT], links[item, RIGHT], links[item, FLIPPED] = left, right, 0
    links[left, FLIPPED] ^= flipped
    links[right, FLIPPED] ^= flipped


@helper
def _add_up(forest: LinkCut, item: Integer) -> None:
    lengths, left, right = forest.lengths, forest.links[item, LEFT], forest.links[item, RIGHT]
    lengths[item, TOTAL] = lengths[left, TOTAL] + lengths[item, LENGTH] + lengths[right, TOTAL]
