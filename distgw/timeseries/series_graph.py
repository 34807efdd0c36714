"""Graphs that join time series which move in phase."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, batches
from distgw.core.options import Between, Count, Fraction, Options
from distgw.graph.build import assemble
from distgw.graph.build.edge_blocks import block_items, indexed_block
from distgw.graph.graph import Graph
from distgw.runtime import (
    Client,
    Facts,
    Footprint,
    Location,
    Part,
    Plan,
    Run,
    Size,
    Store,
    held,
    method,
)
from distgw.tables.columns import Column
from distgw.timeseries.semblance import MIN_TIMES, Analysis, Phases, phases_of
from distgw.timeseries.tables import Series, as_series

BYTES_PER_BLOCK = 1 << 25


SeriesLike: TypeAlias = Location | pd.DataFrame | pd.Series | np.ndarray | Mapping[Any, Any]


class SeriesOptions(Options):
    """How to read a table of time series, and how to find their phases."""

    time: Column | None
    name: Column | None
    value: Column | None
    header: bool | None
    encoding: str | None
    decimal: Literal[".", ","] | None
    smoothing: Annotated[int, Between(0)]
    periods: Sequence[Annotated[float, Between(2, closed=True)]] | None

    def read(self, series: SeriesLike) -> Series:
        text: Facts = {"header": self.header, "encoding": self.encoding, "decimal": self.decimal}
        return as_series(series, self.time, self.name, self.value, **text)

    def analysis(self, n_times: int) -> Analysis:
        return Analysis.checked(n_times, self.smoothing, self.periods)


class SeriesGraphPlan(Plan[Graph], SeriesOptions):
    n_neighbors: Count
    threshold: Fraction
    min_overlap: Count | None

    def size(self, names: Array, values: Array) -> Size:
        return Size(len(names), n_queries=values.shape[1])

    def result_size(self, size: Size) -> Size:
        # All that is known of an unread file is about how many numbers it holds.
        n_series = math.isqrt(2 * size.n_edges) or size.n_nodes
        return Size(n_series, n_series * min(self.n_neighbors, n_series - 1), weighted=True)

    def footprint(self, size: Size) -> Footprint:
        graph = self.result_size(size)
        n_times = max(size.n_queries, math.isqrt(2 * size.n_edges))
        n_periods = len(self.periods or []) or max(int(np.log2(n_times)) - 5, 1)
        row_bytes, edges = n_times * (8 * n_periods + 4), assemble.footprint(graph)
        block = min(graph.n_nodes, block_size(n_times, n_periods))
        block_bytes = block * (2 * row_bytes + 160 * n_times + 60 * graph.n_edges / graph.n_nodes)
        return Footprint(
            shared=edges.shared + 8 * graph.n_nodes * n_times,
            task=edges.task + block_bytes,
            result=edges.result,
            intermediate=edges.intermediate + graph.n_nodes * row_bytes,
        )

    def identity(self, names: Array, values: Array) -> Facts:
        analysis = self.analysis(values.shape[1])
        return {"names": names, "values": values, **analysis._asdict(), **self._picks(values)}

    def rounds(self, run: Run, names: Array, values: Array) -> Facts:
        n_series, n_times = values.shape
        analysis, picks = self.analysis(n_times), self._picks(values)
        blocks = batches(n_series, block_size(n_times, len(analysis.periods)))
        run.round("phases", _transform, [values[b.start : b.stop] for b in blocks], analysis)
        parts = run.round("edges", _link, range(len(blocks)), run.store, names, blocks, picks)
        run.release("phases")
        found = assemble.assemble(run, "edges", parts, "max")
        kept = ("n_nodes", "n_edges", "weighted", "fingerprint")
        return {key: found[key] for key in kept} | {"n_times": n_times, "periods": analysis.periods}

    def _picks(self, values: Array) -> Facts:
        n_series, n_times = values.shape
        overlap = self.min_overlap or max(n_times // 10, MIN_TIMES)
        return {
            "n_neighbors": min(self.n_neighbors, n_series - 1),
            "threshold": self.threshold,
            "min_overlap": checks.whole("min_overlap", overlap, most=n_times),
        }


@method(SeriesGraphPlan)
def series_graph(
    series: SeriesLike,
    *,
    time: Column | None = None,
    name: Column | None = None,
    value: Column | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    n_neighbors: int = 10,
    threshold: float = 0.0,
    smoothing: int = 1,
    periods: Sequence[float] | None = None,
    min_overlap: int | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Join each time series to those that are most in phase with it.

    Parameters
    ----------
    series : DataFrame, array or path
        A wide table with a column for each series, or a long one with a row for each reading.
        Gaps are allowed, and the times count as evenly spaced.
    time, name, value : str or int, optional
        The column of times and, in a long table, the columns of series and of readings.
    header, encoding, decimal : optional
        For a text file, as in `read_graph`.
    n_neighbors : int, default 10
        How many others each series picks. An edge needs the pick of one of its ends.
    threshold : float, default 0
        Only a semblance above this, from 0 to 1, makes an edge.
    smoothing : int, default 1
        How many levels of Haar detail to remove first.
    periods : sequence of float, optional
        The periods, in time steps, at which phases are compared. By default, octaves from the
        shortest that smoothing leaves to a 16th of the whole span.
    min_overlap : int, optional
        The fewest times at which two series must both have readings. By default a tenth of all
        times, since a brief overlap gives a high semblance by chance.
    $out
    $client

    Returns
    -------
    Graph
        A node for each series. The weights are wavelet semblances.

    Examples
    --------
    >>> wave = np.sin(np.arange(128) / 2)
    >>> table = pd.DataFrame({"a": wave, "b": 2 * wave, "c": -wave})
    >>> dg.series_graph(table).to_frame()[["source", "target"]].values.tolist()
    [['a', 'b']]
    """
    reading = (time, name, value, header, encoding, decimal, smoothing, periods)
    plan = SeriesGraphPlan(*reading, n_neighbors, threshold, min_overlap)
    names, values = plan.read(series)
    return plan.run(out, overwrite, client, names=names, values=values)


def block_size(n_times: int, n_periods: int) -> int:
    """How many series are transformed and multiplied at a time."""
    return min(max(BYTES_PER_BLOCK // (8 * n_times * n_periods), 8), 512)


def _transform(analysis: Analysis, values: Array) -> Part:
    return phases_of(values, analysis)._asdict()


def _link(store: Store, names: Array, blocks: list[range], picks: Facts, own: int) -> Part:
    """The edges that one block's series pick. Only the best so far are kept from each product."""

    def read(index: int) -> Phases:
        return Phases(*(store.read("phases", index, field) for field in Phases._fields))

    def load(index: int) -> Phases:
        return held(store, "phases", index, partial(read, index))

    rows, count = blocks[own], picks["n_neighbors"]
    best, partners = np.zeros((len(rows), count), np.float32), np.zeros((len(rows), count), int)
    for index, columns in enumerate(blocks):
        scores = np.nan_to_num(load(own).semblance(load(index), picks["min_overlap"]))
        if index == own:
            np.fill_diagonal(scores, 0)
        best = np.hstack([best, scores])
        partners = np.hstack([partners, np.broadcast_to(np.asarray(columns), scores.shape)])
        top = np.argpartition(best, -count, axis=1)[:, -count:]
        best, partners = (np.take_along_axis(each, top, axis=1) for each in (best, partners))
    row, place = np.nonzero(best > picks["threshold"])
    ends = np.column_stack([rows.start + row, partners[row, place]]).astype(np.int32)
    weights = best[row, place].astype(np.float64)
    return block_items([indexed_block(names, ends, weights)])
