"""The result of `communities`."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.community.multiscale.overlaps import MIN_SHARE
from distgw.core import checks
from distgw.core.arrays import Array, Ragged
from distgw.graph.labels import NodeResult, NodeSets


class Level:
    """One partition of a hierarchy. Its communities are numbered from the largest down."""

    def __init__(self, result: "Communities", number: int) -> None:
        self._result, self._number = result, number
        scores = result.scores.loc[number]
        self.n_communities = int(scores["n_communities"])
        self.stability = float(scores["stability"])
        self.modularity = float(scores["modularity"])

    @property
    def membership(self) -> Array:
        """Each node's community, in the order of `nodes`."""
        result, number = self._result, self._number
        return result.derived(number, lambda: result.store.read("levels", number, "membership"))

    @property
    def communities(self) -> NodeSets:
        """The labels in each community."""
        members = np.arange(self._result.n_nodes)
        positions = Ragged.grouping(self.membership, members, self.n_communities)
        return NodeSets(self._result.nodes, positions)

    def to_frame(self) -> pd.DataFrame:
        """One row for each node: `node` and `community`."""
        return pd.DataFrame({"node": self._result.nodes, "community": self.membership})

    def __repr__(self) -> str:
        return f"Level({self.n_communities:,} communities, stability {self.stability:.2f})"


class Communities(NodeResult):
    """Nested partitions of a graph, and the one that was picked.

    `result[i]` holds the labels in community i of the picked partition.

    Attributes
    ----------
    membership : ndarray of int32
        Each node's community, in the order of `nodes`. Community 0 is the largest.
    levels : list of Level
        All the partitions, from coarse to fine.
    scores : DataFrame
        A row for each level.

    Examples
    --------
    >>> found = dg.communities(dg.generate.hierarchical(400, branching=[4], mixing=0.1))
    >>> len(found), len(found[0])
    (4, 100)
    """

    dimensions: ClassVar = {
        "levels/membership": ("level", "node"),
        "levels/nodes": ("overlap",),
        "levels/others": ("overlap",),
        "levels/shares": ("overlap",),
    }

    @property
    def levels(self) -> list[Level]:
        """The partitions from coarse to fine. Each splits communities of the one before."""
        return [Level(self, number) for number in range(self.n_parts("levels"))]

    @property
    def level(self) -> int:
        """The place in `levels` of the picked partition."""
        return int(self.summary["level"])

    @property
    def clarity(self) -> float | None:
        """From 0 to 1: how surely the graph has communities, and not just many ways to be cut.

        Under about 0.35 it shows none, and over 0.75 they are clear. It is None with `resolution`,
        `n_communities` or linkage.
        """
        return self.summary.get("clarity")

    @property
    def scores(self) -> pd.DataFrame:
        """For each level: `n_communities`, `stability`, `modularity`, `bits_saved`, `resolution`.

        `stability` is the adjusted Rand index between the level and an independent attempt at it.
        `bits_saved` is what it takes off the graph's description length.
        """
        facts = self.derived("scores", lambda: self.store.facts("levels", self.n_parts("levels")))
        columns = ["n_communities", "stability", "modularity", "bits_saved", "resolution"]
        return (
            pd.DataFrame(facts, columns=columns).astype({"stability": float}).rename_axis("level")
        )

    @property
    def membership(self) -> Array:
        """Each node's community, in the order of `nodes`. Community 0 is the largest."""
        return Level(self, self.level).membership

    @property
    def n_communities(self) -> int:
        return int(self.summary["n_communities"])

    @property
    def communities(self) -> NodeSets:
        """The labels in each community."""
        positions = self.derived("sets", lambda: Level(self, self.level).communities.positions)
        return NodeSets(self.nodes, positions)

    def __len__(self) -> int:
        return self.n_communities

    def __getitem__(self, which: Any) -> Any:
        return self.communities[which]

    def __iter__(self) -> Iterator[Array]:
        return iter(self.communities)

    def overlapping(self, share: float = 0.25) -> NodeSets:
        """Each community, with the outsiders that have this share of their edge weight in it."""
        share = checks.number("share", share, MIN_SHARE, 1, closed=True)
        nodes, others, shares = (
            self.store.read("levels", self.level, name) for name in ("nodes", "others", "shares")
        )
        owners = np.concatenate([self.membership, others[shares >= share]])
        members = np.concatenate([np.arange(self.n_nodes), nodes[shares >= share]])
        return NodeSets(self.nodes, Ragged.grouping(owners, members, len(self)))

    def to_frame(self) -> pd.DataFrame:
        """One row for each node: `node` and `community`."""
        return Level(self, self.level).to_frame()

    def plot(self, ax: Any = None) -> Any:
        """Draw each level's stability and modularity, and mark the picked one."""
        from distgw.plot.levels import level_scores

        scores = self.scores
        curves = {name: scores[name].to_numpy() for name in ("stability", "modularity")}
        return level_scores(scores["n_communities"].to_numpy(), curves, self.level, ax)
