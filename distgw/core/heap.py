"""A min-heap of nodes whose keys can fall. Ties go to the lower node."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer
from distgw.core.compiled import helper


class Heap(NamedTuple):
    """Entries count from 1. `nodes[0]` is their number."""

    keys: Array
    nodes: Array
    slot: Array
    """Where each node of the graph is in the heap, or 0."""

    @classmethod
    def empty(cls, n_nodes: int) -> "Heap":
        nodes, slot = np.zeros(n_nodes + 1, np.uint32), np.zeros(n_nodes, np.uint32)
        return cls(np.zeros(n_nodes + 1), nodes, slot)


@helper
def is_empty(heap: Heap) -> bool:
    return bool(heap.nodes[0] == 0)


@helper
def offer(heap: Heap, node: Integer, key: float) -> None:
    """Add a node, or lower its key if the new one is less."""
    slot = np.int64(heap.slot[node])
    if slot == 0:
        heap.nodes[0] += 1
        slot = np.int64(heap.nodes[0])
    elif key >= heap.keys[slot]:
        return
    while slot > 1 and _precedes(heap, key, node, slot >> 1):
        _put(heap, slot, heap.keys[slot >> 1], heap.nodes[slot >> 1])
        slot >>= 1
    _put(heap, slot, key, node)


@helper
def pop(heap: Heap) -> Integer:
    least, last = heap.nodes[1], np.int64(heap.nodes[0])
    key, node, slot = heap.keys[last], heap.nodes[last], 1
    while 2 * slot < last:
        child = 2 * slot
        child += _precedes(heap, heap.keys[child + 1], heap.nodes[child + 1], child)
        if child == last or _precedes(heap, key, node, child):
            break
        _put(heap, slot, heap.keys[child], heap.nodes[child])
        slot = child
    _put(heap, slot, key, node)
    heap.nodes[0], heap.slot[least] = last - 1, 0
    return least


@helper
def clear(heap: Heap) -> None:
    for slot in range(1, heap.nodes[0] + 1):
        heap.slot[heap.nodes[slot]] = 0
    heap.nodes[0] = 0


@helper
def _precedes(heap: Heap, key: float, node: Integer, slot: Integer) -> bool:
    other = heap.keys[np.uint64(slot)]
    return bool((key < other) | ((key == other) & (node < heap.nodes[np.uint64(slot)])))


@helper
def _put(heap: Heap, slot: Integer, key: float, node: Integer) -> None:
    heap.keys[np.uint64(slot)], heap.nodes[np.uint64(slot)], heap.slot[node] = key, node, slot
