"""The members that move least like the rest of their community."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, batches
from distgw.core.errors import InputError, name_some
from distgw.core.options import Fraction
from distgw.graph.graph import Graph
from distgw.io.node_sets import members_of
from distgw.runtime import method
from distgw.tables.columns import Column
from distgw.timeseries.semblance import Analysis, phases_of
from distgw.timeseries.series_graph import SeriesLike, SeriesOptions, block_size


class TypicalityOptions(SeriesOptions):
    share: Fraction


@method(TypicalityOptions)
def least_typical(
    series: SeriesLike | Graph,
    communities: Any,
    *,
    share: float = 0.1,
    time: Column | None = None,
    name: Column | None = None,
    value: Column | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    smoothing: int = 1,
    periods: Sequence[float] | None = None,
) -> pd.DataFrame:
    """List the members of each community that move least like the others.

    Parameters
    ----------
    series : DataFrame, array, path or Graph
        Time series, as in `series_graph`; typicality is the mean semblance with the other members.
        For a `Graph` it is the mean weight to them, with 0 where there is no edge.
    communities : Communities, Level, dict or Series
        What `communities` returns, one of its levels, or each node's community.
    share : float, default 0.1
        How much of each community to list, rounded up.
    time, name, value : str or int, optional
        The column of times and, in a long table, the columns of series and of readings.
    header, encoding, decimal : optional
        For a text file, as in `read_graph`.
    smoothing : int, default 1
        How many levels of Haar detail to remove first.
    periods : sequence of float, optional
        The periods, in time steps, at which phases are compared. By default, octaves from the
        shortest that smoothing leaves to a 16th of the whole span.

    Returns
    -------
    DataFrame
        The columns `node`, `community` and `typicality`. A member alone is left out.

    Examples
    --------
    >>> wave = np.sin(np.arange(128) / 2)
    >>> table = pd.DataFrame({"a": wave, "b": 2 * wave, "c": -wave})
    >>> dg.least_typical(table, {"a": 0, "b": 0, "c": 0})["node"].tolist()
    ['c']
    """
    reading = (time, name, value, header, encoding, decimal, smoothing, periods)
    options = TypicalityOptions(*reading, share)
    members = _as_members(communities)
    if isinstance(series, Graph):
        positions = series.positions(members["node"], "members")
        typicality = _mean_weights(series, positions, pd.factorize(members["community"])[0])
    else:
        names, values = options.read(series)
        analysis = options.analysis(values.shape[1])
        rows, typicality = _rows_of(names, members["node"]), np.empty(len(members))
        for group in members.groupby("community", observed=True).indices.values():
            typicality[group] = _mean_semblances(values[rows[group]], analysis)
    ranked = members.assign(typicality=typicality).dropna().sort_values(["community", "typicality"])
    groups = ranked.groupby("community", observed=True)
    is_listed = groups.cumcount() < (share * groups["node"].transform("size")).round(9)
    return ranked[is_listed].reset_index(drop=True)


def _as_members(communities: Any) -> pd.DataFrame:
    if isinstance(communities, np.ndarray):
        raise InputError("Give the result of communities, or a dictionary or Series by node.")
    members = members_of(communities, named=True)[["node", "community"]]
    if len(torn := members["node"][members["node"].duplicated()]):
        raise InputError(f"Give each of {name_some(torn.tolist())} a single community.")
    return members


def _rows_of(names: Array, nodes: pd.Series) -> Array:
    rows = pd.Index(names).get_indexer(nodes)
    if (rows < 0).any():
        raise InputError(
            f"These members have no series: {name_some(nodes[rows < 0].tolist())}. "
            f"The series have names such as {name_some(names[:3].tolist())}."
        )
    return np.asarray(rows)


def _mean_weights(graph: Graph, positions: Array, codes: Array) -> Array:
    ties = graph.to_scipy()[positions][:, positions].tocoo()
    inward = np.bincount(ties.row, ties.data * (codes[ties.row] == codes[ties.col]), len(codes))
    return _mean(inward, np.bincount(codes)[codes] - 1)


def _mean_semblances(values: Array, analysis: Analysis) -> Array:
    """Over all other rows and shared times. Each row meets the sum of all, so this is linear."""
    spans = batches(len(values), block_size(values.shape[1], len(analysis.periods)))
    blocks = [values[span.start : span.stop] for span in spans]
    totals: list[Any] = [0.0, 0.0]
    for block in blocks:
        for field, rows in enumerate(phases_of(block, analysis)):
            totals[field] += rows.sum(axis=0, dtype=np.float64)
    means = []
    for block in blocks:
        pairs = zip(phases_of(block, analysis), totals, strict=True)
        means.append(_mean(*(np.einsum("ij,ij->i", rows, total - rows) for rows, total in pairs)))
    return np.concatenate(means)


def _mean(total: Array, count: Array) -> Array:
    return np.divide(total, count, out=np.full(len(total), np.nan), where=count > 0)
