"""The task of `detect`: a p-value and regions for each signal of a batch."""

from functools import partial
from typing import Any, NamedTuple, TypedDict

import numpy as np

from distgw.core.arrays import Array, Ragged
from distgw.detection.noise import Noise
from distgw.detection.null_distribution import Calibration, Draws, p_value_of
from distgw.detection.regions import find_regions, without_opposites
from distgw.detection.result import REGION_FIELDS, SIGNAL_FIELDS
from distgw.detection.scope import Scope
from distgw.detection.signal_test import Region, SignalTest
from distgw.wavelets.signal_batches import Batch

MIN_PAST_LEVEL = 5
"""The first draws decide on a further region, if this many of them lie past the level."""


class Detector(NamedTuple):
    """What the tasks of `detect` share."""

    scope: Scope
    noise: Noise
    calibration: Calibration
    max_regions: int

    def signals(self, batch: Batch) -> Array:
        """A batch's signals along the first axis. With a window, the whole table is one."""
        if self.scope.window:
            return batch.load(self.scope.labelled, allow_empty=True)[None]
        return np.ascontiguousarray(batch.load(self.scope.labelled).T)

    def tests(self, batch: Batch) -> list[SignalTest]:
        return [self.noise.test_of(self.scope, signal) for signal in self.signals(batch)]

    def test(self, batch: Batch, which: int) -> SignalTest:
        return self.noise.test_of(self.scope, self.signals(batch)[which])


class Outcome(TypedDict):
    """What the summary says of a single signal."""

    detected: bool
    p_value: float
    statistic: float
    n_regions: int


class BatchFacts(TypedDict):
    first: Outcome
    n_detected: int
    has_counts: bool


def signals_part(detector: Detector, nulls: dict[str, Draws], batch: Batch) -> Any:
    tests = detector.tests(batch)
    rows, region_rows, members = [], [], []
    for test, statistic in zip(tests, _statistics(tests), strict=True):
        p_value, regions = _judge(detector, nulls.get(test.null.key), test, statistic)
        rows.append((p_value, statistic, *test.estimates, len(regions)))
        region_rows += [_describe(test, region) for region in regions]
        members += [np.sort(region.nodes) for region in regions]
    found, level = Ragged.of(members, np.int32), detector.calibration.level
    by_region = np.reshape(region_rows, (-1, len(REGION_FIELDS)))
    p_value, statistic, *_, n_regions = rows[0]
    first = Outcome(
        detected=p_value <= level, p_value=p_value, statistic=statistic, n_regions=int(n_regions)
    )
    return {
        **dict(zip(SIGNAL_FIELDS, np.array(rows).T.copy(), strict=True)),
        **dict(zip(REGION_FIELDS, by_region.T.copy(), strict=True)),
        "names": stored_names([0] if detector.scope.window else batch.names),
        "sizes": np.diff(found.offsets),
        "members": found.values,
        **BatchFacts(
            first=first,
            n_detected=sum(row[0] <= level for row in rows),
            has_counts=any(test.counts is not None for test in tests),
        ),
    }


def stored_names(names: list[Any]) -> Array:
    """The names of columns as a store can hold them: as integers, or else as text."""
    if all(type(name) is int for name in names):
        return np.array(names)
    return np.array([*map(str, names)], dtype=object)


def _statistics(tests: list[SignalTest]) -> list[float]:
    """Signals with the same null go through the bases together."""
    groups: dict[str, list[int]] = {}
    for which, test in enumerate(tests):
        groups.setdefault(test.null.key, []).append(which)
    statistics = np.empty(len(tests))
    for group in groups.values():
        statistics[group] = tests[group[0]].statistics([tests[which] for which in group])
    return statistics.tolist()


def _judge(
    detector: Detector, shared: Draws | None, test: SignalTest, statistic: float
) -> tuple[float, list[Region]]:
    calibration, level = detector.calibration, detector.calibration.level
    null = shared or Draws(*[calibration.own_null(test, statistic)] * 2)

    def p_value_for(rest: SignalTest, value: float, *, roughly: bool = False) -> float:
        if not test.covers(rest):
            return p_value_of(rest, value, calibration.own_null(rest, value, roughly=roughly))
        if roughly and level * len(null.first) >= MIN_PAST_LEVEL:
            return p_value_of(test, value, null.first)
        return p_value_of(test, value, calibration.enough_of(null, test, value))

    p_value, rest = p_value_for(test, statistic), test
    if p_value <= level and test.scope.alternative != "two-sided" and test.fits_baseline:
        rest = without_opposites(test, detector.max_regions)
        p_value = max(p_value, p_value_for(rest, rest.peak().statistic))
    retest = partial(p_value_for, roughly=True)
    return p_value, find_regions(rest, p_value, retest, level, detector.max_regions)


def _describe(test: SignalTest, region: Region) -> tuple[float, ...]:
    """A region's `REGION_FIELDS`."""
    tally = (np.nan,) * 3 if test.counts is None else test.counts.tally(*region.cells)
    z_value = test.z_value(region)
    if z_value * region.z_value <= 0:  # A larger region of its own sign hides it in the whole.
        z_value = region.z_value
    return z_value, region.p_value, region.days[0], region.days[-1], *tally
