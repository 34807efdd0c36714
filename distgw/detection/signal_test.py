"""What all tests offer: a statistic, draws of it under the null, and the region that gave it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from distgw.core.arrays import Array
from distgw.detection.counts.table import Counts
from distgw.detection.scope import Alternative, Scope
from distgw.wavelets.haar.links import tree_links

LINKED_TREES = 8
"""The number of trees whose edges are used to outline a region."""


class Region(NamedTuple):
    nodes: Array
    """Positions."""
    z_value: float = 0.0
    """In the test that found it, from which earlier regions had been set aside."""
    days: range = range(1)
    p_value: float = 1.0
    effect: float = 1.0
    """Regions that touch are merged only if their effects are alike."""

    @property
    def cells(self) -> tuple[Array, slice]:
        """The region as an index into a table of nodes by days."""
        return self.nodes, slice(self.days.start, self.days.stop)


class Peak(NamedTuple):
    """A signal's statistic, and the nodes that gave it."""

    statistic: float
    nodes: Array
    is_path: bool = False


class NullKind(NamedTuple):
    """What a plan needs to know of a null distribution to spread its draws over workers."""

    name: str
    key: str
    """Equal for the signals that have the same distribution."""
    cost: int
    """About how many sums one draw looks at."""
    lanes: int
    """How many draws are made together. It is 0 where a formula gives the p-value."""


@dataclass(eq=False)
class SignalTest(ABC):
    """One signal under one null hypothesis."""

    scope: Scope
    readings: Array
    """A vector, or a table of nodes by days, with NaN for gaps."""
    counts: Counts | None = field(default=None, kw_only=True)
    """The cases and their population, if the signal is a count."""
    null: NullKind = field(init=False)

    @abstractmethod
    def __post_init__(self) -> None:
        """Fit the null hypothesis to the readings, and set `null`."""

    @abstractmethod
    def peak(self) -> Peak: ...

    @abstractmethod
    def draw(self, random: np.random.Generator) -> Array:
        """The statistics of `null.lanes` signals in which nothing is going on."""

    @abstractmethod
    def tail(self, statistic: float) -> float:
        """A bound on the chance of so large a statistic, or the chance if there are no lanes."""

    @abstractmethod
    def region(self, peak: Peak) -> Region:
        """The region to report for a peak."""

    @abstractmethod
    def z_value(self, region: Region) -> float:
        """How many standard errors the region lies above what was expected."""

    @property
    def fits_baseline(self) -> bool:
        return True

    @property
    def estimates(self) -> tuple[float, float]:
        """The baseline and the noise level, each NaN unless it is one estimated number."""
        return np.nan, np.nan

    @property
    def links(self) -> Any:
        return self.scope.from_trees(tree_links, LINKED_TREES)

    def statistics(self, tests: Sequence[Self]) -> list[float]:
        """The statistics of tests that have this one's null."""
        return [test.peak().statistic for test in tests]

    def covers(self, rest: Self) -> bool:
        """Whether this null also serves for what is left when regions are set aside."""
        return True

    def without(self, region: Region) -> Self | None:
        """The test of the other readings, if there are any."""
        readings = self.readings.copy()
        readings.reshape(len(readings), -1)[region.cells] = np.nan
        return None if np.isnan(readings).all() else self.of(readings)

    def of(self, readings: Array, alternative: Alternative | None = None) -> Self:
        """The same test, of readings that have more gaps or against another alternative."""
        scope = self.scope._replace(alternative=alternative or self.scope.alternative)
        return replace(self, scope=scope, readings=readings)

    def facing(self, alternative: Alternative) -> Self:
        return self.of(self.readings, alternative)

    def preferred_to(self, peak: Peak) -> Peak | None:
        """A lesser peak to report first, if it is significant too."""
        return None

    def is_explained_by(self, opposite: Peak, own: Peak) -> bool:
        """Whether a peak may be due only to one of the other sign, which shifted the baseline."""
        return opposite.statistic > own.statistic
