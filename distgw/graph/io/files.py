"""Finding files, and reading them as blocks of UTF-8."""

import codecs
import contextlib
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Generator, Iterator, Sequence
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

import fsspec
import pyarrow as pa
from fsspec.utils import infer_compression
from isal import isal_zlib

from distgw.core.digest import digest_json
from distgw.core.errors import InputError, LimitError
from distgw.core.urls import redacted

BLOCK_BYTES = 8 << 20
LONGEST_LINE = 64 << 20

_LINE_END = re.compile(rb"\n|\r(?=[^\n])")
_UNREADABLE: tuple[Any, ...] = (
    OSError,
    EOFError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


class File(NamedTuple):
    url: str
    size: int
    version: str
    """Changes when the file does, and gives away nothing of its URL."""

    @property
    def name(self) -> str:
        return redacted(self.url)

    @property
    def compression(self) -> str | None:
        return infer_compression(self.name)

    @property
    def suffix(self) -> str:
        """The ending that names the format, in front of any that names a compression."""
        path = PurePosixPath(self.name.lower())
        return (path.with_suffix("") if self.compression else path).suffix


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
    return [
        File(url, info["size"] or 0, _version(url, info)) for url, info in sorted(found.items())
    ]


def _version(url: str, info: dict[str, Any]) -> str:
    marks = ("size", "mtime", "ETag", "LastModified", "Last-Modified", "updated", "created")
    return digest_json([redacted(url), *(str(info.get(mark)) for mark in marks)])


@contextlib.contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed."""
    system, path = fsspec.url_to_fs(file.url)
    with explained(file.name), system.open(path, "rb", compression=file.compression) as stream:
        yield stream


def encoding_of(file: File, encoding: str | None) -> str:
    """The given encoding, else UTF-8 or what the file's byte-order mark says."""
    with opened(file) as stream, explained(file.name, also=(LookupError,)):
        return codecs.lookup(encoding or json.detect_encoding(stream.read(4))).name


def text_blocks(file: File, encoding: str, size: int = BLOCK_BYTES) -> Generator[bytes, None, None]:
    """The whole file in UTF-8, in blocks that end where lines do."""
    with opened(file) as raw:
        stream = pa.transcoding_input_stream(pa.PythonFile(raw, "r"), encoding, "utf-8")
        rest = b""
        while chunk := stream.read(size):
            text = rest + chunk
            cut = (text.rfind(b"\n") + 1) or (text.rfind(b"\r", 0, -1) + 1)
            rest = text[cut:]
            check_line_length(file, len(rest))
            if cut:
                yield text[:cut]
        if rest:
            yield rest


def text_between(file: File, start: int, stop: int) -> bytes:
    """The lines of an uncompressed UTF-8 file that begin from byte `start` to before `stop`."""
    with opened(file) as stream:
        start, stop = _line_start(file, stream, start), _line_start(file, stream, stop)
        stream.seek(start)
        text = stream.read(stop - start)
    return text if start else text.removeprefix(codecs.BOM_UTF8)


def check_line_length(file: File, length: int) -> None:
    if length > LONGEST_LINE:
        raise LimitError(
            f"{file.name} has a line of over {LONGEST_LINE >> 20} MiB, which is the limit. "
            "Check that it is a text file, and that every quote in it is closed."
        )


def _line_start(file: File, stream: IO[bytes], place: int) -> int:
    window = 4096
    while 0 < place < file.size:
        stream.seek(place - 1)
        text = stream.read(window)
        if end := _LINE_END.search(text):
            return place - 1 + end.end()
        if len(text) < window:
            return file.size
        check_line_length(file, window)
        window *= 8
    return min(place, file.size)


@contextlib.contextmanager
def explained(name: str, also: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"Cannot decode {name}: {error}. Name its encoding with encoding=."
        ) from None
    except EOFError:
        raise InputError(f"{name} is cut short: it ends in mid-stream. Fetch it again.") from None
    except _UNREADABLE + also as error:
        raise InputError(f"Cannot read {name}: {redacted(str(error))}") from None
