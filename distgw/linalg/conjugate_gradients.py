"""Conjugate gradients for several harmonic functions at once.

The columns lie side by side, so a pass over the edges misses the cache once for all of them. The
search direction is the only table read at random. It is float32, which halves it and costs no
accuracy: the solution and the residual follow the rounded direction in float64.
"""

from typing import TypeAlias

import numpy as np

from distgw.core.arrays import Array
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import prefetch
from distgw.graph.csr import CSR, arcs_of, neighbor, weight

COLUMNS_PER_SOLVE = 4
MIN_ITERATIONS, MAX_JACOBI_ITERATIONS = 25, 250
LOOKAHEAD = 48

Sums: TypeAlias = tuple[float, float, float, float]


def solve(
    graph: CSR, strength: Array, free: Array, inflow: Array, tolerance: float
) -> Array | None:
    """The potentials of the `free` nodes under this `inflow`, which is overwritten.

    Returns None as soon as progress is too slow, as it is on a mesh.
    """
    inverse = np.divide(1, strength, out=np.zeros(len(strength)), where=free)
    solution, image, residual = np.zeros(inflow.shape), np.zeros(inflow.shape), inflow
    direction, zeros = np.zeros(inflow.shape, np.float32), np.zeros(COLUMNS_PER_SOLVE)
    energy, worst = first_energy, first_worst = _advance(
        solution, residual, direction, image, inverse, zeros
    )
    momentum = zeros
    for iteration in range(MAX_JACOBI_ITERATIONS):
        # The energy sees a small error that all nodes share, and `worst` one at a weak node.
        progress = np.sqrt(_ratio(energy, first_energy).max())
        if progress <= tolerance and worst <= tolerance * first_worst:
            return solution
        if iteration >= MIN_ITERATIONS and progress > tolerance ** (
            iteration / MAX_JACOBI_ITERATIONS
        ):
            break
        _turn(direction, residual, inverse, momentum)
        steps = _ratio(energy, _multiply(graph, strength, free, direction, image))
        last_energy = energy
        energy, worst = _advance(solution, residual, direction, image, inverse, steps)
        momentum = _ratio(energy, last_energy)
    return None


def _ratio(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.zeros(COLUMNS_PER_SOLVE), where=below > 0)


@kernel
def _multiply(graph: CSR, strength: Array, free: Array, direction: Array, image: Array) -> Array:
    """`image` becomes the Laplacian times `direction`. Returns each lane's product of the two."""
    curvature, last_arc = np.zeros(COLUMNS_PER_SOLVE), np.uint64(max(len(graph.neighbors) - 1, 0))
    for node in range(len(free)):
        if not free[node]:
            continue
        sums = (0.0, 0.0, 0.0, 0.0)
        for arc in arcs_of(graph, node):
            ahead = neighbor(graph, min(arc + np.uint64(LOOKAHEAD), last_arc))
            prefetch(direction, COLUMNS_PER_SOLVE * np.int64(ahead))
            sums = _plus(sums, weight(graph, arc), direction, neighbor(graph, arc))
        for lane in range(COLUMNS_PER_SOLVE):
            image[node, lane] = strength[node] * direction[node, lane] - sums[lane]
            curvature[lane] += image[node, lane] * direction[node, lane]
    return curvature


@helper
def _plus(sums: Sums, factor: float, rows: Array, row: int) -> Sums:
    """A tuple stays in registers, where an array of sums would be stored after every arc."""
    return (
        sums[0] + factor * rows[row, 0],
        sums[1] + factor * rows[row, 1],
        sums[2] + factor * rows[row, 2],
        sums[3] + factor * rows[row, 3],
    )


@kernel
def _advance(
    solution: Array, residual: Array, direction: Array, image: Array, inverse: Array, steps: Array
) -> tuple[Array, float]:
    """Take the steps. Returns each lane's energy, and the largest error of a node's equation."""
    energy, worst = np.zeros(COLUMNS_PER_SOLVE), 0.0
    for node in range(len(inverse)):
        largest = 0.0
        for lane in range(COLUMNS_PER_SOLVE):
            solution[node, lane] += steps[lane] * direction[node, lane]
            left = residual[node, lane] = residual[node, lane] - steps[lane] * image[node, lane]
            energy[lane] += left * inverse[node] * left
            largest = max(largest, abs(left))
        worst = max(worst, largest * inverse[node])
    return energy, worst


@kernel
def _turn(direction: Array, residual: Array, inverse: Array, momentum: Array) -> None:
    for node in range(len(inverse)):
        for lane in range(COLUMNS_PER_SOLVE):
            kept = momentum[lane] * direction[node, lane]
            direction[node, lane] = inverse[node] * residual[node, lane] + kept


@kernel
def inflow_from(graph: CSR, nodes: Array, potentials: Array, inflow: Array) -> None:
    """Add the current that these nodes drive into their neighbours, if those were at zero."""
    for row, node in enumerate(nodes):
        for arc in arcs_of(graph, node):
            for lane in range(COLUMNS_PER_SOLVE):
                inflow[neighbor(graph, arc), lane] += weight(graph, arc) * potentials[row, lane]
