"""Graphs from the objects of other libraries."""

import os
from collections.abc import Sequence
from typing import Any

from distgw.core.errors import InputError
from distgw.core.labels import Labels
from distgw.graph.build import assemble
from distgw.graph.build.assemble import Merge
from distgw.graph.build.edge_blocks import EdgeBlock, stored_blocks
from distgw.graph.build.in_memory import size_of_block, store_block, store_in_order
from distgw.graph.graph import Graph
from distgw.graph.types import GraphLike, NodesLike, SignalLike
from distgw.io.coordinates import Coordinates, with_coordinates
from distgw.io.dask_tables import Partitions, code_partitions, store_partition
from distgw.io.edges import check_kinds
from distgw.io.objects import Edges, edges_of
from distgw.io.read import GraphPlan, given_nodes, read_graph
from distgw.runtime import Client, Facts, Location, Run, Size, choose_runner, method
from distgw.tables.columns import Column, EdgeOptions, WeightOption
from distgw.tables.frames import is_a


class ConvertPlan(GraphPlan):
    """Stores edges that are in the calling process."""

    is_local = True

    def size(self, edges: Edges, coordinates: Coordinates | None) -> Size:
        return size_of_block(edges.block)

    def identity(self, edges: Edges, coordinates: Coordinates | None) -> Facts:
        return vars(self) | {"edges": edges, "coordinates": coordinates and coordinates.digest}

    def rounds(self, run: Run, edges: Edges, coordinates: Coordinates | None) -> Facts:
        if edges.keeps_order:
            built = store_in_order(run, edges.block, self.merge)
        else:
            built = assemble.build(
                run, store_block(run, edges.block), self.merge, added=edges.added
            )
        check_kinds(built, edges.kinds)
        summary = built.directed_summary if edges.is_directed else built.summary
        return with_coordinates(run, summary, coordinates)


class PartitionsPlan(GraphPlan):
    """Stores the partitions of a Dask DataFrame, each from the worker that takes it up."""

    def size(self, table: Partitions, **others: Any) -> Size:
        return table.size

    def identity(self, table: Partitions, nodes: Labels, coordinates: Coordinates | None) -> Facts:
        points = coordinates and coordinates.digest
        return vars(self) | {"edges": table.digests, "nodes": nodes, "coordinates": points}

    def rounds(
        self, run: Run, table: Partitions, nodes: Labels, coordinates: Coordinates | None
    ) -> Facts:
        blocks = stored_blocks("edges", run.round("edges", store_partition, table.blocks))
        built = assemble.build(run, blocks, self.merge, added=nodes)
        check_kinds(built, table.kinds)
        return with_coordinates(run, built.directed_summary, coordinates)


@method(ConvertPlan)
def as_graph(
    source: GraphLike,
    *,
    weight: WeightOption = None,
    merge: Merge | None = None,
    columns: Sequence[Column] | None = None,
    bipartite: bool | None = None,
    nodes: NodesLike | None = None,
    coordinates: SignalLike | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Make a graph from a matrix, a table of edges, another library's graph, or a path.

    Parameters
    ----------
    source : GraphLike
        A sparse or square adjacency matrix. Or a table of edges: an array, a list, or a table of
        pandas, Dask, Arrow, Polars or DuckDB. Or a graph of NetworkX, igraph or graph-tool.
    weight, merge, columns, bipartite, nodes, coordinates : optional
        As in `read_graph`. `weight` may also name an edge attribute.
    $out
    $client

    Returns
    -------
    Graph
        Its `nodes` are sorted. Those of a matrix keep the order of its rows, and so do nodes that
        are neither integers nor text, such as the tuples of a NetworkX grid.

    Examples
    --------
    >>> dg.as_graph([("a", "b"), ("b", "c")]).n_edges
    2
    >>> dg.as_graph(np.array([[0, 1], [1, 0]]), nodes=["y", "x"]).nodes.tolist()
    ['y', 'x']
    """
    options: Facts = {"weight": weight, "merge": merge, "columns": columns, "bipartite": bipartite}
    data: Facts = {"nodes": nodes, "coordinates": coordinates}
    if isinstance(source, str | os.PathLike):
        return read_graph(source, **options, **data, out=out, overwrite=overwrite, client=client)
    if isinstance(source, Graph):
        if out is None and all(value is None for value in (options | data).values()):
            return source
        raise InputError("This is a Graph already. Give the options to the call that made it.")
    plan, runner = ConvertPlan(**options), choose_runner(client)
    labels, chosen = (
        given_nodes(nodes, runner),
        EdgeOptions(plan.weight, plan.columns, plan.bipartite),
    )
    if is_a(source, "dask.dataframe", "DataFrame"):
        table = code_partitions(source, chosen, runner)
        points = Coordinates.of(coordinates, labels, runner)
        return PartitionsPlan(**options).run(
            out, overwrite, runner, table=table, nodes=labels, coordinates=points
        )
    edges = edges_of(source, chosen, merge, labels)
    points = Coordinates.of(
        coordinates, edges.block.labels if edges.lists_nodes else labels, runner
    )
    return plan.run(out, overwrite, runner, edges=edges, coordinates=points)


def input_graph(source: Any, *, client: Client = None) -> Graph:
    """The graph that a public function was given.

    Another library's graph, or a matrix with labels, keeps its order of nodes. The user has no
    `Graph` whose `nodes` they could follow, so their arrays are in that order, and ours are too.
    """
    if isinstance(source, Graph | str | os.PathLike) or is_a(source, "dask.dataframe", "DataFrame"):
        return as_graph(source, client=client)
    edges = edges_of(source, EdgeOptions(), None, None)
    edges = edges._replace(keeps_order=edges.lists_nodes)
    return ConvertPlan(None, None, None, None).run(edges=edges, coordinates=None)


def graph_from_block(
    block: EdgeBlock,
    merge: Merge | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """The graph of edges that are in this process, with its nodes in the order of their labels."""
    plan = ConvertPlan(None, merge, None, None)
    edges = Edges(block, True, True, is_directed=False)
    return plan.run(out, overwrite, client, edges=edges, coordinates=None)
