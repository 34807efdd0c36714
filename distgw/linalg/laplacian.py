"""Solving with a graph's Laplacian, whatever its weights."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, batches, frozen, offsets_of
from distgw.core.compiled import kernel
from distgw.core.errors import LimitError
from distgw.core.simd import aligned_zeros
from distgw.graph.csr import CSR, strengths
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.linalg.anchors import Anchors, drops, inject, needs_anchors, rescaled, weight_unit
from distgw.linalg.conjugate_gradients import column_scales
from distgw.linalg.diagonal import DiagonalSystem
from distgw.linalg.factored import FactoredSystem
from distgw.linalg.refinement import Refinement, System
from distgw.runtime import Footprint, Size

COLUMNS_PER_SOLVE = 4
MAX_ORDERS = 400

LARGE_ARC_COUNT = 1 << 23
"""From this size on, a factor costs enough to try the diagonal first even with no node held."""


class _Block(NamedTuple):
    """Some columns of a solution, in the solver's own numbering and units."""

    table: Array
    exponents: Array
    """Each column's unit is two to this power. The table may have further columns of zeros."""
    energy: Array
    n_iterations: int


class Potentials:
    """The result of a solve, with a column for each right side."""

    def __init__(self, place: Array, anchors: Anchors | None, blocks: Sequence[_Block]) -> None:
        self._place, self._anchors, self._blocks = place, anchors, blocks
        self.energy = np.concatenate([np.empty(0), *(block.energy for block in blocks)])
        """The sum over the edges of the weight times the squared drop."""
        self.n_iterations = max((block.n_iterations for block in blocks), default=0)

    @property
    def values(self) -> Array:
        """Each node's potential. Across a strong edge, only `drops` can tell two apart."""
        return self._between(self._place, np.full_like(self._place, len(self._place)))

    def drops(self, sources: Array, targets: Array) -> Array:
        """How far each source's potential is above its target's."""
        return self._between(self._place[sources], self._place[targets])

    def _between(self, sources: Array, targets: Array) -> Array:
        found, ends = np.empty((len(sources), len(self.energy))), (frozen(sources), frozen(targets))
        for span, block in zip(_column_groups(found), self._blocks, strict=True):
            scaled = drops((0,) * block.table.shape[1], self._anchors, ends, block.table)
            np.ldexp(scaled[:, : len(block.exponents)], block.exponents, out=found[:, span])
        return found


class LaplacianSolver:
    """Finds potentials in a graph whose weights are conductances, with some nodes `held`.

    In a component with no held node, the node of the greatest strength is held at 0. Nodes are
    positions, and tables have a column for each right side. `rtol` bounds three relative errors:
    in the energy norm, of the worst potential, and of the worst current.
    """

    def __init__(self, graph: CSR, held: Array | Sequence[int] = ()) -> None:
        self._held = np.asarray(held, np.int64)
        self._system = _choose_system(graph, self._held)
        self._place, self._exponent = self._system.place, _exponents(weight_unit(graph))

    def solve(self, currents: Array, rtol: float = 1e-8) -> Potentials:
        """Under these currents into the nodes. Held nodes stay at 0, and take what is left over."""
        ground = np.full_like(self._place, len(self._place))
        return self._driven((self._place, frozen(ground)), currents, rtol)

    def solve_flows(
        self, sources: Array, targets: Array, amounts: Array, rtol: float = 1e-8
    ) -> Potentials:
        """Under currents that enter at each source and leave at its target.

        Summing them by node first would round away the weak ones, which may matter most.
        """
        ends = frozen(self._place[sources]), frozen(self._place[targets])
        return self._driven(ends, amounts, rtol)

    def extend(self, potentials: Array, rtol: float = 1e-8) -> Potentials:
        """The harmonic function that has these values at the held nodes."""
        blocks = []
        for span in _column_groups(potentials):
            given, exponents = _normalized(potentials[:, span])
            table, currents = self._table(given), self._table(given)
            table[self._place[self._held]] = given
            blocks.append(self._refined(table, currents, exponents[: span.stop - span.start], rtol))
        return Potentials(self._place, self._system.anchors, blocks)

    def resistances(self, sources: Array, targets: Array, rtol: float = 1e-8) -> Array:
        """Between pairs of nodes, each pair within one component, by a solve for each."""
        found = np.empty(len(sources))
        for span in _column_groups(found[None]):
            pairs = sources[span], targets[span]
            found[span] = self.solve_flows(*pairs, np.eye(len(pairs[0])), rtol).energy
        return found

    def __sizeof__(self) -> int:
        return self._system.__sizeof__()

    def _driven(self, ends: tuple[Array, Array], amounts: Array, rtol: float) -> Potentials:
        blocks, anchors = [], self._system.anchors
        for span in _column_groups(amounts):
            given, exponents = _normalized(amounts[:, span])
            currents, table = self._table(given), self._table(given)
            inject((0,) * given.shape[1], anchors, ends, given, currents, table)
            del given
            currents += table
            table.fill(0)
            exponents = (exponents - self._exponent)[: span.stop - span.start]
            blocks.append(self._refined(table, currents, exponents, rtol))
        return Potentials(self._place, anchors, blocks)

    def _table(self, like: Array) -> Array:
        return aligned_zeros(len(self._place) + 1, like.shape[1])

    def _refined(self, table: Array, currents: Array, exponents: Array, rtol: float) -> _Block:
        refinement = Refinement(self._system, table, currents, rtol)
        refinement.run()
        exponents = exponents - _exponents(refinement.gain[: len(exponents)])
        with np.errstate(over="ignore"):  # Potentials may be in range where their squares are not.
            energy = np.ldexp(refinement.energy[: len(exponents)], 2 * exponents + self._exponent)
        return _Block(table, exponents, energy, refinement.n_iterations)


def laplacian_solver(graph: Graph) -> LaplacianSolver:
    """The solver with no node held but one of each component, prepared once in each process."""
    return graph.derived("solver", lambda: LaplacianSolver(graph.csr))


def factored_system(graph: CSR) -> FactoredSystem:
    """In units of `weight_unit(graph)`, with one node of each component held."""
    return FactoredSystem(*_in_own_unit(graph, np.empty(0, np.int64)))


def solver_bytes(size: Size) -> int:
    """The most memory that a solver takes beside its graph, which is while it is set up.

    The factor's entries are fitted on random regular graphs, which fill in the most.
    """
    n_nodes, n_edges = size.n_nodes, size.n_edges
    n_entries = (0.9 * n_edges + 0.5 * n_nodes) * np.log(40 + n_nodes**2 / (2 * n_edges + n_nodes))
    return int(8 * n_entries + 40 * n_edges + 100 * n_nodes)


def held_solver_bytes(size: Size) -> int:
    """With many nodes held, a large graph seldom needs a factor. If it does, it checks for room."""
    if 2 * size.n_edges < LARGE_ARC_COUNT:
        return solver_bytes(size)
    return 100 * size.n_nodes + 16 * size.n_edges * size.weighted


def solve_bytes(size: Size, n_columns: int) -> int:
    """The memory of one solve, with its result and that result's `values`."""
    width = 1 if n_columns == 1 else COLUMNS_PER_SOLVE
    return 8 * size.n_nodes * (5 * width + 2 * (n_columns + width - 1) + 2)


def solve_seconds(size: Size, n_columns: int) -> float:
    """Roughly the time on one core to set up a solver and solve for so many right sides."""
    work = size.n_edges + size.n_nodes
    return 3e-3 + 1.5e-7 * work + (n_columns + 1) * (5e-4 + 7e-8 * work)


def laplacian(graph: Graph) -> Any:
    """The combinatorial Laplacian, as a SciPy CSR array."""
    import scipy.sparse

    return (scipy.sparse.diags_array(graph.strength) - graph.to_scipy()).tocsr()


def with_ground(graph: CSR, conductances: Array) -> CSR:
    """The graph with one more node, joined to each of the others by its conductance, if any.

    With that node held at 0, its Laplacian is the graph's plus the conductances on the diagonal.
    """
    n_nodes, joined = len(conductances), np.flatnonzero(conductances).astype(np.int32)
    places = np.append(graph.offsets[joined + 1], np.full(len(joined), len(graph.neighbors)))
    neighbors = np.insert(graph.neighbors, places, np.append(np.full_like(joined, n_nodes), joined))
    weights = graph.weights if len(graph.weights) else np.ones(len(graph.neighbors))
    weights = np.insert(weights, places, np.tile(conductances[joined], 2))
    degrees = np.append(np.diff(graph.offsets) + (conductances != 0), len(joined))
    return CSR(offsets_of(degrees), neighbors, weights).frozen()


def _choose_system(graph: CSR, held: Array) -> System:
    arguments = _in_own_unit(graph, held)
    if (len(held) or len(graph.neighbors) >= LARGE_ARC_COUNT) and not needs_anchors(graph):
        diagonal = DiagonalSystem(*arguments)
        if diagonal.amplification < np.inf:
            return diagonal
    size = Size(len(graph.offsets) - 1, len(graph.neighbors) // 2, len(graph.weights) > 0)
    Footprint(size.graph_bytes + solver_bytes(size)).check_here()
    return FactoredSystem(*arguments)


def _in_own_unit(graph: CSR, held: Array) -> tuple[CSR, float, Array, Array]:
    """The graph, its unit of weight, held nodes for every component, and strengths in that unit."""
    unit, scaled = weight_unit(graph), rescaled(graph)
    if scaled.weights.max(initial=0) > 10 ** (MAX_ORDERS / 2):
        raise LimitError(
            f"The weights run from {graph.weights.min():.3g} to {graph.weights.max():.3g}, and a "
            f"solve takes at most {MAX_ORDERS} orders of magnitude. Clip them."
        )
    strength = strengths(scaled)
    return graph, unit, np.append(held, _grounds(components(graph).label, strength, held)), strength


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


def _column_groups(table: Array) -> list[slice]:
    return [slice(span.start, span.stop) for span in batches(table.shape[1], COLUMNS_PER_SOLVE)]


def _normalized(columns: Array) -> tuple[Array, Array]:
    """The columns, scaled to about 1 and padded to a width that kernels take, and their units."""
    table = np.zeros((len(columns), 1 if columns.shape[1] == 1 else COLUMNS_PER_SOLVE))
    table[:, : columns.shape[1]] = columns
    scales = column_scales(table)
    table /= scales
    return table, _exponents(scales)


def _exponents(powers_of_two: Array | float) -> Array:
    return np.asarray(np.frexp(powers_of_two)[1] - 1)
