"""The result of `expand`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from distgw.community.local.batch import Found
from distgw.core.arrays import Array, Ragged, frozen, offsets_of
from distgw.graph.labels import NodeResult, NodeSets


class Expansion(NodeResult):
    """One community for each seed set: `result[i]` holds its labels, seeds first."""

    def __len__(self) -> int:
        return int(self.summary["n_communities"])

    def __getitem__(self, which: Any) -> Any:
        return self.communities[which]

    def __iter__(self) -> Iterator[Array]:
        return iter(self.communities)

    @property
    def communities(self) -> NodeSets:
        found = self._found
        return NodeSets(self.nodes, self.derived("members", lambda: _prefixes(found, found.size)))

    @property
    def germinated(self) -> NodeSets:
        """The core from which each diffusion started: without germination, the seeds."""
        found = self._found
        return NodeSets(
            self.nodes, self.derived("cores", lambda: _prefixes(found, found.core_size))
        )

    @property
    def conductance(self) -> Array:
        """Each community's cut over the smaller side's volume; infinite if that has no edges."""
        found = self._found
        return np.asarray(found.profile[found.offsets[:-1] + found.size - 1])

    @property
    def truncated(self) -> Array:
        """Which communities were still growing at `max_size`, and are the best found until then."""
        return self._found.truncated

    def profile(self, which: int) -> pd.DataFrame:
        """The sweep of one query: each `node` in turn, and the `conductance` once it is added."""
        found, which = self._found, range(len(self))[which]
        span = slice(found.offsets[which], found.offsets[which + 1])
        return pd.DataFrame(
            {"node": self.nodes[found.nodes[span]], "conductance": found.profile[span]}
        )

    def to_frame(self) -> pd.DataFrame:
        """One row for each member of each community: `community` and `node`."""
        return self.communities.to_frame()

    def plot(self, which: int = 0, ax: Any = None) -> Any:
        """Draw the sweep profile of one query, with its cut."""
        from distgw.plot.curves import sweep_profile

        return sweep_profile(self.profile(which)["conductance"].to_numpy(), len(self[which]), ax)

    @property
    def _found(self) -> Found:
        def load() -> Found:
            offsets, *columns = (self.parts("communities", name) for name in Found._fields)
            lengths = np.concatenate([np.diff(each) for each in offsets])
            return Found(offsets_of(lengths), *(frozen(np.concatenate(each)) for each in columns))

        return self.derived("found", load)


def _prefixes(found: Found, lengths: Array) -> Ragged:
    offsets = offsets_of(lengths)
    places = np.arange(offsets[-1]) + np.repeat(found.offsets[:-1] - offsets[:-1], lengths)
    return Ragged(offsets, found.nodes[places])
