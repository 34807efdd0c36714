"""Raising modularity at one resolution, by moving nodes and then whole communities.

The scheme is that of Blondel, Guillaume, Lambiotte and Lefebvre's Louvain method, with the
multilevel refinement of Rotta and Noack. A `penalty` is the resolution over the graph's volume.
"""

import numpy as np

from distgw.community.multiscale.moves import moved
from distgw.core.arrays import Array
from distgw.graph.quotient import Quotient, count, singletons


def louvain(network: Quotient, penalty: float, random: np.random.Generator, n_sweeps: int) -> Array:
    """A partition that is built up from single nodes."""
    groups = moved(network, singletons(len(network.volume)), penalty, random, n_sweeps)
    if count(groups) == len(groups):
        return groups
    return coarsened(network, groups, penalty, random, n_sweeps)


def coarsened(
    network: Quotient, membership: Array, penalty: float, random: np.random.Generator, n_sweeps: int
) -> Array:
    """Communities merge, and then nodes move between them."""
    merges = louvain(network.contracted(membership), penalty, random, n_sweeps)
    if count(merges) == len(merges):
        return membership
    return moved(network, merges[membership], penalty, random, n_sweeps)
