"""The result of `detect`."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, Ragged, frozen, offsets_of
from distgw.graph.labels import NodeResult, NodeSets
from distgw.graph.types import SignalLike
from distgw.io.signals import aligned
from distgw.runtime import Result
from distgw.wavelets.drawing import draw

COUNT_FIELDS = ("observed", "expected", "relative_risk")
SIGNAL_FIELDS = ("p_value", "statistic", "baseline", "sigma", "n_regions")
REGION_FIELDS = ("z_value", "region_p_value", "first_time", "last_time", *COUNT_FIELDS)


class Detection(Result):
    """The p-value and the regions of a signal.

    For a matrix that was tested column by column, each property has an entry for each column.

    Examples
    --------
    >>> readings = np.where(np.arange(100) < 2, 9.0, 0.0)
    >>> found = dg.detect(dg.generate.torus(10), readings, sigma=1)
    >>> found.to_frame()[["node", "region", "sign"]]
       node  region  sign
    0     0       0     1
    1     1       0     1
    """

    dimensions: ClassVar = {
        **{f"signals/{name}": ("signal",) for name in ("names", *SIGNAL_FIELDS)},
        **{f"signals/{name}": ("region",) for name in ("sizes", *REGION_FIELDS)},
        "signals/members": ("member",),
        "times/labels": ("time",),
    }

    @property
    def detected(self) -> Any:
        """Whether the p-value is at most the level."""
        return self.p_value <= self.summary["level"]

    @property
    def p_value(self) -> Any:
        return self._per_signal(self._column("p_value").tolist(), np.array)

    @property
    def statistic(self) -> Any:
        """The best z value plus its bonus; for counts, the log of the mean likelihood ratio."""
        return self._per_signal(self._column("statistic").tolist(), np.array)

    @property
    def nodes(self) -> Any:
        """The labels of the nodes in all regions, first region first. Empty without an alarm."""
        return self._per_signal(self._suspects, lambda sets: sets)

    @property
    def regions(self) -> pd.DataFrame:
        """A row for each region: `signal`, `size`, `sign`, `z_value`, `p_value` and `nodes`.

        A later region's p-value is that of the signal without the earlier regions. With a window
        there are also `start` and `end`, the labels of the first and the last column. For counts
        there are `observed`, `expected` and `relative_risk`.
        """
        members = NodeSets(self._labelled.nodes, self._members)
        columns = {
            "signal": self._column("names")[self._regions_by_signal.owners()],
            "size": self._column("sizes"),
            **self._where_and_when,
            "z_value": self._column("z_value"),
            "p_value": self._column("region_p_value"),
            **{name: self._column(name) for name in COUNT_FIELDS if self.summary.get("counts")},
            "nodes": pd.Series([labels.tolist() for labels in members], dtype=object),
        }
        return pd.DataFrame(columns)

    @property
    def signals(self) -> pd.DataFrame:
        """A row for each signal. `baseline` and `sigma` are estimates, and NaN where given."""
        frame = pd.DataFrame({name: self._column(name) for name in SIGNAL_FIELDS})
        frame.insert(0, "detected", frame["p_value"] <= self.summary["level"])
        frame.insert(0, "signal", self._column("names"))
        suspects = [labels.tolist() for labels in self._suspects]
        return frame.astype({"n_regions": np.int64}).assign(nodes=suspects)

    def to_frame(self) -> pd.DataFrame:
        """`signals` with a row for each suspect `node`. A quiet signal has one row, without any.

        `region` is the node's row in `regions`, and `sign` is 1 where that is high and -1 where it
        is low. With a window, the region's `start` and `end` follow.
        """
        members, region = self._members, self._members.owners()
        suspects = pd.DataFrame(self._where_and_when).iloc[region]
        suspects.insert(0, "region", region)
        suspects.index = pd.Index(self._regions_by_signal.owners()[region])
        # Integers that allow for the gaps of quiet signals.
        suspects = suspects.astype(dict.fromkeys(suspects.select_dtypes(np.int64), "Int64"))
        suspects.insert(0, "node", pd.array(self._labelled.labels_at(members.values)))
        return self.signals.drop(columns="nodes").join(suspects).reset_index(drop=True)

    def plot(
        self,
        signal: SignalLike | None = None,
        *,
        which: int = 0,
        coordinates: SignalLike | None = None,
        ax: Any = None,
    ) -> Any:
        """Mark the high and the low regions of column `which`, over the colours of `signal`.

        With a window, a table is shown as each node's change during the first region's interval.
        """
        regions = self._regions_by_signal.row(range(len(self._column("names")))[which])
        signs = np.zeros(self._labelled.n_nodes)
        for region in regions[::-1]:
            signs[self._members.row(region)] = np.sign(self._column("z_value")[region])
        if "window" in self.summary and signal is not None:
            signal = self._change(aligned(self._labelled, signal))
        title = f"p = {self._column('p_value')[which]:.2g}"
        return draw(self._labelled, signal, coordinates, title, ax, signs, which)

    @property
    def _labelled(self) -> NodeResult:
        return NodeResult(self.store, self.header)

    @property
    def _members(self) -> Ragged:
        return Ragged(offsets_of(self._column("sizes")), self._column("members"))

    @property
    def _regions_by_signal(self) -> Ragged:
        offsets = offsets_of(self._column("n_regions").astype(np.int64))
        return Ragged(offsets, np.arange(offsets[-1]))

    @property
    def _suspects(self) -> NodeSets:
        offsets, members = self._members
        if "window" in self.summary:  # A node may be in several regions, at different times.
            return NodeSets(self._labelled.nodes, Ragged.of([pd.unique(members)], np.int32))
        return NodeSets(
            self._labelled.nodes, Ragged(offsets[self._regions_by_signal.offsets], members)
        )

    @property
    def _where_and_when(self) -> dict[str, Any]:
        columns = {"sign": np.where(self._column("z_value") > 0, 1, -1)}
        if "window" not in self.summary:
            return columns
        labels = self.store.read("times", 0, "labels")
        times = pd.Index([*map(pd.Timestamp, labels)] if self.summary["dated"] else labels)
        first, last = (self._column(name).astype(np.int64) for name in ("first_time", "last_time"))
        return columns | {"start": times[first], "end": times[last]}

    def _change(self, table: Array) -> Array:
        if table.ndim == 1:
            return table
        frame = pd.DataFrame(table)
        if not len(self._column("sizes")):
            return frame.mean(axis=1).to_numpy()
        during = frame.loc[
            :, int(self._column("first_time")[0]) : int(self._column("last_time")[0])
        ]
        return (during.mean(axis=1) - frame.mean(axis=1)).to_numpy()

    def _column(self, name: str) -> Array:
        return self.derived(name, lambda: frozen(np.concatenate(self.parts("signals", name))))

    def _per_signal(self, entries: Any, gather: Any) -> Any:
        return gather(entries) if "n_signals" in self.summary else entries[0]
