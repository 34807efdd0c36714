"""Paths and URLs as users give them."""

import os
import re
from pathlib import Path, PurePath
from typing import TypeAlias, cast

Location: TypeAlias = str | os.PathLike[str]


def absolute(location: Location) -> str:
    """A URL or an absolute path as it is, for it names the workers' own storage.

    A relative path is made absolute here, so that it means the same on every worker.
    """
    is_rooted = isinstance(location, PurePath) and location.root and not location.drive
    text = cast(PurePath, location).as_posix() if is_rooted else os.fspath(location)
    text = text.removeprefix("file://").removeprefix("local://")
    if "://" in text or text.startswith("/"):
        return text.rstrip("/") or "/"
    return str(Path(text).expanduser().resolve())


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def lies_within(url: str, folder: str) -> bool:
    """Whether `url` is that folder or below it. Links are followed, so call it where they are."""
    inner, outer = (
        each if "://" in each else Path(each).resolve().as_posix() for each in (url, folder)
    )
    return f"{inner}/".startswith(f"{outer}/")


def redacted(text: str) -> str:
    """The text without the user, password and query of any URL in it."""
    # A password may hold slashes, as half of all AWS keys do. A port is no password.
    text = re.sub(r"(?<=://)([^/\s:]*:(?!:|\d+/)\S*|[^/\s]*)@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text)
