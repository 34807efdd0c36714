"""The files that a path, folder or glob names. Whatever exists is taken literally."""

import glob
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

from fsspec import AbstractFileSystem

from distgw.core.errors import InputError
from distgw.core.urls import redacted
from distgw.storage.access import is_store
from distgw.storage.filesystem import locate

Listing: TypeAlias = dict[str, dict[str, Any]]
"""What a file system says of each path."""


def matches(pattern: str) -> Listing:
    """The files by their URLs. A link counts as what it leads to."""
    system, path = locate(pattern)
    if system.isfile(path):
        return {pattern: system.info(path)}
    found = _in_folder(system, path) if system.isdir(path) else _globbed(system, path)
    address = system.unstrip_protocol if "://" in pattern else str
    return {address(name): info for name, info in found.items()}


def _in_folder(system: AbstractFileSystem, folder: str) -> Listing:
    """All files but hidden ones and markers such as _SUCCESS, also from subfolders."""
    listing = _listing(system, folder)
    shown = {path: info for path, info in listing.items() if _name(path)[0] not in "._"}
    files = {path: info for path, info in shown.items() if info["type"] == "file"}
    has_files = bool(files)
    for path in shown.keys() - files.keys():
        below = {} if is_store(system.unstrip_protocol(path)) else _in_folder(system, path)
        if below and has_files and "=" not in _name(path):  # As in year=2024, a part of the table.
            raise InputError(
                f"The folder {redacted(folder)} holds files and also the subfolder {_name(path)}. "
                "End the path in /* to read only those files, or in /** to read all."
            )
        files |= below
    return files


def _globbed(system: AbstractFileSystem, pattern: str) -> Listing:
    folder, parts = pattern, list[str]()
    while "/" in folder and not system.isdir(folder):
        folder, _, part = folder.rpartition("/")
        parts.insert(0, part)
    return _matching(system, folder or "/", parts) if any(map(glob.has_magic, parts)) else {}


def _matching(system: AbstractFileSystem, folder: str, parts: Sequence[str]) -> Listing:
    part, *rest = parts
    listing = _listing(system, folder)
    literal = [path for path in listing if _name(path) == part]
    found = _matching(system, folder, rest) if part == "**" and rest else {}
    for path in literal or [path for path in listing if fnmatchcase(_name(path), part)]:
        if listing[path]["type"] == "file":
            found |= {} if rest else {path: listing[path]}
        elif deeper := parts if part == "**" else rest:
            found |= _matching(system, path, deeper)
    return found


def _listing(system: AbstractFileSystem, folder: str) -> Listing:
    entries = {info["name"].rstrip("/"): info for info in system.ls(folder, detail=True)}
    entries.pop(folder.rstrip("/"), None)  # The marker of a folder in an object store.
    return {
        path: system.info(path) if info.get("islink") else info for path, info in entries.items()
    }


def _name(path: str) -> str:
    return path.rpartition("/")[2]
