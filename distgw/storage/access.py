"""Opening a finished store, and claiming a location for a run."""

import contextlib
import time
from collections.abc import Collection
from typing import cast

from distgw.core.digest import digest_json
from distgw.core.errors import StoreError, option
from distgw.core.urls import is_web, lies_within, redacted
from distgw.storage.durable import (
    FORMAT,
    READABLE_FORMATS,
    SILENCE_SECONDS,
    DurableStore,
    is_alive,
    is_intact,
    is_run,
    run_name,
    same_plan,
    stamped,
    state_of,
    statuses,
)
from distgw.storage.store import DamageError, Dimensions, Facts, Header, OccupiedError, Status
from distgw.storage.tree import ZarrTree

POLL_SECONDS = 0.02


def open_store(url: str) -> tuple[DurableStore, Header]:
    """The finished store at `url`."""
    tree = ZarrTree(url)
    root = _read_root(tree)
    if root is not None:
        header = Header(root["plan"], root["summary"], root["rounds"])
        return DurableStore(url, root["run"], identity=root["seal"]), header
    if statuses(tree):
        raise StoreError(
            f"The store {tree.name} is unfinished: its call is still running, or was stopped. "
            "Run the same call again to resume it."
        )
    raise StoreError(
        f"There is no distgw store at {tree.name}. Check the path; graph files are opened with "
        "read_graph."
    )


def is_store(url: str) -> bool:
    """Whether `url`, which may as well name a file or a glob, is a store of ours."""
    if is_web(url) and ".zarr" not in url:  # A download may be generated anew for each request.
        return False
    with contextlib.suppress(StoreError):
        tree = ZarrTree(url)
        return tree.document("") is not None or bool(statuses(tree))
    return False


def claim(
    url: str, plan: Facts, overwrite: bool, dimensions: Dimensions, inputs: Collection[str]
) -> tuple[DurableStore, Header | None]:
    """The store in which to carry out `plan`, with its header if that is done already.

    Each run works in a folder of its own, which the commit makes current. So different plans never
    write to one object, and what `overwrite` replaces stays whole until its successor is.
    """
    tree = ZarrTree(url)
    if any(lies_within(url, source) for source in inputs):
        raise StoreError(f"{option('out')} names the store of an input. Give another location.")
    _refuse_foreign_files(tree)
    try:
        current = (_read_root(tree) or {}).get("run")
    except DamageError:
        if not overwrite:
            raise
        current = None
        tree.delete(run_name(plan, None))
    if current and not overwrite:
        return open_result_of(url, plan)
    run = run_name(plan, current)
    if overwrite and statuses(tree).get(run, {}).get("damaged"):
        tree.delete(run)
    is_resumed = run in tree.children()
    store = DurableStore(url, run, digest_json([url, run]), True, dimensions, current, is_resumed)
    try:
        _take_turn(tree, run, plan["kind"])
    except StoreError:
        # An identical call may have committed meanwhile, and cleared the folder under this write.
        if not store.is_superseded():
            raise
        return open_result_of(url, plan)
    if not overwrite and (root := _read_root(tree)) and not same_plan(run, root["run"]):
        tree.delete(run)  # Another plan was committed while this one waited.
        return open_result_of(url, plan)
    return store, None


def open_result_of(url: str, plan: Facts) -> tuple[DurableStore, Header]:
    """The finished store at `url`, which must hold the result of this very plan."""
    store, header = open_store(url)
    # Format 1 records neither the plan's name nor its revision, which was the first.
    unrecorded = {"plan": plan.get("plan"), "revision": 1}
    stored, plan = unrecorded | header.plan, unrecorded | plan
    names = [
        name
        for name in plan | stored
        if digest_json(plan.get(name)) != digest_json(stored.get(name))
    ]
    if not names:
        return store, header
    if "kind" in names or "plan" in names:
        difference = f"it is a {stored['kind']} from another method"
    elif "revision" in names:
        difference = "another release of distgw computed it, by a different method"
    else:
        difference = "; ".join(
            _difference(name, stored.get(name), plan.get(name)) for name in names
        )
    raise OccupiedError(
        f"{redacted(url)} already holds a different result: {difference}. It still opens. Give "
        f"another {option('out')}, or {option('overwrite', True)} to replace it."
    )


def read_status(url: str) -> Status | None:
    """How the latest run on the store at `url` stands, if there was one."""
    found = [status for status in statuses(ZarrTree(url)).values() if status]
    if not found:
        return None
    latest = max(found, key=lambda status: status["heartbeat"])
    return cast(Status, {**latest, "state": state_of(latest)})


def _take_turn(tree: ZarrTree, run: str, kind: str) -> None:
    """Announce the run, unless another plan is at work. Of two that start together, one goes on.

    Each announces itself before it looks for others, so two cannot miss each other. Where they
    meet, the later name withdraws, and the earlier one waits to see that.
    """

    def rivals() -> dict[str, Status]:
        found = statuses(tree).items()
        return {name: each for name, each in found if is_alive(each) and not same_plan(run, name)}

    own = statuses(tree).get(run, {})
    if is_alive(own) and own["state"] == "running":  # An identical call holds the store already.
        return
    tree.write_document(run, stamped({"state": "claiming", "kind": kind}))
    while others := rivals():
        if any(name < run or each["state"] == "running" for name, each in others.items()):
            tree.write_document(run, {"state": "failed", "heartbeat": 0})
            raise StoreError(
                f"A different call is writing to {tree.name}. Give another {option('out')}, or "
                f"stop that call and wait {SILENCE_SECONDS} seconds."
            )
        time.sleep(POLL_SECONDS)
    tree.write_document(run, stamped({"state": "running", "kind": kind}))


def _difference(name: str, stored: object, wanted: object) -> str:
    shown = f"{name} is {stored!r} there and {wanted!r} here"
    return shown if len(shown) < 70 else f"the data of {name} differ"


def _refuse_foreign_files(tree: ZarrTree) -> None:
    if tree.is_file():
        raise StoreError(
            f"{tree.name} is a file, and is never replaced. Give {option('out')} a new folder."
        )
    children = tree.children()
    if children and not any(map(is_run, children)) and tree.document("") is None:
        raise StoreError(
            f"{tree.name} holds files that are not a distgw store, and they are never replaced. "
            f"Give {option('out')} a new or empty folder."
        )


def _read_root(tree: ZarrTree) -> Facts | None:
    """The header of a finished store, or None if no run has been committed."""
    is_finished = any(each.get("state") == "finished" for each in statuses(tree).values())
    if not (is_finished or is_web(tree.name) or "zarr.json" in tree.children()):
        return None  # Asking for the header too early would teach NFS that there is none.
    root = tree.document("", expected=is_finished)
    if root == {"format": 1} or not (root or statuses(tree)):  # Format 1 unfinished, or not ours.
        return None
    if root and root.get("format", FORMAT) not in READABLE_FORMATS:
        raise StoreError(
            f"{tree.name} has format {root.get('format')}, and this distgw reads formats up to "
            f"{FORMAT}. Upgrade distgw."
        )
    if not (root and is_intact(root) and is_run(root.get("run"))):
        raise DamageError(
            f"The header zarr.json of {tree.name} is damaged. Restore the store from a copy, or "
            f"compute it again with {option('overwrite', True)}."
        )
    return root
