"""A run of a plan: rounds of parts, and then a commit.

Each part is a pure function of the plan and its index. So a part may run twice, and a run that
is started again replays its rounds, skipping every part that the store already has.
"""

import contextlib
import logging
import shutil
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import typing_extensions
from dask.utils import format_bytes

from distgw.core.errors import ClusterError, StoreError
from distgw.core.urls import Location, absolute
from distgw.runtime import worker_cache
from distgw.runtime.memory import Footprint
from distgw.runtime.runner import Round, Runner
from distgw.runtime.status import heartbeat, with_progress
from distgw.storage.access import claim, open_result_of
from distgw.storage.scratch import is_scratch_store, mark_used, scratch_name
from distgw.storage.store import (
    DamageError,
    Dimensions,
    Facts,
    Header,
    Part,
    Status,
    Store,
    items_of,
)

T = TypeVar("T")
Typed = typing_extensions.TypeVar("Typed", bound=Mapping[str, Any], default=Facts)
Items = Iterator[tuple[str, Any]]

log = logging.getLogger("distgw")


class Run:
    """One execution of a plan. Its tasks read earlier rounds from `store`."""

    def __init__(self, kind: str, store: Store, runner: Runner, footprint: Footprint) -> None:
        self.store, self.runner, self.footprint = store, runner, footprint
        self.status: Status = {"kind": kind}
        self.n_parts: dict[str, int] = {}
        self.began = time.monotonic()

    def round(
        self, name: str, function: Callable[..., Typed | Items], pieces: Sequence[Any], *shared: Any
    ) -> list[Typed]:
        """Run a round, whose part i is `function(*shared, pieces[i])`; return the parts' facts.

        The facts are a part without its arrays, which stay in the store. The pieces must follow
        from the plan and from earlier facts, never from the workers.
        """
        self.n_parts[name] = len(pieces)
        facts: dict[int, Any] = self._written(name)
        missing = {index: piece for index, piece in enumerate(pieces) if index not in facts}
        self.status.update({"round": name, "parts": len(pieces), "done": len(facts)})
        if not missing:
            return list(facts.values())
        work = Round(self.status["kind"], name, function, shared, self.footprint)
        written = self.runner.run(work, self.store, missing)
        try:
            with contextlib.closing(written):  # An interrupt cancels the tasks.
                label = f"{work.kind}: {name}"
                for index, found in with_progress(
                    written, label, len(pieces), len(facts), self.began
                ):
                    facts[index] = found
                    self.status["done"] = len(facts)
        except DamageError:
            # An identical call may have finished the round, and released its inputs.
            facts = self._written(name)
            if len(facts) < len(pieces):
                raise
        return [facts[index] for index in range(len(pieces))]

    def once(self, name: str, function: Callable[..., Typed | Items], *args: Any) -> Typed:
        """Run a round of one part, `function(*args)`, and return its facts."""
        return cast(Typed, self.round(name, _apply, [function], *args)[0])

    def release(self, *names: str) -> None:
        """Free rounds that later ones have used up. They are not in the result."""
        for name in names:
            del self.n_parts[name]
            self.store.release(name)
        self.unload(*names)

    def unload(self, *names: str) -> None:
        """Drop what tasks have `held` of these rounds."""
        owners = [f"{self.store.identity}/{name}" for name in names]
        worker_cache.forget(*owners)
        with contextlib.suppress(ClusterError):  # Or it would hide why a run stopped.
            self.runner.everywhere(worker_cache.forget, *owners, seconds=1)

    def _written(self, name: str) -> dict[int, Facts]:
        stored = self.store.facts(name, self.n_parts[name])
        return {index: facts for index, facts in enumerate(stored) if facts is not None}


def held(store: Store, round_name: str, name: Any, build: Callable[[], T]) -> T:
    """In a task: what `build` loads from an earlier round, kept until that round is released."""
    return worker_cache.hold(f"{store.identity}/{round_name}", name, build)


def carry_out(
    identity: Facts,
    dimensions: Dimensions,
    inputs: Sequence[Store],
    rounds: Callable[[Run], Mapping[str, Any]],
    footprint: Footprint,
    out: Location | None,
    overwrite: bool,
    runner: Runner,
) -> tuple[Store, Header]:
    """Run what is left of the `rounds`, into the store that `out` names or into one of our own."""
    kind = identity["kind"]
    log.info("%s: about %s of memory a process", kind, format_bytes(footprint.peak()))
    sources = {url for each in inputs for url in (each.url, *each.sources) if url}

    def mark_borrowed() -> None:
        if borrowed := [url for url in sources if is_scratch_store(url)]:
            runner.call_aside(mark_used, borrowed)

    def finish(store: Store) -> Header:
        run, owners = Run(kind, store, runner, footprint), [each.identity for each in inputs]
        runner.everywhere(worker_cache.make_way, owners, footprint.shared, seconds=1)
        try:
            with heartbeat(store, run.status, mark_borrowed):
                header = Header(identity, dict(items_of(rounds(run))), run.n_parts)
                store.commit(header)
        finally:
            run.unload(*run.n_parts)
        return header

    def stored_at(url: str) -> tuple[Store, Header]:
        runner.check(footprint, inputs, in_memory=False)
        store, header = runner.call(claim, url, identity, overwrite, dimensions, sources)
        if header is None:
            try:
                finish(runner.reach(store))
            except StoreError:
                # An identical call may have finished first, and deleted the intermediate arrays.
                if not runner.call(store.is_superseded):
                    raise
            store, header = runner.call(open_result_of, url, identity)
        return runner.reach(store), header

    if out is not None:
        return stored_at(absolute(out))
    if runner.scratch:
        store, header = stored_at(absolute(f"{runner.scratch}/{scratch_name(identity)}"))
    elif folder := runner.temporary_folder(footprint):
        remove = partial(shutil.rmtree, folder, ignore_errors=True)
        try:
            store, header = stored_at(folder)
        except BaseException:
            remove()
            raise
        weakref.finalize(store, remove)
    else:
        runner.check(footprint, inputs, in_memory=True)
        header = finish(store := runner.memory_store())
    store.sources = frozenset(sources)
    return store, header


def _apply(*args_and_function: Any) -> Part:
    *args, function = args_and_function
    return function(*args)
