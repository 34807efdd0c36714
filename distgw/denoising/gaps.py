"""Fills gaps with a spline in tension, on the graph that the trees make up together.

Harmonic interpolation minimizes the slope alone, and leaves a cusp at each reading. Penalizing
curvature as well removes the cusps.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from distgw.core.arrays import Array
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.links import edge_counts, from_trees

SPLINE_TREES = 32

STIFFNESS = 4.0
"""The weight of curvature beside slope. Chosen on roads, grids, k-NN and citation graphs."""

TOLERANCE, MAX_ITERATIONS = 1e-4, 200
"""The wavelets' estimate is the start, and stays where the iterations do not reach."""


def filled(bases: Sequence[Basis], estimates: Array, gaps: Array) -> Array:
    """The estimates with their gaps interpolated anew, if the bases have trees."""
    laplacian = from_trees(bases, _laplacian, SPLINE_TREES) if gaps.any() else None
    if laplacian is None:
        return estimates
    columns = zip(estimates.T, gaps.T, strict=True)
    return np.column_stack([_spline(laplacian, column, free) for column, free in columns])


def _laplacian(parents: Array) -> Any:
    from scipy.sparse.csgraph import laplacian

    # An edge's count grows with its weight, but also by chance, which the root damps.
    return laplacian(edge_counts(parents).sqrt().astype(np.float64)).tocsr()


def _spline(laplacian: Any, values: Array, is_free: Array) -> Array:
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, cg

    degrees, (free,) = laplacian.diagonal().clip(1), np.nonzero(is_free)

    def forces(known: Array, unknown: Any) -> Array:
        whole = known.copy()
        whole[free] = unknown
        bending = laplacian @ whole
        return np.asarray(bending + STIFFNESS * (laplacian @ (bending / degrees)))[free]

    if not len(free):
        return values
    operator = LinearOperator((len(free),) * 2, partial(forces, np.zeros(len(values))), dtype=float)
    limits = {"rtol": TOLERANCE, "maxiter": MAX_ITERATIONS, "M": diags_array(1 / degrees[free])}
    solution, _ = cg(operator, -forces(values, 0), values[free], **limits)
    values = values.copy()
    values[free] = solution.clip(values[~is_free].min(), values[~is_free].max())
    return values
