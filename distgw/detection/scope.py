"""Where a test looks: the bases, the statistic on them, and the direction."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, option
from distgw.detection.scan.walk import Rule, scan
from distgw.graph.labels import NodeResult
from distgw.runtime import Facts
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.bases import HaarBasis, identity_of
from distgw.wavelets.haar.links import from_trees

Statistic = Literal["scan", "wavelet", "max", "mean"]
Alternative = Literal["two-sided", "greater", "less"]


T = TypeVar("T")

BONUS = 0.5
"""The share that is given of the full bonus, which would cost small regions much of their power."""


class Scope(NamedTuple):
    bases: Sequence[Basis]
    method: Statistic
    alternative: Alternative
    random_seed: int
    window: int | None = None
    ongoing: bool = False

    @property
    def labelled(self) -> NodeResult:
        return self.bases[0].labelled

    @property
    def n_nodes(self) -> int:
        return self.labelled.n_nodes

    @property
    def identity(self) -> Facts:
        """What decides the statistic of given residuals."""
        options = {name: value for name, value in self._asdict().items() if name != "bases"}
        return identity_of(self.bases) | options

    @property
    def haar_bases(self) -> list[HaarBasis]:
        return [basis for basis in self.bases if isinstance(basis, HaarBasis)]

    def oriented(self, values: Array) -> Array:
        """The values, signed so that greater means further towards the alternative."""
        if self.alternative == "two-sided":
            return np.abs(values)
        return values if self.alternative == "greater" else -values

    def set_counts(self) -> tuple[Array, Array]:
        """How many sets a scan looks at in each octave of size, and the octaves' largest sizes."""
        counts = np.sum([basis.octaves for basis in self.haar_bases], axis=0)
        counts[0] = self.n_nodes
        return counts, np.minimum(2 ** np.arange(len(counts)), self.n_nodes)

    def size_bonuses(self, n_cells: int) -> Array:
        """`size_bonus` of every size of set."""
        n_sizes = self.n_nodes + 1
        return self.labelled.derived(
            ("bonus", n_cells), lambda: size_bonus(np.arange(n_sizes), n_cells)
        )

    def scan(
        self, rule: Rule, masses: Array, values: Array, statistics: Array, *, singles: bool = True
    ) -> Array:
        """Update `statistics` from the sets of every hierarchy. Returns the best set's nodes."""
        record, nodes = -np.inf, np.empty(0, np.int32)
        for which, basis in enumerate(self.haar_bases):
            sets, stack = (
                basis.hierarchy,
                np.empty((basis.n_levels + 2, values.shape[1]), values.dtype),
            )
            # All hierarchies have the same single nodes, and many of the same small sets. Where a
            # set costs hundreds of intervals, the later hierarchies add only their larger sets.
            least_size = max(1 if singles and not which else 2, which // 2 if self.window else 0)
            score, start, end = scan(
                sets, rule, frozen(masses), values, least_size, stack, statistics
            )
            if score > record:
                record, nodes = score, sets.order[start:end]
        return nodes

    def from_trees(self, build: Callable[[Array], T], n_trees: int) -> T | None:
        """As `links.from_trees`, for the statistics that follow the graph."""
        return (
            from_trees(self.bases, build, n_trees) if self.method in ("scan", "wavelet") else None
        )


def statistic_for(bases: Sequence[Basis], method: Statistic | None) -> Statistic:
    """The statistic that was asked for, or the default for these bases."""
    has_sets = all(isinstance(basis, HaarBasis) for basis in bases)
    if method == "scan" and not has_sets:
        raise InputError(
            "Only tree and dendrogram bases can be scanned. Use those of tree_wavelets, or for "
            f"one signal of readings {option('method', 'wavelet')}."
        )
    return method or ("scan" if has_sets else "wavelet")


def size_bonus(sizes: Any, n_cells: int) -> Array:
    """What a set of each size gains over a single node, because there are fewer like it.

    About n / k sets of size k are independent, and their greatest z value is near the root of
    2 log(n / k). Without this the many small sets would set the threshold for all.
    """
    single = 2 + 2 * np.log(n_cells)
    return BONUS * (np.sqrt(single) - np.sqrt(single - 2 * np.log(np.maximum(sizes, 1))))
