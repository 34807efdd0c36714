"""From the set that raised an alarm to the regions to look at.

A tree's set fits a real region only roughly. So its outline is redrawn, each node weighing its own
reading against its neighbours' verdicts (mean-field inference in an Ising model). The region is
then set aside and the rest is tested again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, distinct
from distgw.detection.noise import Design, Residuals
from distgw.detection.statistics import Detector
from distgw.wavelets.haar.bases import HaarBasis

LINKED_TREES = 8
MAX_SWEEPS = 40
STEPS_PER_REGION = 3

COHESION = 3.0
"""The log odds that a node gains if all of its neighbours are in the region."""


class Region(NamedTuple):
    nodes: Array
    rises: bool
    p_value: float


def find_regions(
    detector: Detector,
    readings: Array,
    p_value: float,
    retest: Callable[[float, Design], float],
    level: float,
    max_regions: int,
) -> list[Region]:
    """The regions of a signal that has this `p_value`, in the order that they were found."""
    regions: list[Region] = []
    if p_value > level:
        return regions
    readings, residuals = readings.copy(), detector.noise.residuals(readings)
    peak = detector.peak(residuals)
    for _ in range(STEPS_PER_REGION * max_regions):
        nodes = _outline(detector, residuals, peak.nodes)
        rises = detector.z_value(residuals.values, residuals.design.roots, nodes) > 0
        regions = _joined(regions, Region(nodes, rises, p_value), _links(detector))
        readings[nodes] = np.nan
        if len(regions) == max_regions or np.isnan(readings).all():
            break
        residuals = detector.noise.residuals(readings)
        peak = detector.peak(residuals)
        if (p_value := max(p_value, retest(peak.statistic, residuals.design))) > level:
            break
    return regions


def without_opposites(detector: Detector, readings: Array, max_regions: int) -> Array:
    """The readings less any stronger regions that lie against a one-sided alternative.

    A rise lifts the estimate of the baseline, and would make everything else look like a fall.
    """
    opposite = detector._replace(
        alternative="greater" if detector.alternative == "less" else "less"
    )
    readings = readings.copy()
    for _ in range(max_regions):
        residuals = detector.noise.residuals(readings)
        peak = opposite.peak(residuals)
        if peak.statistic <= detector.peak(residuals).statistic:
            break
        nodes = _outline(opposite, residuals, peak.nodes)
        if len(nodes) == np.count_nonzero(residuals.design.roots):
            break
        readings[nodes] = np.nan
    return readings


def _outline(detector: Detector, residuals: Residuals, nodes: Array) -> Array:
    if (links := _links(detector)) is None:
        return nodes
    # The first outline gives a better estimate of the shift, for the second.
    return _redrawn(detector, links, residuals, _redrawn(detector, links, residuals, nodes))


def _links(detector: Detector) -> Any:
    """The edges of the first few trees, which stand in for the graph: rows that sum to 1."""
    import scipy.sparse

    bases = detector.bases[:LINKED_TREES] if detector.method in ("scan", "wavelet") else []
    trees = [basis for basis in bases if isinstance(basis, HaarBasis) and basis.parent is not None]

    def build() -> Any:
        n_nodes, parents = len(trees[0]), np.column_stack([np.asarray(b.parent) for b in trees])
        offsets = np.arange(n_nodes + 1) * len(trees)
        upward = scipy.sparse.csr_array(
            (np.ones(parents.size, np.float32), parents.ravel(), offsets), (n_nodes, n_nodes)
        )
        links = upward + upward.T
        links.data /= np.repeat(links.sum(axis=1), np.diff(links.indptr))
        return links

    name = ("links", *((tree.labelled.fingerprint, tree.which) for tree in trees))
    return trees[0].labelled.derived(name, build) if trees else None


def _redrawn(detector: Detector, links: Any, residuals: Residuals, nodes: Array) -> Array:
    """The strongest connected part of the outline that the readings favour, near `nodes`."""
    from scipy.sparse.csgraph import connected_components
    from scipy.special import expit

    values, roots = residuals.values, residuals.design.roots
    evidence = _evidence(detector, values, roots, nodes)
    belief, near = np.zeros(len(values), np.float32), nodes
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
    inside = inside[roots[inside] > 0]
    if not len(inside):
        return nodes
    part = connected_components(links[inside][:, inside], directed=False)[1]
    return inside[part == np.bincount(part, evidence[inside]).argmax()]


def _evidence(detector: Detector, values: Array, roots: Array, nodes: Array) -> Array:
    """Each node's log odds of being shifted as `nodes` are."""
    mass, total = roots[nodes] @ roots[nodes], roots @ roots
    mean = roots[nodes] @ values[nodes] / mass
    rest = -mean * mass / (total - mass) if detector.noise.fits[0] and total > mass else 0.0
    variance = 1.0
    if detector.noise.fits[1]:
        explained = detector.z_value(values, roots, nodes) ** 2 / (values @ values)
        variance = max(1 - explained, 1e-6)
    return (mean - rest) * roots * (values - roots * (mean + rest) / 2) / variance


def _joined(regions: list[Region], new: Region, links: Any) -> list[Region]:
    """The regions with a new one, which merges with those of its sign that it touches."""
    if links is None:
        return [*regions, new]
    around = links[new.nodes].indices
    touched = [old.rises == new.rises and np.isin(old.nodes, around).any() for old in regions]
    parts = [old for old, touches in zip(regions, touched, strict=True) if touches] + [new]
    merged = parts[0]._replace(nodes=np.concatenate([part.nodes for part in parts]))
    kept = [old for old, touches in zip(regions, touched, strict=True) if not touches]
    kept.insert([*touched, True].index(True), merged)
    return kept
