"""The result of `expand`."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.community.local.batch import Found
from distgw.core import checks
from distgw.core.arrays import Array, Ragged, frozen, offsets_of
from distgw.core.errors import InputError, option
from distgw.graph.labels import NodeResult, NodeSets

MIN_DIP = 1.05
"""An alternative's conductance is this factor under that of the sweep on both sides of it."""


class Expansion(NodeResult):
    """One community for each seed set: `result[i]` holds its labels, seeds first.

    Indexing and iterating read one batch of queries at a time, however large the store is.

    Attributes
    ----------
    sizes : ndarray of int32
        The number of nodes in each community.
    conductance : ndarray of float64
        Each community's cut over the volume of the smaller side.
    truncated : ndarray of bool
        Which communities were still growing at `max_size`.

    Examples
    --------
    >>> found = dg.expand([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)], [[0], [5]])
    >>> found.sizes.tolist()
    [3, 3]
    """

    dimensions: ClassVar = {
        "communities/offsets": ("community",),
        "communities/nodes": ("swept",),
        "communities/profile": ("swept",),
        "communities/size": ("community",),
        "communities/core_size": ("community",),
        "communities/truncated": ("community",),
        "communities/n_seeds": ("community",),
    }

    def __len__(self) -> int:
        return int(self.summary["n_communities"])

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, slice):
            return [self[i] for i in range(len(self))[which]]
        nodes, _, size = self._sweep(which)
        return self.nodes[nodes[:size]]

    def __iter__(self) -> Iterator[Array]:
        for found in self._batches():
            yield from NodeSets(self.nodes, _prefixes(found, found.size))

    @property
    def communities(self) -> NodeSets:
        return self._sets("size")

    @property
    def germinated(self) -> NodeSets:
        """The core that each community grew from.

        That is the seeds for "ppr", and where the default took a union of communities.
        """
        return self._sets("core_size")

    @property
    def sizes(self) -> Array:
        return self._column("size")

    @property
    def conductance(self) -> Array:
        """Each community's cut over the smaller side's volume; infinite if that has no edges."""
        ends = (found.profile[found.offsets[:-1] + found.size - 1] for found in self._batches())
        return self.derived("conductance", lambda: frozen(np.concatenate(list(ends))))

    @property
    def truncated(self) -> Array:
        """Which communities were still growing at `max_size`, and are the best found until then."""
        return self._column("truncated")

    def alternatives(self, which: int, most: int = 5) -> list[Array]:
        """Nested communities around one seed set, from small to large, `result[which]` among them.

        The others end at the most prominent dips in the conductance of the sweep.
        """
        from scipy.signal import find_peaks

        if not self.header.plan["nested"]:
            raise InputError(
                f"Alternatives need a longer sweep. Expand again with {option('nested', True)}."
            )
        nodes, profile, size = self._sweep(which)
        depth = -np.log(np.clip(profile, np.finfo(float).tiny, 1))
        places, dips = find_peaks(depth, prominence=np.log(MIN_DIP))
        ends = places[np.argsort(-dips["prominences"], kind="stable")] + 1
        sizes, most = [size], checks.whole("most", most)
        for end in ends[ends >= self._least_size(which)]:
            # A dip beside a deeper one is the same community, give or take a few nodes.
            if len(sizes) < most and all(max(end / each, each / end) > 1.25 for each in sizes):
                sizes.append(end)
        return [self.nodes[nodes[:each]] for each in sorted(sizes)]

    def alternatives_frame(self) -> pd.DataFrame:
        """All alternatives: `community`, `node`, and the `size` of the least one that holds it."""
        nests = [self.alternatives(which) for which in range(len(self))]
        frame = pd.DataFrame({"node": np.concatenate([nest[-1] for nest in nests])})
        sizes = [[len(members) for members in nest] for nest in nests]
        frame.insert(0, "community", np.repeat(range(len(self)), [each[-1] for each in sizes]))
        first = [np.repeat(each, np.diff(each, prepend=0)) for each in sizes]
        return frame.assign(size=np.concatenate(first))

    def profile(self, which: int) -> pd.DataFrame:
        """The sweep of one query: each `node` in turn, and the `conductance` once it is added."""
        nodes, profile, _ = self._sweep(which)
        return pd.DataFrame({"node": self.nodes[nodes], "conductance": profile})

    def to_frame(self) -> pd.DataFrame:
        """One row for each member of each community: `community` and `node`."""
        return self.communities.to_frame()

    @property
    def n_frames(self) -> int:
        return self.n_parts("communities")

    def partial_frame(self, piece: int) -> pd.DataFrame:
        found = self._read(piece)
        frame = NodeSets(self.nodes, _prefixes(found, found.size)).to_frame()
        return frame.assign(community=frame["community"] + piece * self._batch_size)

    @property
    def _batch_size(self) -> int:
        return self.derived("batch size", lambda: len(self.store.read("communities", 0, "size")))

    def plot(self, which: int = 0, ax: Any = None) -> Any:
        """Draw the sweep profile of one query, with its cut."""
        from distgw.plot.curves import sweep_profile

        _, profile, size = self._sweep(which)
        return sweep_profile(profile, size, ax)

    def _least_size(self, which: int) -> int:
        return max(self._column("n_seeds")[which], self.header.plan["min_size"])

    def _sweep(self, which: int) -> tuple[Array, Array, int]:
        """One query's swept nodes, their profile, and its community's size."""
        batch, query = divmod(range(len(self))[which], self._batch_size)
        found = self.derived(("batch", batch), lambda: self._read(batch))
        span = slice(found.offsets[query], found.offsets[query + 1])
        return found.nodes[span], found.profile[span], found.size[query]

    def _read(self, batch: int) -> Found:
        return Found(*(self.store.read("communities", batch, name) for name in Found._fields))

    def _batches(self) -> Iterator[Found]:
        return map(self._read, range(self.n_parts("communities")))

    def _column(self, name: str) -> Array:
        return self.derived(name, lambda: frozen(np.concatenate(self.parts("communities", name))))

    def _sets(self, length: str) -> NodeSets:
        def load() -> Ragged:
            rows = [_prefixes(found, getattr(found, length)).values for found in self._batches()]
            return Ragged(offsets_of(self._column(length)), np.concatenate(rows))

        return NodeSets(self.nodes, self.derived(("sets", length), load))


def _prefixes(found: Found, lengths: Array) -> Ragged:
    offsets = offsets_of(lengths)
    places = np.arange(offsets[-1]) + np.repeat(found.offsets[:-1] - offsets[:-1], lengths)
    return Ragged(offsets, found.nodes[places])
