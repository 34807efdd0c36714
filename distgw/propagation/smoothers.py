"""The ways to extend columns of values from the known nodes to all others."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen, offsets_of
from distgw.core.compiled import kernel
from distgw.core.errors import LimitError, option
from distgw.electrical.estimators import CURRENTS
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.linalg import conjugate_gradients
from distgw.runtime import Footprint, Store, held
from distgw.runtime.memory import process_limit
from distgw.wavelets.haar.transform import Splits, list_splits

KERNELS: dict[str, Callable[[Array], Array]] = {
    "regularized": lambda frequency: 1 / (1 + frequency),
    "diffusion": lambda frequency: np.exp(-frequency),
}
MAX_KERNEL_ITERATIONS = 2000


class Problem(NamedTuple):
    graph: Graph
    known: Array
    """The positions of the known nodes."""
    store: Store
    """The job's, under whose name a process keeps what its tasks share."""

    @property
    def component(self) -> Array:
        return self.graph.derived("component", lambda: components(self.graph.csr).label)

    @property
    def free(self) -> Array:
        """Whether each node is unknown, and in a component with a known one."""

        def find() -> Array:
            free = np.isin(self.component, self.component[self.known], kind="table")
            free[self.known] = False
            return frozen(free)

        return held(self.store, "nodes", "free", find)


def harmonic(problem: Problem, columns: Array, tolerance: float) -> Array:
    """Each free node gets the weighted mean of its neighbours."""
    graph, free = problem.graph, problem.free

    def inflow() -> Array:
        currents = np.zeros((graph.n_nodes, conjugate_gradients.COLUMNS_PER_SOLVE))
        conjugate_gradients.inflow_from(graph.csr, problem.known, columns, currents)
        return currents

    found = conjugate_gradients.solve(graph.csr, graph.strength, free, inflow(), tolerance)
    if found is not None:
        return found
    from distgw.linalg.laplacian import Solver, laplacian

    Footprint(CURRENTS.prepared_bytes(graph.size)).check(process_limit(), in_memory=False)
    solver = held(problem.store, "nodes", "solver", lambda: Solver(laplacian(graph)[free][:, free]))
    found = inflow()
    for column in found.T:
        column[free] = solver.solve(column[free], tolerance / 100)
    return found


def gaussian_process(
    problem: Problem, columns: Array, factorization: Any, name: str, scale: float, noise: float
) -> Array:
    """The posterior mean, about the known nodes' mean. The kernel is applied and never formed."""
    from scipy.sparse.linalg import LinearOperator, cg

    def gain(frequency: Array) -> Array:
        return KERNELS[name](scale * np.maximum(frequency, 0))

    def covariance_times(coefficients: Array) -> Array:
        spikes = np.zeros((problem.graph.n_nodes, conjugate_gradients.COLUMNS_PER_SOLVE))
        spikes[problem.known] = coefficients.reshape(columns.shape)
        return np.asarray(factorization.apply(gain, spikes))

    def observed(coefficients: Array) -> Array:
        return covariance_times(coefficients)[problem.known].ravel() + variance * coefficients

    mean, variance = columns.mean(axis=0), noise * gain(factorization.frequencies).mean()
    system = LinearOperator((columns.size,) * 2, observed, dtype=np.float64)
    coefficients, failed = cg(
        system, (columns - mean).ravel(), rtol=1e-7, maxiter=MAX_KERNEL_ITERATIONS
    )
    if failed:
        raise LimitError(
            f"The Gaussian process did not converge in {MAX_KERNEL_ITERATIONS:,} iterations at "
            f"{option('noise', noise)}. Raise it."
        )
    return np.asarray(mean + covariance_times(coefficients))


def tree_votes(problem: Problem, columns: Array, bases: Any) -> Array:
    """In each basis, a node takes the known mean of its smallest support that has one."""
    row = np.full(problem.graph.n_nodes, -1, np.int32)
    row[problem.known] = np.arange(len(columns))
    votes = np.zeros((len(row), conjugate_gradients.COLUMNS_PER_SOLVE))
    for basis in bases:
        order, level = basis.hierarchy
        rows = row[order]
        sums = np.cumsum(
            np.vstack([np.zeros(conjugate_gradients.COLUMNS_PER_SOLVE), columns[rows[rows >= 0]]]),
            axis=0,
        )
        splits = list_splits(level, offsets_of(np.bincount(level)))
        _vote(order, splits, offsets_of(rows >= 0), sums, votes)
    return votes / len(bases)


@kernel
def _vote(order: Array, splits: Splits, known_before: Array, sums: Array, votes: Array) -> None:
    """Where just one side of a split has known nodes, the other side takes their mean."""
    for split in range(len(order)):
        start, middle, end = splits.start[split], splits.middle[split], splits.end[split]
        first, cut, last = known_before[start], known_before[middle], known_before[end]
        if (first == cut) != (cut == last):
            for place in range(start, middle) if first == cut else range(middle, end):
                for lane in range(votes.shape[1]):
                    mean = (sums[last, lane] - sums[first, lane]) / (last - first)
                    votes[order[place], lane] += mean
