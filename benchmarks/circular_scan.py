"""Kulldorff's circular Poisson scan, in plain NumPy: the peer of the scan of counts."""

import numpy as np
from scipy.spatial import KDTree


class CircularScan:
    """The circles around every node, of up to `max_size` nodes and half of the population."""

    def __init__(self, points, population, max_size=300):
        self.nearest = KDTree(points).query(points, min(max_size, len(points)))[1]
        self.node_shares = population / population.sum()
        self.shares = self.node_shares[self.nearest].cumsum(axis=1).astype(np.float32)

    def ratios(self, cases):
        """The log likelihood ratio of each circle, by centre and size. A deficit gives 0."""
        cases = cases.astype(np.float32)
        inside, total = cases[self.nearest].cumsum(axis=1), cases.sum()
        expected, outside = total * self.shares, total - inside
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = inside * np.log(inside / expected)
            ratios += outside * np.log(outside / (total - expected))
        return np.where((inside > expected) & (self.shares <= 0.5), ratios, 0)

    def null(self, total, n_draws=999, seed=0):
        """The greatest ratio of each draw in which the cases fall at random."""
        draws = np.random.default_rng(seed).multinomial(round(total), self.node_shares, n_draws)
        return np.array([self.ratios(cases).max() for cases in draws])

    def clusters(self, cases, level=0.05, n_draws=999):
        """The nodes and the p-value of each significant circle that overlaps no better one."""
        ratios, null = self.ratios(cases), self.null(cases.sum(), n_draws)
        while (p_value := (1 + np.sum(null >= ratios.max())) / (1 + n_draws)) <= level:
            centre, last = np.unravel_index(ratios.argmax(), ratios.shape)
            nodes = self.nearest[centre, : last + 1]
            yield nodes, p_value
            ratios[np.isin(self.nearest, nodes).cumsum(axis=1) > 0] = 0
