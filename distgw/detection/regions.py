"""From an alarm to its regions: each is set aside when it is found, and the rest tested again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from distgw.core.arrays import Array, distinct
from distgw.detection.signal_test import Region, SignalTest

STEPS_PER_REGION = 3
MAX_EFFECT_RATIO = 1.5

MARKED_Z_VALUE = 3
"""A lesser peak comes first only if it stands out this far in the whole signal."""


def find_regions(
    test: SignalTest,
    p_value: float,
    retest: Callable[[SignalTest, float], float],
    level: float,
    max_regions: int,
) -> list[Region]:
    """The regions of a signal that has this `p_value`, in the order that they were found."""
    regions: list[Region] = []
    if p_value > level:
        return regions
    whole, peak = test, test.peak()
    for _ in range(STEPS_PER_REGION * max_regions):
        if not len(peak.nodes):
            break
        other = test.preferred_to(peak)
        is_marked = other and abs(whole.z_value(Region(other.nodes))) > MARKED_Z_VALUE
        if other and is_marked and (own := retest(test, other.statistic)) <= level:
            peak, p_value = other, max(p_value, own)
        region = test.region(peak)._replace(p_value=p_value)
        regions = _joined(regions, region, test.links)
        if len(regions) == max_regions or (rest := test.without(region)) is None:
            break
        test, peak = rest, rest.peak()
        if (p_value := max(p_value, retest(test, peak.statistic))) > level:
            break
    return regions


def without_opposites(test: SignalTest, max_regions: int) -> SignalTest:
    """The test without any stronger regions that lie against its one-sided alternative.

    A rise lifts the estimate of the baseline, and would make everything else look like a fall.
    """
    for _ in range(max_regions):
        opposite = test.facing("greater" if test.scope.alternative == "less" else "less")
        peak = opposite.peak()
        if not test.is_explained_by(peak, test.peak()):
            break
        if (rest := test.without(opposite.region(peak))) is None:
            break
        test = rest
    return test


def _joined(regions: list[Region], new: Region, links: Any) -> list[Region]:
    """The regions with a new one, which merges with those that it continues."""
    if links is None:
        return [*regions, new]
    around = links[new.nodes].indices
    touched = [_continues(old, new, around) for old in regions]
    parts = [old for old, touches in zip(regions, touched, strict=True) if touches] + [new]
    merged = parts[0]._replace(nodes=distinct(np.concatenate([part.nodes for part in parts])))
    kept = [old for old, touches in zip(regions, touched, strict=True) if not touches]
    kept.insert([*touched, True].index(True), merged)
    return kept


def _continues(old: Region, new: Region, around: Array) -> bool:
    """Whether the two have one sign and a like effect, touch, and share most days."""
    shared_days = min(old.days.stop, new.days.stop) - max(old.days.start, new.days.start)
    is_alike = old.z_value * new.z_value > 0 and 2 * shared_days > len(new.days)
    is_alike &= max(old.effect, new.effect) <= MAX_EFFECT_RATIO * min(old.effect, new.effect)
    return is_alike and bool(np.isin(old.nodes, around).any())
