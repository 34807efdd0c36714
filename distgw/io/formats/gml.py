"""GML files."""

import numpy as np
import pyarrow as pa

from distgw.core.errors import InputError
from distgw.core.labels import as_numpy, first_distinct, numbers_if_all
from distgw.interop.network import Network
from distgw.io.content import whole_text
from distgw.io.files import File
from distgw.io.formats.attributed import edge_attributes, ids_and_ends, node_attributes
from distgw.io.formats.markup import Markup


def read_gml(file: File, encoding: str | None) -> Network:
    """Nodes go by their `label` if all differ, and else by their `id`."""
    text = whole_text(file, encoding)
    document = Markup(file.name, text, is_xml=False)
    if document.fault >= 0:
        line = document.line(document.fault)
        raise InputError(f"{file.name}, line {line}: this is not GML, or the file is cut short.")
    graphs = document.named("graph")
    graphs = graphs[document.parents[graphs] < 0]
    if len(graphs) != 1:
        raise InputError(f"{file.name} holds {len(graphs)} graphs. Save one in each file.")
    nodes, edges = document.named("node", graphs), document.named("edge", graphs)
    ids, ends = ids_and_ends(document, nodes, edges)
    if len(ids) > len(nodes):
        raise InputError(f"{file.name} has an edge to {ids[len(nodes)]}, and no node with that id.")

    def columns(elements: np.ndarray, *others: str) -> dict[str, pa.Array]:
        keys = [key for key in document.keys(elements) if key not in others]
        return {key: document.values(elements, key) for key in keys}

    on_nodes = node_attributes(columns(nodes, "id"), len(ids))
    names = (on_nodes[name] for name in ("label", "name") if name in on_nodes)
    labels = as_numpy(numbers_if_all(first_distinct(names, ids)))
    flags = [document.values(graphs, key)[0].as_py() == "1" for key in ("directed", "multigraph")]
    return Network(
        labels, ends, edge_attributes(columns(edges, "source", "target")), on_nodes, *flags
    )
