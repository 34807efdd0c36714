"""A run's signs of life: a progress bar for the user, a heartbeat in the store."""

import contextlib
import functools
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

import dask
from numba.core import event
from tqdm import tqdm

from distgw.core.errors import DistgwError
from distgw.core.urls import redacted
from distgw.runtime.memory import current_worker
from distgw.storage.durable import numbered
from distgw.storage.store import DamageError, Status, Store

T = TypeVar("T")

HEARTBEAT_SECONDS = 3
QUIET_SECONDS = 1
COMPILING = "distgw-compiling"
"""The topic under which workers tell their clients that they compile."""


def with_progress(
    items: Iterable[T], label: str, total: int, done: int, began: float
) -> Iterable[T]:
    """Show a bar on stderr from a second after the run `began`, if a person is watching."""
    if not _is_watched():
        return items
    delay = max(began + QUIET_SECONDS - time.monotonic(), 0)
    # The rate follows the latest parts closely, since the first ones pay for loading and compiling.
    return tqdm(
        items, label, total, leave=False, initial=done, delay=delay, unit="part", smoothing=0.7
    )


@contextlib.contextmanager
def heartbeat(store: Store, status: Status, mark_inputs: Callable[[], None]) -> Iterator[None]:
    """Keep writing `status` to the store, and at the end how the run ended."""
    if store.url is None:
        yield
        return

    def report(**state: Any) -> None:
        # A status that cannot be written must neither stop the run nor hide why it stopped.
        with contextlib.suppress(DistgwError, OSError):
            store.report(cast(Status, numbered(status | state)))
            if state["state"] == "running":
                mark_inputs()

    try:
        with pulse(lambda: report(state="running")):
            yield
    except BaseException as error:
        report(state="failed", error=explain(error), damaged=isinstance(error, DamageError))
        raise
    report(state="finished")


@contextlib.contextmanager
def pulse(beat: Callable[[], None]) -> Iterator[None]:
    """Call `beat` every few seconds, on a thread of its own."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            beat()

    thread = threading.Thread(target=repeat, name="distgw-heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def explain(error: BaseException) -> str:
    """An error in words that may be stored."""
    return redacted(str(error) if isinstance(error, DistgwError) else repr(error))


def _is_watched() -> bool:
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return bool(dask.config.get("distgw.progress", watched))


class _CompileNotice(event.Listener):
    """Explains the pause of a first run. Numba sends no event for a kernel that it has cached."""

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].py_func.__module__.startswith("distgw."):
            if worker := current_worker():
                worker.log_event(COMPILING, {})
            announce_compiling()

    def on_end(self, event: Any) -> None:
        """One notice covers all kernels."""


def announce_compiling() -> None:
    if dask.config.get("distgw.progress", True):
        _say_once(
            "Compiling kernels. Later runs load them from a cache, which distgw compile fills."
        )


@functools.cache
def _say_once(message: str) -> None:
    tqdm.write(message, sys.stderr)


event.register("numba:compile", _CompileNotice())
