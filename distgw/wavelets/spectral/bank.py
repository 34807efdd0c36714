"""Spectral graph wavelets, after Hammond, Vandergheynst and Gribonval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, cast

import numpy as np
from numpy.polynomial.chebyshev import chebval

from distgw.core import checks
from distgw.core.arrays import Array, batches
from distgw.core.errors import InputError, LimitError
from distgw.core.options import Between, Count, Given, Options
from distgw.graph.graph import Graph
from distgw.graph.types import GraphLike, Label, SignalLike
from distgw.io.convert import input_graph
from distgw.io.signals import aligned
from distgw.linalg.chebyshev import (
    SIGNALS_PER_PASS,
    TERMS_KEPT,
    Operator,
    expansion,
    filtered,
    spectrum_bound,
)
from distgw.runtime import Client, Facts, Footprint, Part, Plan, Result, Run, Size, method
from distgw.wavelets.spectral.designs import DESIGNS

MAX_ORDER = 4096
INVERSE_TOLERANCE = 1e-10


BankDesign = Literal["mexican_hat", "meyer", "heat"]
LaplacianKind = Literal["normalized", "combinatorial"]


class Filtered(Result):
    """Blocks of filtered signals, on their way back from the tasks."""

    dimensions: ClassVar = {"blocks/all": ("block", "filter", "node", "signal")}


class FilterPlan(Plan[Filtered]):
    laplacian: LaplacianKind
    n_filters: Count

    def footprint(self, size: Size) -> Footprint:
        return Footprint(
            shared=size.graph_bytes + 32 * size.n_nodes,
            task=filter_bytes(size, self.n_filters),
            result=16 * self.n_filters * size.n_nodes * size.n_queries,
        )

    def size(self, graph: Graph, polynomials: Array, columns: Array) -> Size:
        return graph.size._replace(n_queries=columns.shape[1])

    def rounds(self, run: Run, graph: Graph, polynomials: Array, columns: Array) -> Facts:
        spans = batches(columns.shape[1], SIGNALS_PER_PASS)
        blocks = [columns[:, span.start : span.stop] for span in spans]
        run.round("blocks", _filter_part, blocks, graph, self.laplacian, polynomials)
        return {}


class FilterBankOptions(Options):
    n_scales: Annotated[int, Between(2, 64)]
    kernel: BankDesign | Given
    order: Annotated[int, Between(1, MAX_ORDER)]
    laplacian: LaplacianKind


@dataclass(frozen=True, eq=False)
class SpectralWavelets:
    """A bank of polynomial filters on a graph. Each has a wavelet centred on every node.

    Examples
    --------
    >>> dg.spectral_wavelets(dg.generate.torus(4), kernel="heat").wavelet(0).shape
    (6, 16)
    """

    graph: Graph = field(repr=False)
    laplacian: LaplacianKind
    top: float
    """An upper bound on the Laplacian's eigenvalues."""
    polynomials: Array = field(repr=False)
    """Each filter's Chebyshev coefficients."""
    error: float
    """The largest gap between a polynomial and the filter that it stands for."""

    def __len__(self) -> int:
        return len(self.polynomials)

    def response(self, eigenvalues: Any) -> Array:
        """What each filter multiplies an eigenvector by, with a row for each filter."""
        return np.asarray(chebval(2 * np.asarray(eigenvalues) / self.top - 1, self.polynomials.T))

    def transform(self, signal: SignalLike, *, client: Client = None) -> Array:
        """The coefficients, with axes (filter, node) and, for a matrix of columns, signal."""
        return self._apply(self.polynomials, aligned(self.graph, signal), client)

    def inverse(self, coefficients: Any, *, client: Client = None) -> Array:
        """The signal whose transform is nearest to these coefficients, in node order."""
        if len(coefficients) != len(self):
            raise InputError(f"Give coefficients for {len(self)} filters, not {len(coefficients)}.")
        bands = (aligned(self.graph, band, "coefficients") for band in coefficients)
        pairs = zip(self._duals(), bands, strict=True)
        return np.asarray(sum(self._apply(dual[None], band, client)[0] for dual, band in pairs))

    def wavelet(self, node: Label, *, client: Client = None) -> Array:
        """The wavelets that are centred on one node, with a row for each filter."""
        impulse = np.zeros(self.graph.n_nodes)
        impulse[self.graph.positions([node])] = 1
        return self.transform(impulse, client=client)

    def _duals(self) -> Array:
        """The filters of the pseudo-inverse, with as many terms as they need."""

        def responses(eigenvalues: Array) -> Array:
            response = self.response(eigenvalues)
            return np.asarray(response / np.maximum((response**2).sum(axis=0), 1e-100))

        duals = expansion(responses, MAX_ORDER, self.top)
        size = np.abs(duals).max(axis=0)
        n_terms = np.flatnonzero(size >= INVERSE_TOLERANCE * size.max())[-1] + 1
        if n_terms > MAX_ORDER // 2 or not size.any():
            raise LimitError(
                "These filters let almost nothing through at some frequencies, so an inverse would "
                f"need over {MAX_ORDER // 2:,} terms. Use filters that cover the whole spectrum."
            )
        return duals[:, :n_terms]

    def _apply(self, polynomials: Array, signals: Array, client: Client) -> Array:
        if not np.isfinite(signals).all():
            raise InputError("Filters need a finite value at every node. Fill the gaps first.")
        inputs = {"polynomials": polynomials, "columns": signals.reshape(len(signals), -1)}
        plan = FilterPlan(self.laplacian, len(polynomials))
        parts = plan.run(None, False, client, graph=self.graph, **inputs).parts("blocks", "all")
        outputs = np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]
        return outputs.reshape(len(polynomials), *signals.shape)


@method(FilterBankOptions)
def spectral_wavelets(
    graph: GraphLike,
    *,
    n_scales: int = 6,
    kernel: BankDesign | Sequence[Callable[[Array], Array]] = "mexican_hat",
    order: int = 30,
    laplacian: LaplacianKind = "normalized",
    client: Client = None,
) -> SpectralWavelets:
    """Design a bank of filters, each a function of the graph's Laplacian.

    Parameters
    ----------
    $graph
    n_scales : int, default 6
        The number of filters in a named design, from the lowest frequencies up.
    kernel : {"mexican_hat", "meyer", "heat"} or list of callables, default "mexican_hat"
        A named design, or a function of the eigenvalues for each filter.
    order : int, default 30
        The degree of the polynomials, which is their cost and their reach in hops.
    laplacian : {"normalized", "combinatorial"}, default "normalized"
        The Laplacian whose eigenvalues the filters are functions of.
    $client

    Returns
    -------
    SpectralWavelets
        The bank, with `transform` and `inverse`.

    Examples
    --------
    >>> bank = dg.spectral_wavelets(dg.generate.torus(4), n_scales=3)
    >>> bank.transform(np.arange(16)).shape
    (3, 16)
    """
    FilterBankOptions(n_scales, cast(Any, kernel), order, laplacian)
    graph = input_graph(graph, client=client)
    top = _top(graph, laplacian)

    def responses(eigenvalues: Array) -> Array:
        if isinstance(kernel, Sequence) and len(kernel) and all(map(callable, kernel)):
            functions: Any = kernel
            return np.array([np.broadcast_to(f(eigenvalues), eigenvalues.shape) for f in functions])
        return DESIGNS[checks.choice("kernel", kernel, DESIGNS)](eigenvalues / top, n_scales)

    polynomials, grid = expansion(responses, order, top), np.linspace(-1, 1, 2001)
    error = float(np.abs(chebval(grid, polynomials.T) - responses((grid + 1) * top / 2)).max())
    if not np.isfinite(error):
        raise InputError(f"Each kernel must be finite at all eigenvalues from 0 to {top:g}.")
    return SpectralWavelets(graph, laplacian, top, polynomials, error)


def operator_of(graph: Graph, laplacian: str) -> Operator:
    def build() -> Operator:
        if laplacian == "normalized":
            return Operator.normalized(graph.csr, graph.strength)
        return Operator.combinatorial(graph.csr, graph.strength, _top(graph, laplacian))

    return graph.derived(("chebyshev", laplacian), build)


def filter_bytes(graph: Graph | Size, n_filters: int) -> int:
    """The memory that filtering one block of signals takes."""
    return 8 * SIGNALS_PER_PASS * graph.n_nodes * (TERMS_KEPT + n_filters + 1)


def _top(graph: Graph, laplacian: str) -> float:
    return 2.0 if laplacian == "normalized" else spectrum_bound(graph.csr, graph.strength) or 1.0


def _filter_part(graph: Graph, laplacian: str, polynomials: Array, signals: Array) -> Part:
    return {"all": filtered(operator_of(graph, laplacian), polynomials, signals)}
