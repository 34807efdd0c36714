"""Embedding beside gensim's Poincare model, and propagation beside scikit-network's diffusion."""

from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse
from gensim.models.poincare import PoincareModel
from scipy.spatial import KDTree
from sknetwork.classification import DiffusionClassifier

import distgw as dg
from benchmarks.harness import lfr_million, load, table, timed
from benchmarks.labelled import SIXTEEN, labelled


def mean_average_precision(graph, points):
    """Of points in the Poincare ball, over all nodes, and without distgw's own code for it."""
    adjacency, room, scores = graph.to_scipy(), 1 - (points**2).sum(axis=1), []
    for node, neighbors in enumerate(np.split(adjacency.indices, adjacency.indptr[1:-1])):
        remoteness = ((points - points[node]) ** 2).sum(axis=1) / room
        remoteness[node] = np.inf
        ranks = np.searchsorted(np.sort(remoteness), np.sort(remoteness[neighbors]), "right")
        scores.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return np.mean(scores)


def gensim_points(graph, dimension):
    """Its usual 50 epochs. Its regularization is off, which helps its MAP on most of these."""
    arcs = np.transpose(graph.to_scipy().nonzero()).tolist()
    model = PoincareModel(list(map(tuple, arcs)), size=dimension, regularization_coeff=0)
    model.train(epochs=50)
    return model.kv[range(graph.n_nodes)]


def embedding_row(name, graph, dimension):
    found, ours = timed(partial(dg.embed, graph, dimension=dimension), 2)
    points, theirs = timed(partial(gensim_points, graph, dimension))
    precision = mean_average_precision(graph, found.coordinates)
    assert abs(precision - found.precision) <= 4 * found.summary["precision_stderr"] + 1e-3
    return {
        "graph": name,
        "dimension": dimension,
        "MAP": precision,
        "gensim MAP": mean_average_precision(graph, points),
        "seconds": ours,
        "gensim seconds": theirs,
        "ratio": theirs / ours,
        "target": 10,
    }


@table
def embedding():
    """Reconstruction MAP and time, at equal dimension."""
    children, ids = np.arange(1, 1093), np.arange(400).reshape(20, 20)
    mesh = [np.stack([rows[:-1], rows[1:]], axis=-1).reshape(-1, 2) for rows in (ids, ids.T)]
    graphs = {
        "football": labelled("football")[0],
        "ternary tree": dg.as_graph(np.c_[(children - 1) // 3, children]),
        "20 x 20 grid": dg.as_graph(np.vstack(mesh)),
        "Cora": load("citation/cora.edges.csv"),
    }
    for name, graph in graphs.items():
        for dimension in (2, 10):
            yield embedding_row(name, graph, dimension)


@table
def embedding_at_scale():
    """com-DBLP, with its target in seconds."""
    graph = load("com-DBLP")
    dg.embed([(0, 1), (1, 2)])
    for dimension in (2, 10):
        found, seconds = timed(partial(dg.embed, graph, dimension=dimension))
        yield {"dimension": dimension, "MAP": found.precision, "seconds": seconds, "target": 60}


def classify(graph, truth, known, **options):
    """Our accuracy on the other nodes of `truth`, and our seconds."""
    found, seconds = timed(partial(dg.propagate, graph, known, **options))
    rest = truth.drop(known.index)
    return (found.labels[rest.index].fillna(-1) == rest).mean(), seconds


def peer_classify(graph, truth, known):
    adjacency, given = scipy.sparse.csr_matrix(graph.to_scipy()), np.full(graph.n_nodes, -1)
    given[graph.positions(known.index)] = known
    found, seconds = timed(partial(DiffusionClassifier().fit_predict, adjacency, given))
    rest = truth.drop(known.index)
    return (found[graph.positions(rest.index)] == rest).mean(), seconds


def choose_known(truth, amount, seed):
    """A whole number is a count for each class, and a fraction is a share of all nodes."""
    if isinstance(amount, int):
        return truth.groupby(truth).sample(amount, random_state=seed)
    return truth.sample(frac=amount, random_state=seed)


def accuracies(graph, truth, amounts, n_trials, names=("harmonic", "regularized", "diffusion")):
    """For each amount of known labels, each method's mean accuracy on the other nodes."""
    methods = {"scikit-network": peer_classify, "default": classify}
    methods |= {name: partial(classify, method=name) for name in names}
    if "trees" in names:
        methods["trees"] = partial(classify, method="trees", basis=dg.tree_wavelets(graph))
    for amount in amounts:
        draws = [choose_known(truth, amount, seed) for seed in range(n_trials)]
        yield {"known": f"{amount} a class" if amount >= 1 else f"{amount:.0%}"} | {
            method: np.mean([run(graph, truth, known)[0] for known in draws])
            for method, run in methods.items()
        }


def with_classes(name):
    """A graph, and the labels of the nodes whose class has at least 8."""
    graph, classes = labelled(name)
    truth = pd.Series(classes.membership, graph.nodes)
    return graph, truth[(truth >= 0) & (truth.groupby(truth).transform("size") >= 8)]


@table
def propagation_accuracy(names=("Cora", "Pubmed", "polblogs"), n_trials=5):
    """Accuracy on the unknown nodes of each graph's largest component."""
    methods = ("harmonic", "regularized", "diffusion", "trees")
    for name in names:
        for row in accuracies(*with_classes(name), (1, 20, 0.2), n_trials, methods):
            yield {
                "graph": name,
                **row,
                "ratio": row["default"] / row["scikit-network"],
                "target": 1,
            }


@table
def propagation_breadth(names=SIXTEEN, n_trials=3):
    """Mean accuracy over sixteen graphs, and on how many the default beats the peer."""
    amounts = (1, 5, 0.05, 0.2)
    rows = [
        row
        for name in names
        for row in accuracies(*with_classes(name), amounts, n_trials, ["harmonic"])
    ]
    for known, group in pd.DataFrame(rows).groupby("known", sort=False):
        lead = group["default"] - group["scikit-network"]
        means = group.drop(columns="known").mean()
        yield {"known": known, **means, "wins": (lead > 0).sum(), "least lead": lead.min()}


@table
def propagation_imbalanced(n_nodes=3000, n_trials=5):
    """Accuracy on 10-nearest-neighbour graphs of two Gaussians, one with 4% of the points."""
    for dimension, distance in ((2, 3.5), (20, 4.5)):
        rng = np.random.default_rng(1)
        truth = pd.Series(rng.random(n_nodes) < 0.04).astype(int)
        points = rng.normal(size=(n_nodes, dimension))
        points[:, 0] += distance * truth
        nearest = KDTree(points).query(points, 11)[1][:, 1:]
        graph = dg.as_graph(np.c_[np.repeat(truth.index, 10), nearest.ravel()])
        for row in accuracies(graph, truth, (5, 0.01, 0.05, 0.2), n_trials):
            yield {"dimension": dimension, **row}


def speed_row(graph, communities, n_classes):
    """The communities are dealt into classes: the peer cannot hold a column for each."""
    truth = pd.Series(communities % n_classes, graph.nodes)
    known = choose_known(truth, 0.01, 0)
    accuracy, ours = classify(graph, truth, known)
    peer_accuracy, theirs = peer_classify(graph, truth, known)
    return {
        "classes": n_classes,
        "accuracy": accuracy,
        "scikit-network accuracy": peer_accuracy,
        "seconds": ours,
        "scikit-network seconds": theirs,
        "ratio": theirs / ours,
        "target": 1,
    }


@table
def propagation_speed():
    """LFR-1M with 1% of the nodes known."""
    graph, communities = load("LFR-1M"), lfr_million()[1].astype(int)
    dg.propagate([(0, 1), (1, 2)], {0: "a", 2: "b"})
    for n_classes in (2, 8, 64):
        yield speed_row(graph, communities[graph.nodes], n_classes)
