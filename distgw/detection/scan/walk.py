"""One walk along a hierarchy sums the values of all its sets, and a rule scores each set.

The columns of the values fill the vector lanes, so a walk serves dozens of null draws or hundreds
of days at once.
"""

from typing import Any, TypeAlias

import numpy as np
from numba.extending import overload

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.detection.scan.intervals import IntervalRule, score_intervals
from distgw.detection.scan.likelihood_ratios import RatioRule, add_likelihood_ratios
from distgw.detection.scan.z_values import ZRule, score_z_values
from distgw.wavelets.haar.transform import LOOKAHEAD, Hierarchy, prefetch_row

Rule: TypeAlias = ZRule | RatioRule | IntervalRule

SCORERS = {ZRule: score_z_values, RatioRule: add_likelihood_ratios, IntervalRule: score_intervals}
"""Each updates the statistics from one row of sums, and returns a score for the first column."""


_INLINED: Any = {"_nrt": False, "forceinline": True}


def _score(*args: Any) -> float:
    raise TypeError("Only a kernel can call this.")


@overload(_score, jit_options=_INLINED)
def _scorer_of(rule, size, mass, sums, row, statistics):  # type: ignore[no-untyped-def]
    """Pick the scorer while compiling. A kernel that took it as an argument could not be cached."""
    scorer = SCORERS[rule.instance_class]
    return lambda rule, size, mass, sums, row, statistics: scorer(
        rule, size, mass, sums, row, statistics
    )


@kernel
def scan(
    sets: Hierarchy,
    rule: Rule,
    node_masses: Array,
    values: Array,
    least_size: int,
    sums: Array,
    statistics: Array,
) -> tuple[float, int, int]:
    """Score each set. Return the highest score, and the first run of the order that reached it.

    `node_masses` is empty if all are 1, and `sums` is the stack. Sets of under `least_size`
    nodes are passed over.
    """
    order, level = sets
    starts, masses = np.empty(len(sums), np.uint32), np.empty(len(sums))
    columns, mass_rows = range(np.uint64(values.shape[1])), node_masses.reshape(-1, 1)
    top, record, first, end = 0, -np.inf, 0, 0
    for place in range(len(order)):
        prefetch_row(values, order, place + LOOKAHEAD)
        if len(node_masses):
            prefetch_row(mass_rows, order, place + LOOKAHEAD)
        node, last = np.uint32(order[place]), np.uint64(top)
        for column in columns:
            sums[last, column] = values[node, column]
        starts[last] = place
        masses[last] = node_masses[node] if len(node_masses) else 1.0
        following = level[place + 1] if place + 1 < len(order) else 0
        while True:
            start = np.int64(starts[last])
            if place + 1 - start >= least_size:
                score = _score(rule, place + 1 - start, masses[last], sums, last, statistics)
                if score > record:
                    record, first, end = score, int(start), place + 1
            if top == 0 or level[starts[last]] < following:
                break
            top -= 1
            right, last = last, np.uint64(top)
            masses[last] += masses[right]
            for column in columns:
                sums[last, column] += sums[right, column]
        top += following > 0
    return record, first, end
