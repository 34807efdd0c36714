"""Expands a batch of seed sets in one call, reusing one workspace."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from distgw.community.local.diffusion import sweep_onward, widen
from distgw.community.local.germination import germinate
from distgw.community.local.greedy import fill_core, grow_core
from distgw.community.local.pagerank import rank_by_pagerank, sweep_to_first_minimum
from distgw.community.local.sweep import add, conductance, trim
from distgw.community.local.workspace import Query, Workspace
from distgw.core.arrays import Array, Integer, Ragged
from distgw.core.compiled import kernel
from distgw.graph.csr import CSR

ExpansionMethod = Literal["auto", "germination", "ppr"]
METHODS = get_args(ExpansionMethod)
AUTO, GERMINATION = 0, 1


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
    graph: CSR, method: int, resistance: Array, space: Workspace, settings: Query, seeds: Ragged
) -> Found:
    """Each seed set's community. `method` is a place in `METHODS`, and `resistance` is by arc."""
    sweep, n_sets = space.sweep, len(seeds.offsets) - 1
    offsets, truncated = np.zeros(n_sets + 1, np.int64), np.zeros(n_sets, np.bool_)
    sizes, core_sizes = np.empty(n_sets, np.int32), np.empty(n_sets, np.int32)
    nodes, profile = np.empty(0, np.int32), np.empty(0)
    for query in range(n_sets):
        n_seeds: Integer = np.int64(0)
        for seed in seeds.values[seeds.offsets[query] : seeds.offsets[query + 1]]:
            n_seeds = add(graph, sweep, n_seeds, np.uint32(seed))
        core_sizes[query], swept, sizes[query], truncated[query] = _expand(
            graph, method, resistance, space, settings, n_seeds
        )
        if settings.nested:
            swept = sweep_onward(graph, space, settings, swept)
        trim(sweep, swept, 0)

        start = offsets[query]
        offsets[query + 1] = start + swept
        nodes, profile = _with_room(nodes, start + swept), _with_room(profile, start + swept)
        for place in range(swept):
            nodes[start + place] = sweep.nodes[place]
            profile[start + place] = conductance(sweep, place + 1)
    return Found(
        offsets, nodes[: offsets[-1]], profile[: offsets[-1]], sizes, core_sizes, truncated
    )


@kernel
def _expand(
    graph: CSR, method: int, resistance: Array, space: Workspace, settings: Query, core: int
) -> tuple[int, int, int, bool]:
    """The sizes of the core, the sweep and the community, and whether growth was cut short."""
    heap, sweep, diffusion, _, _ = space
    teleport, tolerance, min_size, max_size, _ = settings
    if method == AUTO:
        core = fill_core(graph, space, grow_core(graph, space, settings, core), max_size)
        swept, size, truncated = widen(graph, space, settings, core)
        return core, swept, size, truncated
    core_truncated = False
    if method == GERMINATION:
        core, core_truncated = germinate(graph, resistance, heap, sweep, core, max_size)
    rank_by_pagerank(graph, diffusion, heap, sweep, core, teleport, tolerance)
    swept, size, truncated = sweep_to_first_minimum(graph, heap, sweep, core, min_size, max_size)
    return core, swept, size, truncated or core_truncated


@kernel
def _with_room(array: Array, length: int) -> Array:
    if length <= len(array):
        return array
    longer = np.empty(2 * length, array.dtype)
    for place in range(len(array)):
        longer[place] = array[place]
    return longer
