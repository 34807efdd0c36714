"""A tree of Zarr groups and arrays at a path or URL."""

import contextlib
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from distgw.core.arrays import Array, batches
from distgw.core.digest import digest_bytes
from distgw.core.errors import StoreError
from distgw.core.urls import redacted
from distgw.storage import chunks
from distgw.storage.chunks import ArrayInfo, Region
from distgw.storage.filesystem import PARTIAL, DiskFolder, RemoteFolder
from distgw.storage.store import Facts

CHUNKS_AT_ONCE = 4
"""How many requests an object store is sent together."""

REFRESH_SECONDS = (0, 0.1, 0.4, 1.5)
"""How long to wait, each time, for a network file system to show what another machine wrote."""

UNDECODABLE = (KeyError, TypeError, ValueError, IndexError)
"""What reading raises when the bytes arrive, and are not what they should be."""


class ZarrTree:
    """Groups carry our documents as their `distgw` attribute."""

    def __init__(self, url: str) -> None:
        self.name = redacted(url)
        self._has_secrets = self.name != url
        with self._explained("open"):
            self._folder = RemoteFolder(url) if "://" in url else DiskFolder(url)

    def is_file(self) -> bool:
        """Whether a plain file or object stands where the tree would be."""
        with self._explained("open"):
            return self._folder.is_file()

    def children(self, path: str = "") -> list[str]:
        with self._explained("list"):
            return [name for name in self._folder.children(path) if not name.endswith(PARTIAL)]

    def nbytes(self, path: str = "") -> int:
        with self._explained("list"):
            return sum(self._folder.sizes(path).values())

    def documents(self, paths: Sequence[str]) -> list[Facts | None]:
        """The document of each group, or None where there is no such group of ours."""
        return [*map(_document_in, self._read([*map(_metadata_key, paths)]))]

    def document(self, path: str, *, expected: bool = False) -> Facts | None:
        """One group's document. If it is `expected`, a stale view of its folder is refreshed."""
        return _document_in(self._read([_metadata_key(path)], expected)[0])

    def write_document(self, path: str, document: Mapping[str, Any]) -> None:
        group = {"zarr_format": 3, "node_type": "group", "attributes": {"distgw": document}}
        self._write({_metadata_key(path): json.dumps(group).encode()})

    def write_array(
        self, path: str, array: Array | pa.Array, dimensions: Sequence[str]
    ) -> ArrayInfo:
        """Store an array, and return the description that `read_chunks` needs."""
        info = chunks.info_of(array)
        info["chunks"], info["xxh3"] = chunks.chunk_shape(info), []
        files: dict[str, bytes | memoryview] = {}
        for _, key, _, where in chunks.chunks_in(info, chunks.region_of(info["shape"])):
            values = array[where[0] if isinstance(array, pa.Array) else where]
            content = files[f"{path}/{key}"] = chunks.encode(values, info)
            info["xxh3"].append(digest_bytes(content))
            if len(files) == CHUNKS_AT_ONCE:
                self._write(files)
                files = {}
        described = json.dumps(chunks.metadata(info, dimensions)).encode()
        self._write(files | {_metadata_key(path): described})
        return info

    def read_chunks(
        self, path: str, info: ArrayInfo, region: Region
    ) -> Iterator[tuple[Region, Array]]:
        """The values of a region, a chunk at a time, each with its place in the region."""
        wanted = list(chunks.chunks_in(info, region))
        at_once = CHUNKS_AT_ONCE if isinstance(self._folder, RemoteFolder) else 1
        for span in batches(len(wanted), at_once):
            some = wanted[span.start : span.stop]
            contents = self._read([f"{path}/{key}" for _, key, _, _ in some], expected=True)
            for (number, _, in_chunk, in_region), content in zip(some, contents, strict=True):
                if not content or (
                    "xxh3" in info and digest_bytes(content) != info["xxh3"][number]
                ):
                    raise ValueError("A chunk is missing, or fails its checksum.")
                yield in_region, chunks.decode(content, info)[in_chunk]

    def delete(self, path: str) -> None:
        with self._explained("delete from"):
            self._folder.delete(path)

    def flush(self, path: str) -> None:
        with self._explained("write"):
            self._folder.flush(path)

    def _read(self, paths: Sequence[str], expected: bool = False) -> list[bytes | None]:
        with self._explained("read"):
            found = self._folder.read(paths)
            for seconds in (
                REFRESH_SECONDS if expected and isinstance(self._folder, DiskFolder) else ()
            ):
                if None not in found:
                    break
                time.sleep(seconds)
                # NFS remembers that a name was absent until its folder is opened again.
                for folder in ("..", *reversed(PurePosixPath(paths[found.index(None)]).parents)):
                    with contextlib.suppress(PermissionError):
                        self._folder.children(str(folder))
                found = self._folder.read(paths)
            return found

    def _write(self, files: Mapping[str, bytes | memoryview]) -> None:
        with self._explained("write"):
            self._folder.write(files)

    @contextlib.contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # The libraries behind fsspec share no base class.
            # They also quote pieces of a URL, which `redacted` would not recognize.
            cause = type(error).__name__ if self._has_secrets else redacted(str(error))
            raise StoreError(f"Cannot {verb} {self.name}: {cause}") from None


def _metadata_key(path: str) -> str:
    return f"{path}/zarr.json".lstrip("/")


def _document_in(content: bytes | None) -> Facts | None:
    with contextlib.suppress(*UNDECODABLE):
        return json.loads(content or "")["attributes"]["distgw"]
    return None
