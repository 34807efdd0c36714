"""Connecting to a scheduler, without waiting for ever."""

import logging
import time
from pathlib import Path

from distributed import Client

from distgw.core.errors import ClusterError
from distgw.core.urls import redacted

FILE_WAIT_SECONDS = 120

log = logging.getLogger("distgw")


def connect(address: str | None, scheduler_file: str | None) -> Client:
    """A client of the scheduler at an address, or of the one that writes a file."""
    if scheduler_file and not Path(scheduler_file).exists():
        log.warning("Waiting for the scheduler to write %s.", scheduler_file)
        deadline = time.monotonic() + FILE_WAIT_SECONDS
        while not Path(scheduler_file).exists():
            if time.monotonic() > deadline:
                raise ClusterError(f"No scheduler wrote {scheduler_file} in {FILE_WAIT_SECONDS} s.")
            time.sleep(0.2)
    try:
        return Client(address, scheduler_file=scheduler_file)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        where = redacted(address or scheduler_file or "")
        raise ClusterError(f"Cannot connect to the scheduler at {where}: {error}") from None
