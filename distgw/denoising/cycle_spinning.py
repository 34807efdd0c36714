"""The rounds of denoising, each a mean of shrunken signals over all the bases.

One basis leaves its own set boundaries in the estimate, and the mean over many does not: this is
Coifman and Donoho's cycle spinning, with random trees in place of shifts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.denoising.shrinkage import noise_level, shrink
from distgw.runtime import Part, Store
from distgw.wavelets.basis import Basis
from distgw.wavelets.signal_batches import Batch

FILLING_PASSES = 10


class Pass(NamedTuple):
    """One mean over all the bases."""

    name: str
    rule: str
    coarseness: float = 0
    """Gaps fill from coarse to fine: this share of the signal's spread is added to sigma."""


def passes(method: str, has_gaps: bool) -> list[Pass]:
    filling = [Pass(f"fill-{i}", "hard", 0.6**i) for i in range(FILLING_PASSES * has_gaps)]
    rules = ["hard", "wiener"] if method == "wiener" else [method]
    return filling + [Pass(rule, rule) for rule in rules]


def start_part(basis: Basis, sigma: float | None, batch: Batch) -> Part:
    values = batch.load(basis.labelled)
    means = np.nanmean(values, axis=0)  # An MMF's coarse wavelets need not span the constants.
    centred = values - means
    return {
        "centred": centred,
        "means": means,
        "spread": np.nanstd(centred, axis=0),
        "sigma": noise_level(basis, centred) if sigma is None else np.full(len(means), sigma),
        "has_gaps": np.isnan(values).any(),
    }


def pass_part(
    store: Store,
    bases: Sequence[Basis],
    n_groups: int,
    threshold: float | None,
    step: Pass,
    last: str | None,
    piece: tuple[int, range],
) -> Part:
    """One group of bases' share of the mean, for one batch of signals."""
    batch, group = piece
    centred, sigma, spread = (
        store.read("signals", batch, n) for n in ("centred", "sigma", "spread")
    )
    guide = frozen(_estimate(store, last, n_groups, batch) if last else np.zeros(centred.shape))
    filled, total = frozen(np.where(np.isnan(centred), guide, centred)), np.zeros(centred.shape)
    for which in group:
        total += shrink(
            bases[which], filled, guide, sigma + step.coarseness * spread, threshold, step.rule
        )
    return {"share": total / len(bases)}


def _estimate(store: Store, name: str, n_groups: int, batch: int) -> Array:
    parts = range(batch * n_groups, (batch + 1) * n_groups)
    return np.asarray(sum(store.read(name, part, "share") for part in parts))


def final_part(store: Store, last: str, n_groups: int, batch: int) -> Part:
    return {
        "values": _estimate(store, last, n_groups, batch) + store.read("signals", batch, "means")
    }
