"""Where to root each component. The law of the tree is the same anywhere; the time is not."""

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import helper, kernel
from distgw.graph.csr import CSR, strengths
from distgw.graph.traversal import Components, components, search

HUB_RATIO = 5
"""A node this many times as strong as the mean draws walks to it from anywhere."""

WEAK_SHARE = 0.25
"""With less than this share of the mean strength, a node may be one that walks hardly reach."""


def roots_for_walks(graph: CSR) -> Array:
    """The roots of `choose_roots`, but the strongest node in place of a weakly attached centre."""
    strength, parts = frozen(strengths(graph)), components(graph)
    roots = choose_roots(graph, strength, parts)
    if len(graph.weights):
        _replace_weak(roots, strength, parts)
    return roots


@kernel
def _replace_weak(roots: Array, strength: Array, parts: Components) -> None:
    for component, root in enumerate(roots):
        members = parts.order[parts.starts[component] : parts.starts[component + 1]]
        hub, mean = _hub(members, strength)
        roots[component] = hub if strength[root] < WEAK_SHARE * mean else root


@helper
def _hub(members: Array, strength: Array) -> tuple[int, float]:
    """The strongest of these nodes, and their mean strength."""
    hub, total = members[0], 0.0
    for node in members:
        total += strength[node]
        hub = node if strength[node] > strength[hub] else hub
    return hub, total / len(members)


@kernel
def choose_roots(graph: CSR, strength: Array, parts: Components) -> Array:
    """A node that walks find soon: a component's hub if it has one, else its centre."""
    roots = np.empty(len(parts.starts) - 1, np.int32)
    depth, queue = np.empty(len(strength), np.int32), np.empty(len(strength), np.int32)
    spread, nearest = np.zeros(len(strength), np.int64), np.full(len(strength), len(strength))
    for component in range(len(roots)):
        members = parts.order[parts.starts[component] : parts.starts[component + 1]]
        hub, mean = _hub(members, strength)
        is_hub = strength[hub] >= HUB_RATIO * mean or len(members) < 100
        roots[component] = hub if is_hub else _centre(graph, members, depth, queue, spread, nearest)
    return roots


@helper
def _centre(
    graph: CSR, members: Array, depth: Array, queue: Array, spread: Array, nearest: Array
) -> int:
    """The node of least squared distance to four outposts, each far from the earlier ones."""
    outpost = centre = members[len(members) - 1]
    for _ in range(4):
        for node in members:
            depth[node] = -1
        search(graph, outpost, depth, queue, 0, len(members))
        for node in members:
            spread[node] += np.int64(depth[node]) ** 2
            nearest[node] = min(nearest[node], depth[node])
        for node in members:
            outpost = node if nearest[node] > nearest[outpost] else outpost
            centre = node if spread[node] < spread[centre] else centre
    return int(centre)
