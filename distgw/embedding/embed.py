"""Embedding a graph in hyperbolic space."""

from typing import Annotated

import numpy as np

from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import StoreError
from distgw.core.options import Between, Seed
from distgw.core.random import generator, stream
from distgw.embedding.descent import MAX_UPDATES_PER_NODE, Schedule, descend
from distgw.embedding.geometry import LARGEST_RADIUS, Polar, margin_at
from distgw.embedding.layout import tree_layout
from distgw.embedding.precision import average_precision
from distgw.embedding.result import Embedding
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.graph.types import GraphLike
from distgw.io.convert import input_graph
from distgw.runtime import Client, Facts, Footprint, Location, Part, Plan, Run, Size, Store, method

STARTS = ("tree", "centre")
"""Far from the origin a point can hardly update. That keeps a tree's layout, which suits a sparse
graph. For any other, the points are held near the centre at first, and let out slowly."""
UPDATES_IN_THE_PLANE, UPDATES_IN_ALL, UPDATES_PER_TASK = 10_000_000, 70_000_000, 50_000_000
"""The plane is too tight for a large graph's nodes to pass each other: more epochs gain little."""

MIN_EPOCHS, MAX_EPOCHS = 12, 300
N_SCORED = 500
PERFECT = 0.999


class EmbedPlan(Plan[Embedding]):
    dimension: Annotated[int, Between(2, 1024)]
    n_epochs: Annotated[int, Between(1, 10**6)] | None
    random_seed: Seed

    def footprint(self, size: Size) -> Footprint:
        points = 8 * size.n_nodes * (self.dimension + 1)
        return Footprint(size.graph_bytes, 4 * points + 80 * size.n_nodes, points, 4 * points)

    def identity(self, graph: Graph) -> Facts:
        return vars(self) | {"graph": graph, "n_epochs": self.epochs_for(graph)}

    def rounds(self, run: Run, graph: Graph) -> Facts:
        keep_labels(run, graph)
        best = run.once("layout", _layout_part, graph, self)
        place = "layout", 0
        if graph.n_edges and best["precision"] < PERFECT:
            name, found = _descend(run, graph, self)
            for start, trained in enumerate(found):  # On a road network, the layout itself wins.
                if trained["precision"] >= best["precision"]:
                    best, place = trained, (name, start)
        run.once("points", _polar_part, run.store, place)
        run.release(*(name for name in run.n_parts if name.startswith(("layout", "epochs"))))
        sizes = {"n_nodes": graph.n_nodes, "dimension": self.dimension}
        return {**sizes, "n_epochs": self.epochs_for(graph), **best}

    def epochs_for(self, graph: Graph) -> int:
        budget = UPDATES_IN_THE_PLANE if self.dimension == 2 else UPDATES_IN_ALL
        return self.n_epochs or min(max(budget // _n_updates(graph), MIN_EPOCHS), MAX_EPOCHS)


@method(EmbedPlan)
def embed(
    graph: GraphLike,
    *,
    dimension: int = 2,
    n_epochs: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Embedding:
    """Place the nodes in hyperbolic space so that each is nearest to its neighbours.

    Parameters
    ----------
    $graph
    dimension : int, default 2
    n_epochs : int, optional
        The number of passes over the nodes: by default 300, falling to 12 on large graphs.
    $random_seed
    $out
    $client

    Returns
    -------
    Embedding

    Examples
    --------
    >>> dg.embed(dg.generate.torus(4)).coordinates.shape
    (16, 2)
    """
    plan = EmbedPlan(dimension, n_epochs, random_seed)
    return plan.run(out, overwrite, client, graph=input_graph(graph, client=client))


def _n_updates(graph: Graph) -> int:
    """About how many edges an epoch visits."""
    return min(2 * graph.n_edges, MAX_UPDATES_PER_NODE * graph.n_nodes) + 1


def _descend(run: Run, graph: Graph, plan: EmbedPlan) -> tuple[str, list[Facts]]:
    """Train both starts side by side. Returns the last round's name and facts."""
    last = None
    for epochs in batches(plan.epochs_for(graph), max(UPDATES_PER_TASK // _n_updates(graph), 1)):
        name = f"epochs-{epochs.stop}"
        found = run.round(name, _train, range(len(STARTS)), graph, plan, run.store, last, epochs)
        if last:
            run.release(last)
        last = name
    return name, found


def _layout_part(graph: Graph, plan: EmbedPlan) -> Part:
    points = _layout(graph, plan, LARGEST_RADIUS)
    return {"points": points, "start": "layout", **_precision(graph, points, plan.random_seed)}


def _train(
    graph: Graph, plan: EmbedPlan, store: Store, last: str | None, epochs: range, start: int
) -> Part:
    """Some epochs of one start, from where the `last` round left it."""
    dimension, n_epochs, random_seed = plan.dimension, plan.epochs_for(graph), plan.random_seed
    if STARTS[start] == "tree":
        rate, radii = 0.1, [LARGEST_RADIUS, LARGEST_RADIUS]
    else:
        rate, radii = 0.7, [1.0, min(np.log(graph.n_nodes) + 3, LARGEST_RADIUS)]
    if last is None:
        points = _layout(graph, plan, radii[0])
    else:
        points = store.read(last, start, "points").copy()
    if points.shape != (graph.n_nodes, dimension + 1):
        raise StoreError(f"The stored array {last}/{start} does not fit its graph.")
    progress = np.arange(epochs.start, epochs.stop) / n_epochs
    schedule = Schedule(
        rates=rate * (1 - progress),
        min_margins=margin_at(np.interp(progress, [0, 1], radii)),
        # The fewer directions there are, the more nodes press on each.
        negative_weight=float(graph.n_nodes ** (1.8 / (dimension - 1))),
    )
    key = stream(random_seed, "descent", epochs.start)
    descend(graph.csr, graph.strength, points, schedule, key)
    scores = _precision(graph, points, random_seed) if epochs.stop == n_epochs else {}
    return {"points": points, "start": STARTS[start], **scores}


def _precision(graph: Graph, points: Array, random_seed: int) -> Facts:
    """The mean average precision over a sample of the nodes, with its standard error."""
    linked = np.flatnonzero(graph.strength)
    if not len(linked):
        return {"precision": None, "precision_stderr": None}
    sample = generator(random_seed, "judged").choice(linked, min(N_SCORED, len(linked)), False)
    scores = np.array([average_precision(graph.csr, frozen(points), node) for node in sample])
    variance = scores.var() * (1 / len(sample) - 1 / len(linked))
    return {"precision": scores.mean(), "precision_stderr": np.sqrt(variance)}


def _polar_part(store: Store, place: tuple[str, int]) -> Part:
    return Polar.of(store.read(*place, "points"))._asdict()


def _layout(graph: Graph, plan: EmbedPlan, radius: float) -> Array:
    return tree_layout(graph, plan.dimension, radius, generator(plan.random_seed, "layout"))
