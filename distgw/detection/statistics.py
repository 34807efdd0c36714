"""The test statistics. Each is the greatest of many z values, which are linear in the residuals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, frozen
from distgw.core.errors import InputError, option
from distgw.detection.noise import Noise, Residuals
from distgw.detection.scan import Scoring, scan
from distgw.graph.labels import NodeResult
from distgw.runtime import Facts
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.bases import HaarBasis, identity_of

METHODS = ("scan", "wavelet", "max", "mean")
ALTERNATIVES = ("two-sided", "greater", "less")

BONUS = 0.5
"""The share that is given of the full bonus, which would cost small regions much of their power."""


class Peak(NamedTuple):
    """One signal's statistic, and the positions of the nodes that gave it."""

    statistic: float
    nodes: Array


class Detector(NamedTuple):
    bases: Sequence[Basis]
    method: str
    alternative: str
    noise: Noise

    @classmethod
    def checked(
        cls,
        bases: Sequence[Basis],
        method: str | None,
        alternative: str,
        null: str,
        baseline: Any,
        sigma: Any,
    ) -> "Detector":
        has_sets = all(isinstance(basis, HaarBasis) for basis in bases)
        method = checks.choice("method", method or ("scan" if has_sets else "wavelet"), METHODS)
        checks.choice("alternative", alternative, ALTERNATIVES)
        gaussian = checks.choice("null", null, ("gaussian", "permutation")) == "gaussian"
        if method == "scan" and not has_sets:
            raise InputError(
                f"Only tree and dendrogram bases can be scanned. Use {option('method', 'wavelet')}."
            )
        if method == "wavelet" and alternative != "two-sided":
            raise InputError(
                f"A wavelet has both signs. For a one-sided test use {option('method', 'scan')}."
            )
        if method in ("max", "mean") and not gaussian:
            raise InputError(
                f"No permutation changes the {method}. Use {option('method', 'scan')}."
            )
        if method == "mean" and baseline is None:
            raise InputError(
                f"The mean would be its own baseline. To test it, give {option('baseline')}."
            )
        noise = Noise.checked(bases[0].labelled, baseline, sigma, gaussian)
        return cls(bases, method, alternative, noise)

    @property
    def labelled(self) -> NodeResult:
        return self.bases[0].labelled

    @property
    def plan(self) -> Facts:
        """What decides the statistic of given residuals."""
        return identity_of(self.bases) | {"method": self.method, "alternative": self.alternative}

    @property
    def n_values(self) -> int:
        """How many z values the statistic looks at, at most."""
        n_nodes, n_bases = self.labelled.n_nodes, len(self.bases)
        counts = {"scan": n_nodes * (n_bases + 1), "wavelet": n_nodes * n_bases, "max": n_nodes}
        return counts.get(self.method, 1)

    def set_counts(self) -> tuple[Array, Array]:
        """How many sets a scan looks at in each octave of size, and the octaves' largest sizes."""
        n_nodes = self.labelled.n_nodes
        counts = np.sum([basis.octaves for basis in self._haar_bases], axis=0)
        counts[0] = n_nodes
        return counts, np.minimum(2 ** np.arange(len(counts)), n_nodes)

    def statistics(self, residuals: Array, roots: Array) -> Array:
        """The statistic of each column of residuals, which it may overwrite."""
        if self.method == "scan":
            return self._scan(residuals, roots)[0]
        if self.method == "wavelet":
            columns = frozen(residuals.astype(np.float64, copy=False))
            return np.max([_greatest(basis.analyze(columns)) for basis in self.bases], axis=0)
        if self.method == "mean":
            return self._oriented(roots @ residuals / np.linalg.norm(roots))
        return self._oriented(residuals[roots > 0]).max(axis=0)

    def peak(self, signal: Residuals) -> Peak:
        residuals, roots = signal.values, signal.design.roots
        if self.method == "scan":
            best, nodes = self._scan(residuals[:, None].copy(), roots)
            return Peak(float(best[0]), nodes)
        if self.method == "wavelet":
            return self._loudest_wavelet(residuals, roots)
        nodes = np.flatnonzero(roots)
        if self.method == "max":
            nodes = nodes[[self._oriented(residuals[nodes]).argmax()]]
        return Peak(float(self.statistics(residuals[:, None], roots)[0]), nodes)

    def z_value(self, residuals: Array, roots: Array, nodes: Array) -> float:
        """How many standard errors these nodes lie above the baseline."""
        mass = roots[nodes] @ roots[nodes]
        variance = mass * (1 - self.noise.fits[0] * mass / (roots @ roots))
        return float(roots[nodes] @ residuals[nodes] / np.sqrt(variance)) if variance > 0 else 0.0

    @property
    def _haar_bases(self) -> list[HaarBasis]:
        return [basis for basis in self.bases if isinstance(basis, HaarBasis)]

    def _oriented(self, values: Array) -> Array:
        if self.alternative == "two-sided":
            return np.abs(values)
        return values if self.alternative == "greater" else -values

    def _scan(self, residuals: Array, roots: Array) -> tuple[Array, Array]:
        n_nodes, uniform = len(roots), roots.min() == 1
        if not uniform or self.alternative == "less":
            residuals *= roots[:, None] * (-1 if self.alternative == "less" else 1)
        scoring = Scoring(
            np.empty(0) if uniform else roots**2,
            float(roots @ roots) if self.noise.fits[0] else np.inf,
            self.labelled.derived("bonus", lambda: size_bonus(np.arange(n_nodes + 1), n_nodes)),
            self.alternative == "two-sided",
        )
        best, found = np.zeros(residuals.shape[1], residuals.dtype), np.empty(0, np.int32)
        for which, basis in enumerate(self._haar_bases):
            stack = np.empty((basis.n_levels + 2, len(best)), best.dtype)
            start, end = scan(basis.hierarchy, scoring, residuals, which == 0, stack, best)
            found = basis.hierarchy.order[start:end] if end else found
        return best, found

    def _loudest_wavelet(self, residuals: Array, roots: Array) -> Peak:
        """Its nodes are those of its louder side."""
        peaks = [np.abs(basis.transform(residuals)).max() for basis in self.bases]
        basis = self.bases[int(np.argmax(peaks))]
        wavelet = basis.wavelet(int(np.abs(basis.transform(residuals)).argmax()))
        sides = [np.flatnonzero(side > side.max() / 4) for side in (wavelet, -wavelet)]
        louder = max(sides, key=lambda nodes: abs(self.z_value(residuals, roots, nodes)))
        return Peak(float(max(peaks)), louder)


def size_bonus(sizes: Array, n_nodes: int) -> Array:
    """What a set of each size gains over a single node, because there are fewer like it.

    About n / k sets of size k are independent, and their greatest z value is near the root of
    2 log(n / k). Without this the many small sets would set the threshold for all.
    """
    single = 2 + 2 * np.log(n_nodes)
    return BONUS * (np.sqrt(single) - np.sqrt(single - 2 * np.log(np.maximum(sizes, 1))))


def _greatest(coefficients: Array) -> Array:
    return np.maximum(coefficients.max(axis=0), -coefficients.min(axis=0))
