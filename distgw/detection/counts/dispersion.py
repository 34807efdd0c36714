"""Whether counts vary as Poisson's law says, and residuals for those that vary more."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.detection.counts.table import Counts, ratio
from distgw.detection.ranks import strata_of

CLIPPED_SQUARE, CLIPPED_MEAN, CLIPPED_SPREAD = 9, 0.995, 1.376
"""Squares are clipped so that an outbreak counts for little. The moments are a Gaussian's."""

OVERALL_LIMIT, STRATUM_LIMIT = 2.5, 3.3
"""The standard errors by which the clipped squares may stray before Poisson's law is rejected."""


def quantile_residuals(
    counts: Counts, random: np.random.Generator, extra: Array | None = None
) -> Array:
    """Residuals that are standard Gaussian if the cases follow their law, however few they are.

    See Dunn and Smyth, "Randomized Quantile Residuals". With `extra`, the law is the negative
    binomial whose variance is `mean * (1 + extra)`. Gaps are NaN.
    """
    from scipy import stats

    seen = counts.expected > 0
    means, sizes = counts.expected[seen], counts.population[seen]
    if counts.is_binomial:
        law = stats.binom(sizes, np.minimum(means / sizes, 1))
    elif extra is None:
        law = stats.poisson(means)
    else:
        law = stats.nbinom(means / extra, 1 / (1 + extra))
    cases = rounded_at_random(counts.cases[seen], random)
    quantiles = law.cdf(cases - 1) + random.random(len(cases)) * law.pmf(cases)
    scores = stats.norm.ppf(np.clip(quantiles, 1e-12, 1 - 1e-12))
    # Where the quantile is lost to rounding, Pearson's residual keeps the order.
    scores = np.where(np.abs(scores) < 7, scores, scores + (cases - means) / law.std().clip(1e-6))
    residuals = np.full(seen.shape, np.nan)
    residuals[seen] = scores
    return residuals


class Dispersion(NamedTuple):
    """How counts compare with Poisson's law."""

    is_over: bool
    is_under: bool
    residuals: Array
    """Quantile residuals under the negative binomial law that fits."""

    @classmethod
    def of(cls, counts: Counts, random: np.random.Generator) -> "Dispersion":
        residuals, seen = quantile_residuals(counts, random), counts.expected > 0
        if counts.is_binomial or not seen.any():
            return cls(False, False, residuals)
        n_nodes, n_days = seen.any(axis=1).sum(), seen.any(axis=0).sum()
        n_fitted = n_nodes + n_days - 1 if seen.shape[1] > 1 else 1
        means = counts.expected[seen]
        # The fit takes up some variance, though none of what the randomizing adds to small counts.
        absorbed = min(n_fitted / len(means), 0.9) * means / (means + 1)
        squares = residuals[seen] ** 2 / (1 - absorbed)
        strata, excess = strata_of(means), np.minimum(squares, CLIPPED_SQUARE) - CLIPPED_MEAN
        by_stratum = ratio(np.bincount(strata, excess), np.sqrt(np.bincount(strata)))
        overall = excess.sum() / np.sqrt(len(excess))
        strays = np.append(by_stratum / STRATUM_LIMIT, overall / OVERALL_LIMIT) / CLIPPED_SPREAD
        if strays.max() > 1:
            residuals = quantile_residuals(counts, random, _extra_variance(counts))
        return cls(bool(strays.max() > 1), bool(strays.min() < -1.5), residuals)


def rounded_at_random(cases: Array, random: np.random.Generator) -> Array:
    """Whole numbers with the same means, and with the same total to within 1."""
    fractions, wholes = np.modf(cases)
    steps = np.diff(np.floor(fractions.cumsum() + random.random()), prepend=0)
    return np.asarray(wholes + steps.reshape(cases.shape))


def _extra_variance(counts: Counts) -> Array:
    """Each cell's variance over its mean, less 1, as a linear function of the mean."""
    seen = counts.expected > 0
    means = counts.expected[seen]
    squares = (counts.cases[seen] - means) ** 2 / means
    terms, extra = np.column_stack([np.ones(len(means)), means]), np.zeros(len(means))
    for sweep in range(6):
        # A square varies more where the mean is small. After the first fit, outliers are clipped.
        weighted = terms / ((1 + extra) ** 2 * (2 + (1 + 6 * extra) / means))[:, None]
        clipped = np.minimum(squares, (1 + extra) * (30 + 30 / means)) if sweep else squares
        extra = terms @ _least_squares(weighted.T @ terms, weighted.T @ (clipped - 1))
    return extra + 1e-9


def _least_squares(gram: Array, moments: Array) -> Array:
    """The solution of two normal equations, with neither coefficient negative."""
    both = np.linalg.lstsq(gram, moments)[0]
    if both.min() >= 0:
        return np.asarray(both)
    return np.asarray((moments / gram.diagonal()).clip(0) * (both == both.max()))
