"""The one shape of all long work: a plan, rounds of parts, and a commit.

Each part is a pure function of the plan and its index. So a part may run twice, and a job that
is started again replays its rounds, skipping every part that the store already has.
"""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np
import typing_extensions
from dask.utils import format_bytes

from distgw.core.digest import digest_array, digest_json
from distgw.core.errors import ClusterError, StoreError, option
from distgw.core.urls import Location, absolute, redacted
from distgw.runtime import worker_cache
from distgw.runtime.choose import Client, choose_runner
from distgw.runtime.memory import Footprint
from distgw.runtime.result import Result
from distgw.runtime.runner import Projection, Round, Runner
from distgw.runtime.status import heartbeat, with_progress
from distgw.storage.access import claim, open_store
from distgw.storage.memory import MemoryStore
from distgw.storage.store import DamageError, Facts, Header, Part, Store, as_stored, items_of

R = TypeVar("R", bound=Result)
T = TypeVar("T")
Typed = typing_extensions.TypeVar("Typed", bound=Mapping[str, Any], default=Facts)
Items = Iterator[tuple[str, Any]]

log = logging.getLogger("distgw")


class Run:
    """What a driver steps through. Its tasks read earlier rounds from `store`."""

    def __init__(self, kind: str, store: Store, runner: Runner, footprint: Footprint) -> None:
        self.store, self.runner, self.footprint = store, runner, footprint
        self.status: Facts = {"kind": kind}
        self.n_parts: dict[str, int] = {}
        self.intermediate: list[str] = []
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
        self.status.update(round=name, parts=len(pieces), done=len(facts))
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
            # A twin of this job may have finished the round, and released what it was made from.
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
            self.intermediate.append(name)
            self.store.release(name)
        self.unload(*names)

    def unload(self, *names: str) -> None:
        """Drop what tasks have `held` of these rounds."""
        owners = [f"{self.store.identity}/{name}" for name in names]
        worker_cache.forget(*owners)
        with contextlib.suppress(ClusterError):  # Or it would hide why a job stopped.
            self.runner.everywhere(worker_cache.forget, *owners)

    def _written(self, name: str) -> dict[int, Facts]:
        stored = self.store.facts(name, self.n_parts[name])
        return {index: facts for index, facts in enumerate(stored) if facts is not None}


def held(store: Store, round_name: str, name: Any, build: Callable[[], T]) -> T:
    """In a task: what `build` loads from an earlier round, kept until that round is released."""
    return worker_cache.hold(f"{store.identity}/{round_name}", name, build)


def run_job(
    result_type: type[R],
    plan: Mapping[str, Any],
    steps: Callable[[Run], Mapping[str, Any]],
    footprint: Footprint,
    out: Location | None,
    overwrite: bool,
    client: Client,
) -> R:
    """Carry out a plan, or what is left of it.

    `plan` holds all that decides the result: JSON values, arrays and other results. `steps` runs
    the rounds and returns the summary.
    """
    runner = choose_runner(client)
    if runner.rehearsing:
        raise Projection(footprint)
    kind = result_type.__name__
    facts = as_stored({"kind": kind} | _describe(plan))
    if out is None and runner.scratch:
        out = f"{runner.scratch}/{kind.lower()}-{digest_json(facts)}.zarr"
    inputs = {name: value.store for name, value in plan.items() if isinstance(value, Result)}
    for source in inputs.values():
        runner.check_input(source)
    runner.check_memory(footprint, in_memory=out is None)
    log.info("%s: about %s of memory a process", kind, format_bytes(footprint.peak()))
    if out is None:
        run = Run(kind, MemoryStore(), runner, footprint)
        return result_type.for_user(run.store, _carry_out(run, facts, inputs, steps))

    url = absolute(out)
    _refuse_inputs(url, inputs)
    store, finished = runner.call(claim, url, facts, overwrite)
    if finished is None:
        try:
            _carry_out(Run(kind, runner.reach(store), runner, footprint), facts, inputs, steps)
        except StoreError:
            # A twin of this job may have finished first, and cleared the intermediate.
            if not runner.call(_holds, url, facts):
                raise
        store, finished = runner.call(open_store, url)
        if digest_json(finished.plan) != digest_json(facts):
            raise StoreError(
                f"Another job replaced {redacted(url)}. Give each its own {option('out')}."
            )
    return result_type.for_user(runner.reach(store), finished)


def _apply(*args_and_function: Any) -> Part:
    *args, function = args_and_function
    return function(*args)


def _carry_out(
    run: Run, plan: Facts, inputs: Mapping[str, Store], steps: Callable[[Run], Mapping[str, Any]]
) -> Header:
    owners = [source.identity for source in inputs.values()]
    run.runner.everywhere(worker_cache.make_way, owners, run.footprint.shared)
    try:
        with heartbeat(run.store, run.status):
            summary = dict(items_of(steps(run)))
            header = Header(plan, summary, run.n_parts)
            run.store.commit(header, run.intermediate)
    finally:
        run.unload(*run.n_parts)
    return header


def _describe(value: Any) -> Any:
    """A plan's value as JSON would return it, with fingerprints in place of data."""
    if isinstance(value, Result):
        return value.fingerprint
    if isinstance(value, np.ndarray):
        return f"{value.dtype.name}{list(value.shape)} {digest_array(value)}"
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {name: _describe(item) for name, item in value.items()}
    return [_describe(item) for item in value] if isinstance(value, list | tuple) else value


def _refuse_inputs(url: str, inputs: Mapping[str, Store]) -> None:
    for name, source in inputs.items():
        if source.url and f"{url}/".startswith(f"{source.url}/"):
            raise StoreError(
                f"{option('out')} names the store of the input {name}. Give another location."
            )


def _holds(url: str, plan: Facts) -> bool:
    with contextlib.suppress(StoreError):
        return digest_json(open_store(url)[1].plan) == digest_json(plan)
    return False
