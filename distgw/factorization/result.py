"""The result of `mmf`."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, StoreError, name_some, option
from distgw.factorization.approximation import Approximation
from distgw.factorization.determinant import LogDeterminant, log_determinant
from distgw.factorization.factors import Transform
from distgw.factorization.functions import function_of
from distgw.factorization.kept_matrix import KeptMatrix, read_matrix
from distgw.factorization.null_space import read_null_space
from distgw.factorization.preconditioning import useful_preconditioner
from distgw.factorization.rows import Rows
from distgw.factorization.solving import solution
from distgw.factorization.system import ShiftedMatrix, as_operator, solver_bytes
from distgw.graph.labels import NodeResult
from distgw.graph.types import SignalLike
from distgw.io.signals import aligned
from distgw.plot.curves import error_curve
from distgw.runtime import Footprint
from distgw.wavelets.basis import Basis


class Factorization(NodeResult, Basis):
    """A matrix as about `Q.T @ H @ Q`: Q is a wavelet basis, and H is diagonal but for a core.

    `f @ x` multiplies by that product of factors. `solve`, `apply` and `logdet` answer for the
    matrix itself, and `approximation` has their fast counterparts for the product.

    Attributes
    ----------
    error : float
        The Frobenius norm of what the approximation misses, over that of the matrix.
    frequencies : ndarray
        The diagonal of H.
    core : scipy.sparse.csr_array
        The top left block of H.

    Examples
    --------
    >>> f = dg.mmf(dg.generate.torus(8), core_size=10)
    >>> signal = np.arange(64.0)
    >>> np.allclose(f.inverse(f.transform(signal)), signal)
    True
    """

    dimensions: ClassVar = {
        "factors/members": ("rotation", "member"),
        "factors/matrices": ("rotation", "new_member", "member"),
        "factors/n_retired": ("rotation",),
        "factors/stage_starts": ("stage_bound",),
        "factors/squared_errors": ("stage",),
        "factors/order": ("wavelet",),
        "factors/frequencies": ("wavelet",),
        "factors/core-offsets": ("core_row",),
        "factors/core-diagonal": ("core_row",),
        "factors/core-columns": ("core_entry",),
        "factors/core-values": ("core_entry",),
        "matrix/offsets": ("node",),
        "matrix/neighbors": ("arc",),
        "matrix/weights": ("weighted_arc",),
        "matrix/diagonal": ("node",),
        "null/*": ("node",),
    }

    __array_ufunc__ = None  # Makes NumPy leave `x @ f` to `__rmatmul__`.

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_nodes, self.n_nodes

    @property
    def core_size(self) -> int:
        return int(self.summary["core_size"])

    @property
    def error(self) -> float:
        """The Frobenius norm of what the approximation misses, over that of the matrix."""
        return float(self.summary["error"])

    @property
    def squared_error(self) -> float:
        """The squared Frobenius norm of what the approximation misses."""
        return float(self.summary["squared_error"])

    @property
    def frequencies(self) -> Array:
        """The diagonal of H: each wavelet's Rayleigh quotient."""
        return self._array("frequencies")

    @property
    def core(self) -> Any:
        """The top left block of H, as a SciPy sparse array."""
        return self.derived("core", lambda: Rows.read(self.store, "factors", 0, "core").to_scipy())

    @property
    def approximation(self) -> Approximation:
        """`Q.T @ H @ Q`, with its own fast `solve`, `apply` and `logdet`."""
        return Approximation(self)

    @property
    def matrix(self) -> Any:
        """The matrix that was factorized, as a SciPy sparse array in the order of the nodes."""
        return self._system(0.0).matrix.rows.to_scipy()

    @property
    def null_space(self) -> Any:
        """For a graph, a SciPy sparse array with a unit null vector of each component as a row."""
        if not self.n_parts("null"):
            return None
        return self.derived("null space", lambda: read_null_space(self.store))

    @property
    def labelled(self) -> NodeResult:
        return self

    @property
    def levels(self) -> Array:
        stage_of = np.repeat(self._stage_of_rotations(), self._array("n_retired"))
        return np.append(np.zeros(self.core_size, int), self.summary["n_stages"] - stage_of[::-1])

    def analyze(self, signals: Array) -> Array:
        return self._transform.analyze(signals)

    def synthesize(self, coefficients: Array) -> Array:
        return self._transform.synthesize(coefficients)

    def to_scipy(self) -> Any:
        return self._transform.to_scipy(self._array("stage_starts"), self.n_nodes)

    def __matmul__(self, signal: Any) -> Array:
        values = aligned(self, signal)
        coefficients = self.analyze(values.reshape(len(self), -1))
        product = coefficients * self.frequencies[:, None]
        product[: self.core_size] = self.core @ coefficients[: self.core_size]
        return self.synthesize(frozen(product)).reshape(values.shape)

    def __rmatmul__(self, rows: Any) -> Array:
        return (self @ np.transpose(rows)).T

    def apply(
        self, function: Callable[[Array], Array], signal: SignalLike, *, rtol: float = 1e-8
    ) -> Array:
        """A function of the matrix times a signal: `apply(lambda x: np.exp(-x), y)`.

        Parameters
        ----------
        function : callable
            Maps an array of eigenvalues to their real gains.
        signal : SignalLike
            A vector, or a matrix of columns.
        rtol : float, default 1e-8
            The relative error that each column may have.

        Returns
        -------
        ndarray
            Of the signal's shape, in the order of the nodes.
        """
        system, rtol = self._system(0.0), checks.number("rtol", rtol, 0, 1)
        return self._on_columns(partial(function_of, system, function, rtol=rtol), signal)

    def solve(self, signal: SignalLike, *, shift: float = 0.0, rtol: float = 1e-8) -> Array:
        """Solve with the matrix plus `shift` times the identity.

        Parameters
        ----------
        signal : SignalLike
            A right side, or a matrix with one in each column.
        shift : float, default 0
            What to add to the diagonal, such as the noise variance of a Gaussian process.
        rtol : float, default 1e-8
            The relative residual that each column may have, unless the rounding of the solution
            itself leaves more. For a definite matrix it bounds the relative error in the energy
            norm too. A solve that falls short raises an error.

        Returns
        -------
        ndarray
            The solution. For a Laplacian without a shift it is that of the pseudoinverse.
        """
        system, rtol = self._system(shift), checks.number("rtol", rtol, 0, 1)
        return self._on_columns(partial(solution, system, rtol=rtol), signal)

    def logdet(
        self, *, shift: float = 0.0, rtol: float = 0.01, random_seed: int = 0
    ) -> LogDeterminant:
        """The log of the absolute determinant of the matrix plus `shift` times the identity.

        A graph's Laplacian has a zero eigenvalue for each component, and those are left out.

        Parameters
        ----------
        shift : float, default 0
            What to add to the diagonal.
        rtol : float, default 0.01
            The answer is exact up to 2,000 rows, or 10,000 of a dense matrix. Beyond that it is
            estimated, with a standard error of at most `rtol` times its size, or times a tenth
            of the rows if that is more.
        random_seed : int, default 0
            Of the estimate's random probes.

        Returns
        -------
        float
            With its standard error as the attribute `stderr`.
        """
        rtol, random_seed = checks.number("rtol", rtol, 0, 1), checks.seed(random_seed)
        return log_determinant(self._system(shift), rtol, random_seed)

    def operator(self) -> Any:
        """The approximation as a SciPy `LinearOperator`."""
        return as_operator(self.n_nodes, self.__matmul__)

    def preconditioner(self, *, shift: float = 0.0) -> Any:
        """An approximate inverse of the shifted matrix, for the `M=` of `scipy.sparse.linalg.cg`.

        It is a symmetric `LinearOperator`: a multigrid cycle for a Laplacian and its kin, and a
        two-level method for a kernel. It is the identity if that does better in a trial solve.
        """
        return as_operator(self.n_nodes, useful_preconditioner(self._system(shift)))

    def stages(self) -> pd.DataFrame:
        """For each stage, its `rotations`, the indices `retired`, and its `squared_error`."""
        starts, n_retired = self._array("stage_starts"), self._array("n_retired")
        columns = {
            "rotations": np.diff(starts),
            "retired": np.diff(np.append(0, np.cumsum(n_retired))[starts]),
            "squared_error": self._array("squared_errors"),
        }
        return pd.DataFrame(columns).rename_axis("stage")

    def rotations(self) -> pd.DataFrame:
        """The graph of rotations, as a row for each `node` that each `rotation` takes in.

        `next_rotation` is the one that takes the node in next, or -1 if it is `retired` or in the
        core. With one survivor to a rotation, these links make a forest.
        """
        rotation, place = np.nonzero(self._transform.members >= 0)
        position = self._transform.members[rotation, place]
        following = pd.Series(rotation).groupby(position).shift(-1, fill_value=-1)
        return pd.DataFrame(
            {
                "rotation": rotation,
                "stage": self._stage_of_rotations()[rotation],
                "node": self.nodes[position],
                "retired": place < self._array("n_retired")[rotation],
                "next_rotation": following,
            }
        )

    def to_frame(self) -> pd.DataFrame:
        """Each wavelet's `level` and `frequency`, and the `node` whose index it took."""
        nodes = self.nodes[self._transform.order]
        return pd.DataFrame({"node": nodes, "level": self.levels, "frequency": self.frequencies})

    def plot(self, ax: Any = None) -> Any:
        """Draw the error against the size of the core, stage by stage."""
        stages = self.stages()
        share = np.cumsum([0, *stages["squared_error"]]) / (self.squared_error or 1)
        core_sizes = self.n_nodes - np.cumsum([0, *stages["retired"]])
        return error_curve(core_sizes, self.error * np.sqrt(share), ax)

    def _array(self, name: str) -> Array:
        return self.derived(name, lambda: self.store.read("factors", 0, name))

    def _stage_of_rotations(self) -> Array:
        return np.repeat(np.arange(self.summary["n_stages"]), np.diff(self._array("stage_starts")))

    @property
    def _transform(self) -> Transform:
        def load() -> Transform:
            found = Transform(*(self.store.read("factors", 0, name) for name in Transform._fields))
            if not found.is_sound(self.n_nodes):
                raise StoreError(
                    f"The arrays factors/0 in {self.url} are not rotations of its nodes."
                )
            return found

        return self.derived("transform", load)

    def _system(self, shift: float) -> ShiftedMatrix:
        """Only the latest shift's preconditioner is kept, since a search may try many."""
        shift = checks.number("shift", shift, -np.inf)
        latest: dict[float, ShiftedMatrix] = self.derived("system", dict)
        if (system := latest.get(shift)) is None:
            matrix = self.derived("matrix", self._load_matrix)
            stages = self._array("stage_starts")
            system = ShiftedMatrix(
                matrix, shift, self._transform, self.frequencies, stages, self.core_size
            )
            latest.clear()
            latest[shift] = system
        return system

    def _load_matrix(self) -> KeptMatrix:
        if not (n_parts := self.n_parts("matrix")):
            raise StoreError(
                f"{self.url} was written by an earlier version, which did not keep the matrix. "
                f"For true answers, factorize it again with {option('overwrite', True)}. "
                "The earlier, approximate ones are now in f.approximation."
            )
        laplacian = self.header.plan["laplacian"] if self.n_parts("null") else None
        Footprint(solver_bytes(self.n_nodes, self.summary["n_entries"])).check_here()
        matrix = read_matrix(self.store, n_parts, laplacian)
        if len(matrix.diagonal) != self.n_nodes:
            raise StoreError(f"The arrays matrix/* in {self.url} do not fit its nodes.")
        return KeptMatrix(matrix)

    def _on_columns(self, work: Callable[[Array], Array], signal: SignalLike) -> Array:
        values = aligned(self, signal)
        columns = values.reshape(self.n_nodes, -1)
        if (faulty := ~np.isfinite(columns).all(axis=1)).any():
            raise InputError(
                f"The signal is missing or infinite at {name_some(self.nodes[faulty].tolist())}. "
                "Fill in those values."
            )
        return work(columns).reshape(values.shape)
