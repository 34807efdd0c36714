"""Signals on a torus, and checks of what was found in them."""

import numpy as np
from scipy import stats

SIDE = 24
N = SIDE * SIDE


def square(corner, side):
    return np.arange(N).reshape(SIDE, SIDE)[corner : corner + side, corner : corner + side].ravel()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def shifted(nodes, shift, seed=0):
    return noise(N, seed=seed) + shift * np.isin(np.arange(N), nodes)


def overlap(found, true):
    return len(np.intersect1d(found, true)) / len(np.union1d(found, true))


def assert_uniform(p_values):
    assert stats.kstest(p_values, "uniform").pvalue > 0.001
    assert stats.binomtest(int((p_values <= 0.05).sum()), len(p_values), 0.05).pvalue > 0.001


def assert_level(p_values):
    """Ties in a statistic raise its p-values, but they must not all be near 1."""
    for level in (0.05, 0.2):
        test = stats.binomtest(int((p_values <= level).sum()), len(p_values), level, "greater")
        assert test.pvalue > 0.001
    assert np.mean(p_values) < 0.85
