"""Graphs whose nodes are points: the torus, nearest neighbours, and all pairs within a radius."""

import math
from numbers import Number
from typing import Any

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array
from distgw.core.random import generator
from distgw.generators.points import labelled_points
from distgw.graph.build import assemble
from distgw.graph.build.edge_blocks import indexed_block
from distgw.graph.graph import Graph
from distgw.io.convert import graph_from_block
from distgw.runtime import Client, Footprint, Location
from distgw.runtime.memory import process_limit

RADIUS_NEIGHBORS = 16
"""The default radius gives the median point this many neighbours."""


def torus(
    side: int,
    *,
    dimension: int = 2,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """A lattice of `side ** dimension` nodes that wraps around in every direction."""
    shape = (checks.whole("side", side, 2),) * checks.whole("dimension", dimension, 1, 28)
    n_nodes = checks.whole("side ** dimension", math.prod(shape), most=assemble.MAX_NODES)
    _check_room(n_nodes * dimension)
    nodes = np.arange(n_nodes)
    ahead = [np.roll(nodes.reshape(shape), -1, axis).reshape(-1) for axis in range(dimension)]
    pairs = np.column_stack([np.tile(nodes, dimension), np.concatenate(ahead)])
    points = np.column_stack(np.unravel_index(nodes, shape)).astype(np.float64)
    return _located(nodes, points, pairs, out, overwrite, client)


def knn(
    points: Any,
    *,
    k: int = 10,
    dimension: int = 2,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Join two points if either is among the other's `k` nearest, by Euclidean distance.

    Args:
        points: An array with a point in each row, a DataFrame whose index labels the nodes, a
            file of labels and coordinates, or the number of points to draw from the unit cube
            of this `dimension`.
    """
    from scipy.spatial import KDTree

    nodes, points = _points(points, dimension, random_seed)
    k = checks.whole("k", k, 1, len(points) - 1)
    _check_room(len(points) * k)
    # Points at one place are each other's nearest, and a k-d tree would compare them all in pairs.
    spread = np.ptp(points) or 1.0
    apart = points - points[0] + 1e-13 * spread * generator(0, "ties").random(points.shape)
    nearest = KDTree(apart).query(apart, range(2, k + 2))[1]
    pairs = np.column_stack([np.repeat(np.arange(len(points)), k), nearest.reshape(-1)])
    return _located(nodes, points, pairs, out, overwrite, client)


def epsilon(
    points: Any,
    *,
    radius: float | None = None,
    dimension: int = 2,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Join all points that are at most `radius` apart. `points` is as in `knn`.

    The default radius is the median distance to the 16th nearest neighbour.
    """
    from scipy.spatial import KDTree

    nodes, points = _points(points, dimension, random_seed)
    tree = KDTree(points)
    sample = generator(0, "sample").permutation(points)[:2000]
    if radius is None:
        radius = np.median(tree.query(sample, [min(RADIUS_NEIGHBORS + 1, len(points))])[0])
    radius = checks.number("radius", radius, closed=True)
    _check_room(tree.query_ball_point(sample, radius, return_length=True).mean() * len(points) / 2)
    pairs = tree.query_pairs(radius, output_type="ndarray")
    return _located(nodes, points, pairs, out, overwrite, client)


def _points(points: Any, dimension: int, random_seed: int) -> tuple[Array, Array]:
    """The sorted labels and their points: the user's, or as many random ones as a number says."""
    if not isinstance(points, Number):
        return labelled_points(points)
    count = checks.whole("The number of points", points, 2, assemble.MAX_NODES)
    shape = (count, checks.whole("dimension", dimension))
    _check_room(count * dimension / 8)
    return np.arange(count), generator(checks.seed(random_seed), "points").random(shape)


def _check_room(n_edges: float) -> None:
    """The edges are listed in this process before any job starts."""
    Footprint(shared=48 * n_edges).check(process_limit(), in_memory=False)


def _located(
    nodes: Array, points: Array, pairs: Array, out: Location | None, overwrite: bool, client: Client
) -> Graph:
    block = indexed_block(nodes, pairs)
    extras = {"coordinates": {"points": points}}
    return graph_from_block(block, None, out, overwrite, client, extras)
