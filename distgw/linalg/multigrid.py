"""A multigrid cycle for Laplacians, and for positive definite matrices that resemble them.

Each level is smoothed by symmetric Gauss-Seidel and corrected from the next. A level that is small
enough is visited twice, with the weights of an algebraic multilevel iteration (Axelsson and
Vassilevski). The cycle is a fixed positive definite operator, so conjugate gradients can use it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, Integer, frozen
from distgw.core.compiled import helper, kernel
from distgw.graph.csr import CSR, arcs_of, neighbor, weight
from distgw.linalg.aggregation import Coarsening, Conductances, coarsenings
from distgw.linalg.conjugate_gradients import IndefiniteError

MAX_DENSE_NODES = 150
# A vector that is constant on groups has too much energy, so a plain correction falls short. These
# were fitted on the same graphs as the constants of the aggregation.
MAX_OVERSHOOT, OVERSHOOT_PER_LEVEL = 1.4, 1.2
RELAXATION = 1.6
"""The step of each of two visits. Under 2, it keeps the cycle definite."""
MAX_DOUBLED_WORK = 0.36
"""A level with this share of the last one's work is visited twice. Any more would add up."""


class GridLevel(NamedTuple):
    links: CSR
    """Each row has its arcs to earlier nodes first."""
    middle: Array
    """Where each row's arcs to later nodes start."""
    inverse: Array
    """Of the diagonal. It is 0 for a node without any link."""
    group: Array
    n_groups: int

    @classmethod
    def of(cls, coarsening: Coarsening) -> "GridLevel":
        links, middle = _earlier_first(coarsening.network.links)
        inverse = _inverted(coarsening.diagonal)
        return cls(links, middle, inverse, coarsening.group, len(coarsening.coarse.excess))

    @property
    def work(self) -> int:
        """The cost of a sweep, in arcs."""
        return len(self.links.neighbors) + 4 * len(self.group)


class Multigrid:
    """An approximate inverse of a network, or of a singular one on its range. Thread-safe."""

    def __init__(self, network: Conductances) -> None:
        self._levels = []
        for coarsening in coarsenings(network, MAX_DENSE_NODES):
            self._levels.append(GridLevel.of(coarsening))
            network = coarsening.coarse
        self._elimination, self._inverse_pivots = _eliminate(network)
        work = [level.work for level in self._levels]
        self._is_doubled = [
            coarse <= MAX_DOUBLED_WORK * fine for fine, coarse in pairwise([*work, np.inf])
        ]
        # The largest eigenvalue that each level's cycle times its matrix can have.
        self._bounds = [1.0]
        for is_doubled in reversed(self._is_doubled):
            bound = min(OVERSHOOT_PER_LEVEL * self._bounds[0], MAX_OVERSHOOT)
            self._bounds.insert(0, MAX_OVERSHOOT if is_doubled else bound)

    def __call__(self, residuals: Array) -> Array:
        """One cycle for each column."""
        return np.column_stack([self._cycle(0, frozen(column))[0] for column in residuals.T])

    def __sizeof__(self) -> int:
        return sum(12 * level.work for level in self._levels)

    def _cycle(self, depth: int, right_side: Array) -> tuple[Array, Array]:
        """An approximate solution, and the sums from which `_residual` finds what it leaves."""
        if depth == len(self._levels):
            factor = self._elimination
            return factor.T @ (self._inverse_pivots * (factor @ right_side)), right_side
        level = self._levels[depth]
        solution, sums = np.empty(len(right_side)), np.empty(len(right_side))
        _smooth(level, right_side, False, solution, sums)
        coarse_side = frozen(_restricted_residual(level, solution, sums))
        _add_correction(level, self._correction(depth, coarse_side), solution)
        _smooth(level, right_side, True, solution, sums)
        return solution, sums

    def _correction(self, depth: int, coarse_side: Array) -> Array:
        first, sums = self._cycle(depth + 1, coarse_side)
        gain = self._bounds[depth] / self._bounds[depth + 1]
        if not self._is_doubled[depth]:
            return gain * first
        step = RELAXATION / self._bounds[depth + 1]
        left = coarse_side + step * (_residual(self._levels[depth + 1], first, sums) - coarse_side)
        return np.asarray(gain * RELAXATION * (first + self._cycle(depth + 1, frozen(left))[0]))


def _inverted(values: Array) -> Array:
    return np.divide(1, values, out=np.zeros(len(values)), where=values != 0)


def _eliminate(network: Conductances) -> tuple[Array, Array]:
    """F and p such that `F.T @ diag(p) @ F` inverts a small network."""
    factor = np.eye(len(network.excess))
    pivots = _eliminate_dense(network.links.to_scipy().toarray(), network.excess.copy(), factor)
    if (pivots < 0).any():
        raise IndefiniteError("The matrix is not positive definite.")
    return factor, _inverted(pivots)


@kernel
def _eliminate_dense(weights: Array, excess: Array, factor: Array) -> Array:
    """Gaussian elimination in which each pivot is a sum of conductances, and not a difference."""
    size = len(excess)
    pivots = excess.copy()
    for node in range(size):
        pivots[node] = excess[node] + weights[node, node + 1 :].sum()
        for other in range(node + 1, size if pivots[node] > 0 else 0):
            share = weights[node, other] / pivots[node]
            excess[other] += share * excess[node]
            for later in range(other + 1, size):
                weights[other, later] += share * weights[node, later]
            for earlier in range(node + 1):
                factor[other, earlier] += share * factor[node, earlier]
    return pivots


@kernel
def _earlier_first(links: CSR) -> tuple[CSR, Array]:
    result = CSR(links.offsets, np.empty_like(links.neighbors), np.empty_like(links.weights))
    middle = np.empty(len(links.offsets) - 1, np.int64)
    for node in range(len(middle)):
        front, back = links.offsets[node], links.offsets[node + 1] - 1
        for arc in arcs_of(links, node):
            is_earlier = links.neighbors[arc] < node
            place = np.uint64(front if is_earlier else back)
            front, back = front + is_earlier, back - (not is_earlier)
            result.neighbors[place] = links.neighbors[arc]
            if len(links.weights):
                result.weights[place] = links.weights[arc]
        middle[node] = front
    return result, middle


@kernel
def _smooth(
    level: GridLevel, right_side: Array, has_start: bool, values: Array, sums: Array
) -> None:
    """A forward and a backward sweep. The second reuses the `sums` over earlier nodes."""
    for node in range(len(values)):
        inflow = right_side[node] + (_from_later(level, node, values) if has_start else 0.0)
        sums[node] = _from_earlier(level, node, values)
        values[node] = (inflow + sums[node]) * level.inverse[node]
    for node in range(len(values) - 1, -1, -1):
        inflow = right_side[node] + sums[node]
        values[node] = (inflow + _from_later(level, node, values)) * level.inverse[node]


@kernel
def _residual(level: GridLevel, values: Array, sums: Array) -> Array:
    """After smoothing, a node's equation is off only by what earlier nodes have changed since."""
    residual = np.empty(len(values))
    for node in range(len(values)):
        residual[node] = _from_earlier(level, node, values) - sums[node]
    return residual


@kernel
def _restricted_residual(level: GridLevel, values: Array, sums: Array) -> Array:
    totals = np.zeros(level.n_groups + 1)
    for node in range(len(values)):
        totals[np.uint32(level.group[node])] += _from_earlier(level, node, values) - sums[node]
    return totals[:-1]


@kernel
def _add_correction(level: GridLevel, correction: Array, values: Array) -> None:
    for node in range(len(values)):
        if level.group[node] < level.n_groups:
            values[node] += correction[np.uint32(level.group[node])]


@helper
def _from_earlier(level: GridLevel, node: Integer, values: Array) -> float:
    return _weighted_sum(level.links, level.links.offsets[node], level.middle[node], values)


@helper
def _from_later(level: GridLevel, node: Integer, values: Array) -> float:
    return _weighted_sum(level.links, level.middle[node], level.links.offsets[node + 1], values)


@helper
def _weighted_sum(links: CSR, start: Integer, stop: Integer, values: Array) -> float:
    total = 0.0
    for arc in range(np.uint64(start), np.uint64(stop)):
        total += float(weight(links, arc) * values[neighbor(links, arc)])
    return total
