"""Arrays as Zarr 3 chunks: uncompressed, little-endian, and each with a checksum."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NotRequired, TypeAlias, TypedDict, cast

import numpy as np
import pyarrow as pa

from distgw.core.arrays import Array

CHUNK_BYTES = 8 << 20

Region: TypeAlias = tuple[slice, ...]


class ArrayInfo(TypedDict):
    """What a receipt says of an array."""

    dtype: str
    shape: list[int]
    nbytes: int
    chunks: NotRequired[list[int]]
    """The shape of a chunk, in a Zarr store."""
    xxh3: NotRequired[list[str]]
    """The checksum of each chunk, in C order."""


def info_of(array: Array | pa.Array) -> ArrayInfo:
    if isinstance(array, pa.Array):
        return {"dtype": "string", "shape": [len(array)], "nbytes": array.nbytes}
    if array.dtype.kind in "OT":
        n_bytes = sum(map(len, array)) + 8 * len(array)
        return {"dtype": "string", "shape": [len(array)], "nbytes": n_bytes}
    return {"dtype": array.dtype.name, "shape": list(array.shape), "nbytes": array.nbytes}


def chunk_shape(info: ArrayInfo) -> list[int]:
    """Cut the first axis evenly, and later ones while a chunk is still too large."""
    shape, n_bytes = [], info["nbytes"]
    for length in info["shape"]:
        shape.append(max(math.ceil(length / (n_bytes // CHUNK_BYTES + 1)), 1))
        n_bytes = 0 if shape[-1] > 1 else n_bytes // max(length, 1)
    return shape


def chunks_in(info: ArrayInfo, region: Region) -> Iterator[tuple[int, str, Region, Region]]:
    """For each chunk that meets a region: its number, its key, and the overlap in each of them."""
    axes = []
    for span, size in zip(region, info["chunks"], strict=True):
        indices = range(span.start // size, -(-span.stop // size)) if span.stop > span.start else []
        axes.append([_overlap(span, index, size) for index in indices])
    grid = [-(-length // size) for length, size in zip(info["shape"], info["chunks"], strict=True)]
    for overlaps in itertools.product(*axes):
        index, in_chunk, in_region = zip(*overlaps, strict=True)
        key = ".".join(map(str, ("c", *index)))
        yield int(np.ravel_multi_index(index, grid)), key, in_chunk, in_region


def region_of(shape: Sequence[int], *spans: slice) -> Region:
    """Slices with explicit bounds for every axis. An axis without a span is taken whole."""
    pairs = itertools.zip_longest(spans, shape, fillvalue=slice(None))
    ranges = (range(cast(int, length))[cast(slice, span)] for span, length in pairs)
    return tuple(slice(each.start, max(each.start, each.stop)) for each in ranges)


def encode(values: Array | pa.Array, info: ArrayInfo) -> bytes | memoryview:
    """One chunk. Zarr pads those at the end of an axis to the full shape."""
    if info["dtype"] == "string":
        texts = np.full(info["chunks"], "", object)
        texts[: len(values)] = values
        return bytes(_text_codec().encode(texts))
    padding = [
        (0, size - length) for size, length in zip(info["chunks"], values.shape, strict=True)
    ]
    padded = np.pad(values, padding) if np.any(padding) else values
    return np.ascontiguousarray(padded, _little_endian(info)).reshape(-1).view(np.uint8).data


def decode(content: bytes, info: ArrayInfo) -> Array:
    """A chunk by our own description of it, so that no codec that a store names is run."""
    if info["dtype"] == "string":
        return np.asarray(_text_codec().decode(content)).reshape(info["chunks"])
    return np.frombuffer(content, _little_endian(info)).reshape(info["chunks"])


def metadata(info: ArrayInfo, dimensions: Sequence[str]) -> dict[str, Any]:
    """The array's `zarr.json`."""
    raw = {"name": "bytes", "configuration": {"endian": "little"}}
    text = {"name": "vlen-utf8", "configuration": {}}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": info["shape"],
        "data_type": info["dtype"],
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": info["chunks"]}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "fill_value": {"string": "", "bool": False}.get(info["dtype"], 0),
        "codecs": [text if info["dtype"] == "string" else raw],
        "dimension_names": list(dimensions),
    }


def numpy_dtype(info: ArrayInfo) -> np.dtype[Any]:
    return np.dtype(object if info["dtype"] == "string" else info["dtype"])


def _overlap(span: slice, index: int, size: int) -> tuple[int, slice, slice]:
    start, stop = max(span.start, index * size), min(span.stop, (index + 1) * size)
    in_chunk = slice(start - index * size, stop - index * size)
    return index, in_chunk, slice(start - span.start, stop - span.start)


def _little_endian(info: ArrayInfo) -> np.dtype[Any]:
    return numpy_dtype(info).newbyteorder("<")


def _text_codec() -> Any:
    from numcodecs import VLenUTF8

    return VLenUTF8()
