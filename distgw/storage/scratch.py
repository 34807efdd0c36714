"""The folder in which a cluster keeps results that were given no location."""

import re
import time
from collections.abc import Iterable
from typing import Any, TypedDict

from distgw.core.digest import digest_json
from distgw.storage.durable import is_alive, stamped, statuses
from distgw.storage.store import Facts
from distgw.storage.tree import ZarrTree

HANDOVER_SECONDS = 10

_USED = "_used"


class ScratchEntry(TypedDict):
    store: str
    bytes: int
    idle_hours: float
    in_use: bool


def scratch_name(identity: Facts) -> str:
    return f"{identity['kind'].lower()}-{digest_json(identity)}.zarr"


def is_scratch_store(url: str) -> bool:
    return re.search(r"(^|/)\w+-[0-9a-f]{32}\.zarr$", url) is not None


def mark_used(urls: Iterable[str]) -> None:
    """Record that a run is reading these stores."""
    for tree in map(ZarrTree, urls):
        if tree.children():
            tree.write_document(_USED, stamped({"state": "running"}))


def survey_scratch(folder: str, clear_after: float | None) -> list[ScratchEntry]:
    """Describe each store in the folder, and delete those that were idle for so many hours."""
    top, entries = ZarrTree(folder), list[ScratchEntry]()
    for name in sorted(filter(is_scratch_store, top.children())):
        tree = ZarrTree(f"{folder}/{name}")
        signs: list[Any] = [*statuses(tree).values(), tree.document(_USED) or {}]
        idle = (time.time() - max(each.get("heartbeat", 0) for each in signs)) / 3600
        # A result that was just finished is about to be read by the plan that asked for it.
        in_use = any(map(is_alive, signs)) or idle * 3600 < HANDOVER_SECONDS
        entries.append(
            {"store": name, "bytes": tree.nbytes(), "idle_hours": idle, "in_use": in_use}
        )
        if clear_after is not None and not in_use and idle >= clear_after:
            top.delete(name)
    return entries
