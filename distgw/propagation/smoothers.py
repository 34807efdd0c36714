"""The ways to extend columns of values from the known nodes to all others."""

from typing import NamedTuple, Protocol

import numpy as np

from distgw.core.arrays import Array, offsets_of
from distgw.core.compiled import kernel
from distgw.linalg.laplacian import COLUMNS_PER_SOLVE, LaplacianSolver
from distgw.propagation.problem import Problem
from distgw.wavelets.haar.bases import Bases
from distgw.wavelets.haar.transform import Splits, list_splits


class Smoother(Protocol):
    @property
    def n_columns(self) -> int:
        """How many columns cost little more than one."""

    def extend(self, problem: Problem, columns: Array, rtol: float) -> Array:
        """A row for each node, from a row for each known one."""


class Harmonic:
    """Each unknown node gets the weighted mean of its neighbours."""

    n_columns = COLUMNS_PER_SOLVE

    def extend(self, problem: Problem, columns: Array, rtol: float) -> Array:
        solver = problem.shared("solver", lambda: LaplacianSolver(problem.graph.csr, problem.known))
        return solver.extend(columns, rtol).values


class TreeVotes(NamedTuple):
    """In each basis, a node takes the known mean of its smallest support that has one."""

    bases: Bases
    n_columns: int = COLUMNS_PER_SOLVE

    def extend(self, problem: Problem, columns: Array, rtol: float) -> Array:
        row = np.full(problem.graph.n_nodes, -1, np.int32)
        row[problem.known] = np.arange(len(columns))
        votes = np.zeros((len(row), columns.shape[1]))
        for basis in self.bases:
            order, level = basis.hierarchy
            rows = row[order]
            sums = np.vstack([np.zeros(columns.shape[1]), columns[rows[rows >= 0]]]).cumsum(axis=0)
            splits = list_splits(level, offsets_of(np.bincount(level)))
            _vote(order, splits, offsets_of(rows >= 0), sums, votes)
        return votes / len(self.bases)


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
