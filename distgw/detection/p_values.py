"""The task of `detect`: a p-value and regions for each signal of a batch."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, Ragged
from distgw.core.digest import digest_array
from distgw.detection.noise import Design, Residuals
from distgw.detection.null_distribution import Calibration, Draws
from distgw.detection.regions import Region, find_regions, without_opposites
from distgw.detection.result import REGION_FIELDS, SIGNAL_FIELDS
from distgw.detection.statistics import Detector
from distgw.runtime import Part
from distgw.wavelets.signal_batches import Batch

MIN_PAST_LEVEL = 5
"""The first draws decide on a further region, if this many of them lie past the level."""


class Alarm(NamedTuple):
    """What the tasks of `detect` share."""

    calibration: Calibration
    nulls: dict[str, Draws]
    level: float
    max_regions: int


def verdict_part(alarm: Alarm, batch: Batch) -> Part:
    detector = alarm.calibration.detector
    signals = np.ascontiguousarray(batch.load(detector.labelled).T)
    residuals = [detector.noise.residuals(readings) for readings in signals]
    rows, region_rows, members = [], [], []
    for readings, own, statistic in zip(
        signals, residuals, _statistics(detector, residuals), strict=True
    ):
        p_value, regions = _judge(alarm, readings, own, statistic)
        rows.append((p_value, statistic, own.baseline, own.sigma, len(regions)))
        region_rows += [_describe(detector, own, region) for region in regions]
        members += [np.sort(region.nodes) for region in regions]
    found, (p_value, statistic, *_) = Ragged.of(members, np.int32), rows[0]
    return {
        **dict(zip(SIGNAL_FIELDS, np.array(rows).T.copy(), strict=True)),
        **dict(zip(REGION_FIELDS, np.reshape(region_rows, (-1, 2)).T.copy(), strict=True)),
        "names": _as_labels(batch.names),
        "sizes": np.diff(found.offsets),
        "members": found.values,
        "n_detected": sum(row[0] <= alarm.level for row in rows),
        "first": {
            "detected": p_value <= alarm.level,
            "p_value": p_value,
            "statistic": statistic,
            "n_regions": rows[0][-1],
        },
    }


def _statistics(detector: Detector, residuals: list[Residuals]) -> list[float]:
    """Signals with the same gaps go through the bases together."""
    groups: dict[str, list[int]] = {}
    for column, own in enumerate(residuals):
        groups.setdefault(digest_array(own.design.roots), []).append(column)
    statistics = np.empty(len(residuals))
    for group in groups.values():
        values = np.column_stack([residuals[column].values for column in group])
        statistics[group] = detector.statistics(values, residuals[group[0]].design.roots)
    return statistics.tolist()


def _judge(
    alarm: Alarm, readings: Array, residuals: Residuals, statistic: float
) -> tuple[float, list[Region]]:
    calibration, detector = alarm.calibration, alarm.calibration.detector
    design, null = residuals.design, alarm.nulls.get(residuals.design.key)
    if null is None:
        own = calibration.own_null(design, statistic)
        null = Draws(own, own)

    def test(value: float, rest: Design, *, roughly: bool = False) -> float:
        if rest is not design and not detector.noise.gaussian:
            return calibration.p_value(value, rest, calibration.own_null(rest, value))
        # With fewer readings, the first design's null errs on the safe side.
        draws = null.first
        if not (roughly and alarm.level * len(draws) >= MIN_PAST_LEVEL):
            draws = calibration.enough_of(null, value, design, alarm.level)
        return calibration.p_value(value, design, draws)

    p_value = test(statistic, design)
    if p_value <= alarm.level and detector.alternative != "two-sided" and detector.noise.fits[0]:
        readings = without_opposites(detector, readings, alarm.max_regions)
        rest = detector.noise.residuals(readings)
        p_value = max(p_value, test(detector.peak(rest).statistic, rest.design))
    retest = partial(test, roughly=True)
    regions = find_regions(detector, readings, p_value, retest, alarm.level, alarm.max_regions)
    return p_value, regions


def _describe(detector: Detector, residuals: Residuals, region: Region) -> tuple[float, float]:
    return detector.z_value(residuals.values, residuals.design.roots, region.nodes), region.p_value


def _as_labels(names: list[Any]) -> Array:
    if all(type(name) is int for name in names):
        return np.array(names)
    return np.array([*map(str, names)], dtype=object)
