"""Files at literal paths, on a disk or behind fsspec.

fsspec splits a path at `::`, and its `cat`, `rm` and `mv` take `[`, `*` and `?` for a pattern.
Nothing here does either.
"""

import contextlib
import os
import re
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

import fsspec
from fsspec import AbstractFileSystem

from distgw.core.urls import is_web

PARTIAL = ".partial"
"""The ending of a file that is still being written."""

_CHAINED = re.compile(r"^\w+::|::\w+://")
_HIDDEN_COLONS = "\ue000"


def locate(url: str) -> tuple[AbstractFileSystem, str]:
    """The file system and the path of a URL. A `::` chains only where a protocol stands by it."""
    if "://" not in url:
        return fsspec.filesystem("file"), url
    if _CHAINED.search(url):
        return fsspec.url_to_fs(url, use_listings_cache=False)
    system, path = fsspec.url_to_fs(url.replace("::", _HIDDEN_COLONS), use_listings_cache=False)
    return system, path.replace(_HIDDEN_COLONS, "::")


class Folder(ABC):
    """Whole files below one location, by their relative paths."""

    @abstractmethod
    def is_file(self) -> bool:
        """Whether a plain file or object stands where the folder would be."""

    @abstractmethod
    def children(self, path: str) -> list[str]:
        """The names in a folder, or none if it does not exist."""

    @abstractmethod
    def sizes(self, path: str) -> dict[str, int]:
        """The size of every file below a folder."""

    @abstractmethod
    def read(self, paths: Sequence[str]) -> list[bytes | None]:
        """The content of each file, or None where there is none."""

    @abstractmethod
    def write(self, files: Mapping[str, bytes | memoryview]) -> None:
        """Write files, each of which appears whole or not at all."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """Delete a folder with all that is in it."""

    @abstractmethod
    def flush(self, path: str) -> None:
        """Make a file or a whole folder survive a power cut."""


class DiskFolder(Folder):
    def __init__(self, url: str) -> None:
        self.root = Path(url)

    def is_file(self) -> bool:
        return self.root.is_file()

    def children(self, path: str) -> list[str]:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return [child.name for child in (self.root / path).iterdir()]
        return []

    def sizes(self, path: str) -> dict[str, int]:
        return {str(f): f.stat().st_size for f in (self.root / path).rglob("*") if f.is_file()}

    def read(self, paths: Sequence[str]) -> list[bytes | None]:
        def content(path: str) -> bytes | None:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
                return (self.root / path).read_bytes()
            return None

        return [*map(content, paths)]

    def write(self, files: Mapping[str, bytes | memoryview]) -> None:
        for path, content in files.items():
            target = self.root / path
            target.parent.mkdir(parents=True, exist_ok=True)
            # A header replaces an older one, so it must be on the disk before it takes the name.
            with replacing(target, flush=target.parent == self.root) as stream:
                stream.write(content)

    def delete(self, path: str) -> None:
        # An identical run may be deleting or writing here too. A later commit deletes the rest.
        shutil.rmtree(self.root / path, ignore_errors=True)

    def flush(self, path: str) -> None:
        target = self.root / path
        above = [each for each in target.parents if each.is_relative_to(self.root.parent)]
        with ThreadPoolExecutor(16) as pool:  # A journal commits concurrent requests together.
            list(pool.map(_fsync, [*target.rglob("*"), target, *above]))


class RemoteFolder(Folder):
    def __init__(self, url: str) -> None:
        self.system, self.root = locate(url)

    def is_file(self) -> bool:
        return bool(self.system.isfile(self.root))

    def children(self, path: str) -> list[str]:
        folder = self._full(path)
        if is_web(folder):  # A web server lists nothing.
            return []
        with contextlib.suppress(FileNotFoundError):
            # A console's "Create folder" leaves an empty object that is named as the folder is.
            names = (name.rstrip("/") for name in self.system.ls(folder, detail=False))
            return [name.rpartition("/")[2] for name in names if name != folder]
        return []

    def sizes(self, path: str) -> dict[str, int]:
        found = self.system.find(self._full(path), detail=True)
        return {name: info["size"] for name, info in found.items()}

    def read(self, paths: Sequence[str]) -> list[bytes | None]:
        # With a start, s3fs does not first ask for each object's size.
        found = self.system.cat_ranges([*map(self._full, paths)], 0, [None] * len(paths))
        for each in found:
            if isinstance(each, Exception) and not isinstance(each, FileNotFoundError):
                raise each
        return [None if isinstance(each, Exception) else each for each in found]

    def write(self, files: Mapping[str, bytes | memoryview]) -> None:
        self.system.pipe({self._full(path): bytes(content) for path, content in files.items()})

    def delete(self, path: str) -> None:
        def remove(name: str) -> None:
            with contextlib.suppress(FileNotFoundError):
                self.system.rm_file(name)

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(remove, self.sizes(path)))

    def flush(self, path: str) -> None:
        """An object store answers a write only once it is durable."""

    def _full(self, path: str) -> str:
        return f"{self.root}/{path}".rstrip("/")


@contextlib.contextmanager
def replacing(target: Path, *, flush: bool) -> Iterator[IO[bytes]]:
    """A stream to a hidden file, which takes the target's name once it is complete."""
    partial = target.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as stream:
            yield stream
        if flush:
            _fsync(partial)
        partial.replace(target)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def _fsync(path: Path) -> None:
    """Windows cannot open a folder, some file systems cannot flush one, and files may vanish."""
    try:
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        if path.is_file():
            raise
