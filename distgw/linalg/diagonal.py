"""A Laplacian preconditioned by its diagonal, which is enough where walks soon reach a held node.

The longest mean time that a walk takes to get there bounds the error, as a multiple of the
diagonally scaled residual. A rough solve for those times proves a bound, or else shows that the
graph needs a factor. The search direction is the only table read at random, so it is float32.
"""

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor, weight
from distgw.linalg.conjugate_gradients import Recurrence, column_peaks
from distgw.linalg.refinement import System
from distgw.linalg.table_rows import Lanes, get_row, set_row, zero_row

ARCS_AHEAD = 48
MAX_PROBE_ITERATIONS = 40


class DiagonalSystem(System):
    """It is fit for use only if its `amplification` is finite."""

    def __init__(self, graph: CSR, unit: float, held: Array, strength: Array) -> None:
        self.graph, self.unit = graph, unit
        self.place = frozen(np.arange(len(strength), dtype=np.int32))
        self.cuts = np.append(strength, 0)
        self.cuts[held] = 0
        self.inverse_pivots = np.divide(1, self.cuts, out=0 * self.cuts, where=self.cuts > 0)
        # The factor that is the alternative costs more iterations' worth on a denser graph.
        mean_degree = len(graph.neighbors) // len(strength)
        self.amplification = self._longest_hitting_time(min(4 + mean_degree, MAX_PROBE_ITERATIONS))

    def recurrence(self, potentials: Array, residual: Array, scratch: Array) -> Recurrence:
        lanes = (0,) * scratch.shape[1]

        def multiply(direction: Array) -> Array:
            _multiply(lanes, self.graph, self.unit, direction, scratch)
            return scratch

        def precondition(currents: Array) -> Array:
            _scale_rows(lanes, self.inverse_pivots, currents, scratch)
            return scratch

        return Recurrence(multiply, precondition, potentials, residual, np.float32)

    def drain(self, potentials: Array, currents: Array, scratch: Array) -> None:
        _multiply((0,) * scratch.shape[1], self.graph, self.unit, potentials, scratch)
        currents -= scratch

    def __sizeof__(self) -> int:
        return 20 * len(self.place)

    def _longest_hitting_time(self, n_iterations: int) -> float:
        """The times h solve L h = strength, and any g with L g >= c strength has h <= g / c."""
        times, residual, scratch = np.zeros((3, len(self.cuts), 1))
        residual[:, 0] = self.cuts
        state = self.recurrence(times, residual, scratch)
        for _ in range(n_iterations):
            if (shortfall := column_peaks(state.correction)[0]) <= 0.5:
                return max(float(times.max() / (1 - shortfall)), 1.0)
            state.step(np.ones(1, bool))
        return np.inf


@kernel
def _multiply(lanes: Lanes, graph: CSR, unit: float, potentials: Array, currents: Array) -> None:
    last_arc, inverse = np.uint64(len(graph.neighbors) - 1), 1 / unit
    for node in range(len(potentials) - 1):
        own, total = get_row(lanes, potentials, node), zero_row(lanes)
        for arc in arcs_of(graph, node):
            ahead = neighbor(graph, min(arc + np.uint64(ARCS_AHEAD), last_arc))
            prefetch(potentials, len(lanes) * ahead)
            drop = own - get_row(lanes, potentials, neighbor(graph, arc))
            total += (weight(graph, arc) * inverse) * drop if len(graph.weights) else drop
        set_row(currents, node, total)


@kernel
def _scale_rows(lanes: Lanes, factors: Array, table: Array, scaled: Array) -> None:
    for node in range(len(table)):
        set_row(scaled, node, factors[node] * get_row(lanes, table, node))
