"""Finding files, and opening them."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

import fsspec
from fsspec.utils import infer_compression
from isal import isal_zlib

from distgw.core.digest import digest_json
from distgw.core.errors import DistgwError, InputError, option
from distgw.core.urls import redacted
from distgw.io import archives

_UNREADABLE: tuple[Any, ...] = (OSError, EOFError, isal_zlib.error)
_READING_LIBRARIES = ("zlib", "_lzma", "zipfile", "tarfile", "zstd", "zstandard", "aiohttp")


class File(NamedTuple):
    url: str
    size: int
    version: str
    """Changes when the file does, and gives away nothing of its URL."""
    member: str | None = None
    """If the file is an archive, what is read of it."""

    @property
    def name(self) -> str:
        return redacted(self.url)

    @property
    def compression(self) -> str | None:
        return infer_compression(self.name)

    @property
    def is_seekable(self) -> bool:
        """Web servers need not serve ranges of bytes."""
        return not (self.compression or self.member or is_web(self.url))

    @property
    def suffix(self) -> str:
        """The ending that names the format, in front of any that names a compression."""
        path = PurePosixPath((self.member or self.name).lower())
        return PurePosixPath(path.stem if self.compression and not self.member else path).suffix


def find_files(patterns: Sequence[str]) -> list[File]:
    """The files that paths, URLs, globs or folders name, each pattern's in sorted order."""
    return [file for pattern in patterns for file in _matches(pattern)]


def _matches(pattern: str) -> list[File]:
    with explained(redacted(pattern), also=(ImportError, ValueError)):
        system, path = fsspec.url_to_fs(pattern, use_listings_cache=False)
        if system.isfile(path):
            found = {pattern: system.info(path)}
        else:
            glob = f"{path}/[!._]*" if system.isdir(path) else path
            listing = system.glob(glob, detail=True)
            address = system.unstrip_protocol if "://" in pattern else str
            found = {
                address(name): info for name, info in listing.items() if info["type"] == "file"
            }
    if not found:
        raise InputError(
            f"No file matches {redacted(pattern)}. On a cluster, the workers look for it."
        )
    return [_file(url, info) for url, info in sorted(found.items())]


def _file(url: str, info: dict[str, Any]) -> File:
    file = File(url, info["size"] or 0, _version(url, info))
    if not archives.is_archive(file.name):
        return file
    with explained(file.name), _stored(file, None) as stream:
        return file._replace(member=archives.graph_member(stream, file.name))


def _version(url: str, info: dict[str, Any]) -> str:
    marks = ("size", "mtime", "ETag", "LastModified", "Last-Modified", "updated", "created")
    return digest_json([redacted(url), *(str(info.get(mark)) for mark in marks)])


@contextlib.contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed."""
    with explained(file.name), contextlib.ExitStack() as stack:
        stream = stack.enter_context(_stored(file, None if file.member else file.compression))
        if file.member:
            stream = stack.enter_context(archives.member_of(stream, file.name, file.member))
        try:
            yield stream
        except EOFError:
            raise InputError(
                f"{file.name} is cut short: it ends in mid-stream, at byte {file.size:,}. "
                "Fetch it again."
            ) from None


def _stored(file: File, compression: str | None) -> Any:
    system, path = fsspec.url_to_fs(file.url)
    if not is_web(file.url):
        return system.open(path, "rb", compression=compression)
    if archives.is_archive(file.name):
        return io.BytesIO(system.cat_file(path))
    return system.open(path, "rb", compression=compression, block_size=0)


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


@contextlib.contextmanager
def explained(
    name: str, also: tuple[type[Exception], ...] = (), verb: str = "read"
) -> Iterator[None]:
    """Turn what goes wrong with a file into errors that name it."""
    try:
        yield
    except DistgwError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"Cannot decode {name}: {error}. Name its encoding with {option('encoding')}."
        ) from None
    except Exception as error:
        # By name, since these libraries are loaded only for the files that need them.
        library = type(error).__module__.partition(".")[0]
        if not isinstance(error, _UNREADABLE + also) and library not in _READING_LIBRARIES:
            raise
        raise InputError(f"Cannot {verb} {name}: {redacted(str(error))}") from None
