"""Which of a cluster's workers can take a task, and how a round is spread over them."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from distributed import Client

FROZEN_SECONDS = 8
"""A worker that lags the others' heartbeats by this much gets no new work."""


class Worker(NamedTuple):
    address: str
    n_threads: int
    memory_limit: float
    is_frozen: bool


class Placement(NamedTuple):
    """Some of a round's parts, and where they are to run."""

    indices: list[int]
    workers: list[str] | None
    is_strict: bool


def workers_of(client: Client) -> list[Worker]:
    """The workers, from the one that was heard from last."""
    found = sorted(
        client.scheduler_info(n_workers=-1)["workers"].items(),
        key=lambda item: -item[1]["last_seen"],
    )
    return [
        Worker(
            address,
            each["nthreads"],
            each["memory_limit"] or math.inf,
            each["last_seen"] < found[0][1]["last_seen"] - FROZEN_SECONDS,
        )
        for address, each in found
    ]


def placements(indices: list[int], workers: Sequence[Worker], needed: int) -> list[Placement]:
    """Keep parts off workers that are frozen or too small, and deal out those of a small round.

    Dask would put all tasks of a small round where their inputs are, and move them a second later.
    """
    able = [each.address for each in workers if each.memory_limit >= needed and not each.is_frozen]
    if 0 < len(able) < len(workers):
        return [Placement(indices, able, is_strict=True)]
    seats = sorted(
        (i / each.n_threads, each.address) for each in workers for i in range(each.n_threads)
    )
    if not 1 < len(indices) <= 2 * len(seats):
        return [Placement(indices, None, is_strict=False)]
    shares: dict[str, list[int]] = {}
    for index, (_, address) in zip(indices, itertools.cycle(seats)):
        shares.setdefault(address, []).append(index)
    return [Placement(share, [address], is_strict=False) for address, share in shares.items()]
