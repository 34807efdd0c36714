"""Generated graphs that are unlike block models. Each gives its edges and its nodes' classes."""

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.neighbors import kneighbors_graph


def knn(points, k=15, weighted=True):
    """Nearest neighbours, with locally scaled Gaussian weights."""
    distances = kneighbors_graph(points, k, mode="distance").tocoo()
    scale = distances.max(axis=1).toarray().ravel()
    exponent = distances.data**2 / (scale[distances.row] * scale[distances.col])
    distances.data = np.exp(-exponent) if weighted else np.ones(len(exponent))
    return distances.maximum(distances.T)


def blobs(n_nodes, n_classes, dimension, spread, seed=0, **options):
    """Gaussian clusters of unequal sizes, whose centres are about `spread` deviations apart."""
    random = np.random.default_rng(seed)
    classes = random.choice(n_classes, n_nodes, p=random.dirichlet(np.full(n_classes, 5)))
    centres = random.normal(size=(n_classes, dimension)) * spread / np.sqrt(2 * dimension)
    points = centres[classes] + random.normal(size=(n_nodes, dimension))
    return knn(points, **options), pd.Series(classes)


def documents(n_nodes, n_classes, focus, density, seed=0):
    """The highest cosine similarities of bags of words, a share `focus` of which are on topic."""
    random = np.random.default_rng(seed)
    classes, threads = random.integers(n_classes, size=n_nodes), random.integers(12, size=n_nodes)
    topics, subtopics = (
        random.dirichlet(np.full(2000, 0.02), n) for n in (n_classes, 12 * n_classes)
    )
    words = focus * topics[classes] + 0.15 * subtopics[12 * classes + threads]
    counts = random.poisson(80 * (words + (0.85 - focus) / 2000))
    unit = counts / np.linalg.norm(counts, axis=1, keepdims=True)
    similarity = np.triu(unit @ unit.T, 1)
    similarity[similarity < np.quantile(similarity, 1 - density / 2)] = 0
    return similarity + similarity.T, pd.Series(classes)


def teams(n_nodes, n_classes, mixing, seed=0):
    """Cliques of two to six, like co-authors. A share `mixing` of the seats go to anyone."""
    random, size = np.random.default_rng(seed), n_nodes // n_classes
    seats = random.integers(n_classes, size=(n_nodes, 1)) * size + random.integers(
        size, size=(n_nodes, 6)
    )
    seats = np.where(
        random.random(seats.shape) < mixing, random.integers(n_nodes, size=seats.shape), seats
    )
    pairs = np.column_stack(np.triu_indices(6, 1))
    edges = seats[:, pairs][pairs[:, 1] < random.integers(2, 7, size=(n_nodes, 1))]
    return edges, pd.Series(np.arange(n_nodes) // size)


def overlapping(n_nodes, n_classes, shared, seed=0):
    """Blocks in which a share of the nodes have a second block, and a fifth of the edges stray."""
    random = np.random.default_rng(seed)
    nodes = np.append(np.arange(n_nodes), random.permutation(n_nodes)[: int(shared * n_nodes)])
    classes = pd.Series(random.integers(n_classes, size=len(nodes)), nodes)
    inside = [random.choice(each.index, (6 * len(each), 2)) for _, each in classes.groupby(classes)]
    return np.vstack([*inside, random.integers(n_nodes, size=(3 * n_nodes // 2, 2))]), classes


def noisy_weights(n_nodes, n_classes, mixing, contrast, sigma, seed=0):
    """Blocks with log-normal weights, which are `contrast` times as high inside the blocks."""
    random, size = np.random.default_rng(seed), n_nodes // n_classes
    source, anyone = random.integers(n_nodes, size=(2, 12 * n_nodes))
    target = np.where(
        random.random(len(source)) < mixing, anyone, source // size * size + anyone % size
    )
    weight = random.lognormal(0, sigma, len(source)) * np.where(
        source // size == target // size, contrast, 1
    )
    arcs = scipy.sparse.csr_array((weight, (source, target)), (n_nodes, n_nodes))
    return arcs + arcs.T, pd.Series(np.arange(n_nodes) // size)
