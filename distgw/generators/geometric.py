"""Graphs whose nodes are points: the torus, nearest neighbours, and all pairs within a radius."""

from abc import abstractmethod
from numbers import Number
from typing import Annotated, cast

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array
from distgw.core.options import GIVEN, Between, Count, Given, NonNegative, Seed
from distgw.core.random import generator
from distgw.generators.points import labelled_points
from distgw.graph.build.assemble import MAX_NODES, NodeCount
from distgw.graph.build.edge_blocks import EdgeBlock, indexed_block
from distgw.graph.build.in_memory import Extras, ModelPlan
from distgw.graph.graph import Graph
from distgw.graph.types import SignalLike
from distgw.runtime import Client, Footprint, Location, Size, method

RADIUS_NEIGHBORS = 16
"""The default radius gives the median point this many neighbours."""


class TorusPlan(ModelPlan):
    side: Annotated[int, Between(2)]
    dimension: Annotated[int, Between(1, 28)]

    def check(self) -> None:
        checks.whole("side ** dimension", self.side**self.dimension, most=MAX_NODES)

    def result_size(self, size: Size) -> Size:
        return Size(self.side**self.dimension, self.dimension * self.side**self.dimension)

    def edges(self) -> tuple[EdgeBlock, Extras]:
        shape, nodes = (self.side,) * self.dimension, np.arange(self.side**self.dimension)
        ahead = [np.roll(nodes.reshape(shape), -1, axis).reshape(-1) for axis in range(len(shape))]
        pairs = np.column_stack([np.tile(nodes, len(shape)), np.concatenate(ahead)])
        points = np.column_stack(np.unravel_index(nodes, shape)).astype(np.float64)
        return indexed_block(nodes, pairs), {"coordinates": {"points": points}}


class PointsPlan(ModelPlan):
    """The base of the plans that join the user's points, or random ones."""

    points: NodeCount | Given
    dimension: Count
    random_seed: Seed

    @abstractmethod
    def pairs(self, points: Array) -> Array:
        """The rows of `points` to join."""

    def size(self, given: tuple[Array, Array] | None) -> Size:
        return Size(len(given[0]) if given else int(self.points))

    def footprint(self, size: Size) -> Footprint:
        edges = super().footprint(size)
        return edges._replace(shared=edges.shared + 24 * size.n_nodes * self.dimension)

    def edges(self, given: tuple[Array, Array] | None) -> tuple[EdgeBlock, Extras]:
        nodes, points = given or self._random_points(int(self.points))
        return indexed_block(nodes, self.pairs(points)), {"coordinates": {"points": points}}

    def _random_points(self, count: int) -> tuple[Array, Array]:
        random = generator(self.random_seed, "points")
        return np.arange(count), random.random((count, self.dimension))


class NearestPlan(PointsPlan):
    k: Count

    def check(self) -> None:
        if self.points != GIVEN:
            checks.whole("k", self.k, most=int(self.points) - 1)

    def result_size(self, size: Size) -> Size:
        return Size(size.n_nodes, size.n_nodes * self.k)

    def pairs(self, points: Array) -> Array:
        from scipy.spatial import KDTree

        k = checks.whole("k", self.k, most=len(points) - 1)
        # A k-d tree would compare all pairs of points that coincide, so they are jittered.
        spread = np.ptp(points) or 1.0
        apart = points - points[0] + 1e-13 * spread * generator(0, "ties").random(points.shape)
        nearest = KDTree(apart).query(apart, range(2, k + 2))[1]
        return np.column_stack([np.repeat(np.arange(len(points)), k), nearest.reshape(-1)])


class RadiusPlan(PointsPlan):
    radius: NonNegative | None

    def result_size(self, size: Size) -> Size:
        return Size(size.n_nodes, size.n_nodes * RADIUS_NEIGHBORS // 2)

    def pairs(self, points: Array) -> Array:
        from scipy.spatial import KDTree

        tree, radius = KDTree(points), self.radius
        sample = generator(0, "sample").permutation(points)[:2000]
        if radius is None:
            radius = np.median(tree.query(sample, [min(RADIUS_NEIGHBORS + 1, len(points))])[0])
        n_edges = tree.query_ball_point(sample, radius, return_length=True).mean() * len(points) / 2
        Footprint(shared=48 * n_edges).check_here()
        return np.asarray(tree.query_pairs(radius, output_type="ndarray"))


@method(TorusPlan)
def torus(
    side: int,
    *,
    dimension: int = 2,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Make a lattice that wraps around in every direction.

    Parameters
    ----------
    side : int
        The number of nodes along each direction.
    dimension : int, default 2
    $out
    $client

    Returns
    -------
    Graph
        A graph of `side ** dimension` nodes, with their places as its `coordinates`.

    Examples
    --------
    >>> dg.generate.torus(10).n_edges
    200
    """
    return TorusPlan(side, dimension).run(out, overwrite, client)


@method(NearestPlan)
def knn(
    points: int | SignalLike,
    *,
    k: int = 10,
    dimension: int = 2,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Join two points if either is among the other's `k` nearest, by Euclidean distance.

    Parameters
    ----------
    points : int, array, DataFrame or path
        An array with a point in each row, a DataFrame whose index labels the nodes, a file of
        labels and coordinates, or the number of points to draw from the unit cube.
    k : int, default 10
        The number of neighbours that each point chooses.
    dimension : int, default 2
        The dimension of the unit cube, for random points.
    $random_seed
    $out
    $client

    Returns
    -------
    Graph
        The graph, with the points as its `coordinates`.

    Examples
    --------
    >>> dg.generate.knn(100, k=5).coordinates.shape
    (100, 2)
    """
    plan = NearestPlan(cast(int, points), dimension, random_seed, k)
    return plan.run(out, overwrite, client, given=_given(points))


@method(RadiusPlan)
def epsilon(
    points: int | SignalLike,
    *,
    radius: float | None = None,
    dimension: int = 2,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Join all points that are at most `radius` apart.

    Parameters
    ----------
    points : int, array, DataFrame or path
        An array with a point in each row, a DataFrame whose index labels the nodes, a file of
        labels and coordinates, or the number of points to draw from the unit cube.
    radius : float, optional
        By default, the median distance to the 16th nearest neighbour.
    dimension : int, default 2
        The dimension of the unit cube, for random points.
    $random_seed
    $out
    $client

    Returns
    -------
    Graph
        The graph, with the points as its `coordinates`.

    Examples
    --------
    >>> dg.generate.epsilon([[0, 0], [0, 1], [5, 5]], radius=2).n_edges
    1
    """
    plan = RadiusPlan(cast(int, points), dimension, random_seed, radius)
    return plan.run(out, overwrite, client, given=_given(points))


def _given(points: int | SignalLike) -> tuple[Array, Array] | None:
    return None if isinstance(points, Number) else labelled_points(points)
