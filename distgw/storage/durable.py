"""The store behind `out=`. docs/stores.md describes its layout."""

import functools
import itertools
import math
import re
import time
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa

from distgw.core.arrays import Array, frozen
from distgw.core.digest import digest_array, digest_json
from distgw.core.errors import StoreError, option
from distgw.core.version import __version__
from distgw.storage.chunks import ArrayInfo, numpy_dtype, region_of
from distgw.storage.store import (
    DamageError,
    Dimensions,
    Facts,
    Header,
    Part,
    Status,
    Store,
    as_stored,
    axis_names,
    is_array,
    items_of,
)
from distgw.storage.tree import UNDECODABLE, ZarrTree

T = TypeVar("T")

FORMAT = 2
READABLE_FORMATS = (1, FORMAT)

SILENCE_SECONDS = 30
"""A run whose heartbeat is older than this is taken for dead."""

_SENDER, _numbers = uuid.uuid4().hex, itertools.count()


@dataclass(eq=False)
class DurableStore(Store):
    """One run's folder within a Zarr store."""

    url: str = field()
    run: str = field()
    identity: str = field()
    claimed: bool = False
    """Whether the run is being written. The remaining fields matter only then."""
    dimensions: Dimensions = field(default_factory=dict)
    replaces: str | None = None
    """The run that was current when this one began."""
    is_resumed: bool = False

    def __post_init__(self) -> None:
        self._receipts: dict[str, Facts] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return DurableStore, tuple(getattr(self, each.name) for each in fields(self))

    @functools.cached_property
    def tree(self) -> ZarrTree:
        return ZarrTree(self.url)

    def write(self, round_name: str, index: int, part: Part) -> Facts:
        self.check_visible()
        path = f"{self.run}/{round_name}/{index}"
        arrays, facts = {}, {}
        for name, value in items_of(part):
            if is_array(value):
                axes = self._axes(round_name, name, getattr(value, "ndim", 1))
                arrays[name] = self.tree.write_array(f"{path}/{name}", value, axes)
            else:
                facts[name] = value
        if index == 0:
            self.tree.write_document(f"{self.run}/{round_name}", {})
        receipt = sealed({"arrays": arrays, "facts": facts})
        self.tree.write_document(path, receipt)
        return receipt["facts"]

    def read(self, round_name: str, index: int, name: str, *spans: slice) -> Array:
        def load(path: str, info: Any) -> Array:
            is_old = "chunk_rows" in info  # Format 1 has one checksum for the whole array.
            region = region_of(info["shape"], *(() if is_old else spans))
            array = np.empty([span.stop - span.start for span in region], numpy_dtype(info))
            for place, values in self.tree.read_chunks(path, migrated(info), region):
                array[place] = values
            if is_old and digest_array(array) != info["xxh3"]:
                raise ValueError("The array fails its checksum.")
            return frozen(array[spans] if is_old else array)

        return self._loaded(round_name, index, name, load)

    def read_text(self, round_name: str, index: int, name: str) -> pa.Array:
        def load(path: str, info: Any) -> pa.Array:
            if "chunk_rows" in info:
                return pa.array(self.read(round_name, index, name), pa.large_string())
            found = self.tree.read_chunks(path, info, region_of(info["shape"]))
            pieces = [pa.array(values, pa.large_string()) for _, values in found]
            return pa.chunked_array(pieces, pa.large_string()).combine_chunks()

        return self._loaded(round_name, index, name, load)

    def describe(self, round_name: str, count: int) -> list[dict[str, ArrayInfo]]:
        receipts = (self._receipt(round_name, index) for index in range(count))
        return [{k: migrated(info) for k, info in each["arrays"].items()} for each in receipts]

    def facts(self, round_name: str, count: int) -> list[Facts | None]:
        # Listing comes first, because NFS would remember each receipt that was asked for too soon.
        folder = f"{self.run}/{round_name}"
        begun = self.tree.children(folder) if round_name in self.tree.children(self.run) else []
        indices = [index for index in map(int, filter(str.isdigit, begun)) if index < count]
        receipts = self.tree.documents([f"{folder}/{index}" for index in indices])
        found = {
            i: r["facts"] for i, r in zip(indices, receipts, strict=True) if r and is_intact(r)
        }
        return [found.get(index) for index in range(count)]

    def release(self, round_name: str) -> None:
        folder = f"{self.run}/{round_name}"
        for part in filter(str.isdigit, self.tree.children(folder)):
            for name in set(self.tree.children(f"{folder}/{part}")) - {"zarr.json"}:
                self.tree.delete(f"{folder}/{part}/{name}")

    def commit(self, header: Header) -> None:
        """The arrays are flushed before the header, and the header before the old run goes."""
        if not self.is_superseded():
            self.check_visible()
            if self.is_resumed:  # A power cut may have kept a receipt, and lost its arrays.
                for name, count in header.rounds.items():
                    self._verify(name, count)
            self.tree.flush(self.run)
            self.tree.write_document(
                "", sealed({"format": FORMAT, "run": self.run, **vars(header)})
            )
        self.tree.flush("zarr.json")  # Whichever of several identical runs wrote it.
        current = self._current_run()
        for name in set(self.tree.children(self.run)) - {"zarr.json", *header.rounds}:
            self.tree.delete(f"{self.run}/{name}")
        for run, status in statuses(self.tree).items():
            if (
                current
                and run != current
                and (run in (self.run, self.replaces) or not is_alive(status))
            ):
                self.tree.delete(run)

    def report(self, status: Status) -> None:
        # A late heartbeat must neither revive a run that was replaced nor undo a later status.
        if not is_outdated(status, self.check_visible()):
            self.tree.write_document(self.run, stamped(status))

    def is_superseded(self) -> bool:
        """Whether an identical run has been committed since this one began."""
        current = self._current_run()
        return current != self.replaces and same_plan(self.run, current)

    def check_visible(self) -> Facts:
        """The run's status. Refuses a run whose folder is not there."""
        if (status := self.tree.document(self.run, expected=True)) is None:
            raise StoreError(
                f"The store {self.tree.name} cannot be seen from here. Either it was deleted or "
                "replaced while in use, or the workers do not share this storage: use a folder "
                "that all of them mount, or an object store."
            )
        return status

    def _axes(self, round_name: str, name: str, ndim: int) -> tuple[str, ...]:
        axes = axis_names(self.dimensions, round_name, name, ndim)[-ndim:]
        return (f"{axes[0]}_offset",) if name.endswith("offsets") else axes

    def _current_run(self) -> str | None:
        root = self.tree.document("") if "zarr.json" in self.tree.children() else None
        return root.get("run") if root and is_intact(root) else None

    def _receipt(self, round_name: str, index: int) -> Facts:
        path = f"{self.run}/{round_name}/{index}"
        if path not in self._receipts:
            receipt = self.tree.document(path, expected=True)
            if receipt is None or not is_intact(receipt):
                raise self._damage(path)
            self._receipts[path] = receipt
        return self._receipts[path]

    def _loaded(self, round_name: str, index: int, name: str, load: Callable[[str, Any], T]) -> T:
        path = f"{self.run}/{round_name}/{index}/{name}"
        try:
            return load(path, self._receipt(round_name, index)["arrays"][name])
        except (DamageError, *UNDECODABLE):
            current = self._current_run()
            if self.claimed or current == self.run or not same_plan(self.run, current):
                self.check_visible()
                raise self._damage(path) from None
        self.run = str(current)  # An identical call has replaced this run with the same arrays.
        return self._loaded(round_name, index, name, load)

    def _verify(self, round_name: str, count: int) -> None:
        def load(path: str, info: Any) -> None:
            deque(self.tree.read_chunks(path, info, region_of(info["shape"])), maxlen=0)

        for index, arrays in enumerate(self.describe(round_name, count)):
            for name in arrays:
                self._loaded(round_name, index, name, load)

    def _damage(self, path: str) -> DamageError:
        return DamageError(
            f"The array {path} in {self.tree.name} is missing or damaged. Restore the store from "
            f"a copy, or compute it again with {option('overwrite', True)}."
        )


def migrated(info: Any) -> ArrayInfo:
    """A receipt's description of an array, from either format, in the terms of today's."""
    if "chunk_rows" not in info:
        return info
    chunks = [max(length, 1) for length in (info["chunk_rows"], *info["shape"][1:])]
    n_bytes = math.prod(info["shape"]) * numpy_dtype(info).itemsize
    return {"dtype": info["dtype"], "shape": info["shape"], "nbytes": n_bytes, "chunks": chunks}


def run_name(plan: Facts, replaces: str | None) -> str:
    """The folder of a plan's run. Repeating the current plan counts up in its last four digits."""
    first = f"run-{digest_json([plan, __version__])[:12]}0000"
    if replaces and same_plan(first, replaces):
        return f"{first[:-4]}{(int(replaces[-4:], 16) + 1) % 0x10000:04x}"
    return first


def same_plan(run: str, other: str | None) -> bool:
    return is_run(other) and run[:-4] == str(other)[:-4]


def is_run(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"run-[0-9a-f]{16}", name) is not None


def statuses(tree: ZarrTree) -> dict[str, Status]:
    """The status of each run in a store. It is empty for one that has not written any yet."""
    runs = list(filter(is_run, tree.children()))
    return {
        run: cast(Status, found or {})
        for run, found in zip(runs, tree.documents(runs), strict=True)
    }


def is_alive(status: Mapping[str, Any]) -> bool:
    """Whether the run or job that left this status is still at work."""
    is_begun = status.get("state") in ("claiming", "running")
    return is_begun and bool(time.time() - status["heartbeat"] < SILENCE_SECONDS)


def state_of(status: Mapping[str, Any]) -> str:
    """The state that was reported, or "dead" if that was "running" and silence followed."""
    if status["state"] in ("claiming", "running"):
        return "running" if is_alive(status) else "dead"
    return str(status["state"])


def sealed(document: Facts) -> Facts:
    document = as_stored(document)
    return document | {"seal": digest_json(document)}


def stamped(status: Mapping[str, Any]) -> Facts:
    return {**status, "heartbeat": time.time()}


def numbered(status: Mapping[str, Any]) -> Facts:
    """A status with its place among those that this process sends."""
    return {**status, "sender": _SENDER, "number": next(_numbers)}


def is_outdated(status: Mapping[str, Any], stored: Mapping[str, Any]) -> bool:
    """Whether a later status has overtaken this one, as on a worker that was frozen."""
    is_same_sender = "sender" in stored and stored["sender"] == status.get("sender")
    return is_same_sender and stored["number"] > status["number"]


def is_intact(document: Facts) -> bool:
    content = {key: value for key, value in document.items() if key != "seal"}
    return document.get("seal") == digest_json(content)
