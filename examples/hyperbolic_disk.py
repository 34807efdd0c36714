"""A tree, a graph of communities and a mesh: how tree-like each is, and its Poincare disk.

python examples/hyperbolic_disk.py
"""

import matplotlib.pyplot as plt
import numpy as np

import distgw as dg

children = np.arange(1, 364)
blocks = dg.generate.hierarchical(400, branching=[3, 2], mean_degree=8, mixing=0.1)
points = dg.generate.knn(400)
graphs = {
    "ternary tree": (dg.as_graph(np.c_[(children - 1) // 3, children]), None),
    "nested blocks": (blocks, blocks.truth.membership),
    "nearest neighbours": (points, points.coordinates[:, 0]),
}

figure, panels = plt.subplots(1, 3, figsize=(13, 5.2), layout="constrained")
for ax, (name, (graph, color)) in zip(panels, graphs.items(), strict=True):
    embedding = dg.embed(graph)
    delta, stretch = dg.hyperbolicity(graph).delta, dg.stretch(graph).summary["average"]
    title = (
        f"{name}\nhyperbolicity {delta:.3g}, stretch {stretch:.1f}, MAP {embedding.precision:.2f}"
    )
    embedding.plot(graph, color=color, ax=ax).set_title(title)
    print(title.replace("\n", ": "))
figure.savefig("hyperbolic_disk.png", dpi=120)
