"""Commands that make, describe and export stores."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.command import GraphSource, ReplaceFile, TableFile, command, given
from distgw.cli.inputs import opened
from distgw.cli.output import DataRows
from distgw.core.errors import InputError

app = typer.Typer()

StorePath = Annotated[str, Argument(metavar="STORE", help="A store, or a graph file.")]


@command(app, "import", stores=True)
def import_(
    sources: Annotated[list[str], Argument(help="Paths, URLs or globs, or dataset:NAME.")],
    format: Annotated[str | None, Option(help="The format, if the file does not show it.")] = None,
    weight: Annotated[
        str | None, Option(help="The weight column's name or position from 0, or 'false'.")
    ] = None,
    merge: Annotated[str | None, Option(help="For repeats: sum, mean, max or min.")] = None,
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None,
    columns: Annotated[str | None, Option(help="The two node columns, as 'a,b' or '0,1'.")] = None,
    encoding: Annotated[str | None, Option(help="The text encoding, if not UTF-8.")] = None,
    decimal: Annotated[str | None, Option(help="The weights' decimal mark.")] = None,
    comments: Annotated[
        bool | None, Option(help="Whether a line that starts with # or % is always a comment.")
    ] = None,
    bipartite: Annotated[
        bool | None, Option(help="Whether the two columns hold different kinds of node.")
    ] = None,
    nodes: Annotated[
        str | None, Option(help="A file that labels a matrix's rows, or lists nodes to add.")
    ] = None,
    coordinates: Annotated[str | None, Option(help="A file with a point for each node.")] = None,
    mirror: Annotated[str | None, Option(help="A folder or address that has the dataset.")] = None,
    **placement: Any,
) -> Any:
    """Read a graph from files, or fetch a public one."""
    options = given(
        format=format,
        weight=weight and {"false": False, "true": True}.get(weight.lower(), column(weight)),
        merge=merge,
        header=header,
        columns=[column(name) for name in columns.split(",")] if columns else None,
        encoding=encoding,
        decimal=decimal,
        comments=comments,
        bipartite=bipartite,
        nodes=nodes,
        coordinates=coordinates,
    )
    if not sources[0].startswith("dataset:"):
        if mirror:
            raise InputError("--mirror is only for dataset:NAME.")
        return dg.read_graph(sources, **options, **placement)
    if options or len(sources) > 1:
        raise InputError("A dataset is read as it is published. Name it alone, without options.")
    return dg.datasets.load(sources[0].removeprefix("dataset:"), mirror=mirror, **placement)


@command(app, stores=True)
def subgraph(
    graph: GraphSource,
    nodes: Annotated[str | None, Option(help="A file of the nodes to keep.")] = None,
    **placement: Any,
) -> Any:
    """Keep some of a graph's nodes: by default its largest component."""
    if nodes is None:
        return dg.largest_component(graph, **placement)
    return dg.subgraph(graph, nodes, **placement)


@command(app, "node-table")
def node_table(
    graph: GraphSource,
    table: Annotated[str, Argument(help="A file with a row for each node.")],
    node: Annotated[str | None, Option(help="The column of labels, by name or position.")] = None,
    align: Annotated[
        bool, Option("--align", help="Leave out other nodes, and add a row for each that has none.")
    ] = False,
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None,
    encoding: Annotated[str | None, Option(help="The text encoding, if not UTF-8.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark.")] = None,
    out: TableFile = None,
    overwrite: ReplaceFile = False,
) -> Any:
    """Read a table of values by node, and print or save it as other commands take it."""
    options = given(node=node and column(node), header=header, encoding=encoding, decimal=decimal)
    rows = dg.read_node_table(opened(graph), table, align=align, **options).reset_index()
    return dg.export(rows, out, overwrite=overwrite) if out else DataRows(rows)


@command(app)
def info(store: StorePath) -> Any:
    """Describe a store."""
    return opened(store)


@command(app)
def export(
    store: StorePath,
    file: Annotated[str, Argument(help="The file to write. Its ending names the format.")],
    graph: Annotated[str | None, Option(help="For GraphML, the graph to carry a result.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write a store's table to a file."""
    dg.export(opened(store), file, graph=graph, overwrite=overwrite)


def column(text: str) -> int | str:
    """A column's position or name."""
    return int(text) if text.strip().isdecimal() else text.strip()
