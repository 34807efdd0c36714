"""The default method, which weighs a cohesive core around the seeds against a larger class.

The class is a union of the graph's own communities if there is a hierarchy, and else it comes from
diffusion. The core wins if the seeds are much closer together than a sample of the class would be,
or if it is the better separated from the rest of the graph.
"""

from distgw.community.local.diffusion import (
    MAX_SPREAD,
    is_too_spread,
    seed_spread,
    sweep_neighbors,
    widen,
)
from distgw.community.local.greedy import fill_core, grow_core
from distgw.community.local.hierarchy import NestedSpans, add_union, likeliest_level, weigh_union
from distgw.community.local.pagerank import CONFIRMING_RISE
from distgw.community.local.sweep import add, conductance, normalized_cut, trim
from distgw.community.local.workspace import Query, Workspace
from distgw.core.compiled import kernel
from distgw.graph.csr import CSR

CLOSER_THAN_CLASS = 2.0
"""The core is kept if the class has this many times the volume that the seeds are spread over."""

SHOWN = 2
"""The sweep is kept to this many times the community: enough to show the cut."""


@kernel
def expand_by_default(
    graph: CSR, hierarchy: NestedSpans, space: Workspace, settings: Query, n_seeds: int
) -> tuple[int, int, int, bool]:
    """The sizes of the core, the sweep and the community, and whether growth was cut short."""
    sweep, level = space.sweep, likeliest_level(hierarchy, space, settings, n_seeds)
    is_cut_short = False
    if level < 0:
        core, spread = _core_and_spread(graph, space, settings, settings.max_size, n_seeds)
        swept = size = core
        if (
            is_too_spread(sweep, settings.teleport, core, spread)
            or core < SHOWN * settings.min_size
        ):
            swept, size = widen(graph, space, settings, core, spread)
    else:
        class_size = weigh_union(hierarchy, space, min(level, hierarchy.picked), n_seeds)[0]
        core, size = _core_or_union(graph, hierarchy, space, settings, level, class_size, n_seeds)
        swept, is_cut_short = size, core < size and class_size > settings.max_size
    goal = max(min(SHOWN * size, settings.max_size), size)
    if swept == size:
        swept = sweep_neighbors(graph, space, size, goal)
    confirmed = conductance(sweep, swept) > CONFIRMING_RISE * conductance(sweep, size)
    is_cut_short |= goal >= settings.max_size and not confirmed and sweep.cut[swept] > 0
    trim(sweep, swept, goal)
    return core, min(swept, goal), size, is_cut_short


@kernel
def _core_and_spread(
    graph: CSR, space: Workspace, settings: Query, max_size: int, n_seeds: int
) -> tuple[int, float]:
    core = grow_core(graph, space, settings.min_size, max_size, n_seeds)
    core = fill_core(graph, space, core, max_size)
    return core, seed_spread(graph, space, settings.teleport, n_seeds, core)


@kernel
def _core_or_union(
    graph: CSR,
    hierarchy: NestedSpans,
    space: Workspace,
    settings: Query,
    level: int,
    class_size: int,
    n_seeds: int,
) -> tuple[int, int]:
    """Grow the set to the better candidate. Returns the sizes of its core and of the whole."""
    sweep = space.sweep
    most = min(max(class_size, settings.min_size), settings.max_size)
    core, spread = _core_and_spread(graph, space, settings, most, n_seeds)
    if n_seeds > 1 and core * CLOSER_THAN_CLASS * max(spread, 1) < class_size:
        return core, core
    core_cut = normalized_cut(sweep, core)
    for place in range(core):  # The forest is not in use, so it keeps the core meanwhile.
        space.leader[place] = sweep.nodes[place]
    trim(sweep, core, n_seeds)
    size = add_union(graph, hierarchy, space, level, n_seeds)
    size = fill_core(graph, space, size, settings.max_size)
    if spread > MAX_SPREAD or normalized_cut(sweep, size) <= core_cut:
        return n_seeds, size
    trim(sweep, size, n_seeds)
    for place in range(n_seeds, core):
        add(graph, sweep, place, space.leader[place])
    return core, core
