"""Expands a batch of seed sets in one call, reusing one workspace."""

from typing import NamedTuple

import numpy as np

from distgw.community.local.default_method import expand_by_default
from distgw.community.local.diffusion import sweep_onward
from distgw.community.local.germination import germinate
from distgw.community.local.hierarchy import NestedSpans
from distgw.community.local.pagerank import rank_by_pagerank, sweep_to_first_minimum
from distgw.community.local.sweep import Sweep, add, conductance, trim
from distgw.community.local.workspace import Query, Workspace
from distgw.core.arrays import Array, Integer, Ragged
from distgw.core.compiled import helper, kernel
from distgw.graph.csr import CSR


class Found(NamedTuple):
    """Query q swept `nodes[offsets[q]:offsets[q + 1]]`. Its core and community are prefixes."""

    offsets: Array
    nodes: Array
    profile: Array
    """The conductance of the prefix that ends at each node."""
    size: Array
    core_size: Array
    truncated: Array

    @classmethod
    def empty(cls, n_sets: int, n_swept: int) -> "Found":
        """Room for the longest possible sweeps. Pages that are never written take no memory."""
        sweeps = np.empty(n_swept, np.int32), np.empty(n_swept)
        sizes = np.empty(n_sets, np.int32), np.empty(n_sets, np.int32)
        return cls(np.zeros(n_sets + 1, np.int64), *sweeps, *sizes, np.empty(n_sets, np.bool_))

    def shrink(self) -> None:
        """Give back the room that the sweeps did not take, without a copy."""
        for array in (self.nodes, self.profile):
            array.resize(self.offsets[-1], refcheck=False)


@kernel
def default_batch(
    graph: CSR,
    hierarchy: NestedSpans,
    space: Workspace,
    settings: Query,
    seeds: Ragged,
    found: Found,
) -> None:
    for query in range(len(found.size)):
        n_seeds = _add_seeds(graph, space.sweep, seeds, query)
        outcome = expand_by_default(graph, hierarchy, space, settings, n_seeds)
        _record(graph, space, settings, found, query, outcome)


@kernel
def pagerank_batch(
    graph: CSR, resistance: Array, space: Workspace, settings: Query, seeds: Ragged, found: Found
) -> None:
    """The seeds germinate first, if there is a `resistance` for each arc."""
    heap, sweep = space.heap, space.sweep
    teleport, tolerance, min_size, max_size, _ = settings
    for query in range(len(found.size)):
        core, core_truncated = _add_seeds(graph, sweep, seeds, query), False
        if len(resistance):
            core, core_truncated = germinate(graph, resistance, heap, sweep, core, max_size)
        rank_by_pagerank(graph, space.diffusion, heap, sweep, core, teleport, tolerance)
        swept, size, truncated = sweep_to_first_minimum(
            graph, heap, sweep, core, min_size, max_size
        )
        _record(
            graph, space, settings, found, query, (core, swept, size, truncated or core_truncated)
        )


@helper
def _add_seeds(graph: CSR, sweep: Sweep, seeds: Ragged, query: int) -> int:
    size: Integer = np.int64(0)
    for slot in range(seeds.offsets[query], seeds.offsets[query + 1]):
        size = add(graph, sweep, size, np.uint32(seeds.values[slot]))
    return int(size)


@kernel
def _record(
    graph: CSR,
    space: Workspace,
    settings: Query,
    found: Found,
    query: int,
    outcome: tuple[int, int, int, bool],
) -> None:
    found.core_size[query], swept, found.size[query], found.truncated[query] = outcome
    if settings.nested:
        swept = sweep_onward(graph, space, settings.teleport, swept, settings.max_size)
    trim(space.sweep, swept, 0)
    start = found.offsets[query]
    found.offsets[query + 1] = start + swept
    for place in range(swept):
        found.nodes[start + place] = space.sweep.nodes[place]
        found.profile[start + place] = conductance(space.sweep, place + 1)
