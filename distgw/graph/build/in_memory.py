"""Graphs whose edges the calling process lists itself."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from distgw.core.arrays import Array
from distgw.graph.build import assemble
from distgw.graph.build.assemble import Merge
from distgw.graph.build.edge_blocks import EdgeBlock, block_items, slices
from distgw.graph.graph import Graph
from distgw.runtime import Facts, Footprint, Plan, Run, Size
from distgw.runtime.memory import process_limit

Extras: TypeAlias = Mapping[str, Mapping[str, Array]]
"""The arrays of further rounds of one part each, such as "truth" or "coordinates"."""


class EdgesPlan(Plan[Graph]):
    """Stores blocks of edges that are in memory already."""

    merge: Merge | None
    is_local = True

    def size(self, edges: Sequence[EdgeBlock], **inputs: Any) -> Size:
        n_edges = sum(len(block.ends) // 2 for block in edges)
        return Size(len(edges[0].labels), n_edges, edges[0].weights is not None)

    def footprint(self, size: Size) -> Footprint:
        return assemble.footprint(size)

    def rounds(self, run: Run, edges: Sequence[EdgeBlock], extras: Extras | None = None) -> Facts:
        return store_edges(run, edges, self.merge, extras)


class ModelPlan(Plan[Graph]):
    """The base of generators that list all their edges in the calling process."""

    is_local = True

    @abstractmethod
    def edges(self, *args: Any, **inputs: Any) -> tuple[EdgeBlock, Extras]: ...

    def footprint(self, size: Size) -> Footprint:
        size = self.result_size(size)
        storing = assemble.footprint(size)
        return storing._replace(shared=storing.shared + 56 * size.n_edges)

    def rounds(self, run: Run, **inputs: Any) -> Facts:
        run.footprint.check(process_limit(), in_memory=False)  # On a cluster, this is the client.
        block, extras = self.edges(**inputs)
        return store_edges(run, [block], None, extras)


def store_edges(
    run: Run, blocks: Sequence[EdgeBlock], merge: Merge | None, extras: Extras | None
) -> Facts:
    for name, arrays in (extras or {}).items():
        run.once(name, dict, arrays)
    pieces = [[piece] for block in blocks for piece in slices(block)]
    return assemble.assemble(run, "edges", run.round("edges", block_items, pieces), merge)
