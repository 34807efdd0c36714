"""Paths and URLs as users give them."""

import os
import re
from pathlib import Path
from typing import TypeAlias

Location: TypeAlias = str | os.PathLike[str]


def absolute(location: Location) -> str:
    """A URL as it is, or a path made absolute, so that it means the same on every worker."""
    text = os.fspath(location).removeprefix("file://").removeprefix("local://")
    return text.rstrip("/") if "://" in text else str(Path(text).expanduser().resolve())


def redacted(text: str) -> str:
    """The text without the user, password and query of any URL in it."""
    # A password may hold slashes, as half of all AWS keys do. A port is no password.
    text = re.sub(r"(?<=://)([^/\s:]*:(?!:|\d+/)\S*|[^/\s]*)@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text)
