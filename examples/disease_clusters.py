"""Maps two textbook disease clusters, as `detect` and as Kulldorff's circular scan find them.

Usage, from the repository's root: python -m examples.disease_clusters DATA

DATA holds ny-leukemia/{tracts,edges}.csv (Turnbull and others; Waller and Gotway) and
nc-sids/{counties,edges}.csv (Cressie), with us-counties/coords.csv for the counties' centres. The
circles need coordinates, and `detect` uses only the borders. The picture goes to
disease_clusters.png.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.collections import LineCollection

import distgw as dg
from benchmarks.circular_scan import CircularScan

LEVEL = 0.01
data = Path(sys.argv[1])

tracts = pd.read_csv(data / "ny-leukemia/tracts.csv", index_col="node")
new_york = pd.DataFrame(
    {"cases": tracts.Cases, "people": tracts.POP8, "x": tracts.X, "y": tracts.Y}
)

counties = pd.read_csv(data / "nc-sids/counties.csv", index_col="FIPSNO")
centres = pd.read_csv(data / "us-counties/coords.csv", index_col="node").loc[counties.index]
deaths, births = counties.SID74 + counties.SID79, counties.BIR74 + counties.BIR79
carolina = pd.DataFrame(
    {"cases": deaths, "people": births, "x": 0.81 * centres.lon, "y": centres.lat}
)


def draw(ax, graph, places, clusters, title):
    """Each place as a dot that grows with its population, and each cluster in a colour."""
    ends = [places.loc[graph.to_frame()[end], ["x", "y"]] for end in ("source", "target")]
    borders = list(zip(*(end.to_numpy() for end in ends), strict=True))
    ax.add_collection(LineCollection(borders, color="0.85", linewidth=0.6, zorder=0))
    sizes = 25 * (places.people / places.people.mean()) ** 0.5
    ax.scatter(places.x, places.y, sizes, color="0.7", linewidths=0)
    print(title)
    for nodes, p_value in clusters:
        inside = places.loc[nodes]
        expected = places.cases.sum() * inside.people.sum() / places.people.sum()
        label = f"{inside.cases.sum():.0f} cases for {expected:.1f} expected, p = {p_value:.1g}"
        ax.scatter(inside.x, inside.y, 1.5 * sizes[nodes], label=label, linewidths=0)
        print(f"  size {len(nodes)}: {label}")
    ax.set(title=title, aspect="equal", xticks=[], yticks=[])
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False)


figure, axes = plt.subplots(2, 2, figsize=(12, 11), height_ratios=[5, 2], layout="constrained")
studies = [
    ("Leukemia in upstate New York", "ny-leukemia", new_york),
    ("Sudden infant deaths in North Carolina", "nc-sids", carolina),
]
for (name, folder, places), (left, right) in zip(studies, axes, strict=True):
    graph = dg.read_graph(data / folder / "edges.csv")
    found = dg.detect(
        graph, places.cases, population=places.people, alternative="greater", level=LEVEL
    )
    regions = zip(found.regions.nodes, found.regions.p_value, strict=True)
    draw(left, graph, places, regions, f"{name}: detect")

    scan = CircularScan(places[["x", "y"]].to_numpy(), places.people.to_numpy())
    circles = [(places.index[at], p) for at, p in scan.clusters(places.cases.to_numpy(), LEVEL)]
    draw(right, graph, places, circles, f"{name}: circles")
figure.savefig("disease_clusters.png")
