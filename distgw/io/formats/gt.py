"""graph-tool's binary files. Its own reader would unpickle Python properties; these are skipped."""

from typing import Any

import numpy as np
import pyarrow as pa

from distgw.core.arrays import Array, offsets_of
from distgw.core.compiled import kernel
from distgw.core.errors import InputError
from distgw.core.labels import first_distinct
from distgw.interop.network import Network
from distgw.io.content import whole
from distgw.io.files import File, explained
from distgw.io.limits import check_attributes

MAGIC = "⛾ gt".encode()

_SCALARS = ("u1", "<i2", "<i4", "<i8", "<f8", "V16")
LONG_DOUBLE, STRING, FIRST_VECTOR, STRINGS, PICKLE = 5, 6, 7, 13, 14


def read_gt(file: File, _encoding: str | None) -> Network:
    """Nodes go by their `name` or `label` if all differ, and else by their index."""
    source = _Source(file.name, whole(file))
    if source.array("u1", 8).tobytes() != MAGIC + b"\x01\x00":
        raise InputError(f"{file.name} is not a little-endian graph-tool file of version 1.")
    source.lists(1, "u1")  # A comment.
    is_directed = bool(source.array("u1", 1)[0])
    n_nodes = source.count()
    id_bytes = next((size for size in (1, 2, 4) if n_nodes < 256**size), 8)
    degrees, targets = source.lists(n_nodes, f"<u{id_bytes}")
    if (targets >= n_nodes).any():
        raise InputError(f"{file.name} has an edge to node {targets.max()} of {n_nodes:,}.")
    ends = np.column_stack([np.repeat(np.arange(n_nodes), degrees), targets.astype(np.int64)])
    _, nodes, edges = _properties(source, (1, n_nodes, len(targets)))
    names = (nodes[name] for name in ("name", "label") if name in nodes)
    return Network(first_distinct(names, np.arange(n_nodes)), ends, edges, nodes, is_directed)


class _Source:
    """Bytes that are read in order. Every count is checked against what is left."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.data, self.place = name, np.frombuffer(content, np.uint8), 0

    def require(self, holds: bool) -> None:
        if not holds:
            raise InputError(
                f"{self.name}, byte {self.place:,}: what is declared here does not fit in the "
                "file. It is damaged or cut short. Fetch it again."
            )

    def array(self, dtype: str, count: int) -> Array:
        stop = self.place + count * np.dtype(dtype).itemsize
        self.require(stop <= len(self.data))
        values, self.place = self.data[self.place : stop].copy().view(dtype), stop
        return values

    def count(self) -> int:
        return int(self.array("<u8", 1)[0])

    def lists(self, count: int, dtype: str) -> tuple[Array, Array]:
        """The lengths of some lists, each of which begins with its own, and all their items."""
        self.require(self.place + 8 * count <= len(self.data))
        lengths, items, stop = _lists(self.data, self.place, count, np.dtype(dtype).itemsize)
        self.require(stop >= 0)
        self.place = stop
        return lengths, items.view(dtype)

    def texts(self, count: int) -> Array:
        lengths, items = self.lists(count, "u1")
        buffers = pa.py_buffer(offsets_of(lengths)), pa.py_buffer(items)
        texts = pa.LargeStringArray.from_buffers(count, *buffers)
        with explained(self.name, also=(pa.ArrowInvalid,)):
            texts.validate(full=True)
        return np.asarray(texts.to_numpy(zero_copy_only=False))


def _properties(source: _Source, counts: tuple[int, int, int]) -> list[dict[str, Any]]:
    """The numbers and text that belong to the graph, to its nodes and to its edges."""
    found: list[dict[str, Any]] = [{}, {}, {}]
    # NetworKit ends the file without a count of properties.
    for number in range(source.count() if source.place < len(source.data) else 0):
        check_attributes(source.name, number)
        owner, name, kind = source.array("u1", 1)[0], source.texts(1)[0], source.array("u1", 1)[0]
        source.require(owner < len(counts) and kind <= PICKLE)
        if kind < STRING:
            values = source.array(_SCALARS[kind], counts[owner])
            found[owner][name] = values.view(np.longdouble) if kind == LONG_DOUBLE else values
        elif kind == STRING:
            found[owner][name] = source.texts(counts[owner])
        elif kind == STRINGS:
            for _ in range(counts[owner]):
                source.lists(source.count(), "u1")
        else:
            source.lists(counts[owner], "u1" if kind == PICKLE else _SCALARS[kind - FIRST_VECTOR])
    return found


@kernel
def _lists(data: Array, place: int, count: int, item_bytes: int) -> tuple[Array, Array, int]:
    """The lengths, the items' bytes, and where the lists end, or -1 if beyond the data."""
    lengths, items = np.zeros(count, np.int64), np.empty(len(data) - place, np.uint8)
    n_bytes = 0
    for i in range(count):
        if place + 8 > len(data):
            return lengths, items, -1
        for byte in range(8):
            lengths[i] |= np.int64(data[place + byte]) << 8 * byte
        place += 8
        if not 0 <= lengths[i] <= (len(data) - place) // item_bytes:
            return lengths, items, -1
        for _ in range(lengths[i] * item_bytes):
            items[n_bytes] = data[place]
            n_bytes, place = n_bytes + 1, place + 1
    return lengths, items[:n_bytes].copy(), place
