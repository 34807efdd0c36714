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

    from distgw.io.text.spelling import in_label_type

    return in_label_type(pa.array(words, pa.large_string()), graph.nodes)


def pairs_in(graph: "dg.Graph", path: str) -> list[Any]:
    """The sources and the targets in a file with a pair of nodes on each line."""
    from distgw.io.columns import named_ends
    from distgw.io.text.cells import are_labels, one_file, read_cells
    from distgw.io.text.rows import LineError

    cells = read_cells(graph, one_file(path), only_labels=True)
    if (faulty := cells.widths != 2).any():
        line = cells.lines[faulty.argmax()]
        raise LineError(line, "each line must hold exactly two nodes.").within(cells.file)
    top = cells.texts[:2].to_pylist()
    has_header = bool(named_ends(top)) and not are_labels(graph, top).all()
    return [labels(graph, cells.column(end)[int(has_header) :]) for end in (0, 1)]
