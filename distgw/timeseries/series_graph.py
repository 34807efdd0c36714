"""Graphs that join time series which move in phase."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, batches
from distgw.graph.build import assemble
from distgw.graph.build.edge_blocks import block_items, indexed_block
from distgw.graph.graph import Graph
from distgw.io.columns import Column
from distgw.runtime import Client, Facts, Footprint, Location, Part, Run, Store, held
from distgw.runtime.run import run_job
from distgw.timeseries.semblance import MIN_TIMES, Analysis, Phases, phases_of
from distgw.timeseries.tables import as_series

BYTES_PER_BLOCK = 1 << 25


def series_graph(
    series: Any,
    *,
    time: Column | None = None,
    name: Column | None = None,
    value: Column | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    n_neighbors: int = 10,
    threshold: float = 0.0,
    smoothing: int = 1,
    periods: Sequence[float] | None = None,
    min_overlap: int | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Join each series to those most in phase with it. The weights are wavelet semblances.

    Args:
        series: A table or its path, with gaps or without. A wide one has a column for each series,
            and a long one has a row for each reading. The times count as evenly spaced.
        time, name, value: The columns of times and, in a long table, of series and of readings.
        header, encoding, decimal: For a text file, as in `read_graph`.
        n_neighbors: How many others each series picks. An edge needs the pick of one end.
        threshold: Only a semblance above this, from 0 to 1, makes an edge.
        smoothing: How many levels of Haar detail to remove first.
        periods: The periods, in time steps, at which phases are compared. By default, octaves
            from the shortest that smoothing leaves to a 16th of the whole span.
        min_overlap: The fewest times at which two series must both have readings. By default a
            tenth of all times, since a brief overlap gives a high semblance by chance.
    """
    names, values = as_series(
        series, time, name, value, header=header, encoding=encoding, decimal=decimal
    )
    n_series, n_times = values.shape
    analysis = Analysis.checked(n_times, smoothing, periods)
    overlap = max(n_times // 10, MIN_TIMES) if min_overlap is None else min_overlap
    picks = {
        "n_neighbors": min(checks.whole("n_neighbors", n_neighbors), n_series - 1),
        "threshold": checks.number("threshold", threshold, 0, 1, closed=True),
        "min_overlap": checks.whole("min_overlap", overlap, most=n_times),
    }
    row_bytes = n_times * (8 * len(analysis.periods) + 4)
    blocks = batches(n_series, block_size(n_times, analysis))

    def steps(run: Run) -> Facts:
        run.round("phases", _transform, [values[b.start : b.stop] for b in blocks], analysis)
        parts = run.round("edges", _link, range(len(blocks)), run.store, names, blocks, picks)
        run.release("phases")
        found = assemble.assemble(run, "edges", parts, "max")
        kept = ("n_nodes", "n_edges", "weighted", "fingerprint")
        return {key: found[key] for key in kept} | {"n_times": n_times, "periods": analysis.periods}

    plan = {"names": names, "values": values, **analysis._asdict(), **picks}
    edges = assemble.footprint(n_series * picks["n_neighbors"], weighted=True)
    block_bytes = len(blocks[0]) * (2 * row_bytes + 160 * n_times + 60 * picks["n_neighbors"])
    footprint = Footprint(
        edges.shared + values.nbytes, edges.task + block_bytes, edges.stored + n_series * row_bytes
    )
    return run_job(Graph, plan, steps, footprint, out, overwrite, client)


def block_size(n_times: int, analysis: Analysis) -> int:
    """How many series are transformed and multiplied at a time."""
    return min(max(BYTES_PER_BLOCK // (8 * n_times * len(analysis.periods)), 8), 512)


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
