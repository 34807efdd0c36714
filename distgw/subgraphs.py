"""Parts of a graph, which keep its labels, weights, true communities and coordinates."""

import numpy as np

from distgw.core.arrays import Array, Ragged, offsets_of
from distgw.graph.build import assemble
from distgw.graph.build.numbering import COPIES_OF_TEXT
from distgw.graph.csr import CSR
from distgw.graph.graph import Graph
from distgw.graph.labels import read_labels
from distgw.graph.traversal import components
from distgw.graph.types import GraphLike, NodesLike
from distgw.io.convert import input_graph
from distgw.io.node_sets import as_node_set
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


class SubgraphPlan(Plan[Graph]):
    """Keeps some nodes, or else the largest component. Rows stay sorted, so none are moved."""

    def size(self, graph: Graph, kept: Array | None) -> Size:
        return graph.size._replace(
            other_bytes=(COPIES_OF_TEXT + 1) * graph.summary.get("label_bytes", 0)
        )

    def footprint(self, size: Size) -> Footprint:
        storing = assemble.footprint(size._replace(other_bytes=0))
        shared = size.graph_bytes + size.other_bytes + 48 * size.n_nodes
        return Footprint(shared, storing.task, storing.result)

    def rounds(self, run: Run, graph: Graph, kept: Array | None) -> Facts:
        partitions = run.once("kept", _renumber, graph, kept)["partitions"]
        nodes = run.once("nodes", _kept_nodes, run.store, graph)
        rows = run.round("rows", _kept_rows, partitions, run.store, graph)
        for name, function in (("truth", _kept_truth), ("coordinates", _kept_points)):
            if graph.n_parts(name):
                run.once(name, function, run.store, graph)
        run.release("kept")
        return assemble.summary_of(nodes, rows, graph.weighted)


@method(SubgraphPlan)
def subgraph(
    graph: GraphLike,
    nodes: NodesLike,
    *,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Keep some nodes, and the edges between them.

    Parameters
    ----------
    $graph
    nodes : iterable of labels, table or path
        The nodes to keep. A table lists them in its column `node`, or else in its index.
    $out
    $client

    Returns
    -------
    Graph

    Examples
    --------
    >>> dg.subgraph([(1, 2), (2, 3), (3, 4)], [1, 2, 4]).n_edges
    1
    """
    graph = input_graph(graph, client=client)
    kept = np.zeros(graph.n_nodes, bool)
    kept[as_node_set(graph, nodes)] = True
    return SubgraphPlan().run(out, overwrite, client, graph=graph, kept=kept)


@method(SubgraphPlan)
def largest_component(
    graph: GraphLike, *, out: Location | None = None, overwrite: bool = False, client: Client = None
) -> Graph:
    """Keep the connected component with the most nodes. A tie goes to the first in `nodes`.

    Parameters
    ----------
    $graph
    $out
    $client

    Returns
    -------
    Graph

    Examples
    --------
    >>> dg.largest_component([(1, 2), (2, 3), (8, 9)]).nodes.tolist()
    [1, 2, 3]
    """
    graph = input_graph(graph, client=client)
    return SubgraphPlan().run(out, overwrite, client, graph=graph, kept=None)


def _renumber(graph: Graph, kept: Array | None) -> Part:
    """Each node's new position, or -1, and the partitions that keep any node."""
    if kept is None:
        found = components(graph.csr)
        kept = found.label == np.diff(found.starts).argmax()
    partitions = [
        i for i, span in enumerate(graph.partitions) if kept[span.start : span.stop].any()
    ]
    return {
        "place": np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1),
        "partitions": partitions,
    }


def _place(store: Store) -> Array:
    return held(store, "kept", "place", lambda: store.read("kept", 0, "place"))


def _kept_nodes(store: Store, graph: Graph) -> Part:
    kept = _place(store) >= 0
    bounds = offsets_of(kept)[[0, *(span.stop for span in graph.partitions)]]
    return assemble.nodes_part(
        read_labels(graph.store).take(np.flatnonzero(kept)), np.unique(bounds)
    )


def _kept_rows(store: Store, graph: Graph, partition: int) -> Part:
    span, rows = graph.partitions[partition], graph.rows(partition)
    sources, targets = _place(store)[span.start : span.stop], _place(store)[rows.neighbors]
    stays = np.repeat(sources >= 0, np.diff(rows.offsets)) & (targets >= 0)
    offsets = offsets_of(stays)[rows.offsets[np.append(sources >= 0, True)]]
    weights = rows.weights[stays] if graph.weighted else np.empty(0)
    first_node = int(sources[sources >= 0][0])
    return assemble.rows_part(CSR(offsets, targets[stays], weights), first_node, graph.weighted)


def _kept_truth(store: Store, graph: Graph) -> Part:
    truth = graph.stored_sets("truth").positions
    places = _place(store)[truth.values]
    sets, owners = np.unique(truth.owners()[places >= 0], return_inverse=True)
    members = Ragged.grouping(owners, places[places >= 0], len(sets))
    return {"offsets": members.offsets, "members": members.values}


def _kept_points(store: Store, graph: Graph) -> Part:
    return {"points": graph.store.read("coordinates", 0, "points")[_place(store) >= 0]}
