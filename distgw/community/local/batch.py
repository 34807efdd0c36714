"""Expands a batch of seed sets in one call, reusing one workspace."""

from typing import NamedTuple

import numpy as np

from distgw.community.local.germination import germinate
from distgw.community.local.heap import Heap
from distgw.community.local.pagerank import Diffusion, push, reset, sweep_by_score
from distgw.community.local.sweep import Sweep, add, conductance, trim
from distgw.core.arrays import Array, Ragged
from distgw.core.compiled import kernel
from distgw.graph.csr import CSR

WORKSPACE_BYTES_A_NODE = 80


class Workspace(NamedTuple):
    """Arrays as long as the graph, which each query leaves as it found them."""

    heap: Heap
    sweep: Sweep
    diffusion: Diffusion

    @classmethod
    def empty(cls, strength: Array) -> "Workspace":
        return cls(Heap.empty(len(strength)), Sweep.empty(strength), Diffusion.empty(strength))


class Settings(NamedTuple):
    teleport: float
    tolerance: float
    max_size: int


class Found(NamedTuple):
    """Query q swept `nodes[offsets[q]:offsets[q + 1]]`. Its core and community are prefixes."""

    offsets: Array
    nodes: Array
    profile: Array
    """The conductance of the prefix that ends at each node."""
    size: Array
    core_size: Array
    truncated: Array


@kernel
def expand_batch(
    graph: CSR, resistance: Array, space: Workspace, settings: Settings, seed_sets: Ragged
) -> Found:
    """Each seed set's community. They germinate first unless `resistance`, by arc, is empty."""
    heap, sweep, diffusion = space
    n_sets = len(seed_sets.offsets) - 1
    offsets, truncated = np.zeros(n_sets + 1, np.int64), np.zeros(n_sets, np.bool_)
    sizes, core_sizes = np.empty(n_sets, np.int32), np.empty(n_sets, np.int32)
    nodes, profile = np.empty(0, np.int32), np.empty(0)
    for query in range(n_sets):
        core = 0
        for seed in seed_sets.values[seed_sets.offsets[query] : seed_sets.offsets[query + 1]]:
            core = add(graph, sweep, core, np.uint32(seed))
        if len(resistance):
            core, truncated[query] = germinate(
                graph, resistance, heap, sweep, core, settings.max_size
            )
        n_reached = push(
            graph, diffusion, sweep.nodes[:core], settings.teleport, settings.tolerance
        )
        swept, sizes[query], capped = sweep_by_score(
            graph, diffusion, n_reached, heap, sweep, core, settings.max_size
        )
        reset(graph, diffusion, sweep.nodes[:core], n_reached)
        trim(sweep, swept, 0)

        start = offsets[query]
        offsets[query + 1], core_sizes[query] = start + swept, core
        truncated[query] |= capped
        nodes, profile = _with_room(nodes, start + swept), _with_room(profile, start + swept)
        for place in range(swept):
            nodes[start + place] = sweep.nodes[place]
            profile[start + place] = conductance(sweep, place + 1)
    return Found(
        offsets, nodes[: offsets[-1]], profile[: offsets[-1]], sizes, core_sizes, truncated
    )


@kernel
def _with_room(array: Array, length: int) -> Array:
    if length <= len(array):
        return array
    longer = np.empty(2 * length, array.dtype)
    for place in range(len(array)):
        longer[place] = array[place]
    return longer
