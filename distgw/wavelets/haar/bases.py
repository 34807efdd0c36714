"""Sets of Haar bases, as they are stored and loaded."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, overload

import numpy as np
from dask.utils import format_bytes

from distgw.core.arrays import Array, frozen, offsets_of
from distgw.core.errors import InputError, LimitError, StoreError
from distgw.graph.labels import NodeResult
from distgw.graph.types import SignalLike
from distgw.runtime import Facts, Size
from distgw.runtime.memory import process_limit
from distgw.wavelets.basis import Basis
from distgw.wavelets.drawing import draw
from distgw.wavelets.haar import transform

N_TREES = 32
"""The default number of bases."""


class Bases(NodeResult):
    """Orthonormal wavelet bases of one graph. `bases[i]` loads basis i when it is first used.

    Examples
    --------
    >>> basis = dg.tree_wavelets(dg.generate.torus(4), n_trees=2)[1]
    >>> np.allclose(basis.inverse(basis.transform(np.arange(16))), np.arange(16))
    True
    """

    dimensions: ClassVar = {
        "bases/parent": ("tree", "node"),
        "bases/order": ("tree", "place"),
        "bases/level": ("tree", "place"),
    }

    @property
    def size(self) -> Size:
        return Size(self.n_nodes, n_bases=len(self))

    def __len__(self) -> int:
        return int(self.summary["n_trees"])

    @overload
    def __getitem__(self, which: int) -> "HaarBasis": ...
    @overload
    def __getitem__(self, which: slice) -> list["HaarBasis"]: ...
    def __getitem__(self, which: int | slice) -> "HaarBasis | list[HaarBasis]":
        if isinstance(which, slice):
            return [self[i] for i in range(len(self))[which]]
        return HaarBasis(self, range(len(self))[which])

    def __iter__(self) -> Iterator["HaarBasis"]:
        return iter(self[:])

    def plot(
        self, signal: SignalLike, *, coordinates: SignalLike | None = None, ax: Any = None
    ) -> Any:
        """Draw a signal on the graph's coordinates, or on the given ones."""
        return draw(self, signal, coordinates, "", ax)

    def array(self, name: str, which: int) -> Array:
        """One of a basis's stored arrays."""
        part, row = divmod(which, self.header.plan["trees_a_part"])
        return self.derived((name, part), lambda: self._load(name, part))[row]

    def _load(self, name: str, part: int) -> Array:
        rows = self.store.read("bases", part, name)
        if self.store.url and not self._is_sound(name, rows):
            raise StoreError(f"The array bases/{part}/{name} in {self.url} is not that of a basis.")
        return frozen(rows.astype(np.int32, copy=False))

    def _is_sound(self, name: str, rows: Array) -> bool:
        """Kernels check no bounds. Any levels that start with 0 give an orthonormal basis."""
        if rows.shape[1:] != (self.n_nodes,) or rows.dtype.kind not in "iu" or not rows.size:
            return False
        if rows.min() < 0 or rows.max() >= self.n_nodes:
            return False
        if name == "order":
            seen = np.zeros(rows.shape, bool)
            seen[np.arange(len(rows))[:, None], rows] = True
            return bool(seen.all())
        return name != "level" or not rows[:, 0].any()


class HaarBasis(Basis):
    """Each wavelet is the difference of two node sets' means, and each component has a constant."""

    def __init__(self, bases: Bases, which: int) -> None:
        self._bases, self.which = bases, which

    @property
    def labelled(self) -> Bases:
        return self._bases

    @property
    def hierarchy(self) -> transform.Hierarchy:
        return transform.Hierarchy(
            *(self._bases.array(name, self.which) for name in ("order", "level"))
        )

    @property
    def parent(self) -> Array | None:
        """The spanning tree, as in `SpanningTrees.parents`. A dendrogram has none."""
        has_trees = self._bases.summary["tree"] not in ("linkage", "agglomerative")
        return self._bases.array("parent", self.which) if has_trees else None

    @property
    def levels(self) -> Array:
        return np.repeat(np.arange(self.n_levels), np.diff(self._first_rows))

    @property
    def n_levels(self) -> int:
        return len(self._first_rows) - 1

    @property
    def sizes(self) -> Array:
        """The number of nodes in each wavelet's support."""
        splits, sizes = self.splits, np.empty(len(self), np.int64)
        sizes[splits.row] = splits.end - splits.start
        return sizes

    @property
    def octaves(self) -> Array:
        """Entry k counts the wavelets on more than `2 ** (k - 1)` nodes and at most `2 ** k`."""

        def count() -> Array:
            splits = transform.list_splits(self.hierarchy.level, self._first_rows)
            return np.bincount(np.frexp(splits.end - splits.start - 1)[1], minlength=32)

        return self._bases.derived(("octaves", self.which), count)

    def analyze(self, signals: Array) -> Array:
        return self._sweep(transform.analyze, signals)

    def synthesize(self, coefficients: Array) -> Array:
        return self._sweep(transform.synthesize, coefficients)

    def to_scipy(self) -> Any:
        import scipy.sparse

        offsets = offsets_of(self.sizes)
        if (needed := 16 * int(offsets[-1])) > process_limit() / 2:
            raise LimitError(
                f"This basis would take {format_bytes(needed)} as a matrix, and the limit is "
                f"{format_bytes(process_limit() // 2)}. Use transform and inverse, which need none."
            )
        nodes, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
        transform.fill_rows(self.hierarchy.order, self.splits, offsets, nodes, values)
        offsets = offsets.astype(np.int32 if len(nodes) < 2**31 else np.int64)
        return scipy.sparse.csr_array((values, nodes, offsets), shape=(len(self), len(self)))

    def plot(self, which: int = 1, *, coordinates: SignalLike | None = None, ax: Any = None) -> Any:
        """Draw one wavelet."""
        title = f"wavelet {which:,}, of level {self.levels[which]}"
        return draw(self._bases, self.wavelet(which), coordinates, title, ax)

    def __repr__(self) -> str:
        return f"HaarBasis({len(self):,} wavelets on {self.n_levels:,} levels)"

    @property
    def _first_rows(self) -> Array:
        return self._bases.derived(
            ("first rows", self.which), lambda: offsets_of(np.bincount(self.hierarchy.level))
        )

    @property
    def splits(self) -> transform.Splits:
        """The wavelets as runs of the hierarchy's order."""
        return self._bases.derived(
            ("splits", self.which),
            lambda: transform.list_splits(self.hierarchy.level, self._first_rows),
        )

    def _sweep(self, transform: Any, source: Array) -> Array:
        stack, target = np.empty((self.n_levels + 2, source.shape[1])), np.empty(source.shape)
        transform(self.hierarchy.order, self.splits, frozen(source), stack, target)
        return target


def as_bases(items: Sequence[Any]) -> list[Basis]:
    """The bases in a list of `Bases` and single ones. All must have the same nodes."""
    bases: list[Basis] = []
    for item in items:
        if not isinstance(item, Bases | Basis):
            raise InputError(
                f"Give wavelet bases, not a {type(item).__name__}. Make them with tree_wavelets, "
                "dendrogram_wavelets or mmf."
            )
        bases += item if isinstance(item, Bases) else [item]
    if not bases:
        raise InputError("The list of bases is empty. Give one or more.")
    first, *others = dict.fromkeys(basis.labelled for basis in bases)
    if not all(first.has_nodes_of(other) for other in others):
        raise InputError("These bases have different nodes. Build them all on one graph.")
    return bases


def identity_of(bases: Sequence[Basis]) -> Facts:
    """The results that hold these bases, and which of their bases are meant."""
    owners = list(dict.fromkeys(basis.labelled for basis in bases))
    picks = [[owners.index(basis.labelled), getattr(basis, "which", 0)] for basis in bases]
    return {f"bases-{index}": owner for index, owner in enumerate(owners)} | {"picks": picks}


def size_of(bases: Sequence[Basis]) -> Size:
    """The number of nodes and of bases. An MMF takes more memory than a Haar basis."""
    n_nodes, n_others = len(bases[0]), sum(not isinstance(basis, HaarBasis) for basis in bases)
    return Size(n_nodes, n_bases=len(bases), other_bytes=52 * n_nodes * n_others)


def loaded_bytes(size: Size) -> float:
    """About the memory that bases of this size take once they are loaded."""
    return 12 * size.n_nodes * (size.n_bases or N_TREES) + size.other_bytes
