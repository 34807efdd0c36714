"""Opening the files that users name, and writing new ones."""

import contextlib
import platform
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from fsspec.compression import compr
from fsspec.utils import infer_compression
from isal import isal_zlib

from distgw.core.digest import digest_stream
from distgw.core.errors import DistgwError, InputError, option
from distgw.core.urls import is_web, redacted
from distgw.io import archives
from distgw.io.downloads import download
from distgw.io.patterns import matches
from distgw.storage.filesystem import locate, replacing

_UNREADABLE: tuple[Any, ...] = (OSError, EOFError, isal_zlib.error)
_READING_LIBRARIES = (
    "zlib",
    "_lzma",
    "zipfile",
    "tarfile",
    "backports",
    "compression",
    "_zstd",
    "aiohttp",
)


class Stamp(NamedTuple):
    """What a file system says of a file that changes when the content does."""

    size: int
    modified: object
    etag: str
    host: str
    inode: int | None

    def fits(self, later: "Stamp") -> bool:
        """Machines that mount one file system need not agree on its inode numbers."""
        return self[:3] == later[:3] and (self.host != later.host or self.inode == later.inode)


class File(NamedTuple):
    url: str
    size: int
    version: str = ""
    """A digest of the content, which identifies the file in a plan."""
    stamp: Stamp | None = None
    """How the file looked when it was found, to notice if it is replaced while it is read."""
    member: str | None = None
    """If the file is an archive, what is read of it."""

    @property
    def name(self) -> str:
        return redacted(self.url)

    @property
    def compression(self) -> str | None:
        return infer_compression(self._path)

    @property
    def is_seekable(self) -> bool:
        """Whether tasks can read ranges of it. Each would have to download a web address whole."""
        return not (self.compression or self.member or is_web(self.url))

    @property
    def suffix(self) -> str:
        """The ending that names the format, in front of any that names a compression."""
        path = PurePosixPath((self.member or self._path).lower())
        return PurePosixPath(path.stem if self.compression and not self.member else path).suffix

    @property
    def _path(self) -> str:
        return self.name if is_web(self.url) else self.url


def list_files(patterns: Sequence[str]) -> list[File]:
    """The files that paths, URLs, globs or folders name, each pattern's in sorted order, unread."""
    files = []
    for pattern in patterns:
        with explained(redacted(pattern), also=(ImportError, ValueError)):
            found = matches(pattern)
        if not found:
            raise _no_match(pattern)
        files += [
            File(url, info["size"] or 0, stamp=_stamp(info)) for url, info in sorted(found.items())
        ]
    return files


def find_files(patterns: Sequence[str]) -> list[File]:
    """As `list_files`, with each file identified by its content and ready to be opened."""
    files: list[File] = []
    for pattern in patterns:
        with explained(redacted(pattern)):
            found = [File(pattern, 0)] if is_web(pattern) else list_files([pattern])
            files += map(_identified, found)
    return files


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


@contextlib.contextmanager
def created(file: File, overwrite: bool) -> Iterator[IO[bytes]]:
    """A stream to a new file, compressed as its name says. It appears whole or not at all."""
    if archives.is_archive(file.name):
        raise InputError(f"{file.name} names an archive. To compress the file, end it in .gz.")
    with explained(file.name, also=(ImportError, ValueError), verb="write"):
        system, path = locate(file.url)
        if system.isdir(path):
            raise InputError(f"{file.name} is a folder, which is never replaced. Name a file.")
        if system.exists(path) and not overwrite:
            raise InputError(
                f"{file.name} exists. Give another name, or {option('overwrite', True)}."
            )
    with explained(file.name, verb="write"), tempfile.TemporaryDirectory() as folder:
        local = Path(folder, "upload") if "://" in file.url else Path(path)
        with (
            replacing(local, flush=overwrite) as raw,
            compr[file.compression](raw, mode="w") as stream,
        ):
            yield stream
        if "://" in file.url:
            system.put_file(str(local), path)


def _no_match(pattern: str) -> InputError:
    return InputError(
        f"No file matches {redacted(pattern)}. On a cluster, the workers look for it."
    )


def _identified(file: File) -> File:
    if is_web(file.url):
        try:
            content, path = download(file.url)
        except FileNotFoundError:
            raise _no_match(file.url) from None
        file = file._replace(size=path.stat().st_size)
    elif file.stamp and file.stamp.etag:  # An object store has worked out a digest already.
        content = f"{file.stamp.etag} {file.size}"
    else:
        with _stored(file, None) as stream:
            content = digest_stream(stream)
    file = file._replace(version=f"{content} {file.suffix} {file.compression}")
    if not archives.is_archive(file.name):
        return file
    with _stored(file, None) as stream:
        return file._replace(member=archives.graph_member(stream, file.name))


@contextlib.contextmanager
def _stored(file: File, compression: str | None) -> Iterator[Any]:
    changed = InputError(
        f"{file.name} changed while it was read. Read it again once it is complete."
    )
    url = file.url
    if is_web(url):
        wanted = file.version.partition(" ")[0]
        content, copy = download(url, wanted)
        if content != wanted:
            raise changed
        url = str(copy)
    system, path = locate(url)
    try:
        with system.open(path, "rb", compression=compression) as stream:
            yield stream
    finally:  # Also after an error, which the change would explain.
        if file.stamp and not file.stamp.fits(_stamp(system.info(path))):
            raise changed


def _stamp(info: Mapping[str, Any]) -> Stamp:
    etag = str(info.get("ETag") or info.get("etag") or "").strip('"')
    return Stamp(
        info["size"],
        info.get("mtime") if not etag else None,
        etag,
        platform.node(),
        info.get("ino"),
    )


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
        raise InputError(f"Cannot {verb} {name}: {redacted(str(error) or repr(error))}") from None
