"""Making a hierarchy of partitions that were found apart."""

from collections.abc import Iterator, Sequence

import numpy as np

from distgw.core.arrays import Array
from distgw.graph.quotient import (
    common_parts,
    count,
    owner_of,
    renumbered,
    singletons,
)


def nested_around(anchor: Array, others: Sequence[Array]) -> Iterator[tuple[int, Array]]:
    """Each other partition, by its index, changed so that all of them and `anchor` are nested."""
    counts = np.array([count(other) for other in others])
    falling = np.argsort(-counts, kind="stable")
    # Upward from the finest: intersecting them all in turn would shred the communities.
    finer = singletons(len(anchor))
    for index in falling[counts[falling] > count(anchor)].tolist():
        finer = _by_majority(finer, common_parts(anchor, others[index]))
        yield index, finer
    coarser = anchor
    for index in falling[counts[falling] < count(anchor)].tolist():
        coarser = _by_majority(coarser, others[index])
        yield index, coarser


def _by_majority(fine: Array, coarse: Array) -> Array:
    """Each fine community goes whole to the coarse one that has most of it."""
    parts = common_parts(fine, coarse)
    homes, targets = owner_of(parts, fine), owner_of(parts, coarse)
    order = np.lexsort((np.bincount(parts), homes))
    largest = order[np.cumsum(np.bincount(homes)) - 1]
    return renumbered(targets[largest][fine])
