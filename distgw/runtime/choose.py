"""Which runner a call gets."""

import contextlib
import sys
from typing import TYPE_CHECKING, TypeAlias

from distgw.runtime.runner import Runner, Threads

if TYPE_CHECKING:
    import distributed

Client: TypeAlias = "distributed.Client | Runner | None"


def choose_runner(client: Client) -> Runner:
    """The given client, else the active one, else local threads."""
    if isinstance(client, Runner):
        return client
    # Without `distributed` imported there is no client, and a local run need not pay for it.
    if "distributed" in sys.modules:
        from distributed import default_client

        from distgw.runtime.cluster import Cluster

        with contextlib.suppress(ValueError):  # No client is active.
            return Cluster(client or default_client())
    return Threads()
