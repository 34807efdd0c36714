"""The result of `mmf`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, frozen, ranges_between
from distgw.core.errors import InputError, LimitError, StoreError
from distgw.factorization.factors import Transform
from distgw.factorization.rows import Rows
from distgw.factorization.spectrum import NullSpace, Spectrum
from distgw.graph.labels import NodeResult
from distgw.graph.signals import aligned
from distgw.wavelets.basis import Basis

MOST_BASIS_ENTRIES = 500_000_000


class Factorization(NodeResult, Basis):
    """A matrix as about `Q.T @ H @ Q`: Q is a wavelet basis, and H is diagonal but for a core.

    Products, solves and functions are exact for that approximation, not for the matrix itself.
    """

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
        basis = self._transform.matrix(range(0))
        for stage in ranges_between(self._array("stage_starts").tolist()):
            step = self._transform.matrix(stage)
            if (
                np.minimum((step != 0) @ np.diff(basis.indptr), len(self)).sum()
                > MOST_BASIS_ENTRIES
            ):
                raise LimitError(
                    f"This basis has over {MOST_BASIS_ENTRIES:,} entries as a matrix. "
                    "Use transform and inverse, which do not form it."
                )
            basis = step @ basis
        return basis[self._transform.order]

    def __matmul__(self, signal: Any) -> Array:
        def multiply(coefficients: Array) -> Array:
            product = coefficients * self.frequencies[:, None]
            product[: self.core_size] = self.core @ coefficients[: self.core_size]
            return np.asarray(product)

        return self._in_wavelets(multiply, signal)

    def __rmatmul__(self, rows: Any) -> Array:
        return (self @ np.transpose(rows)).T

    def apply(self, function: Callable[[Array], Array], signal: Any) -> Array:
        """A function of the approximation times a signal: `apply(lambda x: np.exp(-x), y)`.

        For a graph, the Laplacian's null space is split off first and treated exactly.
        """
        gains = function(self._spectrum.values)
        return self._filter(gains, function(np.zeros(1))[0] if self._null_space else 0, signal)

    def solve(self, signal: Any, *, shift: float = 0.0) -> Array:
        """Solve with the approximation plus `shift` times the identity, by least squares."""
        return self._filter(self._spectrum.inverted(shift), shift and 1 / shift, signal)

    def logdet(self, *, shift: float = 0.0) -> float:
        """The log of the approximation's absolute determinant, after adding `shift`.

        A graph's Laplacian has a zero eigenvalue for each component, and those are left out.
        """
        n_null = self._null_space.n_components if self._null_space and not shift else 0
        with np.errstate(divide="ignore"):
            return float(np.log(np.sort(np.abs(self._spectrum.values + shift))[n_null:]).sum())

    def operator(self) -> Any:
        """The approximation as a SciPy `LinearOperator`."""
        return self._as_operator(self.__matmul__)

    def preconditioner(self, *, shift: float = 0.0) -> Any:
        """`solve` as a SciPy `LinearOperator`, for the `M=` of `scipy.sparse.linalg.cg`."""
        gains = self._spectrum.inverted(shift)
        return self._as_operator(lambda signal: self._filter(gains, shift and 1 / shift, signal))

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
        from distgw.plot.canvas import axes

        stages, ax = self.stages(), axes(ax)
        share = stages["squared_error"].cumsum() / (self.squared_error or 1)
        ax.semilogx(self.n_nodes - stages["retired"].cumsum(), self.error * np.sqrt(share), ".-")
        ax.set(xlabel="core size", ylabel="relative Frobenius error")
        return ax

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

    @property
    def _spectrum(self) -> Spectrum:
        return self.derived("spectrum", lambda: Spectrum.of(self.core, self.frequencies))

    @property
    def _null_space(self) -> NullSpace | None:
        if not self.n_parts("null"):
            return None
        return self.derived("null", lambda: NullSpace.read(self.store))

    def _in_wavelets(self, change: Callable[[Array], Array], signal: Any) -> Array:
        values = aligned(self, signal)
        changed = change(self.analyze(values.reshape(len(self), -1)))
        return self.synthesize(frozen(changed)).reshape(values.shape)

    def _filter(self, gains: Array, null_gain: float, signal: Any) -> Array:
        if not np.isfinite(gains).all() or not np.isfinite(null_gain):
            raise InputError("The function is not finite at every eigenvalue, zero included.")
        values, null_space = aligned(self, signal), self._null_space
        if null_space is None:
            return self._in_wavelets(lambda each: self._spectrum.scaled(each, gains), values)
        null_part = null_space.project(values)
        rest = self._in_wavelets(
            lambda each: self._spectrum.scaled(each, gains), values - null_part
        )
        return np.asarray(rest - null_space.project(rest) + null_gain * null_part)

    def _as_operator(self, apply: Callable[[Array], Array]) -> Any:
        from scipy.sparse.linalg import LinearOperator

        return LinearOperator(self.shape, apply, apply, apply, np.float64, apply)
