"""Estimates of a signal from its large wavelet coefficients: without noise, or in less space."""

from typing import Any

import numpy as np

from distgw.core import checks
from distgw.core.arrays import batches
from distgw.core.digest import digest_array
from distgw.denoising.cycle_spinning import final_part, pass_part, passes, start_part
from distgw.denoising.shrinkage import RULES
from distgw.runtime import Client, Facts, Footprint, Result, Run
from distgw.runtime.run import run_job
from distgw.wavelets.haar.bases import bytes_of, identity_of
from distgw.wavelets.haar.build import bases_for
from distgw.wavelets.signal_batches import Columns, as_table, in_type_of

CELLS_PER_TASK, MAX_TASKS_PER_BATCH = 1 << 22, 8


class Denoised(Result):
    """The rounds of `denoise`."""


def denoise(
    bases: Any,
    signal: Any,
    *,
    sigma: float | None = None,
    threshold: float | None = None,
    method: str = "wiener",
    client: Client = None,
) -> Any:
    """The signal without its noise and with its gaps filled, in the type that it came in.

    Args:
        bases: As in `detect`.
        signal: As in `detect`. A file gives a Series or DataFrame, and a Zarr array a NumPy one.
        sigma: The noise's standard deviation. By default it is estimated for each signal.
        threshold: Coefficients under this many times `sigma` count as noise. By default it
            falls from the root of 2 log n for the finest wavelets to 0 for the coarsest.
        method: "hard" drops those, and "soft" also shrinks the rest by as much. "wiener" takes
            the result of "hard" as a guide to how much of each coefficient to keep.
    """
    method = checks.choice("method", method, RULES)
    sigma = None if sigma is None else checks.number("sigma", sigma, closed=True)
    threshold = None if threshold is None else checks.number("threshold", threshold, closed=True)
    bases = bases_for(bases, 0, client)
    nodes = bases[0].labelled
    signal = as_table(nodes, signal)
    columns = Columns.of(nodes, np.asarray(signal) if hasattr(signal, "chunks") else signal)
    cells, n_batches = nodes.n_nodes * len(columns.batches[0].names), len(columns.batches)
    n_groups = min(
        max(cells * len(bases) // CELLS_PER_TASK, 1), -(-MAX_TASKS_PER_BATCH // n_batches)
    )
    groups = batches(len(bases), -(-len(bases) // n_groups))

    def steps(run: Run) -> Facts:
        starts = run.round("signals", start_part, columns.batches, bases[0], sigma)
        pieces = [(batch, group) for batch in range(n_batches) for group in groups]
        last = None
        for step in passes(method, any(facts["has_gaps"] for facts in starts)):
            shared = (run.store, bases, len(groups), threshold, step, last)
            run.round(step.name, pass_part, pieces, *shared)
            run.release(*[last] if last else [])
            last = step.name
        run.round("estimates", final_part, range(n_batches), run.store, last, len(groups))
        run.release("signals", str(last))
        return {"n_nodes": nodes.n_nodes}

    plan = identity_of(bases) | {"sigma": sigma, "threshold": threshold, "method": method}
    plan["signals"] = [digest_array(batch.source) for batch in columns.batches]
    footprint = Footprint(
        2.5 * bytes_of(bases), 64 * cells, 8 * cells * n_batches * (2 * n_groups + 1)
    )
    result = run_job(Denoised, plan, steps, footprint, None, False, client)
    values = np.hstack(result.parts("estimates", "values"))
    return in_type_of(signal, nodes, values[:, 0] if columns.is_vector else values)
