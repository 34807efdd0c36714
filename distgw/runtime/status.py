"""A running job's signs of life: a progress bar for the user, a heartbeat in the store."""

import contextlib
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

import dask
from tqdm import tqdm

from distgw.core.errors import DistgwError
from distgw.core.urls import redacted
from distgw.storage.store import Facts, Store

T = TypeVar("T")

HEARTBEAT_SECONDS = 3


def with_progress(items: Iterable[T], label: str, total: int, done: int = 0) -> Iterable[T]:
    """Show a bar on stderr once the work has taken a second, if a person is watching."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    if not dask.config.get("distgw.progress", watched):
        return items
    return tqdm(items, label, total, leave=False, initial=done, delay=1, unit="part")


@contextlib.contextmanager
def heartbeat(store: Store, status: Facts) -> Iterator[None]:
    """Keep writing `status` to the store, and at the end how the job ended."""
    if store.url is None:
        yield
        return
    ended = threading.Event()

    def report(**state: str) -> None:
        # A status that cannot be written must neither stop the job nor hide why it stopped.
        with contextlib.suppress(DistgwError, OSError):
            store.report(status | state)

    def beat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            report(state="running")

    pulse = threading.Thread(target=beat, name="distgw-heartbeat", daemon=True)
    pulse.start()
    ending = {"state": "finished"}
    try:
        yield
    except BaseException as error:
        ending = {"state": "failed", "error": redacted(str(error) or type(error).__name__)}
        raise
    finally:
        ended.set()
        pulse.join()
        report(**ending)
