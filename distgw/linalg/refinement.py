"""Conjugate gradients on a Laplacian, repeated until the error is small by three measures.

Conjugate gradients minimize the error's energy. That measure overlooks wrong potentials where
edges are weak, and wrong currents where they are strong. So those two are tested as well, and
what the energy hides is solved for again, with all that is already right masked out.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import kernel
from distgw.core.simd import aligned_zeros
from distgw.linalg.anchors import Anchors
from distgw.linalg.conjugate_gradients import (
    ConvergenceError,
    Recurrence,
    column_dots,
    column_peaks,
    column_scales,
)

MAX_ITERATIONS, MAX_PASSES = 5000, 60
ROUNDING = 4 * np.finfo(float).eps
AMPLITUDE = 2.0**250
"""Where weights differ widely, the energy is scaled to this squared, so no error's underflows."""
DEEPEST_FALL = 1e-28
"""A pass ends when the error's energy has fallen by this factor, and only rounding is left."""


class Unmet(NamedTuple):
    """For each column, whether its error is still too large by each measure."""

    energy: Array
    potentials: Array
    currents: Array

    @property
    def any(self) -> Array:
        return np.asarray(self.energy | self.potentials | self.currents)


class System(ABC):
    """A Laplacian with a preconditioner. Tables have a row for each node and one for the ground."""

    place: Array
    """Each node's row."""
    cuts: Array
    """The Laplacian's diagonal, with zeros for the held nodes and the ground."""
    inverse_pivots: Array
    amplification: float
    """How many times larger than the preconditioned residual the error may be."""
    anchors: Anchors | None = None

    @abstractmethod
    def recurrence(self, potentials: Array, residual: Array, scratch: Array) -> Recurrence:
        """Conjugate gradients, whose products and corrections take turns in `scratch`."""

    @abstractmethod
    def drain(self, potentials: Array, currents: Array, scratch: Array) -> None:
        """Subtract from `currents` those that keep up these potentials."""

    def mask(self, residual: Array, scratch: Array, unmet: Unmet) -> bool:
        """Remove from the residual what would hide the errors that are left, if anything can."""
        return False


class _Sizes(NamedTuple):
    """For each column, what its errors are measured against."""

    energy: Array
    diagonal_energy: Array
    current: Array
    """The largest that enters at a node."""
    diagonal_current: Array
    """This and `diagonal_energy` count only the diagonal, and so bound the effects of rounding."""
    residual: Array
    """The largest at a free node."""


class Refinement:
    """One solve. `potentials` comes with those of the held nodes, and is completed in place.

    In the end `potentials` and `currents` have been multiplied by `gain`.
    """

    def __init__(self, system: System, potentials: Array, currents: Array, rtol: float) -> None:
        self.system, self.potentials, self.currents, self.rtol = system, potentials, currents, rtol
        self.energy, self.n_iterations = np.zeros(potentials.shape[1]), 0
        self.gain = np.ones(len(self.energy))

    def run(self) -> None:
        residual, scratch = (aligned_zeros(*self.potentials.shape) for _ in range(2))
        active = np.ones(len(self.energy), bool)
        if self.system.anchors is not None:
            self._amplify(residual, scratch)
        for _ in range(MAX_PASSES):
            self._renew(residual, scratch)
            state = self.system.recurrence(self.potentials, residual, scratch)
            unmet = self._judge(state)
            active &= unmet.any
            if not active.any():
                return
            if self.system.mask(residual, scratch, unmet):
                del state
                state = self.system.recurrence(self.potentials, residual, scratch)
            self._iterate(state, active & (state.error_energy > 0))
            del state
        raise self._failure()

    def _renew(self, residual: Array, scratch: Array) -> None:
        np.copyto(residual, self.currents)
        if self.potentials.any():
            self.system.drain(self.potentials, residual, scratch)

    def _amplify(self, residual: Array, scratch: Array) -> None:
        self._renew(residual, scratch)
        np.multiply(residual, np.sqrt(self.system.inverse_pivots)[:, None], out=scratch)
        from_held = np.sqrt(np.abs(column_dots(self.potentials, residual)))
        self.gain = AMPLITUDE / column_scales(np.vstack([column_peaks(scratch), from_held]))
        self.potentials *= self.gain
        self.currents *= self.gain

    def _iterate(self, state: Recurrence, active: Array) -> None:
        floor, most_energy = DEEPEST_FALL * state.error_energy, self.energy.copy()
        while active.any():
            if self.n_iterations == MAX_ITERATIONS:
                raise self._failure()
            most_energy += state.step(active)
            self.n_iterations += 1
            active &= state.error_energy > floor
            left = self.system.amplification * state.error_energy
            if (near := active & (left <= self.rtol**2 * most_energy)).any():
                active &= ~near | self._judge(state).any

    def _judge(self, state: Recurrence) -> Unmet:
        """Each measure may exceed `rtol` by as much as rounding the potentials would change it."""
        rtol, amplification = self.rtol, self.system.amplification
        tables = (self.potentials, self.currents, state.residual)
        sizes = _Sizes(*_measure(self.system.cuts, *tables))
        self.energy = np.maximum(sizes.energy, 0)
        allowed = (
            rtol**2 / amplification * self.energy + ROUNDING**2 * sizes.diagonal_energy,
            (rtol / amplification + ROUNDING) * column_peaks(self.potentials),
            rtol * sizes.current + ROUNDING * sizes.diagonal_current,
        )
        errors = (state.error_energy, column_peaks(state.correction), sizes.residual)
        if not np.isfinite([errors, allowed]).all():
            raise self._failure()
        return Unmet(*np.greater(errors, allowed))

    def _failure(self) -> ConvergenceError:
        return ConvergenceError(
            f"The Laplacian solver did not reach a relative error of {self.rtol:g} in "
            f"{self.n_iterations:,} iterations. Allow a larger error, or clip the weights."
        )


@kernel
def _measure(cuts: Array, potentials: Array, currents: Array, residual: Array) -> Array:
    """The fields of `_Sizes`, as rows."""
    sizes = np.zeros((5, potentials.shape[1]))
    for start in range(0, len(cuts) - 1, 256):  # Few enough rows to stay in the cache.
        for lane in range(potentials.shape[1]):
            energy, diagonal_energy, current, diagonal_current, left = sizes[:, lane]
            for node in range(np.uint64(start), np.uint64(min(start + 256, len(cuts) - 1))):
                potential, net = potentials[node, lane], currents[node, lane] - residual[node, lane]
                energy, current = energy + potential * net, max(current, abs(net))
                diagonal_energy += potential * (cuts[node] * potential)
                diagonal_current = max(diagonal_current, abs(cuts[node] * potential))
                left = max(left, abs(residual[node, lane]) * (cuts[node] > 0))
            for row, size in enumerate((energy, diagonal_energy, current, diagonal_current, left)):
                sizes[row, lane] = size
    return sizes
