"""Draws in batches, until their mean is as accurate as asked."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from distgw.core.arrays import batches
from distgw.core.errors import LimitError, option
from distgw.core.simd import LANES
from distgw.runtime import Size

FIRST_BATCH, MAX_DRAWS, MAX_TASKS = 32, 10_000_000, 32
BATCH_BYTES = 2 << 30


class DrawBatch(NamedTuple):
    number: int
    tasks: Sequence[range]
    """The draws of each task. All earlier draws are in earlier batches."""

    def round(self, name: str, back: int = 0) -> str:
        """The name of a round of this batch, or of the one so many `back`."""
        return f"{name}-{self.number - back}"


def draw_batches(
    run_batch: Callable[[DrawBatch], float],
    size: Size,
    part_bytes: float,
    n_draws: int | None,
    rtol: float,
) -> tuple[DrawBatch, float]:
    """Make `n_draws`, or without them as many as bring the relative error down to `rtol`.

    `run_batch` returns the error of all draws so far. Returns the last batch, and that error.
    """
    wanted, start, per_task = n_draws or FIRST_BATCH, 0, draws_per_task(size)
    for number in itertools.count():
        stop = min(wanted, start + per_task * tasks_per_batch(part_bytes))
        batch = DrawBatch(number, batches(stop, per_task, start))
        error, start = run_batch(batch), stop
        if n_draws is None and stop >= FIRST_BATCH:
            wanted = stop if error <= rtol else _draws_wanted(stop, error, rtol)
        if stop == wanted:
            break
    return batch, error


def draws_per_task(size: Size) -> int:
    return LANES * min(max((1 << 17) // (size.n_nodes + size.n_edges), 1), 256)


def tasks_per_batch(part_bytes: float) -> int:
    return min(max(int(BATCH_BYTES // (part_bytes + 1)), 1), MAX_TASKS)


def _draws_wanted(n_draws: int, error: float, rtol: float) -> int:
    needed = 1.02 * n_draws * min(error / rtol, MAX_DRAWS) ** 2
    if needed > MAX_DRAWS:
        raise LimitError(
            f"{option('rtol', rtol)} would take over {MAX_DRAWS:,} draws, which is the limit. "
            f"Raise {option('rtol')}."
        )
    # A rare, large sample inflates the error of a short run, so look again before going far.
    return LANES * math.ceil(min(needed, 4 * n_draws) / LANES)
