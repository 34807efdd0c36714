"""A tree of Zarr groups and arrays at a path or URL. Every write replaces whole objects."""

import asyncio
import contextlib
import json
import math
from collections.abc import Iterator, Sequence

import numpy as np
import zarr
from zarr.core.buffer import cpu, default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import FsspecStore, LocalStore, StorePath

from distgw.core.arrays import Array
from distgw.core.errors import StoreError
from distgw.core.urls import redacted
from distgw.storage.store import Facts

CHUNK_BYTES = 8 << 20
UNDECODABLE = (KeyError, TypeError, ValueError)
"""What reading raises when the bytes arrive, and are not what they should be."""


class ZarrTree:
    """Groups carry our documents as their `distgw` attribute; arrays are uncompressed."""

    def __init__(self, url: str) -> None:
        self.name = redacted(url)
        self._has_secrets = self.name != url
        self._store: LocalStore | FsspecStore
        with self._explained("open", passed=()):
            if "://" in url:
                self._store = FsspecStore.from_url(url, {"use_listings_cache": False})
            else:  # Unlike fsspec's, this store's writes are atomic.
                self._store = LocalStore(url, read_only=True)

    def is_file(self) -> bool:
        """Whether a plain file or object stands where the tree would be."""
        with self._explained("open"):
            if isinstance(self._store, LocalStore):
                return self._store.root.is_file()
            return bool(sync(self._store.fs._isfile(self._store.path)))

    def children(self, path: str = "") -> list[str]:
        async def collect() -> list[str]:
            return [name async for name in self._store.list_dir(path)]

        with self._explained("list"), contextlib.suppress(FileNotFoundError):
            return sync(collect())
        return []

    def documents(self, paths: Sequence[str]) -> list[Facts | None]:
        """The document of each group, or None where there is no such group of ours."""

        async def fetch(path: str) -> Facts | None:
            try:
                found = await self._store.get(_metadata_key(path), default_buffer_prototype())
                return json.loads(found.to_bytes())["attributes"]["distgw"] if found else None
            except (FileNotFoundError, *UNDECODABLE):
                return None

        async def fetch_all() -> list[Facts | None]:
            return await asyncio.gather(*map(fetch, paths))

        with self._explained("read"):
            return sync(fetch_all())

    def document(self, path: str) -> Facts | None:
        return self.documents([path])[0]

    def write_document(self, path: str, document: Facts, *, keep_existing: bool = False) -> None:
        group = {"zarr_format": 3, "node_type": "group", "attributes": {"distgw": document}}
        self._write_metadata(path, group, keep_existing)

    def write_array(self, path: str, array: Array) -> Facts:
        """Store an array, and return the description that `read_array` needs."""
        dtype = "string" if array.dtype.kind in "OT" else array.dtype.name
        description: Facts = {"dtype": dtype, "shape": list(array.shape)}
        description["chunk_rows"] = _chunk_rows(array)
        metadata = _array_metadata(description)
        self._write_metadata(path, metadata, keep_existing=False)
        with self._explained("write"):
            target = zarr.Array.from_dict(StorePath(self._writable(), path), metadata)
            # Zarr would compare every chunk with the fill value, and skip those that equal it.
            target.with_config({"write_empty_chunks": True})[...] = array
        return description

    def read_array(self, path: str, description: Facts) -> Array:
        """Read an array by our own description of it, so that no codec named in a store runs."""
        metadata = _array_metadata(description)
        with self._explained("read", passed=(MemoryError, *UNDECODABLE)):
            array = np.asarray(zarr.Array.from_dict(StorePath(self._store, path), metadata)[...])
        return array.astype(object) if array.dtype.kind == "T" else array

    def delete(self, path: str) -> None:
        with self._explained("delete from"), contextlib.suppress(FileNotFoundError):
            sync(self._writable().delete_dir(path))

    def _write_metadata(self, path: str, metadata: Facts, keep_existing: bool) -> None:
        content = cpu.Buffer.from_bytes(json.dumps(metadata).encode())
        store = self._writable()
        write = store.set_if_not_exists if keep_existing else store.set
        with self._explained("write"):
            sync(write(_metadata_key(path), content))

    def _writable(self) -> LocalStore | FsspecStore:
        # A writable local store creates its folder as soon as it is used, even to read.
        return self._store.with_read_only(False) if self._store.read_only else self._store

    @contextlib.contextmanager
    def _explained(
        self, verb: str, passed: tuple[type[Exception], ...] = (MemoryError,)
    ) -> Iterator[None]:
        try:
            yield
        except passed:
            raise
        except Exception as error:  # The libraries behind fsspec share no base class.
            # They also quote pieces of a URL, which `redacted` would not recognize.
            cause = type(error).__name__ if self._has_secrets else redacted(str(error))
            raise StoreError(f"Cannot {verb} {self.name}: {cause}") from None


def _metadata_key(path: str) -> str:
    return f"{path}/zarr.json".lstrip("/")


def _chunk_rows(array: Array) -> int:
    """Chunks of equal size, so that the last one is not mostly padding."""
    n_bytes = array.size * (32 if array.dtype.kind in "OT" else array.itemsize)
    return math.ceil(len(array) / (n_bytes // CHUNK_BYTES + 1))


def _array_metadata(description: Facts) -> Facts:
    dtype, shape = description["dtype"], description["shape"]
    text = dtype == "string"
    chunk_shape = [max(1, length) for length in (description["chunk_rows"], *shape[1:])]
    raw = {"name": "bytes", "configuration": {"endian": "little"}}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(shape),
        "data_type": dtype,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk_shape}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "fill_value": {"string": "", "bool": False}.get(dtype, 0),
        "codecs": [{"name": "vlen-utf8", "configuration": {}} if text else raw],
    }
