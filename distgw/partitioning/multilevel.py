"""Balanced parts with a low cut: METIS, on a graph that is first shrunk to what it cuts quickly."""

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.random import stream
from distgw.graph.csr import CSR
from distgw.graph.quotient import count, outward_links, renumbered
from distgw.partitioning.label_propagation import group_singletons, rebalance, spread_labels

MAX_ARCS_FOR_METIS = 500_000
IMBALANCE = 1.03
CLUSTERS_PER_PART = 60
N_PASSES = 3


def cut_into(graph: CSR, size: Array, n_parts: int, random_seed: int, depth: int = 0) -> Array:
    """Each node's part, such that the parts' total `size` is about equal."""
    if n_parts == 1:
        return np.zeros(len(size), np.int32)
    size, keys = frozen(size), [stream(random_seed, "cut", depth, i) for i in range(N_PASSES)]
    part = None
    if len(graph.neighbors) + len(size) > MAX_ARCS_FOR_METIS:
        label = _cluster(graph, size, int(size.sum()) // (CLUSTERS_PER_PART * n_parts), keys)
        if count(label) < 0.9 * len(size):
            coarse = outward_links(graph, label, label)
            part = cut_into(coarse, _loads(label, size), n_parts, random_seed, depth + 1)[label]
    part = _metis(graph, size, n_parts, random_seed) if part is None else part
    load, mean = _loads(part, size, n_parts), size.sum() / n_parts
    limit = int(max(IMBALANCE * mean, np.ceil(mean)))
    for key in keys:
        spread_labels(graph, size, part, load, limit, key)
    rebalance(size, part, load, limit)
    return part


def _cluster(graph: CSR, size: Array, limit: int, keys: list[np.uint64]) -> Array:
    label, load = np.arange(len(size), dtype=np.int32), size.copy()
    for key in keys:
        favorite = spread_labels(graph, size, label, load, limit, key)
    group_singletons(size, label, load, limit, favorite)
    return renumbered(label)


def _loads(label: Array, size: Array, n_labels: int = 0) -> Array:
    return np.bincount(label, size, n_labels).astype(np.int64)


def _metis(graph: CSR, size: Array, n_parts: int, random_seed: int) -> Array:
    import pymetis

    weights = None
    if len(graph.weights):  # METIS takes whole numbers.
        strengths = graph.weights.astype(np.float32)  # The same from both ends.
        weights = np.ceil(100 * strengths / strengths.mean()).astype(np.int64).clip(1)
    found = pymetis.part_graph(
        n_parts,
        pymetis.CSRAdjacency(graph.offsets.copy(), graph.neighbors.astype(np.int64)),
        vweights=size.copy(),
        eweights=weights,
        # Direct k-way cuts are better, but leave parts empty when they have few nodes each.
        recursive=len(size) < 30 * n_parts,
        options=pymetis.Options(seed=random_seed % 2**31),
    )
    return np.array(found.vertex_part, np.int32)
