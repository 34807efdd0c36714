"""Graphs whose edges the calling process lists itself."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

from distgw.core.arrays import Array
from distgw.core.digest import digest_array
from distgw.core.labels import as_text, is_text
from distgw.graph.build import assemble
from distgw.graph.build.assemble import Built, Merge
from distgw.graph.build.edge_blocks import (
    EdgeBlock,
    StoredBlock,
    block_items,
    positions_block,
    slices,
    stored_blocks,
)
from distgw.graph.graph import Graph
from distgw.runtime import Facts, Footprint, Plan, Run, Size

Extras: TypeAlias = Mapping[str, Mapping[str, Array]]
"""The arrays of further rounds of one part each, such as "truth" or "coordinates"."""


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
        run.footprint.check_here()  # On a cluster, this is the client.
        block, extras = self.edges(**inputs)
        for name, arrays in extras.items():
            run.once(name, dict, arrays)
        return store_in_order(run, block, None).summary


def store_in_order(run: Run, block: EdgeBlock, merge: Merge | None) -> Built:
    """Build a graph whose nodes are the block's labels, as they stand."""
    blocks = store_block(run, positions_block(block.indices, block.weights))
    return assemble.build(run, blocks, merge, listed=block.labels)


def store_block(run: Run, block: EdgeBlock) -> list[StoredBlock]:
    return stored_blocks(
        "edges", run.round("edges", block_items, [[each] for each in slices(block)])
    )


def size_of_block(block: EdgeBlock) -> Size:
    text_bytes = as_text(block.labels).nbytes if is_text(block.labels) else 0
    weighted = block.weights is not None
    return Size(len(block.labels), len(block.ends) // 2, weighted, other_bytes=text_bytes)


def digest_block(block: EdgeBlock) -> list[str]:
    return [f"{len(each)} {digest_array(each)}" for each in block if each is not None]
