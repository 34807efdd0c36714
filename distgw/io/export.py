"""Graphs and results as files for other tools."""

import json
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array, offsets_of
from distgw.core.docstrings import documented
from distgw.core.errors import InputError, option
from distgw.core.labels import as_text
from distgw.core.urls import absolute
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeSets
from distgw.graph.types import GraphLike
from distgw.io.attach import table_of
from distgw.io.convert import as_graph
from distgw.io.files import File, created
from distgw.io.formats.graphml_writer import write_graphml
from distgw.runtime import Location
from distgw.tables.spelling import ISOLATED, escaped, joined

Writer = Callable[[Any, IO[bytes]], None]


@documented
def export(
    result: Any, target: Location, *, graph: GraphLike | None = None, overwrite: bool = False
) -> None:
    """Write a graph, result or table to a file, which appears whole or not at all.

    Parameters
    ----------
    result : Graph, result or DataFrame
    target : str or path
        The name's ending gives the format: `.csv`, `.tsv`, `.parquet`, `.graphml`, or `.cmty.txt`
        for a community on each line. A further ending such as `.gz` compresses it.
    graph : GraphLike, optional
        For GraphML, the graph whose nodes or edges are to carry the result as attributes.
    overwrite : bool, default False
        Whether to replace a file of that name.

    Examples
    --------
    >>> dg.export(dg.as_graph([("a", "b")]), "pair.csv")
    >>> pd.read_csv("pair.csv").to_numpy().tolist()
    [['a', 'b']]
    """
    file = File(absolute(target), 0)
    write = _writer(file, graph)
    with created(file, overwrite) as stream:
        write(result, stream)


def _writer(file: File, graph: Any) -> Writer:
    if file.suffix == ".graphml":
        carrier = None if graph is None else as_graph(graph)
        return lambda result, stream: write_graphml(result, carrier, stream)
    if graph is not None:
        raise InputError(
            f"{option('graph')} is only for GraphML. Leave it out, or end the name in .graphml."
        )
    if ".cmty" in PurePosixPath(file.name.lower()).suffixes and file.suffix in (".cmty", ".txt"):
        return _write_communities
    if file.suffix in (".csv", ".tsv"):
        separator = "," if file.suffix == ".csv" else "\t"
        return lambda result, stream: _write_text(result, stream, separator)
    if file.suffix == ".parquet":
        return _write_parquet
    raise InputError(
        f"Cannot tell the format of {file.name}. End it in .csv, .tsv, .parquet, .graphml or "
        ".cmty.txt."
    )


def _tables(result: Any) -> Iterator[pa.Table]:
    """The result's table; a graph's in pieces, so that it need not fit in memory."""
    if isinstance(result, Graph):
        frames: Any = map(result.partial_frame, range(len(result.partitions)))
        text = pa.large_string()
        label = text if result.has_text_labels else pa.from_numpy_dtype(result.nodes.dtype)
        fields = {"source": label, "target": label, "weight": pa.float64()}
        schema = pa.schema([*fields.items()][: 2 + result.weighted])
    else:
        frames, schema = [table_of(result)], None
    for frame in frames:
        try:
            yield pa.Table.from_pandas(frame, schema, preserve_index=False)
        except (pa.ArrowException, ValueError) as error:
            raise InputError(f"Each column needs a name of its own and one type: {error}") from None


def _isolated(graph: Graph) -> Array:
    degrees = [np.diff(offsets) for offsets in graph.parts("rows", "offsets")]
    return graph.labels_at(np.flatnonzero(np.concatenate(degrees) == 0))


def _write_text(result: Any, stream: IO[bytes], separator: str) -> None:
    for number, table in enumerate(_tables(result)):
        if number == 0:
            stream.write(
                f"{separator.join(_cells(pa.array(table.column_names)).to_pylist())}\n".encode()
            )
        for batch in table.to_batches(1 << 20):
            cells = [part for column in batch.columns for part in (separator, _cells(column))]
            stream.write(joined(*cells[1:], "\n"))
    if isinstance(result, Graph) and len(isolated := _isolated(result)):
        # As loops, which readers that drop loops, ours among them, take for lone nodes.
        labels, weight = _cells(pa.array(isolated)), f"{separator}0" * result.weighted
        stream.write(joined(labels, separator, labels, f"{weight}\n"))


def _cells(column: pa.Array) -> pa.Array:
    """Values as fields, quoted where a reader might split them or see a comment."""
    if pa.types.is_nested(column.type):
        raise InputError("A column of lists does not fit a text file. Export it to .parquet.")
    texts = as_text(column).fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return texts
    texts = escaped(texts)
    quoted = pc.replace_substring_regex(
        pc.replace_substring(texts, '"', '""'), "(?s)^(.+)$", r'"\1"'
    )
    return pc.if_else(pc.match_substring_regex(texts, r'[\s,;|"#%{]'), quoted, texts)


def _write_parquet(result: Any, stream: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    tables = _tables(result)
    first = next(tables)
    with pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
        if isinstance(result, Graph):
            writer.add_key_value_metadata({ISOLATED: json.dumps(_isolated(result).tolist())})


def _write_communities(result: Any, stream: IO[bytes]) -> None:
    members, offsets = _sets(result)
    lists = pa.LargeListArray.from_arrays(offsets, _cells(pa.array(members)))
    stream.write(joined(pc.binary_join(lists, pa.scalar("\t", pa.large_string())), "\n"))


def _sets(result: Any) -> tuple[Array, Array]:
    """The labels in a result's sets of nodes, and where each set starts."""
    sets = result.truth if isinstance(result, Graph) else getattr(result, "communities", result)
    if isinstance(sets, NodeSets):
        return sets.nodes[sets.positions.values], sets.positions.offsets
    if not hasattr(result, "membership"):
        raise InputError(f"This {type(result).__name__} holds no communities. Export it to .csv.")
    placed = np.flatnonzero(result.membership >= 0)
    owners = result.membership[placed]
    return result.nodes[placed[np.argsort(owners, kind="stable")]], offsets_of(np.bincount(owners))
