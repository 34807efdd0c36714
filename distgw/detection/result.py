"""The result of `detect`."""

from typing import Any

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, Ragged, frozen, offsets_of
from distgw.graph.labels import NodeResult, NodeSets
from distgw.runtime import Result
from distgw.wavelets.drawing import draw

SIGNAL_FIELDS = ("p_value", "statistic", "baseline", "sigma", "n_regions")
REGION_FIELDS = ("z_value", "region_p_value")


class Detection(Result):
    """The verdict on a signal. For a matrix, each property has an entry for each column."""

    @property
    def detected(self) -> Any:
        """Whether the p-value is at most the level."""
        return self.p_value <= self.summary["level"]

    @property
    def p_value(self) -> Any:
        return self._per_signal(self._column("p_value").tolist(), np.array)

    @property
    def statistic(self) -> Any:
        """In standard errors. A scan's includes the bonus for the size of its best set."""
        return self._per_signal(self._column("statistic").tolist(), np.array)

    @property
    def nodes(self) -> Any:
        """The labels of the nodes in all regions, first region first. Empty without an alarm."""
        return self._per_signal(self._suspects, lambda sets: sets)

    @property
    def regions(self) -> pd.DataFrame:
        """A row for each region: `signal`, `size`, `z_value`, `p_value` and `nodes`.

        A p-value is that of the signal without its earlier regions.
        """
        sizes, counts = self._column("sizes"), self._column("n_regions").astype(np.int64)
        members = NodeSets(self._labelled.nodes, Ragged(offsets_of(sizes), self._column("members")))
        return pd.DataFrame(
            {
                "signal": np.repeat(self._column("names"), counts),
                "size": sizes,
                "z_value": self._column("z_value"),
                "p_value": self._column("region_p_value"),
                "nodes": pd.Series([labels.tolist() for labels in members], dtype=object),
            }
        )

    @property
    def signals(self) -> pd.DataFrame:
        """A row for each signal. `baseline` and `sigma` are estimates, and NaN where given."""
        frame = pd.DataFrame({name: self._column(name) for name in SIGNAL_FIELDS})
        frame.insert(0, "detected", frame["p_value"] <= self.summary["level"])
        frame.insert(0, "signal", self._column("names"))
        suspects = [labels.tolist() for labels in self._suspects]
        return frame.astype({"n_regions": np.int64}).assign(nodes=suspects)

    def to_frame(self) -> pd.DataFrame:
        """`signals` with a row for each suspect `node`. A quiet signal has one row, without any."""
        suspects = self._suspects.positions
        labels = pd.array(self._labelled.nodes[suspects.values])  # Integers that allow for gaps.
        nodes = pd.Series(labels, suspects.owners(), name="node")
        return self.signals.drop(columns="nodes").join(nodes).reset_index(drop=True)

    def plot(
        self, signal: Any = None, *, which: int = 0, coordinates: Any = None, ax: Any = None
    ) -> Any:
        """Ring the suspect nodes of column `which`, over the colours of `signal` if given."""
        suspects = self._suspects
        marked = suspects.positions.row(range(len(suspects))[which])
        title = f"p = {self._column('p_value')[which]:.2g}"
        return draw(self._labelled, signal, coordinates, title, ax, marked, which)

    @property
    def _labelled(self) -> NodeResult:
        return NodeResult(self.store, self.header)

    @property
    def _suspects(self) -> NodeSets:
        firsts = offsets_of(self._column("n_regions").astype(np.int64))
        offsets = offsets_of(self._column("sizes"))[firsts]
        return NodeSets(self._labelled.nodes, Ragged(offsets, self._column("members")))

    def _column(self, name: str) -> Array:
        return self.derived(name, lambda: frozen(np.concatenate(self.parts("signals", name))))

    def _per_signal(self, entries: Any, gather: Any) -> Any:
        return gather(entries) if "n_signals" in self.summary else entries[0]
