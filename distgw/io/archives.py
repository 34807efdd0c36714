"""The graph within an archive, as KONECT and Network Repository ship it beside its notes."""

import contextlib
import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from distgw.core.errors import InputError, name_some

_ARCHIVE = re.compile(r".*\.(zip|tgz|tar(\.\w+)?)", re.IGNORECASE)
_NOTES = re.compile(r"(\.|readme|licen[cs]e|meta\.|ent\.).*", re.IGNORECASE)
_GRAPH = re.compile(r"out\..*|.*\.(mtx|edges|gml|graphml|net|gt)", re.IGNORECASE)


def is_archive(name: str) -> bool:
    return _ARCHIVE.fullmatch(name) is not None


def graph_member(stream: IO[bytes], name: str) -> str:
    """The name of the one file in the archive that can be the graph."""
    if name.lower().endswith(".zip"):
        members = [each.filename for each in zipfile.ZipFile(stream).filelist if not each.is_dir()]
    else:
        with tarfile.open(fileobj=stream) as archive:
            members = [each.name for each in archive if each.isfile()]
    members = [each for each in members if not _NOTES.fullmatch(PurePosixPath(each).name)]
    graphs = [each for each in members if _GRAPH.fullmatch(PurePosixPath(each).name)] or members
    if len(graphs) != 1:
        raise InputError(
            f"{name} holds {len(graphs)} files that may be the graph ({name_some(graphs)}). "
            "Unpack it, and name those to read."
        )
    return graphs[0]


@contextlib.contextmanager
def member_of(stream: IO[bytes], name: str, member: str) -> Iterator[IO[bytes]]:
    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(stream).open(member) as content:
            yield content
        return
    with tarfile.open(fileobj=stream) as archive:
        entry = next(each for each in archive if each.name == member and each.isfile())
        yield archive.extractfile(entry)  # type: ignore[misc]
