"""Cases, the population that they arose in, and how many were to be expected."""

from typing import Any

import numpy as np

from distgw.core.arrays import Array

MAX_SWEEPS, TOLERANCE = 50, 0.01
"""A fit ends once a sweep moves no total by more than this many standard deviations."""


class Counts:
    """A table of nodes by days, or a single column. A gap has no cases and no population.

    One column is expected to follow the population. A wider table also has a factor for each node
    and each day, which multiplies the rate, or for binomial counts the odds.
    """

    def __init__(self, cases: Array, population: Array | float, is_binomial: bool = False) -> None:
        cases = cases.reshape(len(cases), -1)
        self.cases, self.is_binomial = np.nan_to_num(cases), is_binomial
        sizes = np.reshape(population, (len(cases) if np.ndim(population) else 1, -1))
        self.population = np.where(np.isnan(cases) | np.isnan(sizes), 0.0, sizes)
        if cases.shape[1] == 1:
            self.expected = self.population * ratio(self.cases.sum(), self.population.sum())
        elif is_binomial:
            self.expected = _fit_odds(self.cases, self.population)
        else:
            self.expected = fit_rates(self.cases, self.population)

    @property
    def with_gaps(self) -> Array:
        """The cases, with NaN wherever none could have arisen."""
        return np.where(self.expected > 0, self.cases, np.nan)

    def tally(self, nodes: Array, days: slice) -> tuple[float, float, float]:
        """A region's observed cases, its expected cases, and its relative risk.

        That is its risk over the risk elsewhere; in time, over the same ratio on the other days.
        """
        observed, expected = (
            _quadrants(table, nodes, days) for table in (self.cases, self.expected)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            risks = np.where(expected > 0, observed / expected, 1)
            relative_risk = risks[0, 0] * risks[1, 1] / (risks[0, 1] * risks[1, 0])
        return float(observed[0, 0]), float(expected[0, 0]), float(relative_risk)

    def z_value(self, nodes: Array, days: slice) -> float:
        """The signed root of twice the log likelihood ratio, which is Kulldorff's statistic."""
        from scipy.special import xlogy

        tables = [self.cases, self.expected]
        if self.is_binomial:
            tables += [self.population - table for table in tables]
        sums = np.array([_quadrants(table, nodes, days) for table in tables])
        deviance = 2 * xlogy(sums[::2], ratio(sums[::2], sums[1::2])).sum()
        return float(np.sign(sums[0, 0, 0] - sums[1, 0, 0]) * np.sqrt(max(deviance, 0)))

    def evidence(self, nodes: Array, days: slice) -> Array:
        """Each node's log odds of having the risk of these nodes on these days."""
        cases, expected = self.cases[:, days].sum(axis=1), self.expected[:, days].sum(axis=1)
        sizes = self.population[:, days].sum(axis=1) if self.is_binomial else expected
        inside = np.zeros(len(cases), bool)
        inside[nodes] = True
        # Half a case keeps the logarithms finite.
        spare = 1 if self.is_binomial else 0.5
        own, rest = (
            (cases[side].sum() + 0.5) / (sizes[side].sum() + spare) for side in (inside, ~inside)
        )
        if self.is_binomial:
            return cases * np.log(own / rest) + (sizes - cases) * np.log((1 - own) / (1 - rest))
        return np.asarray(cases * np.log(own / rest) - expected * (own - rest))


def fit_rates(cases: Array, population: Array) -> Array:
    """The population, scaled by node and by day so as to have the totals of the cases."""
    node_totals, day_totals = cases.sum(axis=1), cases.sum(axis=0)
    by_day = np.ones(cases.shape[1], population.dtype)
    for _ in range(MAX_SWEEPS):
        by_node = ratio(node_totals, population @ by_day)
        before, by_day = by_day, ratio(day_totals, by_node @ population)
        if (np.abs(by_day - before) * np.sqrt(day_totals) <= TOLERANCE * by_day).all():
            break
    return np.asarray(by_node[:, None] * population * by_day)


def ratio(above: Any, below: Any) -> Array:
    """A quotient that is 0 where the divisor is."""
    return np.asarray(above / np.where(below > 0, below, np.inf))


def _fit_odds(cases: Array, trials: Array) -> Array:
    odds = np.ones(cases.shape)
    for _ in range(MAX_SWEEPS):
        change = 0.0
        for axis in (0, 1):
            fitted = trials * odds / (1 + odds)
            found, fit, total = (
                table.sum(axis, keepdims=True) for table in (cases, fitted, trials)
            )
            # The small term keeps the odds finite where no trial or every trial is a case.
            factor = (found + 1e-6) / (fit + 1e-6) * (total - fit + 1e-6) / (total - found + 1e-6)
            odds *= factor
            change = max(change, (np.abs(found - fit) / np.sqrt(found + 1)).max())
        if change < TOLERANCE:
            break
    return trials * odds / (1 + odds)


def _quadrants(table: Array, nodes: Array, days: slice) -> Array:
    """The sums over the nodes and the others (rows), on the days and the others (columns)."""
    inside, during = np.zeros(len(table)), np.zeros(table.shape[1])
    inside[nodes], during[days] = 1, 1
    return np.asarray([inside, 1 - inside] @ table @ np.column_stack([during, 1 - during]))
