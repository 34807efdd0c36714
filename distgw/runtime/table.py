"""A stored table: how a job keeps what a call returns in memory."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distgw.runtime.result import Result
from distgw.runtime.run import Run
from distgw.storage.store import DamageError, Facts


class Table(Result):
    """The rows that a step of a job file gave."""

    dimensions: ClassVar = {"table/*": ("row",)}

    def to_frame(self) -> pd.DataFrame:
        (layout,) = self.store.facts("table", 1)
        if layout is None:
            raise DamageError(f"{self.url} is damaged. Delete it, and run its job again.")
        frame = pd.DataFrame({i: self._column(i) for i in range(len(layout["columns"]))})
        frame = frame.set_axis(layout["columns"], axis="columns")
        return frame.set_index(layout["index"]) if layout["index"] else frame

    def _column(self, position: int) -> pd.Series:
        values = pd.Series(self.store.read("table", 0, f"values-{position}"))
        if pd.api.types.is_numeric_dtype(values):
            return values
        return values.mask(self.store.read("table", 0, f"missing-{position}"))


def keep_table(run: Run, value: Any) -> Facts:
    """Store a result, frame, series, array, dictionary or number. Returns its summary."""
    summary = dict(getattr(value, "summary", {}))
    if hasattr(value, "to_frame"):
        value = value.to_frame()
    elif isinstance(value, dict) or np.isscalar(value):
        value = [value]
    frame = pd.DataFrame(value)
    index = [name for name in frame.index.names if name is not None]
    frame = frame.reset_index(index) if index else frame
    part: Facts = {"columns": frame.columns.tolist(), "index": index}
    for position, (_, column) in enumerate(frame.items()):
        values = column.to_numpy()
        if values.dtype.kind not in "biuf":
            values = np.array([str(each) for each in column], dtype=object)
            part[f"missing-{position}"] = column.isna().to_numpy()
        part[f"values-{position}"] = values
    run.once("table", dict, part)
    return summary | {"n_rows": len(frame)}
