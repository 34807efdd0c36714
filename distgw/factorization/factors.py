"""A finished factorization as flat arrays, and the transforms that they define."""

from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen, offsets_of, ranges_between
from distgw.core.compiled import kernel
from distgw.core.errors import LimitError
from distgw.core.intrinsics import prefetch
from distgw.factorization.single_task import Factors
from distgw.runtime import Facts

MAX_BASIS_ENTRIES = 500_000_000


class Transform(NamedTuple):
    """The rotations in the order in which they apply, and where each coefficient then stands."""

    members: Array
    matrices: Array
    order: Array
    """The core's indices, and then the retired ones from last to first."""

    def analyze(self, signals: Array) -> Array:
        values = signals.copy()
        _turn_rows(self.members, self.matrices, False, values)
        return np.asarray(values[self.order])

    def synthesize(self, coefficients: Array) -> Array:
        values = np.empty_like(coefficients)
        values[self.order] = coefficients
        _turn_rows(self.members, self.matrices, True, values)
        return values

    def is_sound(self, n_nodes: int) -> bool:
        """Whether the kernels, which check no bounds, can run on these arrays."""
        members, matrices, order = self
        return bool(
            members.ndim == 2
            and matrices.shape == (*members.shape, members.shape[1])
            and members.max(initial=0) < n_nodes
            and np.array_equal(np.sort(order), np.arange(n_nodes))
        )

    def to_scipy(self, stage_starts: Array, n_rows: int) -> Any:
        """The coarsest wavelets as the rows of a sparse matrix."""
        basis = self._matrix(range(0))[self.order[:n_rows]]
        for stage in map(self._matrix, reversed(ranges_between(stage_starts.tolist()))):
            most_entries = np.minimum((basis != 0) @ np.diff(stage.indptr), len(self.order)).sum()
            if most_entries > MAX_BASIS_ENTRIES:
                raise LimitError(
                    f"This basis has over {MAX_BASIS_ENTRIES:,} entries as a matrix. "
                    "Use transform and inverse, which do not form it."
                )
            basis = basis @ stage
        return basis

    def _matrix(self, rotations: range) -> Any:
        """Some disjoint rotations as one sparse matrix."""
        import scipy.sparse

        members, matrices = (array[rotations.start : rotations.stop] for array in self[:2])
        group, row, column = np.nonzero(matrices)
        untouched = np.ones(len(self.order))
        untouched[members[members >= 0]] = 0
        entries = matrices[group, row, column], (members[group, row], members[group, column])
        identity = scipy.sparse.diags_array(untouched)
        return (scipy.sparse.coo_array(entries, identity.shape) + identity).tocsr()


def stored_factors(factors: Factors, k: int) -> Facts:
    """The arrays of the round "factors", and its facts."""
    stages, squared_errors, core, core_nodes = factors

    def joined(pieces: list[Array], dtype: type, *shape: int) -> Array:
        return frozen(np.concatenate([np.empty((0, *shape), dtype), *pieces]))

    retired = joined([stage.members[stage.retired] for stage in stages], np.int32)
    frequencies = joined([stage.diagonals[stage.retired] for stage in stages], np.float64)
    return {
        "members": joined([stage.members for stage in stages], np.int32, k),
        "matrices": joined([stage.matrices for stage in stages], np.float64, k, k),
        "n_retired": joined([stage.n_retired for stage in stages], np.int32),
        "stage_starts": offsets_of([len(stage.members) for stage in stages]),
        "squared_errors": np.array(squared_errors, np.float64),
        "order": frozen(np.concatenate([core_nodes, retired[::-1]])),
        "frequencies": np.concatenate([core.diagonal, frequencies[::-1]]),
        **dict(core.items("core")),
        "core_size": len(core_nodes),
        "n_stages": len(stages),
        "squared_error": sum(squared_errors, 0.0),
    }


@kernel
def _turn_rows(members: Array, matrices: Array, backward: bool, values: Array) -> None:
    n_rotations, k = members.shape
    width = values.shape[1]
    before = np.empty((k, width))
    for step in range(n_rotations):
        index = n_rotations - 1 - step if backward else step
        ahead = max(index - 8, 0) if backward else min(index + 8, n_rotations - 1)
        size = 0
        while size < k and members[index, size] >= 0:
            prefetch(values, members[ahead, size] * width)
            for column in range(width):
                before[size, column] = values[members[index, size], column]
            size += 1
        for a in range(size):
            row = np.uint32(members[index, a])
            for b in range(size):
                factor = matrices[index, b, a] if backward else matrices[index, a, b]
                for column in range(width):
                    values[row, column] = factor * before[b, column] + (
                        values[row, column] if b else 0
                    )
