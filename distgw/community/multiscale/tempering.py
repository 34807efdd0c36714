"""Weights so unequal that they leave each node only a few edges that count.

They may mark the communities, or be noise that hides them. The scan runs both on them and on a
root of them, and keeps the one that shortens the description more.
"""

import numpy as np

from distgw.community.multiscale.component_table import ComponentTable
from distgw.core.arrays import frozen
from distgw.graph.csr import strengths
from distgw.graph.quotient import Quotient

ENOUGH_ARCS_PER_NODE, ENOUGH_SHARE_OF_ARCS = 12, 0.6
MAX_HALVINGS = 5


def tempered(network: Quotient) -> Quotient:
    """The network with the mildest root of its weights that leaves enough effective edges."""
    n_linked, n_arcs = np.count_nonzero(network.volume), len(network.links.neighbors)
    enough = min(ENOUGH_ARCS_PER_NODE * n_linked, ENOUGH_SHARE_OF_ARCS * n_arcs)
    for _ in range(MAX_HALVINGS):
        if ComponentTable.as_one(network).n_arcs[0] >= enough:
            break
        links = network.links._replace(weights=frozen(np.sqrt(network.links.weights)))
        network = Quotient(links, frozen(strengths(links)))
    return network
