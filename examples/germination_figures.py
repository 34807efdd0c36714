"""Figures 6.2 to 6.4 of the thesis: germination against PageRank, with the default beside them.

Usage: python examples/germination_figures.py [PICTURE [GRAPH TRUTH]]

The thesis draws figure 6.4 on com-Amazon. Without its two files, a planted graph stands in.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import distgw as dg
from distgw.community.evaluation.expansion import draw_trials, score_sets
from distgw.io.node_sets import as_communities

METHODS = ("ppr", "germination", "auto")
SIZES = (500, 2000, 8000, 32_000)


def block_model(n_nodes):
    return dg.generate.hierarchical(n_nodes, branching=(n_nodes // 250, 5), mixing=(0.1, 0.3))


def power_law(n_nodes=5000, exponent=2.5):
    return dg.generate.planted(n_nodes, degree_exponent=exponent, max_degree=100, max_size=200)


def scores(graph):
    wanted, seeds = draw_trials(graph.truth, 100, 3, 8, random_seed=0)
    found = {method: dg.expand(graph, seeds, method=method) for method in METHODS}
    found["resistance alone"] = found["germination"].germinated
    return {name: score_sets(sets, wanted)["f1"] for name, sets in found.items()}


def f1_against(ax, title, parameter, values, model):
    table = pd.DataFrame(
        [scores(model(value)) for value in values], pd.Index(values, name=parameter)
    )
    table.plot(
        ax=ax, marker="o", title=title, ylabel="F1", ylim=(0, 1.05), logx=parameter == "nodes"
    )
    print(f"{title}\n{table.round(2)}\n")


def precision_and_recall(ax, graph, truth):
    """Figure 6.4: one run, with each method's whole order, and a dot where it cuts."""
    (wanted,), seeds = draw_trials(truth, 1, 3, 50, random_seed=0)
    length = 3 * len(wanted)
    for method in METHODS:
        # A least size carries PageRank's own order past its cut. It would change the default's.
        onward = {"nested": True} if method == "auto" else {"min_size": length}
        order = dg.expand(graph, seeds, method=method, max_size=length, **onward).profile(0)
        found = dg.expand(graph, seeds, method=method, max_size=length)
        hits = np.isin(order["node"], wanted).cumsum()
        recall, precision = hits / len(wanted), hits / np.arange(1, len(hits) + 1)
        ax.plot(recall, precision, label=method, marker="o", markevery=[len(found[0]) - 1])
        print(f"{method}: F1 {score_sets(found, [wanted])['f1']:.2f} in one run")
    ax.set(title="6.4: one run", xlabel="recall", ylabel="precision")
    ax.legend()


def main(picture="germination.png", graph_file=None, truth_file=None):
    figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
    f1_against(axes[0, 0], "6.2: hierarchical block model", "nodes", SIZES, block_model)
    f1_against(axes[0, 1], "6.3: power laws, by size", "nodes", SIZES, power_law)
    f1_against(
        axes[1, 0],
        "6.3: power laws, by exponent",
        "degree exponent",
        (2.1, 2.5, 3, 4),
        lambda exponent: power_law(exponent=exponent),
    )
    graph = dg.read_graph(graph_file) if graph_file else power_law()
    truth = as_communities(graph, truth_file) if graph_file else graph.truth
    precision_and_recall(axes[1, 1], graph, truth)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
