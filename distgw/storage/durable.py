"""The store behind `out=`. docs/stores.md describes its layout."""

import functools
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.digest import digest_array, digest_json
from distgw.core.errors import StoreError, option
from distgw.storage.store import DamageError, Facts, Header, Part, Store, as_stored, items_of
from distgw.storage.tree import UNDECODABLE, ZarrTree

FORMAT = 1


class DurableStore(Store):
    """One run's folder within a Zarr store."""

    url: str

    def __init__(self, url: str, run: str, identity: str, replaces: Sequence[str] = ()) -> None:
        self.url, self.run, self.identity, self.replaces = url, run, identity, replaces
        self._receipts: dict[str, Facts] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return DurableStore, (self.url, self.run, self.identity, self.replaces)

    @functools.cached_property
    def tree(self) -> ZarrTree:
        return ZarrTree(self.url)

    def write(self, round_name: str, index: int, part: Part) -> Facts:
        self.check_visible()
        path = f"{self.run}/{round_name}/{index}"
        receipt: Facts = {"arrays": {}, "facts": {}}
        for name, value in items_of(part):
            if isinstance(value, np.ndarray):
                description = self.tree.write_array(f"{path}/{name}", value)
                receipt["arrays"][name] = description | {"xxh3": digest_array(value)}
            else:
                receipt["facts"][name] = value
        if index == 0:
            self.tree.write_document(f"{self.run}/{round_name}", {})
        receipt = sealed(receipt)
        self.tree.write_document(path, receipt)
        return receipt["facts"]

    def read(self, round_name: str, index: int, name: str) -> Array:
        path = f"{self.run}/{round_name}/{index}"
        if path not in self._receipts:
            receipt = self.tree.document(path)
            if receipt is None or not is_intact(receipt):
                self.check_visible()
                raise self._damage(f"{path}/{name}")
            self._receipts[path] = receipt
        try:
            description = self._receipts[path]["arrays"][name]
            array = self.tree.read_array(f"{path}/{name}", description)
        except UNDECODABLE as error:
            raise self._damage(f"{path}/{name}") from error
        if digest_array(array) != description["xxh3"]:
            raise self._damage(f"{path}/{name}")
        return frozen(array)

    def facts(self, round_name: str, count: int) -> list[Facts | None]:
        receipts = self.tree.documents([f"{self.run}/{round_name}/{i}" for i in range(count)])
        return [found["facts"] if found and is_intact(found) else None for found in receipts]

    def release(self, round_name: str) -> None:
        folder = f"{self.run}/{round_name}"
        parts = [f"{folder}/{name}" for name in self.tree.children(folder) if name.isdigit()]
        for path in parts:
            for name in set(self.tree.children(path)) - {"zarr.json"}:
                if not name.endswith(".partial"):  # What a killed writer left is no folder.
                    self.tree.delete(f"{path}/{name}")

    def commit(self, header: Header, scaffolding: Sequence[str]) -> None:
        self.check_visible()
        self.tree.write_document("", sealed({"format": FORMAT, "run": self.run, **vars(header)}))
        for path in [*self.replaces, *(f"{self.run}/{name}" for name in scaffolding)]:
            self.tree.delete(path)

    def report(self, status: Facts) -> None:
        self.check_visible()  # Or a late heartbeat would revive a run that was replaced.
        self.tree.write_document(self.run, stamped(status))

    def check_visible(self) -> None:
        if self.tree.document(self.run) is None:
            raise StoreError(
                f"The store {self.tree.name} cannot be seen from here. Either it was deleted or "
                "replaced while in use, or the workers do not share this storage: use a folder "
                "that all of them mount, or an object store."
            )

    def _damage(self, path: str) -> DamageError:
        return DamageError(
            f"The array {path} in {self.tree.name} is missing or damaged. Restore the store from a "
            f"copy, or compute it again with {option('overwrite', True)}."
        )


def sealed(document: Facts) -> Facts:
    document = as_stored(document)
    return document | {"seal": digest_json(document)}


def stamped(status: Facts) -> Facts:
    return status | {"heartbeat": time.time()}


def is_intact(document: Facts) -> bool:
    content = {key: value for key, value in document.items() if key != "seal"}
    return document.get("seal") == digest_json(content)
