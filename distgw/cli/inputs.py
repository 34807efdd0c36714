"""What the words of a command line stand for: stores, files and nodes."""

from collections.abc import Sequence
from typing import Any

import distgw as dg
from distgw.core.urls import absolute


def stored(source: str | None) -> Any:
    """What a store holds. Anything else is left as it is, for a reader of files."""
    from distgw.runtime import choose_runner
    from distgw.storage.access import is_store

    if source and choose_runner(None).call(is_store, absolute(source)):
        return dg.open(source)
    return source


def opened(source: str) -> Any:
    """What a store holds, or the graph in a file."""
    found = stored(source)
    return dg.read_graph(source) if found is source else found


def labels(graph: "dg.Graph", words: Sequence[str]) -> Any:
    """Words as labels of the graph's type."""
    import pyarrow as pa

    from distgw.core.labels import as_numpy
    from distgw.graph.alignment import in_label_type

    return as_numpy(in_label_type(graph, pa.array(words, pa.large_string())))


def pairs_in(graph: "dg.Graph", path: str) -> list[Any]:
    """The sources and the targets in a file with a pair of nodes on each line."""
    from distgw.io.content import one_file
    from distgw.io.node_tables import read_cells
    from distgw.tables.names import named_ends

    cells = read_cells(graph, one_file(path), sets=True)
    if (faulty := cells.widths != 2).any():
        raise cells.fault(faulty.argmax(), "each line must hold exactly two nodes.")
    top = cells.texts[:2].to_pylist()
    has_header = bool(named_ends(top)) and (graph.find(labels(graph, top)) < 0).any()
    return [labels(graph, cells.column(end)[int(has_header) :]) for end in (0, 1)]
