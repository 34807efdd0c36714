"""Conjugate gradients on a Laplacian, repeated until the error is small by three measures.

Conjugate gradients minimize the error's energy. That measure overlooks wrong potentials where
edges are weak, and wrong currents where they are strong. So those two are tested as well, and
what the energy hides is solved for again, with all that is already right masked out.
"""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.core.simd import aligned_zeros
from distgw.graph.csr import CSR
from distgw.linalg import sweeps
from distgw.linalg.anchors import Anchors
from distgw.linalg.conjugate_gradients import (
    ConvergenceError,
    Recurrence,
    column_peaks,
)
from distgw.linalg.elimination import Factor

MAX_ITERATIONS, MAX_PASSES = 5000, 60
ROUNDING = 4 * np.finfo(float).eps
DEEPEST_FALL = 1e-28
"""A pass ends when the error's energy has fallen by this factor, and only rounding is left."""
MASKED_BELOW = 1e-4


class System(NamedTuple):
    """A Laplacian and its preconditioner. The free nodes are numbered first."""

    edges: CSR
    anchors: Anchors | None
    factor: Factor
    cuts: Array
    """The diagonal, for the free nodes."""
    amplification: float
    """How many times larger than the preconditioned residual the error may be."""

    def recurrence(self, potentials: Array, residual: Array, scratch: Array) -> Recurrence:
        """Products and corrections take turns in `scratch`."""
        lanes = (0,) * scratch.shape[1]

        def multiply(direction: Array) -> Array:
            scratch.fill(0)
            sweeps.multiply(lanes, self.edges, self.anchors, direction, scratch)
            return scratch

        def precondition(currents: Array) -> Array:
            np.copyto(scratch, currents)
            sweeps.pass_on(lanes, self.factor, self.anchors, scratch, 1)
            sweeps.substitute_back(lanes, self.factor, self.anchors, scratch)
            return scratch

        return Recurrence(multiply, precondition, potentials, residual)


class _Unmet(NamedTuple):
    """For each column, whether its error is still too large by each measure."""

    energy: Array
    potentials: Array
    currents: Array

    @property
    def any(self) -> Array:
        return np.asarray(self.energy | self.potentials | self.currents)


class Refinement:
    """One solve. `potentials` comes with those of the held nodes, and is completed in place."""

    def __init__(self, system: System, potentials: Array, currents: Array, rtol: float) -> None:
        self.system, self.potentials, self.currents, self.rtol = system, potentials, currents, rtol
        self.lanes, self.n_iterations = (0,) * potentials.shape[1], 0
        self.energy = np.zeros(len(self.lanes))

    def run(self) -> None:
        residual, scratch = (aligned_zeros(*self.potentials.shape) for _ in range(2))
        active = np.ones(len(self.lanes), bool)
        for _ in range(MAX_PASSES):
            self._renew(residual, scratch)
            state = self.system.recurrence(self.potentials, residual, scratch)
            unmet = self._judge(state)
            active &= unmet.any
            if not active.any():
                return
            if (active & ~unmet.energy).any():
                self._mask(residual, scratch, unmet)
                state = self.system.recurrence(self.potentials, residual, scratch)
            self._iterate(state, active & (state.error_energy > 0))
        raise self._failure()

    def _renew(self, residual: Array, lost: Array) -> None:
        np.copyto(residual, self.currents)
        if self.potentials.any():
            lost.fill(0)
            system = self.system
            sweeps.drain(self.lanes, system.edges, system.anchors, self.potentials, residual, lost)
            residual += lost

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

    def _judge(self, state: Recurrence) -> _Unmet:
        """Each measure may exceed `rtol` by as much as rounding the potentials would change it."""
        n_free, rtol, amplification = len(self.system.cuts), self.rtol, self.system.amplification
        sizes = sweeps.sizes(self.system.cuts, self.potentials, self.currents, state.residual)
        self.energy = np.maximum(sizes.energy, 0)
        allowed = (
            rtol**2 / amplification * self.energy + ROUNDING**2 * sizes.diagonal_energy,
            (rtol / amplification + ROUNDING) * column_peaks(self.potentials),
            rtol * sizes.current + ROUNDING * sizes.diagonal_current,
        )
        errors = (
            state.error_energy,
            column_peaks(state.correction),
            column_peaks(state.residual[:n_free]),
        )
        if not np.isfinite([errors, allowed]).all():
            raise self._failure()
        return _Unmet(*np.greater(errors, allowed))

    def _mask(self, residual: Array, scratch: Array, unmet: _Unmet) -> None:
        """Where only potentials or currents are wrong, drop what adds little to their error."""
        factor, anchors, n_free = self.system.factor, self.system.anchors, len(self.system.cuts)
        np.copyto(scratch, residual)
        sweeps.pass_on(self.lanes, factor, anchors, scratch, 1)
        for column in (columns := np.flatnonzero(unmet.any & ~unmet.energy)):
            passed = scratch[:n_free, column]
            harm = np.abs(passed) * (
                factor.inverse_pivots[:n_free] if unmet.potentials[column] else 1
            )
            passed[harm < MASKED_BELOW * harm.max()] = 0
        sweeps.pass_on(self.lanes, factor, anchors, scratch, -1)
        residual[:n_free, columns] = scratch[:n_free, columns]

    def _failure(self) -> ConvergenceError:
        return ConvergenceError(
            f"The Laplacian solver did not reach a relative error of {self.rtol:g} in "
            f"{self.n_iterations:,} iterations. Allow a larger error, or clip the weights."
        )
