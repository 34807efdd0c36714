"""Redraws the edge of a region.

A tree's set fits a real region only roughly. So each node weighs its own reading against the
beliefs of its neighbours, which is mean-field inference in an Ising model.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from distgw.core.arrays import Array, distinct

MAX_SWEEPS = 40

COHESION = 3.0
"""The log odds that a node gains if all of its neighbours are in the region."""


def outline(links: Any, seen: Array, evidence_for: Callable[[Array], Array], nodes: Array) -> Array:
    """The nodes near `nodes` that the readings favour, among those `seen`.

    `evidence_for(nodes)` is each node's log odds of being shifted as those nodes are. The first
    outline gives a better estimate of that shift, for the second.
    """
    nodes = nodes[seen[nodes]]
    for _ in range(0 if links is None else 2):
        nodes = _redrawn(links, seen, evidence_for(nodes), nodes)
    return nodes


def shift_evidence(sums: Array, masses: Array, nodes: Array, *, centred: bool = True) -> Array:
    """Evidence under Gaussian noise, from each node's precision and its residual times that."""
    mass, total = masses[nodes].sum(), masses.sum()
    mean = sums[nodes].sum() / mass
    rest = -mean * mass / (total - mass) if centred and total > mass else 0.0
    return np.asarray((mean - rest) * (sums - masses * (mean + rest) / 2))


def _redrawn(links: Any, seen: Array, evidence: Array, nodes: Array) -> Array:
    """The strongest connected part of the nodes that end up more likely in than out."""
    from scipy.sparse.csgraph import connected_components
    from scipy.special import expit

    belief, near = np.zeros(len(seen), np.float32), nodes
    belief[nodes] = 1
    inside = np.sort(nodes)
    for _ in range(MAX_SWEEPS):
        near = distinct(np.concatenate([near, links[inside].indices]))
        before = belief[near]
        odds = evidence[near] + COHESION * (2 * (links[near] @ belief) - 1)
        belief[near] = expit(odds)
        inside = near[belief[near] > 0.5]
        if np.abs(belief[near] - before).max() < 0.05:
            break
    inside = inside[seen[inside]]
    if not len(inside):
        return nodes
    part = connected_components(links[inside][:, inside], directed=False)[1]
    return inside[part == np.bincount(part, evidence[inside]).argmax()]
