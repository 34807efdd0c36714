"""The passes of denoising, each a mean of shrunken signals over all the bases.

One basis leaves its own set boundaries in the estimate, and the mean over many does not: this is
Coifman and Donoho's cycle spinning, with random trees in place of shifts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.denoising.gaps import filled
from distgw.denoising.noise_level import NoiseLevel, noise_levels
from distgw.denoising.shrinkage import Shrinkage, Signals, shrink
from distgw.runtime import Part, Store
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.bases import HaarBasis
from distgw.wavelets.signal_batches import Batch

FILLING_PASSES = 10


class Pass(NamedTuple):
    """One mean over all the bases."""

    name: str
    rule: Shrinkage
    coarseness: float = 0
    """An MMF fills gaps from coarse to fine, with this share of the spread added to sigma."""


class Denoiser(NamedTuple):
    """What the tasks of `denoise` share."""

    bases: Sequence[Basis]
    sigma: float | None
    threshold: float | None
    method: Shrinkage

    def passes(self, has_gaps: bool) -> list[Pass]:
        must_fill = has_gaps and not all(isinstance(basis, HaarBasis) for basis in self.bases)
        filling = [Pass(f"fill-{i}", "hard", 0.6**i) for i in range(FILLING_PASSES * must_fill)]
        rules: list[Shrinkage] = ["hard", "wiener"] if self.method == "wiener" else [self.method]
        return filling + [Pass(rule, rule) for rule in rules]

    def load(self, batch: Batch) -> Signals:
        values = batch.load(self.bases[0].labelled)
        if self.sigma is None:
            levels = noise_levels(self.bases, values)
        else:
            levels = [NoiseLevel(self.sigma**2)] * values.shape[1]
        means = np.nanmean(values, axis=0)
        return Signals(values - means, means, *np.array(levels, np.float64).T)

    def share(self, signals: Signals, guide: Array, step: Pass, group: range) -> Array:
        """One group of bases' part in the mean of a pass."""
        if step.coarseness:
            spreads = step.coarseness * np.nanstd(signals.centred, axis=0)
            signals = signals._replace(constants=(np.sqrt(signals.constants) + spreads) ** 2)
        total = np.zeros(guide.shape)
        for which in group:
            total += shrink(self.bases[which], signals, frozen(guide), self.threshold, step.rule)
        return total / len(self.bases)

    def finished(self, signals: Signals, estimate: Array) -> Array:
        """The estimate with its gaps smoothed and its mean restored. Counts stay at or above 0."""
        estimate = filled(self.bases, estimate, np.isnan(signals.centred)) + signals.means
        return np.where(signals.slopes > 0, estimate.clip(0), estimate)


def whole_part(denoiser: Denoiser, passes: list[Pass], batch: Batch) -> Part:
    """All passes over one batch."""
    signals = denoiser.load(batch)
    estimate = np.zeros(signals.centred.shape)
    for step in passes:
        estimate = denoiser.share(signals, estimate, step, range(len(denoiser.bases)))
    return {"values": denoiser.finished(signals, estimate)}


def loaded_part(denoiser: Denoiser, batch: Batch) -> Part:
    return denoiser.load(batch)._asdict()


def share_part(
    store: Store,
    denoiser: Denoiser,
    n_groups: int,
    step: Pass,
    last: str | None,
    piece: tuple[int, range],
) -> Part:
    batch, group = piece
    signals = _stored_signals(store, batch)
    guide = _estimate(store, last, n_groups, batch) if last else np.zeros(signals.centred.shape)
    return {"share": denoiser.share(signals, guide, step, group)}


def final_part(store: Store, denoiser: Denoiser, n_groups: int, last: str, batch: int) -> Part:
    estimate = _estimate(store, last, n_groups, batch)
    return {"values": denoiser.finished(_stored_signals(store, batch), estimate)}


def _stored_signals(store: Store, batch: int) -> Signals:
    return Signals(*(store.read("signals", batch, name) for name in Signals._fields))


def _estimate(store: Store, name: str, n_groups: int, batch: int) -> Array:
    parts = range(batch * n_groups, (batch + 1) * n_groups)
    return np.asarray(sum(store.read(name, part, "share") for part in parts))
