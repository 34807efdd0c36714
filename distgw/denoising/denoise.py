"""Estimates a signal without its noise, from its large wavelet coefficients."""

import itertools
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, TypedDict

import numpy as np

from distgw.core.arrays import batches
from distgw.core.digest import digest_array, digest_json
from distgw.core.options import NonNegative
from distgw.denoising.cycle_spinning import (
    Denoiser,
    final_part,
    loaded_part,
    share_part,
    whole_part,
)
from distgw.denoising.shrinkage import Shrinkage
from distgw.graph.labels import NodeResult
from distgw.graph.types import SignalLike
from distgw.io.signals import as_signal
from distgw.runtime import Client, Facts, Footprint, Plan, Result, Run, Size, method
from distgw.wavelets.haar.bases import N_TREES, identity_of, loaded_bytes, size_of
from distgw.wavelets.haar.build import BasesLike, bases_for, default_bases
from distgw.wavelets.signal_batches import Batch, Columns, batch_width, in_type_of

CELLS_PER_TASK, MAX_TASKS_PER_BATCH = 1 << 22, 8


class Denoised(Result):
    """The estimates of `denoise`, a batch of columns in each part."""

    dimensions: ClassVar = {"estimates/values": ("batch", "node", "signal")}

    def lazy_values(self, widths: list[int]) -> Any:
        """A Dask array whose tasks read their own batches from the store."""
        import dask.array

        n_nodes, store = self.summary["n_nodes"], dask.delayed(self.store, traverse=False)
        parts = [
            dask.array.from_delayed(
                store.read("estimates", part, "values"), (n_nodes, width), float
            )
            for part, width in enumerate(widths)
        ]
        return dask.array.concatenate(parts, axis=1)


class BatchSurvey(TypedDict):
    digest: str
    has_gaps: bool


class DenoisePlan(Plan[Denoised]):
    revision: ClassVar = 2

    sigma: NonNegative | None
    threshold: NonNegative | None
    method: Shrinkage

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        return default_bases(size, 0)

    def footprint(self, size: Size) -> Footprint:
        cells, n_groups = size.n_nodes * size.n_queries, len(_groups(size))
        batch_cells = min(cells, size.n_nodes * batch_width(size.n_nodes))
        return Footprint(
            shared=3 * loaded_bytes(size) + 256 * size.n_nodes,
            task=72 * batch_cells + 256 * size.n_nodes,
            result=8 * cells,
            intermediate=8 * cells * (2 * n_groups + 1) * (n_groups > 1),
        )

    def size(self, denoiser: Denoiser, columns: Columns, **_: Any) -> Size:
        return size_of(denoiser.bases)._replace(n_queries=len(columns.names))

    def identity(self, denoiser: Denoiser, surveys: list[BatchSurvey], **_: Any) -> Facts:
        digests = [survey["digest"] for survey in surveys]
        return vars(self) | identity_of(denoiser.bases) | {"signals": digest_json(digests)}

    def rounds(
        self, run: Run, denoiser: Denoiser, columns: Columns, surveys: list[BatchSurvey]
    ) -> Facts:
        size = self.size(denoiser, columns)
        passes = denoiser.passes(any(survey["has_gaps"] for survey in surveys))
        if len(groups := _groups(size)) == 1:
            run.round("estimates", whole_part, columns.batches, denoiser, passes)
            return {"n_nodes": size.n_nodes}
        run.round("signals", loaded_part, columns.batches, denoiser)
        numbers, last = range(len(columns.batches)), None
        pieces, shared = (
            list(itertools.product(numbers, groups)),
            (run.store, denoiser, len(groups)),
        )
        for step in passes:
            run.round(step.name, share_part, pieces, *shared, step, last)
            run.release(*[last] if last else [])
            last = step.name
        run.round("estimates", final_part, numbers, *shared, last)
        run.release("signals", passes[-1].name)
        return {"n_nodes": size.n_nodes}


@method(DenoisePlan)
def denoise(
    bases: BasesLike,
    signal: SignalLike,
    *,
    sigma: float | None = None,
    threshold: float | None = None,
    method: Shrinkage = "wiener",
    client: Client = None,
) -> Any:
    """Remove the noise from readings or counts, and fill their gaps.

    Parameters
    ----------
    bases : Bases, basis, list of these, or GraphLike
        As in `detect`.
    signal : SignalLike
        A value for each node, with NaN where one is missing, or a matrix of such columns.
    sigma : float, optional
        The noise's standard deviation. By default it is estimated for each signal, and for counts
        it grows with their local mean.
    threshold : float, optional
        Coefficients under this many times `sigma` count as noise. By default it falls from the
        root of 2 log n for the finest wavelets to 0 for the coarsest.
    method : {"wiener", "hard", "soft"}, default "wiener"
        "hard" drops those coefficients, and "soft" also shrinks the rest by as much. "wiener"
        takes the result of "hard" as a guide to how much of each coefficient to keep.
    $client

    Returns
    -------
    ndarray, Series, DataFrame, dict, list or dask.array.Array
        The estimate, in the signal's own type. A file gives a Series or a DataFrame, and a Zarr
        matrix gives a Dask array.

    Examples
    --------
    >>> counts = np.random.default_rng(0).poisson(0.5, 400)
    >>> bool(dg.denoise(dg.generate.torus(20), counts).std() < counts.std() / 4)
    True
    """
    plan = DenoisePlan(sigma, threshold, method)
    denoiser = Denoiser(bases_for(bases, 0, client), plan.sigma, plan.threshold, method)
    nodes = denoiser.bases[0].labelled
    table = as_signal(nodes, signal)
    columns = Columns.of(nodes, table)
    footprint = plan.footprint(plan.size(denoiser, columns))
    surveys = columns.survey("Denoised", partial(_survey_part, nodes), footprint, client)
    result = plan.run(client=client, denoiser=denoiser, columns=columns, surveys=surveys)
    if columns.is_lazy:
        return result.lazy_values([len(batch.names) for batch in columns.batches])
    values = np.hstack(result.parts("estimates", "values"))
    model = signal if isinstance(signal, Mapping) and columns.is_vector else table
    return in_type_of(model, nodes, values[:, 0] if columns.is_vector else values)


def _groups(size: Size) -> list[range]:
    """The bases that each task takes. They are split up only where the batches are few."""
    n_bases, width = size.n_bases or N_TREES, min(size.n_queries, batch_width(size.n_nodes))
    n_batches, work = -(-size.n_queries // width), size.n_nodes * width * n_bases
    n_groups = min(max(work // CELLS_PER_TASK, 1), -(-MAX_TASKS_PER_BATCH // n_batches))
    return batches(n_bases, -(-n_bases // n_groups))


def _survey_part(nodes: NodeResult, batch: Batch) -> BatchSurvey:
    values = batch.load(nodes)
    return BatchSurvey(digest=digest_array(values), has_gaps=bool(np.isnan(values).any()))
