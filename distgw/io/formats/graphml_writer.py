"""Writes GraphML, a column of text at a time."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.errors import InputError
from distgw.core.labels import as_labels, as_text
from distgw.graph.graph import Graph
from distgw.graph.labels import NodeResult
from distgw.interop.network import Network
from distgw.io.attach import key_columns, matched, table_of
from distgw.io.formats.xml_graphs import LABEL_TYPE
from distgw.tables.spelling import joined

_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {
    blank: f"&#{ord(blank)};" for blank in "\t\n\r"
}
_ENDS = {"node": {"id": "node"}, "edge": {"source": "source", "target": "target"}}
"""For each element, its XML attributes and the columns that hold them."""


def write_graphml(result: Any, graph: Graph | None, stream: IO[bytes]) -> None:
    nodes, edge_frames = _content(result, graph)
    edges = next(edge_frames)
    label_type = "integer" if nodes["node"].dtype.kind in "iu" else "text"
    head = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        f'<key id="g" for="graph" attr.name="{LABEL_TYPE}" attr.type="string"/>',
        *_keys("node", nodes),
        *_keys("edge", edges),
        f'<graph edgedefault="undirected">\n<data key="g">{label_type}</data>\n',
    ]
    stream.write("\n".join(head).encode())
    stream.writelines(_elements("node", [nodes]))
    stream.writelines(_elements("edge", [edges]))
    stream.writelines(_elements("edge", edge_frames))
    stream.write(b"</graph>\n</graphml>\n")


def _content(result: Any, graph: Graph | None) -> tuple[pd.DataFrame, Iterator[pd.DataFrame]]:
    """The table of nodes, and that of edges in one piece or more."""
    if isinstance(result, Graph) and graph is None:
        partitions = range(len(result.partitions))
        return pd.DataFrame({"node": result.nodes}), map(result.partial_frame, partitions)
    table = table_of(result)
    keys = key_columns(table)
    if graph is not None:
        labels, ends, edges = graph.nodes, graph.edges()[0], graph.to_frame()
    else:
        labels = result.nodes if isinstance(result, NodeResult) else _named_in(table[keys])
        ends, edges = np.empty(0, np.int64), pd.DataFrame({"source": [], "target": []})
    nodes = pd.DataFrame({"node": labels})
    if graph is None and len(keys) == 2:
        return nodes, iter([table])
    values = matched(table, Network(labels, ends, {}, {}))
    values = values.astype(dict.fromkeys(values.select_dtypes("integer"), "Int64"))  # Holds gaps.
    if len(keys) == 1:
        return nodes.join(values), iter([edges])
    return nodes, iter(
        [edges.join(values.rename(columns={name: f"{name}_result" for name in edges}))]
    )


def _named_in(table: pd.DataFrame) -> Any:
    return as_labels(pd.unique(table.to_numpy(object).reshape(-1)))


def _data_columns(element: str, table: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    columns = table.drop(columns=list(_ENDS[element].values())).items()
    return [(f"{element[0]}{number}", column) for number, (_, column) in enumerate(columns)]


def _keys(element: str, table: pd.DataFrame) -> Iterator[str]:
    for key, column in _data_columns(element, table):
        name, kind = _xml(pd.Series([column.name]))[0], _TYPES.get(column.dtype.kind, "string")
        yield f'<key id="{key}" for="{element}" attr.name="{name}" attr.type="{kind}"/>'


def _elements(element: str, tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    for whole in tables:
        for start in range(0, len(whole), 1 << 18):
            table, parts = whole.iloc[start : start + (1 << 18)], [f"<{element}"]
            for name, column in _ENDS[element].items():
                parts += [f' {name}="', _xml(table[column]), '"']
            parts.append(">")
            for key, values in _data_columns(element, table):
                data = pc.replace_substring_regex(
                    _xml(values), "^(.*)$", rf'<data key="{key}">\1</data>'
                )
                parts.append(data.fill_null(""))
            yield joined(*parts, f"</{element}>\n")


def _xml(values: pd.Series) -> pa.Array:
    if values.dtype.kind in _TYPES:
        return as_text(pa.array(values, from_pandas=True))
    texts = as_text(
        pa.array(values.map(str, na_action="ignore").to_numpy(object), from_pandas=True)
    )
    unfit = texts.filter(
        pc.match_substring_regex(texts, r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]")
    )
    if len(unfit):
        raise InputError(f"XML cannot hold the text {unfit[0].as_py()!r}. Export it to .parquet.")
    for character, entity in _ENTITIES.items():
        texts = pc.replace_substring(texts, character, entity)
    return texts
