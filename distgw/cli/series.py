"""Commands about time series."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.command import ReplaceFile, TableFile, command, given
from distgw.cli.inputs import stored
from distgw.cli.output import DataRows
from distgw.core.errors import InputError, name_some

app = typer.Typer()

SeriesFile = Annotated[str, Argument(help="A wide or long table of time series.")]
Time = Annotated[str | None, Option(help="The column of times.")]
Name = Annotated[str | None, Option(help="A long table's column of series.")]
Value = Annotated[str | None, Option(help="A long table's column of readings.")]
Header = Annotated[bool | None, Option(help="Whether the first row names the columns.")]
Encoding = Annotated[str | None, Option(help="The text encoding, if not UTF-8.")]
Decimal = Annotated[str | None, Option(help="The readings' decimal mark.")]
Smoothing = Annotated[int | None, Option(help="Levels of Haar detail to remove.")]
Periods = Annotated[list[float] | None, Option(help="In time steps. May be repeated.")]


@command(app, "series-graph", stores=True, view=DataRows)
def series_graph(
    series: SeriesFile,
    time: Time = None,
    name: Name = None,
    value: Value = None,
    header: Header = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    n_neighbors: Annotated[int | None, Option(help="The partners that each chooses.")] = None,
    threshold: Annotated[float | None, Option(help="The semblance that an edge exceeds.")] = None,
    smoothing: Smoothing = None,
    periods: Periods = None,
    min_overlap: Annotated[int | None, Option(help="The fewest shared times.")] = None,
    **placement: Any,
) -> Any:
    """Join time series that move in phase. Without -o, print the edges."""
    analysis = given(time=time, name=name, value=value, smoothing=smoothing, periods=periods)
    analysis |= given(header=header, encoding=encoding, decimal=decimal)
    picks = given(n_neighbors=n_neighbors, threshold=threshold, min_overlap=min_overlap)
    return dg.series_graph(series, **analysis, **picks, **placement)


@command(app, "least-typical")
def least_typical(
    series: SeriesFile,
    communities: Annotated[
        str | None,
        Option(help="A store of communities, or a table of classes. By default they are found."),
    ] = None,
    column: Annotated[str | None, Option(help="That table's column of classes.")] = None,
    share: Annotated[float | None, Option(help="How much of each community to list.")] = None,
    time: Time = None,
    name: Name = None,
    value: Value = None,
    header: Header = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    smoothing: Smoothing = None,
    periods: Periods = None,
    out: TableFile = None,
    overwrite: ReplaceFile = False,
) -> Any:
    """List the series that move least like the rest of their community."""
    analysis = given(time=time, name=name, value=value, smoothing=smoothing, periods=periods)
    analysis |= given(header=header, encoding=encoding, decimal=decimal)
    groups = stored(communities)
    if groups is communities:
        graph = dg.series_graph(series, **analysis)
        groups = _classes(graph, communities, column) if communities else dg.communities(graph)
    table = dg.least_typical(series, groups, **analysis, **given(share=share))
    return dg.export(table, out, overwrite=overwrite) if out else DataRows(table)


def _classes(graph: "dg.Graph", path: str, column: str | None) -> Any:
    table = dg.read_node_table(graph, path, align=True)
    names = [name for name in table if column in (None, str(name))]
    if len(names) != 1:
        raise InputError(f"Choose the classes with --column: {name_some(list(table))}.")
    return table[names[0]].convert_dtypes()
