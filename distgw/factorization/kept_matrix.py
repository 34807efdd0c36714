"""The copy of the matrix that a factorization keeps, so as to answer for the matrix itself."""

from functools import cached_property
from typing import Any

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.errors import StoreError
from distgw.factorization.matrix import Matrix, laplacian_of_links
from distgw.factorization.null_space import null_space_of
from distgw.factorization.rows import Rows
from distgw.factorization.sources import Source
from distgw.graph.csr import CSR, are_rows, joined, strengths
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.linalg.aggregation import Conductances
from distgw.linalg.anchors import weight_unit
from distgw.runtime import Part, Run, Store

ROW_SUM_ROUNDING = 1e-14
MIN_DENSE_SHARE = 0.3


def keep_matrix(run: Run, source: Source) -> None:
    """Write the round "matrix": a graph's rows, or a matrix's rows and diagonal."""
    if source.graph is None:
        run.once("matrix", _matrix_part, source)
    else:
        run.round("matrix", _graph_part, range(len(source.graph.partitions)), source.graph)


def read_matrix(store: Store, n_parts: int = 1, laplacian: str | None = None) -> Matrix:
    pieces = [CSR(*(store.read("matrix", i, name) for name in CSR._fields)) for i in range(n_parts)]
    n_rows = sum(len(piece.offsets) - 1 for piece in pieces)
    is_weighted = laplacian is None or any(len(piece.weights) for piece in pieces)
    diagonal = np.empty(n_rows) if laplacian else store.read("matrix", 0, "diagonal")
    if diagonal.shape != (n_rows,) or not all(
        _is_sound(each, n_rows, is_weighted) for each in pieces
    ):
        raise StoreError(f"The arrays matrix/* in {store.url} are not the rows of a matrix.")
    n_arcs = sum(len(piece.neighbors) for piece in pieces)
    links = joined(pieces, n_arcs, is_weighted) if n_parts > 1 else pieces[0].frozen()
    if laplacian:
        return laplacian_of_links(links, frozen(strengths(links)), laplacian)
    return Matrix(links, diagonal, frozen(np.ones(n_rows)), 1.0)


class KeptMatrix:
    """The matrix in the forms that solvers need, each made when it is first used.

    A Laplacian is `diag(scale) @ network @ diag(scale)`. So is a given matrix that is diagonally
    dominant and has no positive entry off its diagonal. In that form no weak link is rounded off.
    """

    def __init__(self, matrix: Matrix) -> None:
        self._matrix, self.is_graph = matrix, matrix.sign < 0
        self.size = len(matrix.diagonal)
        self.is_dense = len(matrix.pattern.neighbors) > MIN_DENSE_SHARE * self.size**2
        sizes = matrix.pattern._replace(weights=abs(matrix.pattern.weights))
        self._root_unit = 2.0 ** (np.frexp(weight_unit(sizes))[1] // 2)
        self.scale = matrix.scale * self._root_unit

    def __sizeof__(self) -> int:
        return 48 * len(self._matrix.pattern.neighbors) + 64 * self.size

    @cached_property
    def rows(self) -> Rows:
        if self.is_graph:
            return self._matrix.rows()
        return Rows(*self._matrix.pattern, self._matrix.diagonal)

    @cached_property
    def operand(self) -> Any:
        """The matrix as a SciPy sparse array, or a dense one if that is faster."""
        return self.rows.to_dense() if self.is_dense else self.rows.to_scipy()

    @cached_property
    def network(self) -> Conductances:
        links, diagonal, _, sign = self._matrix
        links = links._replace(
            weights=frozen(-sign * links.weights / self._root_unit / self._root_unit)
        )
        if self.is_graph:
            return Conductances(links, frozen(np.zeros(self.size)))
        diagonal = diagonal / self._root_unit**2
        excess = diagonal - strengths(links)
        return Conductances(
            links, frozen(np.where(abs(excess) > ROW_SUM_ROUNDING * diagonal, excess, 0))
        )

    @cached_property
    def has_only_conductances(self) -> bool:
        """Whether no entry off the diagonal is positive."""
        return self.is_graph or bool((self._matrix.pattern.weights < 0).all())

    @cached_property
    def null_space(self) -> Any:
        """A unit row for each component whose rows sum to zero, in the network's form."""
        if not self.has_only_conductances:
            return null_space_of(np.full(self.size, -1), self.scale)
        component = components(self.network.links).label
        is_null = np.bincount(component, abs(self.network.excess)) == 0
        number = np.where(is_null, np.cumsum(is_null) - 1, -1)
        return null_space_of(number[component], 1 / self.scale)

    def magnitudes(self, vectors: Array) -> Array:
        """About the size of the terms that a product with these columns sums in each row."""
        return np.asarray((abs(self._matrix.diagonal) + self._radii)[:, None] * abs(vectors))

    @property
    def bounds(self) -> tuple[float, float]:
        """An interval that holds the spectrum, by Gershgorin's theorem."""
        return (self._matrix.diagonal - self._radii).min(), (
            self._matrix.diagonal + self._radii
        ).max()

    @cached_property
    def _radii(self) -> Array:
        links = self._matrix.pattern
        if self.is_graph:
            return self._matrix.diagonal
        return strengths(links._replace(weights=frozen(abs(links.weights))))


def _is_sound(rows: CSR, n_columns: int, is_weighted: bool) -> bool:
    """Kernels check no bounds, so what comes from outside is checked here."""
    weights = rows.weights.dtype, rows.weights.shape
    return are_rows(rows.offsets, rows.neighbors, n_columns) and weights == (
        np.float64,
        (len(rows.neighbors) * is_weighted,),
    )


def _graph_part(graph: Graph, partition: int) -> Part:
    return graph.rows(partition)._asdict()


def _matrix_part(source: Source) -> Part:
    matrix = source.load()
    return matrix.pattern._asdict() | {"diagonal": matrix.diagonal}
