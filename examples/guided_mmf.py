"""The thesis's figures 5.7 and 5.8: does a distance choose better rotations than the matrix does?

python examples/guided_mmf.py [repeats]

Graphs of 1,024 nodes are factorized under each guide. A tenth of the nodes then give away their
community, and a Gaussian process through the factorization labels the rest. Each is tried with
the thesis's rotations, and with those that keep the null vector and so the low frequencies.
"""

import itertools
import sys

import matplotlib.pyplot as plt
import pandas as pd

import distgw as dg

N_NODES, CORE_SIZE = 1024, 100
GUIDES = {"matrix": None, "hyperbolic": "hyperbolic", "resistance": "resistance", "tree": "tree"}
DROPS = ("loss", "detail")


def nested_blocks(count, seed):
    branching = [2, count // 2]
    return dg.generate.hierarchical(N_NODES, branching=branching, mean_degree=12, random_seed=seed)


def power_law(count, seed):
    sizes = {"min_size": N_NODES // count * 2 // 3, "max_size": N_NODES // count * 3 // 2}
    return dg.generate.planted(N_NODES, mean_degree=12, max_degree=50, **sizes, random_seed=seed)


def trial(graph, seed):
    truth = pd.Series(graph.truth.membership, graph.nodes)
    known = truth.sample(frac=0.1, random_state=seed)

    def accuracy(**options):
        return (dg.propagate(graph, known, **options).labels == truth).drop(known.index).mean()

    for drop, (name, guide) in itertools.product(DROPS, GUIDES.items()):
        f = dg.mmf(graph, core_size=CORE_SIZE, drop=drop, guide=guide, random_seed=seed)
        yield f"{name}, {drop}", f.error**2, accuracy(method="regularized", basis=f)
    yield "exact kernel", None, accuracy(method="regularized")


repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 5
figure, panels = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
families = {"5.7, nested blocks": nested_blocks, "5.8, power-law degrees": power_law}
for row, (title, make) in zip(panels, families.items(), strict=True):
    trials = [
        (count, *scores)
        for count in (4, 8, 16, 32)
        for seed in range(repeats)
        for scores in trial(make(count, seed), seed)
    ]
    measures = ["relative squared error", "accuracy"]
    table = pd.DataFrame(trials, columns=["communities", "guide", *measures])
    for ax, measure in zip(row, measures, strict=True):
        means = table.pivot_table(measure, "communities", "guide", sort=False)
        means.plot(ax=ax, marker="o", title=title, ylabel=measure, xticks=means.index)
    print(title, table.groupby("guide", sort=False)[measures].mean().round(3), sep="\n")
figure.savefig("guided_mmf.png", dpi=120)
