"""What the steps of a query share."""

from typing import NamedTuple

import numpy as np

from distgw.community.local.affinity import Affinities
from distgw.community.local.pagerank import Diffusion
from distgw.community.local.sweep import Sweep
from distgw.core.arrays import Array
from distgw.core.heap import Heap

WORKSPACE_BYTES_PER_NODE = 108


class Workspace(NamedTuple):
    """Arrays as long as the graph, which each query leaves as it found them."""

    heap: Heap
    sweep: Sweep
    diffusion: Diffusion
    affinities: Affinities
    leader: Array
    """A union-find forest on the members."""
    n_held: Array
    """How many seeds the community that starts at each place of a hierarchy holds."""

    @classmethod
    def empty(cls, strength: Array) -> "Workspace":
        heap, leader = Heap.empty(len(strength)), np.zeros(len(strength), np.uint32)
        n_held = np.zeros(len(strength), np.int32)
        sweep, diffusion = Sweep.empty(strength), Diffusion.empty(strength)
        return cls(heap, sweep, diffusion, Affinities.empty(strength), leader, n_held)


class Query(NamedTuple):
    teleport: float
    tolerance: float
    min_size: int
    max_size: int
    nested: bool
