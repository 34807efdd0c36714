"""The members that move least like the rest of their community."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from distgw.core import checks
from distgw.core.arrays import Array, batches
from distgw.core.errors import InputError, name_some
from distgw.graph.graph import Graph
from distgw.io.columns import Column
from distgw.timeseries.semblance import Analysis, phases_of
from distgw.timeseries.series_graph import block_size
from distgw.timeseries.tables import as_series


def least_typical(
    series: Any,
    communities: Any,
    *,
    share: float = 0.1,
    time: Column | None = None,
    name: Column | None = None,
    value: Column | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    smoothing: int = 1,
    periods: Sequence[float] | None = None,
) -> pd.DataFrame:
    """The `node`, `community` and `typicality` of each community's least typical members.

    Typicality is the mean semblance with the other members. A member that has none is left out.

    Args:
        series: Time series, with the options of `series_graph`. Or a `Graph`, in which case
            typicality is the mean weight to the other members, with 0 where there is no edge.
        communities: What `communities` returns, one of its levels, or each node's community as a
            dictionary or Series.
        share: How much of each community to list, rounded up.
    """
    share = checks.number("share", share, 0, 1, closed=True)
    members = _as_members(communities)
    if isinstance(series, Graph):
        positions = series.positions(members["node"], "members")
        typicality = _mean_weights(series, positions, pd.factorize(members["community"])[0])
    else:
        names, values = as_series(
            series, time, name, value, header=header, encoding=encoding, decimal=decimal
        )
        analysis = Analysis.checked(values.shape[1], smoothing, periods)
        rows, typicality = _rows_of(names, members["node"]), np.empty(len(members))
        for group in members.groupby("community", observed=True).indices.values():
            typicality[group] = _mean_semblances(values[rows[group]], analysis)
    ranked = members.assign(typicality=typicality).dropna().sort_values(["community", "typicality"])
    groups = ranked.groupby("community", observed=True)
    is_listed = groups.cumcount() < (share * groups["node"].transform("size")).round(9)
    return ranked[is_listed].reset_index(drop=True)


def _as_members(communities: Any) -> pd.DataFrame:
    if isinstance(communities, Mapping | pd.Series):
        table = pd.Series(communities).rename_axis("node").reset_index(name="community")
    else:
        table = communities.to_frame() if hasattr(communities, "to_frame") else communities
    if not (isinstance(table, pd.DataFrame) and {"node", "community"} <= set(table)):
        raise InputError("Give the result of communities, or a dictionary or Series by node.")
    members = table[["node", "community"]].dropna().drop_duplicates().reset_index(drop=True)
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
    spans = batches(len(values), block_size(values.shape[1], analysis))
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
