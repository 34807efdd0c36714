"""Polynomials of a Laplacian, applied to a block of signals.

Sixteen signals lie side by side, so a pass over the edges serves them all for two cache lines an
arc. The terms of the recurrence are added to the outputs several at a time: done after every
pass, that would move more memory than the pass itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import kernel
from distgw.core.intrinsics import prefetch
from distgw.core.simd import LANES, aligned_zeros, blend
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

SIGNALS_PER_PASS = 16
TERMS_KEPT = 6
ARCS_AHEAD = 16
VALUES_PER_STRIP = 512


class Operator(NamedTuple):
    """A Laplacian with its spectrum mapped into [-1, 1]: `R (diagonal + row_scale A) / R`.

    With the normalization in the diagonal matrix R, an unweighted graph needs no value per arc.
    """

    graph: CSR
    diagonal: Array
    row_scale: Array
    root: Array
    """The diagonal of R."""

    @classmethod
    def normalized(cls, graph: CSR, strength: Array) -> "Operator":
        """For the spectrum from 0 to 2. An isolated node has the eigenvalue 0."""
        divisor = np.where(strength > 0, strength, 1)
        return cls(graph, *map(frozen, ((strength > 0) - 1.0, -1 / divisor, np.sqrt(divisor))))

    @classmethod
    def combinatorial(cls, graph: CSR, strength: Array, top: float) -> "Operator":
        """For the spectrum from 0 to `top`."""
        ones = np.ones(len(strength))
        return cls(graph, *map(frozen, (2 / top * strength - 1, -2 / top * ones, ones)))


def expansion(responses: Callable[[Array], Array], order: int, top: float) -> Array:
    """A row of Chebyshev coefficients for each row of `responses`, interpolated on [0, top]."""
    import scipy.fft

    points = np.cos(np.pi * (np.arange(order + 1) + 0.5) / (order + 1))
    coefficients = scipy.fft.dct(responses((points + 1) * top / 2)) / (order + 1)
    coefficients[..., 0] /= 2
    return np.atleast_2d(coefficients)


def damped(coefficients: Array) -> Array:
    """Jackson's damping, which trades the ripples of a steep filter for a wider edge."""
    size = coefficients.shape[1] + 1
    orders, angle = np.arange(size - 1), np.pi / size
    factors = (size - orders) * np.cos(orders * angle) + np.sin(orders * angle) / np.tan(angle)
    return np.asarray(coefficients * factors / size)


def filtered(operator: Operator, coefficients: Array, signals: Array) -> Array:
    """Each polynomial applied to one pass of signals, with axes (polynomial, node, signal)."""
    n_nodes, n_signals = signals.shape
    lanes = (0,) * (1 if n_signals == 1 else SIGNALS_PER_PASS)
    terms = aligned_zeros(TERMS_KEPT, n_nodes, len(lanes))
    outputs = aligned_zeros(len(coefficients), n_nodes, len(lanes))
    np.divide(signals, operator.root[:, None], out=terms[0, :, :n_signals])
    for first in range(0, coefficients.shape[1], TERMS_KEPT):
        group = frozen(coefficients[:, first : first + TERMS_KEPT])
        for order in range(max(first, 1), first + group.shape[1]):
            new, last, before = (terms[(order - back) % TERMS_KEPT] for back in range(3))
            _next_term(operator, lanes, min(float(order), 2.0), before, last, new)
        _accumulate(group, terms.reshape(TERMS_KEPT, -1), outputs.reshape(len(outputs), -1))
    outputs *= operator.root[:, None]
    return outputs[..., :n_signals]


@kernel
def spectrum_bound(graph: CSR, strength: Array) -> float:
    """Merris's bound on the combinatorial Laplacian: a degree plus its neighbours' mean degree."""
    bound = 0.0
    for node in range(len(strength)):
        total = strength[node]
        for arc in arcs_of(graph, node):
            total += weight(graph, arc) / strength[node] * strength[neighbor(graph, arc)]
        bound = max(bound, total)
    return bound


@kernel
def _next_term(
    operator: Operator,
    lanes: tuple[int, ...],
    factor: float,
    before: Array,
    last: Array,
    new: Array,
) -> None:
    """`new = factor * operator @ last - before`."""
    graph, final_arc = operator.graph, np.uint64(len(operator.graph.neighbors) - 1)
    for node in range(len(new)):
        blend(lanes, new, node, 0.0, before, node, -1.0)
        blend(lanes, new, node, 1.0, last, node, factor * operator.diagonal[node])
        scale = factor * operator.row_scale[node]
        for arc in arcs_of(graph, node):
            coming = graph.neighbors[min(arc + np.uint64(ARCS_AHEAD), final_arc)]
            for lane in range(0, len(lanes), LANES):
                prefetch(last, coming * len(lanes) + lane)
            blend(lanes, new, node, 1.0, last, neighbor(graph, arc), scale * weight(graph, arc))


@kernel
def _accumulate(coefficients: Array, terms: Array, outputs: Array) -> None:
    """`outputs += coefficients @ terms`, in strips that stay in the first-level cache."""
    for start in range(0, terms.shape[1], VALUES_PER_STRIP):
        stop = min(start + VALUES_PER_STRIP, terms.shape[1])
        for which in range(len(coefficients)):
            for order in range(coefficients.shape[1]):
                coefficient = coefficients[which, order]
                for place in range(np.uint64(start), np.uint64(stop)):
                    outputs[which, place] += coefficient * terms[order, place]
