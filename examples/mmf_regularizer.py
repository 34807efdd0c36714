"""The thesis's figure 5.11: does an MMF's error clean a noisy graph?

python examples/mmf_regularizer.py [repeats]

The union of three spanning trees of a block model is mixed with a random graph of as many edges.
From 30% of the nodes, a Gaussian process estimates a signal that is constant on the blocks, with
the Laplacian itself, with the thesis's factorization, and with one that keeps low frequencies.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.sparse

import distgw as dg

N_NODES = 512


def mixture(blocks, share, seed):
    """Each edge of the trees is kept with the chance `share`, and random ones make up the rest."""
    rng = np.random.default_rng(seed)
    trees = dg.spanning_trees(blocks, n_trees=3, random_seed=seed).to_frame()
    edges = np.unique(np.sort(trees[["source", "target"]], axis=1), axis=0)
    is_kept = rng.random((len(edges), 1)) < share
    edges = np.where(is_kept, edges, rng.integers(N_NODES, size=edges.shape))
    matrix = scipy.sparse.coo_array((np.ones(len(edges)), edges.T), shape=(N_NODES, N_NODES))
    return dg.as_graph(matrix, weight=False)


def trial(share, seed):
    blocks = dg.generate.hierarchical(N_NODES, branching=[2], mixing=0.05, random_seed=seed)
    graph, signal = mixture(blocks, share, seed), pd.Series(2.0 * blocks.truth.membership - 1)
    known = signal.sample(frac=0.3, random_state=seed)
    small, low_pass = (dg.mmf(graph, core_size=32, drop=drop) for drop in ("loss", "detail"))
    whole = dg.mmf(graph, core_size=N_NODES)
    row = {"share of tree edges": share, "relative squared error": small.error**2}
    for noise in (1, 0.001):
        for name, basis in {"MMF": small, "detail MMF": low_pass, "exact": whole}.items():
            found = dg.propagate(graph, known, method="regularized", basis=basis, noise=noise)
            errors = (found.labels.fillna(0) - signal).drop(known.index)
            row[f"{name}, noise {noise}"] = (errors**2).mean()
    return row


repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 5
rows = [trial(share / 5, seed) for share in range(6) for seed in range(repeats)]
means = pd.DataFrame(rows).groupby("share of tree edges").mean()
print(means.round(3).to_string())

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
means.iloc[:, 0].plot(ax=left, marker="o", ylabel="relative squared error of the MMF")
means.iloc[:, 1:].plot(ax=right, marker="o", ylabel="mean squared error of the estimate")
figure.savefig("mmf_regularizer.png", dpi=120)
