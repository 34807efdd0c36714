"""The hierarchical block model: communities within communities."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, cast

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, Ragged, offsets_of
from distgw.core.errors import InputError
from distgw.core.options import Between, Fraction, Positive, Seed
from distgw.core.random import generator
from distgw.graph.build.assemble import NodeCount
from distgw.graph.build.edge_blocks import EdgeBlock, integer_block
from distgw.graph.build.in_memory import Extras, ModelPlan
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeSets
from distgw.runtime import Client, Location, Size, method


class HierarchicalPlan(ModelPlan):
    n_nodes: NodeCount
    branching: Sequence[Annotated[int, Between(2)]]
    mean_degree: Positive
    mixing: Sequence[Fraction]
    random_seed: Seed

    def check(self) -> None:
        n_levels = checks.whole("The number of levels in branching", len(self.branching))
        checks.whole("The product of branching", math.prod(self.branching), most=self.n_nodes)
        checks.number("mean_degree", self.mean_degree, 0, self.n_nodes - 1)
        if len(self.mixing) == 1:
            self.fill(mixing=tuple(self.mixing[0] ** power for power in range(n_levels, 0, -1)))
        if len(self.mixing) != n_levels or list(self.mixing) != sorted(self.mixing):
            raise InputError(
                f"mixing needs one share, or {n_levels} that never fall, not {self.mixing}."
            )

    def result_size(self, size: Size) -> Size:
        return Size(self.n_nodes, int(self.n_nodes * self.mean_degree / 2))

    def edges(self) -> tuple[EdgeBlock, Extras]:
        n_nodes, random = self.n_nodes, generator(self.random_seed, "hierarchical")
        counts = [1, *np.cumprod(self.branching).tolist(), n_nodes]
        blocks = [np.arange(n_nodes) * count // n_nodes for count in counts]
        # The edges whose ends part at each level, and last those that stay in a finest block.
        n_edges = np.diff([0, *self.mixing, 1]) * (n_nodes * self.mean_degree / 2)
        edges = [
            _draw_edges(blocks[level], blocks[level + 1], round(count), random)
            for level, count in enumerate(n_edges)
        ]
        ids = random.permutation(n_nodes)
        extras = {f"truth-{level}": _sets(block, ids) for level, block in enumerate(blocks[1:-2])}
        extras["truth"] = _sets(blocks[-2], ids)
        return integer_block(ids[np.vstack(edges)], lone=ids), extras


@method(HierarchicalPlan)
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
    """Draw a random graph of nested blocks of equal size. Node ids are shuffled.

    Parameters
    ----------
    n_nodes : int
    branching : sequence of int, default (4, 4)
        Into how many blocks each level splits the one above, from coarse to fine.
    mean_degree : float, default 20
    mixing : float or sequence of float, default 0.3
        The share of edges that leave their block, at each level from coarse to fine. One number
        is that share for the finest blocks, the share of those edges for the next level, and so on.
    $random_seed
    $out
    $client

    Returns
    -------
    Graph
        The graph. Its `truth` holds the finest blocks, and `truth_levels` gives every level's.

    Examples
    --------
    >>> len(dg.generate.hierarchical(1000, branching=[2, 5]).truth)
    10
    """
    plan = HierarchicalPlan(n_nodes, branching, mean_degree, cast(Any, mixing), random_seed)
    return plan.run(out, overwrite, client)


def truth_levels(graph: Graph) -> list[NodeSets]:
    """List the true communities of a generated graph at each level.

    Parameters
    ----------
    graph : Graph

    Returns
    -------
    list of NodeSets
        The levels, from coarse to fine.

    Examples
    --------
    >>> [len(level) for level in dg.generate.truth_levels(dg.generate.hierarchical(1000))]
    [4, 16]
    """
    levels: list[NodeSets] = []
    while graph.n_parts(name := f"truth-{len(levels)}"):
        levels.append(graph.stored_sets(name))
    return levels if graph.truth is None else [*levels, graph.truth]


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
