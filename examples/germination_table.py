"""Table 6.1 of the thesis: mean F1 over ten draws of seeds from a fixed true community.

The thesis does not say which community it fixed, so this repeats its experiment on 50 random
ones. `sd` is the deviation among the ten draws, and `better` and `worse` are the shares of draws
in which germination differs from PageRank. With no arguments, it downloads all six datasets.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import distgw as dg
from distgw.community.evaluation.expansion import draw_trials
from distgw.io.node_sets import as_communities

DATASETS = ("polblogs", "com-amazon", "com-dblp", "com-youtube", "com-orkut", "wiki-topcats")
N_COMMUNITIES, N_DRAWS, N_SEEDS = 50, 10, 3


def experiment(graph, truth):
    communities, _ = draw_trials(truth, N_COMMUNITIES, N_SEEDS, 10, random_seed=0)
    wanted = [members for members in communities for _ in range(N_DRAWS)]
    random = np.random.default_rng(0)
    seeds = [random.choice(members, N_SEEDS, replace=False) for members in wanted]
    row, f1 = {"nodes": graph.n_nodes}, {}
    for method in ("ppr", "germination", "auto"):
        pairs = zip(dg.expand(graph, seeds, method=method), wanted, strict=True)
        each = [2 * np.isin(a, b).sum() / (len(a) + len(b)) for a, b in pairs]
        f1[method] = np.reshape(each, (-1, N_DRAWS))
        row |= {method: f1[method].mean(), f"{method} sd": f1[method].std(axis=1, ddof=1).mean()}
    gain = f1["germination"] - f1["ppr"]
    return row | {"better": (gain > 0).mean(), "worse": (gain < 0).mean()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", help=", ".join(DATASETS))
    parser.add_argument(
        "--files", nargs="+", action="append", default=[], help="GRAPH TRUTH [COLUMN]"
    )
    arguments = parser.parse_args()
    rows = {}
    for graph_file, truth_file, *column in arguments.files:
        graph = dg.read_graph(graph_file)
        truth = dg.read_node_table(graph, truth_file)[column[0]] if column else truth_file
        rows[Path(graph_file).name] = experiment(graph, as_communities(graph, truth))
    for name in arguments.datasets or ([] if arguments.files else DATASETS):
        graph = dg.datasets.load(name)
        rows[name] = experiment(graph, graph.truth)
    print(pd.DataFrame.from_dict(rows, orient="index").round(2).to_string())


if __name__ == "__main__":
    main()
