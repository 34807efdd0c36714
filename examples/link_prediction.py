"""Link prediction and description over a folder of edge lists, such as network-corpus."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

import distgw as dg

METHODS = {
    "auto": "auto",
    "mmf": "mmf",
    "mmf by linkage": {"method": "mmf", "clustering": "linkage"},
    "spectral": "spectral",
    "leiden": "leiden",
    "infomap": "infomap",
}


def draw(areas, graphs, path):
    """As the thesis's figure 7.6: what MMF wavelets gain over spectral ones, by graph size."""
    figure, ax = plt.subplots(layout="constrained")
    sizes = [graphs[name].n_nodes for name in areas.index]
    for method in ("mmf", "mmf by linkage"):
        ax.scatter(sizes, areas[method] - areas["spectral"], s=12, label=method)
    ax.axhline(0, color="black", linewidth=0.5)
    ax.set(xscale="log", xlabel="nodes", ylabel="link prediction AUC, less that of spectral")
    ax.legend()
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the graphs as *.txt.gz")
    parser.add_argument("--out", type=Path, default=Path(), help="a folder for the results")
    parser.add_argument("--most-edges", type=int, help="pass over larger graphs")
    parser.add_argument("--n-trials", type=int, default=1)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    graphs = {path.name: dg.read_graph(path) for path in sorted(arguments.folder.glob("*.txt.gz"))}
    if arguments.most_edges:
        graphs = {
            name: each for name, each in graphs.items() if each.n_edges <= arguments.most_edges
        }

    table = dg.evaluate.study(graphs, METHODS, observed=0.8, n_trials=arguments.n_trials)
    print(f"{len(graphs)} graphs, with the standard error over graphs")
    print(table.groupby(["score", "method"])["mean"].agg(["mean", "sem"]).round(3))
    predicted = table[table["score"] == "link_prediction"]
    areas = predicted.pivot(index="dataset", columns="method", values="mean")
    print("Share of graphs on which it predicts better than spectral wavelets:")
    print(areas.drop(columns="spectral").gt(areas["spectral"], axis=0).mean().round(2).to_string())
    draw(areas, graphs, arguments.out / "link-prediction.png")


if __name__ == "__main__":
    main()
