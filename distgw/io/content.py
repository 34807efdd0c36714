"""A file's content: whole, or as blocks of UTF-8 that end where lines do."""

import codecs
import contextlib
import io
import json
import re
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import IO

import pyarrow as pa
from dask.utils import format_bytes

from distgw.core.arrays import batches
from distgw.core.errors import InputError, LimitError, option
from distgw.core.urls import absolute
from distgw.io.files import File, explained, find_files, opened
from distgw.io.limits import check_line_length
from distgw.io.workbooks import WORKBOOK, sheet_as_text
from distgw.runtime import Location
from distgw.runtime.memory import process_limit

BLOCK_BYTES = 8 << 20
MEMORY_PER_BYTE = 8
"""What parsing takes at least, for each byte of a file that is read whole."""

_LINE_END = re.compile(rb"\n|\r(?=[^\n])")


def one_file(location: Location) -> File:
    files = find_files([absolute(location)])
    if len(files) > 1:
        raise InputError(f"One file is needed here, and {files[0].name} is one of {len(files)}.")
    return files[0]


def seekable(file: File) -> contextlib.AbstractContextManager[IO[bytes]]:
    return opened(file) if file.is_seekable else io.BytesIO(whole(file))


def whole(file: File) -> bytes:
    """All the file's bytes, for a format that cannot be read in pieces."""
    with opened(file) as stream:
        if not file.is_seekable:
            return _joined(file, iter(lambda: stream.read(BLOCK_BYTES), b""))
        check_fits(file, file.size)
        return stream.read()


def whole_text(file: File, encoding: str | None) -> bytes:
    """All the file's text in UTF-8, without a byte-order mark."""
    content = whole(file)
    encoding = encoding or json.detect_encoding(content[:4])
    if encoding == "utf-8" and content.isascii():
        return content
    with explained(file.name):
        return content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}").encode()


def check_fits(file: File, n_bytes: int) -> None:
    if n_bytes > (most := process_limit() // MEMORY_PER_BYTE):
        raise LimitError(
            f"{file.name} is read whole, and unpacks to over {format_bytes(most)}, the limit with "
            "this much memory. Save it as an edge list or as Parquet, which are read in pieces."
        )


def _joined(file: File, chunks: Iterator[bytes]) -> bytes:
    content = io.BytesIO()
    for chunk in chunks:
        content.write(chunk)
        check_fits(file, content.tell())
    return content.getvalue()


def _utf8_chunks(file: File, encoding: str, size: int) -> Generator[bytes, None, None]:
    if file.suffix == WORKBOOK:
        yield from sheet_as_text(file.name, whole(file), partial(check_fits, file))
        return
    with opened(file) as raw:
        stream = pa.transcoding_input_stream(pa.PythonFile(raw, "r"), encoding, "utf-8")
        yield from iter(lambda: stream.read(size), b"")


def check_encoding(encoding: str | None) -> None:
    try:
        "text".encode(encoding or "utf-8")  # Also refuses codecs that are not for text, as "hex".
    except (LookupError, ValueError):
        raise InputError(f"{option('encoding', encoding)} names no text encoding.") from None


def encoding_of(file: File, encoding: str | None) -> str:
    """The given encoding, else UTF-8 or what the file's byte-order mark says."""
    with opened(file) as stream:
        return codecs.lookup(encoding or json.detect_encoding(stream.read(4))).name


def text_blocks(file: File, encoding: str, size: int = 0) -> Generator[bytes, None, None]:
    """The whole file in UTF-8, in blocks that end where lines do."""
    with contextlib.closing(_utf8_chunks(file, encoding, size or BLOCK_BYTES)) as chunks:
        rest = b""
        for chunk in chunks:
            text = rest + chunk
            cut = (text.rfind(b"\n") + 1) or (text.rfind(b"\r", 0, -1) + 1)
            rest = text[cut:]
            check_line_length(file.name, len(rest))
            if cut:
                yield text[:cut]
        if rest:
            yield rest


def text_between(file: File, start: int, stop: int) -> bytes:
    """The lines of an uncompressed UTF-8 file that begin from byte `start` to before `stop`."""
    with opened(file) as stream:
        start, stop = _line_start(file, stream, start), _line_start(file, stream, stop)
        stream.seek(start)
        return stream.read(stop - start)


def byte_ranges(file: File, encoding: str) -> Sequence[range | None]:
    """The pieces in which a file can be parsed at once. None stands for all of it."""
    is_plain = file.is_seekable and file.suffix != WORKBOOK and encoding.startswith("utf-8")
    if is_plain and file.size > BLOCK_BYTES:
        return batches(file.size, BLOCK_BYTES)
    return [None]


def _line_start(file: File, stream: IO[bytes], place: int) -> int:
    window = 4096
    while 0 < place < file.size:
        stream.seek(place - 1)
        text = stream.read(window)
        if end := _LINE_END.search(text):
            return place - 1 + end.end()
        if len(text) < window:
            return file.size
        check_line_length(file.name, window)
        window *= 8
    return min(place, file.size)
