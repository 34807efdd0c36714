"""Compression: a signal's largest wavelet coefficients."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.options import Count, Options
from distgw.graph.types import SignalLike
from distgw.io.signals import aligned
from distgw.runtime import method
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.build import BasesLike, bases_for


@dataclass(frozen=True)
class Compressed:
    """A signal's largest coefficients. For a matrix, `rows` and `values` have its columns."""

    which: int
    """The place of the chosen basis among those given."""
    error: float
    """The norm of what was dropped, over that of the signal."""
    basis: Basis = field(repr=False)
    rows: Array = field(repr=False)
    values: Array = field(repr=False)

    def restore(self) -> Array:
        """The signal that the kept coefficients give, in the order of the nodes."""
        coefficients = np.zeros((len(self.basis), *self.values.shape[1:]))
        np.put_along_axis(coefficients, self.rows, self.values, axis=0)
        return self.basis.inverse(coefficients)

    def to_frame(self) -> pd.DataFrame:
        """A row for each kept coefficient: `signal`, `wavelet` and `coefficient`."""
        rows, values = self.rows.T.ravel(), self.values.T.ravel()
        signal = np.arange(len(rows)) // len(self.rows)
        return pd.DataFrame({"signal": signal, "wavelet": rows, "coefficient": values})


class CompressOptions(Options):
    n_coefficients: Count | None


@method(CompressOptions)
def compress(
    bases: BasesLike, signal: SignalLike, *, n_coefficients: int | None = None
) -> Compressed:
    """Keep each signal's largest coefficients, in whichever of the bases loses least.

    Parameters
    ----------
    bases : Bases, basis, list of these, or GraphLike
        As in `detect`.
    signal : SignalLike
        A finite value for each node, or a matrix of such columns.
    n_coefficients : int, optional
        How many to keep of each signal. By default a twentieth of them are kept.

    Returns
    -------
    Compressed
        The coefficients, their relative `error`, and `restore()`.

    Examples
    --------
    >>> kept = dg.compress(dg.generate.torus(4), np.ones(16), n_coefficients=1)
    >>> np.allclose(kept.restore(), 1)
    True
    """
    count = CompressOptions(n_coefficients).n_coefficients
    listed = bases_for(bases, 0, None)
    nodes = listed[0].labelled
    values = aligned(nodes, signal)
    if not np.isfinite(values).all():
        raise InputError("The signal has gaps or infinite values. Fill gaps first, with denoise.")
    count = checks.whole("n_coefficients", count or max(nodes.n_nodes // 20, 1), most=nodes.n_nodes)
    candidates = (_largest(which, basis, values, count) for which, basis in enumerate(listed))
    return min(candidates, key=lambda candidate: candidate.error)


def _largest(which: int, basis: Basis, signals: Array, count: int) -> Compressed:
    coefficients = basis.transform(signals)
    rows = np.sort(np.argpartition(-np.abs(coefficients), count - 1, axis=0)[:count], axis=0)
    kept = np.take_along_axis(coefficients, rows, axis=0)
    np.put_along_axis(coefficients, rows, 0, axis=0)
    error = np.linalg.norm(coefficients) / (np.linalg.norm(signals) or 1)
    return Compressed(which, float(error), basis, rows, kept)
