"""The hierarchical block model: communities within communities."""

import math
from collections.abc import Sequence

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, Ragged, offsets_of
from distgw.core.errors import InputError
from distgw.core.random import generator
from distgw.graph.build import assemble
from distgw.graph.build.edge_blocks import integer_block
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeSets
from distgw.io.convert import graph_from_block
from distgw.runtime import Client, Footprint, Location
from distgw.runtime.memory import process_limit


def hierarchical(
    n_nodes: int,
    *,
    branching: Sequence[int] = (4, 4),
    mean_degree: float = 20,
    mixing: float | Sequence[float] = 0.3,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """A random graph of nested blocks of equal size. Node ids are shuffled.

    Its `truth` holds the finest blocks, and `truth_levels` gives those of every level.

    Args:
        branching: Into how many blocks each level splits the one above, from coarse to fine.
        mixing: The share of edges that leave their block, at each level from coarse to fine. One
            number is that share for the finest blocks, and of those edges for the next, and so on.
    """
    n_nodes = checks.whole("n_nodes", n_nodes, 2, assemble.MAX_NODES)
    splits = [checks.whole("branching", each, 2) for each in np.ravel(branching).tolist()]
    checks.whole("The number of levels in branching", len(splits))
    checks.whole("The product of branching", math.prod(splits), most=n_nodes)
    n_edges = n_nodes * checks.number("mean_degree", mean_degree, 0, n_nodes - 1) / 2
    Footprint(shared=64 * n_edges).check(process_limit(), in_memory=False)
    random = generator(checks.seed(random_seed), "hierarchical")

    places, counts = np.arange(n_nodes), [1, *np.cumprod(splits).tolist(), n_nodes]
    blocks = [places * count // n_nodes for count in counts]
    edges = [
        _draw_edges(blocks[level], blocks[level + 1], round(share * n_edges), random)
        for level, share in enumerate(_shares(mixing, len(splits)))
    ]
    ids = random.permutation(n_nodes)
    extras = {f"truth-{level}": _sets(block, ids) for level, block in enumerate(blocks[1:-2])}
    extras["truth"] = _sets(blocks[-2], ids)
    block = integer_block(ids[np.vstack(edges)], lone=ids)
    return graph_from_block(block, None, out, overwrite, client, extras)


def truth_levels(graph: Graph) -> list[NodeSets]:
    """The true communities of a generated graph at each level, from coarse to fine."""
    levels: list[NodeSets] = []
    while graph.n_parts(name := f"truth-{len(levels)}"):
        levels.append(graph.stored_sets(name))
    return levels if graph.truth is None else [*levels, graph.truth]


def _shares(mixing: float | Sequence[float], n_levels: int) -> Array:
    """The share of the edges whose ends part at each level, and last of those that never do."""
    leaving = [checks.number("mixing", m, 0, 1, closed=True) for m in np.ravel(mixing).tolist()]
    if len(leaving) == 1:
        leaving = [leaving[0] ** power for power in range(n_levels, 0, -1)]
    if len(leaving) != n_levels or leaving != sorted(leaving):
        raise InputError(f"mixing needs one share, or {n_levels} that never fall, not {mixing}.")
    return np.diff([0, *leaving, 1])


def _draw_edges(outer: Array, inner: Array, count: int, random: np.random.Generator) -> Array:
    """Distinct, uniform pairs of places that share their outer block and not their inner one."""
    first, stop = (np.cumsum(np.bincount(block))[block] for block in (inner, outer))
    offsets = offsets_of(stop - first)  # A place's later partners run from `first` to `stop`.
    if count > offsets[-1]:
        raise InputError(
            f"Blocks of {np.bincount(outer).max():,} nodes have room for {offsets[-1]:,} edges at "
            f"their level, and need {count:,}. Give more nodes, fewer blocks or a lower degree."
        )
    pairs = np.sort(random.choice(offsets[-1], count, replace=False, shuffle=False))
    sources = np.searchsorted(offsets, pairs, side="right") - 1
    return np.column_stack([sources, first[sources] + pairs - offsets[sources]])


def _sets(block: Array, ids: Array) -> dict[str, Array]:
    sets = Ragged.grouping(block, ids, block[-1] + 1)
    return {"offsets": sets.offsets, "members": sets.values}
