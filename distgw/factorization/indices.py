"""What is known of each index that is still active, besides its row."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.factorization.matrix import Matrix
from distgw.factorization.rotations import DETAIL, Rotations


class Indices(NamedTuple):
    nodes: Array
    """The original index that each one stands for."""
    smooth: Array
    """The vector that the survivors must span, in the current basis. Empty if there is none."""

    @classmethod
    def first(cls, matrix: Matrix, rule: int) -> "Indices":
        """The smooth vector is a Laplacian's null vector, and constant for any other matrix."""
        smooth = 1 / matrix.scale if rule == DETAIL else np.empty(0)
        return cls(np.arange(len(matrix.scale), dtype=np.int32), frozen(smooth))

    def take(self, which: Array | slice) -> "Indices":
        return Indices(
            self.nodes[which], frozen(self.smooth[which] if len(self.smooth) else self.smooth)
        )

    def after(self, rotations: Rotations, kept: Array) -> "Indices":
        """A rotation gathers its members' part of the smooth vector in its last row."""
        smooth, members = self.smooth.copy(), rotations.members
        if len(smooth):
            is_used = members >= 0
            norms = np.hypot.reduce(smooth[members] * is_used, axis=1)
            smooth[members[is_used]] = 0
            smooth[members[np.arange(len(members)), is_used.sum(axis=1) - 1]] = norms
        return Indices(self.nodes, smooth).take(kept)
