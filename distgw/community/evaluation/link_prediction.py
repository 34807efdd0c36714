"""Link prediction and description, which measure overfitting and underfitting without a truth.

See Ghasemian, Hosseinmardi and Clauset, "Evaluating Overfit and Underfit in Models of Network
Community Structure".
"""

import math

import numpy as np
import pandas as pd

from distgw.community.evaluation.baselines import Method, find
from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.core.random import generator
from distgw.graph.build.edge_blocks import EdgeBlock
from distgw.graph.graph import Graph
from distgw.io.convert import graph_from_block

MAX_PAIRS = 100_000
"""Beyond this many pairs of nodes, a sample stands for them."""


def link_scores(
    graph: Graph, method: Method, observed: float, random_seed: int
) -> dict[str, float]:
    """In a task: two areas under the ROC curve, for communities found on a share of the edges.

    `link_prediction` tells the hidden edges from pairs that are no edge, and `link_description`
    the observed edges from all other pairs. Equal seeds hide the same edges from every method.
    """
    random, n_nodes = generator(random_seed, "links"), graph.n_nodes
    ends, weights = graph.edges()
    n_seen = min(max(round(observed * len(ends)), 1), len(ends) - 1)
    seen = random.permutation(len(ends)) < n_seen
    part = _with_edges(graph, ends[seen].ravel(), None if weights is None else weights[seen])
    membership = find(method, part, random_seed)[part.positions(graph.nodes)]

    pairs = _some_pairs(n_nodes, random)
    unseen = pairs[~np.isin(_keys(pairs), _keys(ends[seen]))]
    absent = unseen[~np.isin(_keys(unseen), _keys(ends[~seen]))]
    shown, hidden = (random.permutation(ends[which])[:MAX_PAIRS] for which in (seen, ~seen))

    def area(positive: Array, negative: Array) -> float:
        from sklearn.metrics import roc_auc_score

        if not len(negative):
            return math.nan
        density = _density(membership, ends[seen], np.vstack([positive, negative]))
        return float(roc_auc_score(np.arange(len(density)) < len(positive), density))

    return {"link_prediction": area(hidden, absent), "link_description": area(shown, unseen)}


def check_links(name: str, graph: Graph) -> None:
    if graph.n_edges < 2:
        raise InputError(f"To hide some edges, {name} needs at least 2, and has {graph.n_edges}.")


def _with_edges(graph: Graph, ends: Array, weights: Array | None) -> Graph:
    """A graph of the same nodes, under their own labels, which a user's method may rely on."""
    named = ends if graph.nodes.dtype == object else graph.nodes[ends]
    return graph_from_block(EdgeBlock(graph.nodes, named, weights), None, None, False, None)


def _density(membership: Array, edges: Array, pairs: Array) -> Array:
    """For each pair, the share of the pairs between its two communities that are edges.

    Each block is given one more edge, at the whole graph's density, to temper the small ones.
    """
    sizes, blocks = np.bincount(membership), membership[pairs]
    counts = pd.Series(_keys(membership[edges])).value_counts()
    n_edges = counts.reindex(_keys(blocks), fill_value=0).to_numpy()
    one, other = sizes[blocks].T
    n_pairs = np.where(blocks[:, 0] == blocks[:, 1], one * (one - 1) // 2, one * other)
    return np.asarray((n_edges + 1) / (n_pairs + math.comb(len(membership), 2) / len(edges)))


def _some_pairs(n_nodes: int, random: np.random.Generator) -> Array:
    if math.comb(n_nodes, 2) <= MAX_PAIRS:
        return np.column_stack(np.triu_indices(n_nodes, 1))
    pairs = random.integers(n_nodes, size=(MAX_PAIRS, 2))
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _keys(pairs: Array) -> Array:
    return np.asarray(pairs.min(axis=1).astype(np.int64) << 32 | pairs.max(axis=1))
