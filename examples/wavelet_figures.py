"""Figures 2 and 3 of Sharpnack, Krishnamurthy and Singh, "Detecting Activations over Graphs using
Spanning Tree Wavelet Bases", with the default scan beside the paper's test.

Usage: python examples/wavelet_figures.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.sparse.csgraph import breadth_first_order

import distgw as dg

# Each model, and the power of n by which the paper lets the cut grow.
MODELS = {
    "torus": (lambda n: dg.generate.torus(round(n**0.5)), 1 / 2),
    "k-NN": (dg.generate.knn, 2 / 3),
    "epsilon": (dg.generate.epsilon, 4 / 5),
}
SIZES = (256, 1024, 4096)
random = np.random.default_rng(0)


def ball(adjacency, most_cut):
    """The largest ball around a random node that cuts at most so many edges, and its cut."""
    n_nodes = adjacency.shape[0]
    order = breadth_first_order(adjacency, random.integers(n_nodes))[0][: n_nodes // 4]
    among = adjacency[order][:, order].tocoo()
    inner = np.bincount(np.maximum(among.row, among.col), minlength=len(order))
    cuts = np.cumsum(adjacency.sum(axis=1)[order] - inner)
    size = np.flatnonzero(cuts <= max(most_cut, cuts[0]))[-1] + 1
    return order[:size], cuts[size - 1]


def sparsity(ax, graph):
    """Figure 2: the coefficients that a pattern needs, against the bound of lemma 4."""
    adjacency, points = graph.to_scipy(), []
    logs = np.ceil(np.log2(graph.strength.max())) * np.ceil(np.log2(graph.n_nodes))
    for basis in dg.tree_wavelets(graph, n_trees=100):
        nodes, cut = ball(adjacency, random.integers(10, 250))
        coefficients = basis.transform(np.isin(graph.nodes, nodes))
        points.append((cut * logs, np.count_nonzero(np.abs(coefficients) > 1e-9)))
    ax.scatter(*np.transpose(points), s=8)
    ax.set(xlabel="cut x log d x log n", ylabel="coefficients that are not 0")


def power(ax, graph, exponent, colour):
    """Figure 3: power at level 0.05."""
    adjacency, strengths = graph.to_scipy(), np.linspace(0, 18, 91)
    regions = [ball(adjacency, 2 * graph.n_nodes**exponent)[0] for _ in range(64)]
    bases = dg.tree_wavelets(graph)
    paper = dg.detection_power(bases[0], regions, method="wavelet", known=True, n_trials=256)
    scan = dg.detection_power(bases, regions, known=True, n_trials=256)
    ax.plot(strengths, paper.at(strengths), color=colour, label=f"n = {graph.n_nodes:,}")
    ax.plot(strengths, scan.at(strengths), color=colour, linestyle=":")
    ax.set(xlabel="signal strength", ylabel="power (dotted: scan of 32 trees)")
    ax.legend()
    return f"one tree needs {paper.strength:.1f}, the scan {scan.strength:.1f}"


figure, axes = plt.subplots(2, 3, figsize=(13, 7.5), layout="constrained")
for (name, (make, exponent)), (upper, lower) in zip(MODELS.items(), axes.T, strict=True):
    upper.set_title(name)
    sparsity(upper, make(SIZES[-1]))
    for index, n_nodes in enumerate(SIZES):
        print(f"{name}, {n_nodes:,} nodes:", power(lower, make(n_nodes), exponent, f"C{index}"))
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "wavelet_figures.png")
