"""A user's signals as batches of columns, which tasks load for themselves where they can."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import InputError, name_some
from distgw.graph.labels import NodeResult
from distgw.io.signals import aligned, as_signal
from distgw.runtime import Client, Footprint, choose_runner
from distgw.runtime.runner import Round, Threads
from distgw.storage.memory import MemoryStore
from distgw.tables.frames import is_sparse

MAX_COLUMNS, MAX_CELLS = 64, 1 << 24


class Batch(NamedTuple):
    """Some columns of a matrix: those that `span` picks from `source`."""

    source: Any
    span: slice
    names: list[Any]

    def load(self, nodes: NodeResult, *, allow_empty: bool = False) -> Array:
        """Floats with NaN for gaps. None is infinite, and by default each column has a reading."""
        block = self.source[:, self.span]
        if hasattr(block, "compute"):  # We are in a task already.
            block = block.compute(scheduler="synchronous")
        values = frozen(aligned(nodes, block))
        if (infinite := np.isinf(values).any(axis=1)).any():
            raise InputError(
                f"The signal is infinite at the nodes {name_some(nodes.nodes[infinite].tolist())}. "
                "Mark a missing reading with NaN."
            )
        if (empty := np.isnan(values).all(axis=0)).sum() > allow_empty * (values.shape[1] - 1):
            raise InputError(f"The signal {self.names[empty.argmax()]!r} has no readings. Drop it.")
        return values


class Columns(NamedTuple):
    batches: list[Batch]
    is_vector: bool
    is_lazy: bool

    @classmethod
    def of(cls, nodes: NodeResult, signal: Any, *, together: bool = False) -> "Columns":
        """From anything that `aligned` takes, or a Zarr or Dask array with a signal a column."""
        signal = as_signal(nodes, signal)
        is_lazy = _tasks_can_load(signal)
        in_batches = is_lazy or (is_sparse(signal) and signal.ndim == 2)
        if in_batches and (signal.shape[0] != nodes.n_nodes or not signal.shape[1] > 0):
            raise InputError(
                f"The signals need a row for each of the {nodes.n_nodes:,} nodes, and have the "
                f"shape {signal.shape}."
            )
        signal = signal.tocsc() if in_batches and not is_lazy else signal
        values = signal if in_batches else aligned(nodes, signal)
        matrix = values if values.ndim == 2 else values[:, None]
        names = list(signal.columns if isinstance(signal, pd.DataFrame) else range(matrix.shape[1]))
        width = len(names) if together else batch_width(nodes.n_nodes)
        spans = [slice(span.start, span.stop) for span in batches(len(names), width)]
        if is_lazy and not hasattr(signal, "compute"):  # To slice a Zarr array is to read it.
            return cls([Batch(matrix, span, names[span]) for span in spans], False, True)
        own = [Batch(matrix[:, span], slice(None), names[span]) for span in spans]
        return cls(own, values.ndim == 1, is_lazy)

    def survey(
        self, kind: str, function: Callable[[Batch], Any], footprint: Footprint, client: Client
    ) -> list[Any]:
        """Facts about each batch, found where it is loaded.

        A plan's identity must name the data, so this round comes before the plan is run.
        """
        runner = choose_runner(client) if self.is_lazy else Threads()
        work = Round(kind, "survey", function, (), footprint)
        found = dict(runner.run(work, MemoryStore(), dict(enumerate(self.batches))))
        return [found[index] for index in range(len(found))]

    @property
    def names(self) -> list[Any]:
        return [name for batch in self.batches for name in batch.names]


def batch_width(n_nodes: int) -> int:
    """How many signals a task takes."""
    return min(max(MAX_CELLS // n_nodes, 1), MAX_COLUMNS)


def _tasks_can_load(signal: Any) -> bool:
    """A Zarr or Dask matrix, unless it is persisted: a task cannot reach other workers' chunks."""
    if not hasattr(signal, "chunks") or hasattr(signal, "dims") or signal.ndim != 2:
        return False
    return not ("distributed" in sys.modules and sys.modules["distributed"].futures_of(signal))


def in_type_of(signal: Any, nodes: NodeResult, values: Array) -> Any:
    """Values in the order of the nodes, with the type and the row order of `signal`."""
    if isinstance(signal, pd.DataFrame):
        return pd.DataFrame(values[nodes.positions(signal.index)], signal.index, signal.columns)
    if isinstance(signal, pd.Series):
        return pd.Series(values[nodes.positions(signal.index)], signal.index, name=signal.name)
    if isinstance(signal, Mapping):
        return dict(zip(signal, values[nodes.positions(signal)].tolist(), strict=True))
    if hasattr(signal, "compute") and not hasattr(signal, "dims"):
        import dask.array

        return dask.array.from_array(values, signal.chunks)
    return values.tolist() if isinstance(signal, list) else values
