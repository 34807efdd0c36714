"""A web address is downloaded once in each process that reads it."""

import tempfile
from pathlib import Path

import fsspec

from distgw.core.digest import digest_stream

STALL_SECONDS = 120
"""A download fails only when nothing has arrived for this long."""

MAX_KEPT = 16

_copies: dict[str, tempfile.TemporaryDirectory[str]] = {}
"""The latest downloads, by the digest of their content. Dropping one deletes it."""


def download(url: str, wanted: str | None = None) -> tuple[str, Path]:
    """The digest of what is at `url`, and a local copy. A copy of the `wanted` digest is reused."""
    if wanted not in _copies:
        folder = tempfile.TemporaryDirectory(prefix="distgw-")
        save(url, Path(folder.name, "content"))
        with Path(folder.name, "content").open("rb") as stream:
            wanted = digest_stream(stream)
        _copies.setdefault(wanted, folder)
        for stale in [*_copies][:-MAX_KEPT]:
            if stale != wanted:
                _copies.pop(stale, None)
    return wanted, Path(_copies[wanted].name, "content")


def save(url: str, path: Path) -> None:
    """Download to a file, in one request."""
    from aiohttp import ClientTimeout

    patience = ClientTimeout(total=None, sock_connect=STALL_SECONDS, sock_read=STALL_SECONDS)
    fsspec.filesystem("http", client_kwargs={"timeout": patience}).get_file(url, str(path))
