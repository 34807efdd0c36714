"""The choice between the two preconditioners of a Laplacian: its diagonal, or a factor.

Where walks soon reach a held node, the diagonal is enough, and a factor costs more than the solve.
The longest mean time h that a walk takes to get there bounds the error by h times the diagonally
scaled residual. A rough solve for those times proves such a bound, or else fails to converge.
"""

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.graph.csr import CSR, strengths
from distgw.graph.traversal import components
from distgw.linalg.anchors import cut_weights, find_anchors, needs_anchors
from distgw.linalg.conjugate_gradients import column_peaks
from distgw.linalg.elimination import Factor, eliminate
from distgw.linalg.refinement import System
from distgw.linalg.sweeps import ordered_edges

FACTOR_AMPLIFICATION = 4.0
"""The least eigenvalue under the factor was above a quarter on the graphs of the benchmarks."""

LARGE_ARC_COUNT = 1 << 23
MAX_PROBE_ITERATIONS = 40


def prepare(graph: CSR, unit: float, held: Array) -> tuple[Array, System]:
    """Each node's place in the solver's numbering, and the system in it."""
    strength = strengths(graph) / unit
    is_worth_probing = len(held) > 0 or len(graph.neighbors) >= LARGE_ARC_COUNT
    held = np.append(held, _grounds(components(graph).label, strength, held))
    if is_worth_probing and not needs_anchors(graph):
        place, system = _with_diagonal(graph, unit, held, strength)
        # A factor costs more iterations' worth on a denser graph.
        budget = min(8 + len(graph.neighbors) // len(strength), MAX_PROBE_ITERATIONS)
        if longest := _longest_hitting_time(system, budget):
            return place, system._replace(amplification=longest)
        del system
    return _with_factor(graph, unit, held, strength)


def _with_factor(graph: CSR, unit: float, held: Array, strength: Array) -> tuple[Array, System]:
    place, factor = eliminate(graph, unit, held)
    place, n_free = frozen(place), len(place) - len(held)
    edges = ordered_edges(graph, unit, place).frozen()
    if needs_anchors(graph):
        anchors = find_anchors(edges, n_free)
        cuts = cut_weights(edges, anchors)
    else:
        anchors, cuts = None, np.empty_like(strength)
        cuts[place] = strength
    return place, System(edges, anchors, factor, frozen(cuts[:n_free]), FACTOR_AMPLIFICATION)


def _with_diagonal(graph: CSR, unit: float, held: Array, strength: Array) -> tuple[Array, System]:
    free, place = np.delete(np.arange(len(strength)), held), np.empty(len(strength), np.int32)
    place[np.append(free, held)] = np.arange(len(place))
    inverses = np.append(1 / strength[free], np.zeros(len(held) + 1))
    no_rows: list[Array] = [np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)]
    factor = Factor(*map(frozen, [*no_rows, inverses]))
    edges = ordered_edges(graph, unit, frozen(place)).frozen()
    return frozen(place), System(edges, None, factor, frozen(strength[free]), 1.0)


def _longest_hitting_time(system: System, n_iterations: int) -> float | None:
    """An upper bound, if so many iterations find one.

    The times h solve L h = strength. Any g with L g >= c strength has h <= g / c.
    """
    times, residual, scratch = np.zeros((3, len(system.factor.inverse_pivots), 1))
    residual[: len(system.cuts), 0] = system.cuts
    state = system.recurrence(times, residual, scratch)
    for _ in range(n_iterations):
        if (shortfall := column_peaks(state.correction)[0]) <= 0.5:
            return max(float(times.max() / (1 - shortfall)), 1.0)
        state.step(np.ones(1, bool))
    return None


@kernel
def _grounds(component: Array, strength: Array, held: Array) -> Array:
    """The strongest node of each component that has no held one."""
    best = np.full(len(component), -1)
    for node in range(len(component)):
        if best[component[node]] < 0 or strength[node] > strength[best[component[node]]]:
            best[component[node]] = node
    for node in held:
        best[component[node]] = -1
    return best[best >= 0]
