"""Figures 7.1 to 7.3 of the thesis: communities from MMF wavelets, on generated graphs.

As there, the wavelets are clustered by average linkage, and the true count is given.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import distgw as dg

MMF = {"method": "mmf", "clustering": "linkage"}


def accuracy(graph, truth, methods, n_trials):
    """The mean ARI of each method, and its standard error."""
    counted = {name: options | {"n_communities": len(truth)} for name, options in methods.items()}
    table = dg.evaluate.study({"graph": (graph, truth)}, counted, n_trials=n_trials)
    return table[table["score"] == "ari"].set_index("method")[["mean", "stderr"]]


def flat_graphs():
    return {
        "block model": dg.generate.hierarchical(400, branching=[8], mean_degree=16, mixing=0.4),
        "power-law degrees": dg.generate.planted(400, mean_degree=16, mixing=0.4, max_size=80),
    }


def rotations(n_trials):
    """Figure 7.1: the order of the rotations, and the share of their indices that retire."""
    for panel, graph in flat_graphs().items():
        for k in (2, 4, 8):
            shares = [share for share in (0.25, 0.5, 0.75) if (share * k).is_integer()]
            methods = {share: MMF | {"k": k, "f_drop": share} for share in shares}
            for share, row in accuracy(graph, graph.truth, methods, n_trials).iterrows():
                yield {"panel": panel, "curve": f"k = {k}", "x": share, **row}


def repetitions(n_trials):
    """Figure 7.2: the number of factorizations, against spectral wavelets."""
    counts = (1, 2, 4, 8, 16)
    methods = {count: MMF | {"n_reps": count} for count in counts} | {0: {"method": "spectral"}}
    for panel, graph in flat_graphs().items():
        found = accuracy(graph, graph.truth, methods, n_trials)
        for count in counts:
            yield {"panel": panel, "curve": "mmf", "x": count, **found.loc[count]}
            yield {"panel": panel, "curve": "spectral", "x": count, **found.loc[0]}


def hierarchy(n_trials):
    """Figure 7.3: both levels of a two-level model, as more blocks share the same nodes."""
    methods = {f"mmf x {count}": MMF | {"n_reps": count} for count in (1, 4, 16)}
    methods |= {"mmf x 16, detail": MMF | {"n_reps": 16, "t_drop": "detail"}}
    methods |= {"spectral": {"method": "spectral"}, "auto": {}}
    for n_coarse in (2, 5, 10, 20):
        shape = {"branching": (n_coarse, 3), "mean_degree": 12, "mixing": (0.2, 0.45)}
        graph = dg.generate.hierarchical(720, **shape)
        for panel, truth in zip(("coarse", "fine"), dg.generate.truth_levels(graph), strict=True):
            for curve, row in accuracy(graph, truth, methods, n_trials).iterrows():
                yield {"panel": f"{panel} level", "curve": curve, "x": len(truth), **row}


def draw(table, label, path):
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    for ax, (panel, rows) in zip(axes, table.groupby("panel"), strict=True):
        for curve, points in rows.groupby("curve"):
            ax.errorbar(points["x"], points["mean"], points["stderr"], marker="o", label=curve)
        ax.set(title=panel, xlabel=label, ylabel="adjusted Rand index")
    axes[0].legend()
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(), help="a folder for the pictures")
    parser.add_argument("--n-trials", type=int, default=3)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    figures = [(rotations, "f_drop"), (repetitions, "n_reps"), (hierarchy, "communities")]
    for number, (experiment, label) in enumerate(figures, 1):
        table = pd.DataFrame(experiment(arguments.n_trials))
        means = table.pivot(index=["panel", "x"], columns="curve", values="mean")
        print(experiment.__doc__, means.round(2).to_string(na_rep=""), sep="\n", end="\n\n")
        draw(table, label, arguments.out / f"figure-7.{number}.png")


if __name__ == "__main__":
    main()
