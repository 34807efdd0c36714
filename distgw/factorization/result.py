"""The result of `mmf`."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, frozen
from distgw.core.errors import StoreError
from distgw.factorization.approximation import Approximation
from distgw.factorization.factors import Transform
from distgw.factorization.null_space import read_null_space
from distgw.factorization.rows import Rows
from distgw.graph.labels import NodeResult
from distgw.io.signals import aligned
from distgw.plot.curves import error_curve
from distgw.wavelets.basis import Basis


class Factorization(NodeResult, Basis):
    """A matrix as about `Q.T @ H @ Q`: Q is a wavelet basis, and H is diagonal but for a core.

    Products, solves and functions are exact for that approximation, not for the matrix itself.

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
        return self.derived("core", self._load_core)

    @property
    def approximation(self) -> Approximation:
        """`Q.T @ H @ Q`, with its own fast `solve`, `apply` and `logdet`."""
        return Approximation(self)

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
        return self._transform.to_scipy(self._array("stage_starts"))

    def __matmul__(self, signal: Any) -> Array:
        values = aligned(self, signal)
        coefficients = self.analyze(values.reshape(len(self), -1))
        product = coefficients * self.frequencies[:, None]
        product[: self.core_size] = self.core @ coefficients[: self.core_size]
        return self.synthesize(frozen(product)).reshape(values.shape)

    def __rmatmul__(self, rows: Any) -> Array:
        return (self @ np.transpose(rows)).T

    def apply(self, function: Callable[[Array], Array], signal: Any) -> Array:
        """A function of the approximation times a signal: `apply(lambda x: np.exp(-x), y)`.

        For a graph, the Laplacian's null space is split off first and treated exactly.
        """
        return self.approximation.apply(function, signal)

    def solve(self, signal: Any, *, shift: float = 0.0) -> Array:
        """Solve with the approximation plus `shift` times the identity, by least squares."""
        return self.approximation.solve(signal, shift=shift)

    def logdet(self, *, shift: float = 0.0) -> float:
        """The log of the approximation's absolute determinant, after adding `shift`.

        A graph's Laplacian has a zero eigenvalue for each component, and those are left out.
        """
        return self.approximation.logdet(shift=shift)

    def operator(self) -> Any:
        """The approximation as a SciPy `LinearOperator`."""
        return self._as_operator(self.__matmul__)

    def preconditioner(self, *, shift: float = 0.0) -> Any:
        """`solve` as a SciPy `LinearOperator`, for the `M=` of `scipy.sparse.linalg.cg`."""
        return self._as_operator(partial(self.solve, shift=shift))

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

    def _load_core(self) -> Any:
        import scipy.sparse

        rows = Rows.read(self.store, "factors", 0, "core")
        rest = rows.off_diagonal().to_scipy()
        rest.check_format()
        return (rest + scipy.sparse.diags_array(rows.diagonal)).tocsr()

    def _as_operator(self, apply: Callable[[Array], Array]) -> Any:
        from scipy.sparse.linalg import LinearOperator

        return LinearOperator(self.shape, apply, apply, apply, np.float64, apply)
