"""Means and standard errors of arrays of samples, merged a group at a time.

Nothing is squared, so samples may lie anywhere in the range of a float. Equal samples have no
scatter at all.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.runtime import Facts, Store

UNSEEN_DEVIATION = 0.25
"""The relative deviation of a rare sample, fitted so that two standard errors cover the truth."""


class Moments(NamedTuple):
    n_samples: int
    mean: Array
    scatter: Array
    """The root of the sum of the squared deviations."""

    @property
    def stderr(self) -> Array:
        """Of the mean: NaN for a single sample."""
        return self.scatter / (math.sqrt(self.n_samples * (self.n_samples - 1)) or math.nan)

    @property
    def cautious_stderr(self) -> Array:
        """With a margin for a rare sample that was not drawn, unless all samples are equal."""
        margin = UNSEEN_DEVIATION / self.n_samples * self.mean * (self.scatter > 0)
        return np.asarray(np.hypot(self.stderr, margin))

    def part(self) -> Facts:
        return {"mean": self.mean, "scatter": self.scatter}


def moments_of(samples: Iterable[Array]) -> Moments:
    return pooled(Moments(1, sample, np.empty(0)) for sample in samples)


def stored_moments(
    store: Store, round_name: str, tasks: Sequence[range], suffix: str = ""
) -> Moments:
    """Of the draws of all these tasks, which each wrote a `part` with `suffix` after its names."""
    names = f"mean{suffix}", f"scatter{suffix}"
    return pooled(
        Moments(len(draws), *(store.read(round_name, task, name) for name in names))
        for task, draws in enumerate(tasks)
    )


def pooled(groups: Iterable[Moments]) -> Moments:
    count, mean, scatter = 0, np.empty(0), np.empty(0)
    for group in groups:
        if not count:
            mean, scatter = np.zeros(len(group.mean)), np.zeros(len(group.mean))
        _merge(count, mean, scatter, group.n_samples, frozen(group.mean), frozen(group.scatter))
        count += group.n_samples
    return Moments(count, mean, scatter)


@kernel
def _merge(
    count: int, mean: Array, scatter: Array, added: int, means: Array, scatters: Array
) -> None:
    share = added / (count + added)
    factor = math.sqrt(count * share)
    for i in range(len(mean)):
        gap = means[i] - mean[i]
        mean[i] += share * gap
        one, other, between = scatter[i], scatters[i] if len(scatters) else 0.0, factor * abs(gap)
        unit = max(one, other, between, 5e-324)
        scatter[i] = unit * math.sqrt(
            (one / unit) ** 2 + (other / unit) ** 2 + (between / unit) ** 2
        )
