"""The chance of a large z value, for statistics that lie beyond every simulated one."""

import numpy as np

from distgw.core.arrays import Array

POOL_LEVELS = 128
TILTS = np.geomspace(1 / 16, 4, 32)
"""The exponents that Chernoff's bound tries, as multiples of the best one for a Gaussian."""


def gaussian_tail(z_values: Array, alternative: str, freedom: int | None) -> Array:
    """Under Gaussian noise, whose level is known or estimated with these degrees of freedom."""
    from scipy.special import betaincc, ndtr

    sides = 2 if alternative == "two-sided" else 1
    if freedom is None:
        return sides * ndtr(-z_values)
    if freedom < 2:
        return np.ones(len(z_values))
    # Rounding must not turn a perfect fit, whose share is 1, into a certainty.
    share = np.minimum(np.maximum(z_values, 0) ** 2 / freedom, 1 - 1e-12)
    return np.where(z_values > 0, sides / 2 * betaincc(0.5, (freedom - 1) / 2, share), 1)


def permutation_tail(pool: Array, z_values: Array, sizes: Array) -> Array:
    """Chernoff's bound for each z value, on a set of at most that size drawn from the pool."""
    n_values = len(pool)
    if not pool.any():
        return np.ones(len(z_values))
    drawn = np.minimum(sizes, n_values // 2)
    deviations = np.sqrt(drawn * (1 - drawn / n_values))[:, None]
    tilts = TILTS * max(z_values.max(), 1) / deviations
    log_moments = _log_moments(pool, drawn[:, None], tilts)
    exponents = (log_moments - tilts * deviations * z_values[:, None, None]).min(axis=2)
    # A set that has gaps draws fewer values than its size.
    return np.tril(np.exp(np.minimum(exponents, 0))).max(axis=1)


def _log_moments(pool: Array, drawn: Array, tilts: Array) -> Array:
    """A bound on log E exp(tilt * sum), for the sum of `drawn` values without replacement.

    It is the lesser of two. Drawing with replacement gives one (Hoeffding). For the other, each
    value is drawn independently, and the result is conditioned on the number drawn.
    """
    from scipy.special import gammaln, logsumexp

    n_values, share = len(pool), drawn / len(pool)
    levels, counts = _spread_on_grid(pool)
    powers = tilts[..., None] * levels
    log_mean = logsumexp(powers, b=counts / n_values, axis=2)
    odds = np.exp(powers - log_mean[..., None])
    independent = np.log1p(share[..., None] * (odds - 1)) @ counts
    ways = gammaln(n_values + 1) - gammaln(drawn + 1) - gammaln(n_values - drawn + 1)
    log_chance = ways + drawn * np.log(share) + (n_values - drawn) * np.log1p(-share)
    return np.asarray(drawn * log_mean + np.minimum(independent - log_chance, 0))


def _spread_on_grid(pool: Array) -> tuple[Array, Array]:
    """Each value split between its two nearest levels, which can only raise the moments."""
    levels = np.linspace(float(pool.min()), float(pool.max()), POOL_LEVELS)
    places = (pool - levels[0]) / (levels[1] - levels[0])
    lower = np.minimum(places.astype(np.int64), POOL_LEVELS - 2)
    upward = np.clip(places - lower, 0, 1)
    counts = np.bincount(lower, 1 - upward, POOL_LEVELS) + np.bincount(
        lower + 1, upward, POOL_LEVELS
    )
    return levels[counts > 0], counts[counts > 0]
