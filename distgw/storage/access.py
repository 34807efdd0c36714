"""Opening a finished store, and claiming a location for a job."""

import contextlib
import re
import time

from distgw.core.digest import digest_json
from distgw.core.errors import StoreError, option
from distgw.core.version import __version__
from distgw.storage.durable import FORMAT, DurableStore, is_intact, stamped
from distgw.storage.store import DamageError, Facts, Header, OccupiedError
from distgw.storage.tree import ZarrTree

SILENCE_SECONDS = 30
"""A job whose heartbeat is older than this is taken for dead."""


def open_store(url: str) -> tuple[DurableStore, Header]:
    """The finished store at `url`."""
    tree = ZarrTree(url)
    root = _read_root(tree)
    if root is None:
        raise StoreError(
            f"There is no distgw store at {tree.name}. Check the path; graph files are opened "
            "with read_graph."
        )
    if "run" not in root:
        raise StoreError(
            f"The store {tree.name} is unfinished: its job is still running, or was stopped. "
            "Run the same call again to resume it."
        )
    header = Header(root["plan"], root["summary"], root["rounds"])
    return DurableStore(url, root["run"], identity=root["seal"]), header


def is_store(url: str) -> bool:
    """Whether `url`, which may as well name a file or a glob, is a store of ours."""
    with contextlib.suppress(StoreError):
        return ZarrTree(url).document("") is not None
    return False


def claim(url: str, plan: Facts, overwrite: bool) -> tuple[DurableStore, Header | None]:
    """The store in which to carry out `plan`, with its header if that is done already.

    Each plan works in a folder of its own, which the commit makes current. So two jobs never write
    to one object, and what `overwrite` replaces stays whole until its successor is.
    """
    tree = ZarrTree(url)
    _refuse_foreign_files(tree)
    root = (tree.document("") if overwrite else _read_root(tree)) or {}
    if "run" in root and not overwrite:
        if digest_json(root["plan"]) == digest_json(plan):
            return open_store(url)
        raise OccupiedError(
            f"{tree.name} already holds a different result ({root['plan']['kind']}). Give another "
            f"{option('out')}, or {option('overwrite', True)} to replace it."
        )
    run = f"run-{digest_json([plan, __version__])[:16]}"
    repeating = root.get("run") == run
    tree.write_document("", {"format": FORMAT}, keep_existing=not repeating)
    if repeating or (overwrite and (tree.document(run) or {}).get("damaged")):
        tree.delete(run)
    # Each job announces itself before it looks for others, so two cannot both miss each other.
    tree.write_document(run, stamped({"state": "running", "kind": plan["kind"]}))
    others = [name for name in _runs(tree) if name != run]
    if any(map(is_alive, tree.documents(others))):
        tree.write_document(run, {"state": "refused", "heartbeat": 0})
        raise StoreError(
            f"A different job is writing to {tree.name}. Give another {option('out')}, or stop "
            f"that job and wait {SILENCE_SECONDS} seconds."
        )
    return DurableStore(url, run, identity=digest_json([url, run]), replaces=others), None


def read_status(url: str) -> Facts | None:
    """How the latest job on the store at `url` stands, if there was one."""
    tree = ZarrTree(url)
    statuses = [status for status in tree.documents(_runs(tree)) if status]
    if not statuses:
        return None
    latest = max(statuses, key=lambda status: status["heartbeat"])
    return latest | {"state": state_of(latest)}


def state_of(status: Facts) -> str:
    """The state that a job gave, or "dead" if it said that it was running and then fell silent."""
    return "dead" if status["state"] == "running" and not is_alive(status) else status["state"]


def is_alive(status: Facts | None) -> bool:
    """Whether the job that left this status is still at work."""
    if status is None or status.get("state") != "running":
        return False
    return bool(time.time() - status["heartbeat"] < SILENCE_SECONDS)


def _refuse_foreign_files(tree: ZarrTree) -> None:
    if tree.is_file():
        raise StoreError(
            f"{tree.name} is a file, and is never replaced. Give {option('out')} a new folder."
        )
    children = [name for name in tree.children() if not name.endswith(".partial")]
    if children and tree.document("") is None and not any(map(_is_run, children)):
        raise StoreError(
            f"{tree.name} holds files that are not a distgw store, and they are never replaced. "
            f"Give {option('out')} a new or empty folder."
        )


def _runs(tree: ZarrTree) -> list[str]:
    return list(filter(_is_run, tree.children()))


def _is_run(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"run-[0-9a-f]{16}", name) is not None


def _read_root(tree: ZarrTree) -> Facts | None:
    root = tree.document("")
    if root is None and not _runs(tree):
        return None
    root = root or tree.document("")  # A job may have begun just now.
    if root == {"format": FORMAT}:
        return root
    if root and root.get("format", FORMAT) != FORMAT:
        raise StoreError(
            f"{tree.name} has format {root.get('format')}, and this distgw reads format {FORMAT}. "
            "Upgrade distgw."
        )
    if not (root and is_intact(root) and _is_run(root.get("run"))):
        raise DamageError(
            f"The header zarr.json of {tree.name} is damaged. Restore the store from a copy, or "
            f"compute it again with {option('overwrite', True)}."
        )
    return root
