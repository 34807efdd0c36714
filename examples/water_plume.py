"""Finds a simulated plume of contaminant in noisy readings on a water network.

Usage: python examples/water_plume.py [EDGES COORDINATES]

The files are a table of pipes and one of each junction's x and y. Without them, the network is a
generated one. The picture goes to water_plume.png.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.sparse.csgraph import dijkstra

import distgw as dg

if len(sys.argv) > 1:
    edges, coordinates = sys.argv[1:]
    network = dg.read_graph(edges)
else:
    network = dg.generate.knn(3000, k=4)
    coordinates = network.coordinates

# Conductivity is 280 units with noise of 5. The plume adds up to 12, and fades along the pipes.
random = np.random.default_rng(1)
hops = dijkstra(network.to_scipy(), indices=random.integers(network.n_nodes), unweighted=True)
reach = np.sort(hops)[network.n_nodes // 50]
plume = 12 * np.exp(-((hops / reach) ** 2))
readings = 280 + plume + 5 * random.normal(size=network.n_nodes)
readings[random.random(network.n_nodes) < 0.1] = np.nan

bases = dg.tree_wavelets(network)
alarm = dg.detect(bases, readings, alternative="greater")
loudest = dg.detect(bases, readings, alternative="greater", method="max")
share = plume[network.positions(alarm.nodes)].sum() / plume.sum()
print(f"The highest reading alone gives p = {loudest.p_value:.2g}.")
print(f"The scan gives p = {alarm.p_value:.2g}.")
print(f"Its {len(alarm.nodes)} junctions of {network.n_nodes:,} hold {share:.0%} of the plume.")

figure, axes = plt.subplots(1, 3, figsize=(16, 5), layout="constrained")
bases.plot(plume, coordinates=coordinates, ax=axes[0]).set_title("the plume")
alarm.plot(readings, coordinates=coordinates, ax=axes[1])
bases.plot(dg.denoise(bases, readings), coordinates=coordinates, ax=axes[2]).set_title("denoised")
figure.savefig("water_plume.png")
