"""What every orthonormal wavelet basis offers, whether it comes from a tree or a factorization."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError
from distgw.graph.labels import NodeResult
from distgw.graph.types import SignalLike
from distgw.io.signals import aligned


class Basis(ABC):
    """As many wavelets as nodes, coarse ones first. Signals are vectors, or matrices of columns."""

    @property
    @abstractmethod
    def labelled(self) -> NodeResult:
        """The result whose `nodes` the signals follow."""

    @property
    @abstractmethod
    def levels(self) -> Array:
        """Each wavelet's level: 0 for the scaling functions, and higher for finer wavelets."""

    @abstractmethod
    def analyze(self, signals: Array) -> Array:
        """`transform` of a read-only, C-ordered float64 matrix with a signal in each column."""

    @abstractmethod
    def synthesize(self, coefficients: Array) -> Array:
        """`inverse` of such a matrix."""

    @abstractmethod
    def to_scipy(self) -> Any:
        """The basis as a sparse matrix with a wavelet in each row."""

    def __len__(self) -> int:
        return self.labelled.n_nodes

    def transform(self, signal: SignalLike) -> Array:
        """The wavelet coefficients of a signal. A Series or DataFrame is aligned by label."""
        values = aligned(self.labelled, signal)
        return self.analyze(values.reshape(len(self), -1)).reshape(values.shape)

    def inverse(self, coefficients: Any) -> Array:
        """The signal that has these coefficients, in the order of the nodes."""
        values = frozen(np.asarray(coefficients, np.float64))
        if values.ndim not in (1, 2) or len(values) != len(self):
            raise InputError(f"Give {len(self):,} rows of coefficients, not shape {values.shape}.")
        return self.synthesize(values.reshape(len(self), -1)).reshape(values.shape)

    def wavelet(self, which: int) -> Array:
        """One wavelet's value at every node."""
        unit = np.zeros(len(self))
        unit[which] = 1
        return self.inverse(unit)

    def support(self, which: int) -> Array:
        """The labels of the nodes on which a wavelet is not zero."""
        return self.labelled.nodes[self.wavelet(which) != 0]
