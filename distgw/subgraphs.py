"""Parts of a graph, which keep its labels, weights, true communities and coordinates."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from distgw.core.arrays import Array, Ragged
from distgw.core.errors import StoreError, option
from distgw.core.urls import absolute
from distgw.graph.build.edge_blocks import indexed_block
from distgw.graph.graph import Graph
from distgw.graph.traversal import components
from distgw.io.convert import as_graph, graph_from_block
from distgw.runtime import Client, Location


def subgraph(
    graph: Any,
    nodes: Iterable[Any],
    *,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """These nodes, and the edges between them."""
    graph = as_graph(graph, client=client)
    kept = np.zeros(graph.n_nodes, bool)
    kept[graph.positions(nodes)] = True
    return _induced(graph, kept, out, overwrite, client)


def largest_component(
    graph: Any, *, out: Location | None = None, overwrite: bool = False, client: Client = None
) -> Graph:
    """The connected component with the most nodes; of equals, the one with the first label."""
    graph = as_graph(graph, client=client)
    found = components(graph.csr)
    return _induced(graph, found.label == np.diff(found.starts).argmax(), out, overwrite, client)


def _induced(
    graph: Graph, kept: Array, out: Location | None, overwrite: bool, client: Client
) -> Graph:
    if out is not None and f"{absolute(out)}/".startswith(f"{graph.store.url}/"):
        raise StoreError(
            f"{option('out')} names the store of the input graph. Give another location."
        )
    place = np.cumsum(kept, dtype=np.int32) - 1
    ends, weights = graph.edges()
    inside = kept[ends[:, 0]] & kept[ends[:, 1]]
    weights = None if weights is None else weights[inside]
    block = indexed_block(graph.nodes[kept], place[ends[inside]], weights)
    extras = {}
    if (truth := graph.truth) is not None:
        stays = kept[truth.positions.values]
        sets, owners = np.unique(truth.positions.owners()[stays], return_inverse=True)
        members = Ragged.grouping(owners, place[truth.positions.values[stays]], len(sets))
        extras["truth"] = {"offsets": members.offsets, "members": members.values}
    if (points := graph.coordinates) is not None:
        extras["coordinates"] = {"points": points[kept]}
    return graph_from_block(block, None, out, overwrite, client, extras)
