"""Embedding a graph in hyperbolic space."""

from typing import Any, NamedTuple

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, batches, frozen
from distgw.core.errors import StoreError
from distgw.core.random import generator, stream
from distgw.embedding.descent import MAX_TURNS, Schedule, descend
from distgw.embedding.geometry import LARGEST_RADIUS, Polar, room_at
from distgw.embedding.layout import tree_layout
from distgw.embedding.precision import average_precision
from distgw.embedding.result import Embedding
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.io.convert import as_graph
from distgw.runtime import Client, Facts, Footprint, Location, Part, Run, Store
from distgw.runtime.run import run_job

STARTS = ("tree", "centre")
"""Far from the origin a point can hardly turn. That keeps a tree's layout, which suits a sparse
graph. For any other, the points are held near the centre at first, and let out slowly."""
TURNS_IN_THE_PLANE, TURNS_IN_ALL, TURNS_PER_TASK = 10_000_000, 70_000_000, 50_000_000
"""The plane is too tight for a large graph's nodes to pass each other: more epochs gain little."""

MIN_EPOCHS, MAX_EPOCHS = 12, 300
N_JUDGED = 500
PERFECT = 0.999


class Descent(NamedTuple):
    dimension: int
    n_epochs: int
    random_seed: int


def embed(
    graph: Any,
    *,
    dimension: int = 2,
    n_epochs: int | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Embedding:
    """Place the nodes in hyperbolic space so that each is nearest to its neighbours.

    Args:
        n_epochs: Passes over the nodes: by default 300, falling to 12 on large graphs.
    """
    dimension, random_seed = checks.whole("dimension", dimension, 2, 1024), checks.seed(random_seed)
    graph = as_graph(graph, client=client)
    turns = min(2 * graph.n_edges, MAX_TURNS * graph.n_nodes) + 1
    if n_epochs is None:
        budget = TURNS_IN_THE_PLANE if dimension == 2 else TURNS_IN_ALL
        n_epochs = min(max(budget // turns, MIN_EPOCHS), MAX_EPOCHS)
    options = Descent(dimension, checks.whole("n_epochs", n_epochs, most=10**6), random_seed)

    def steps(run: Run) -> Facts:
        keep_labels(run, graph)
        best = run.once("layout", _layout_part, graph, options)
        place = "layout", 0
        if graph.n_edges and best["precision"] < PERFECT:
            name, found = _descend(run, graph, options, max(TURNS_PER_TASK // turns, 1))
            for start, trained in enumerate(found):  # On a road network, the layout itself wins.
                if trained["precision"] >= best["precision"]:
                    best, place = trained, (name, start)
        run.once("points", _polar_part, run.store, place)
        run.release(*(name for name in run.n_parts if name not in ("nodes", "points")))
        sizes = {"n_nodes": graph.n_nodes, "dimension": dimension, "n_epochs": options.n_epochs}
        return {**sizes, **best}

    size = 8 * graph.n_nodes * (dimension + 1)
    footprint = Footprint(graph.nbytes, 4 * size + 80 * graph.n_nodes, 5 * size)
    plan = {"graph": graph, **options._asdict()}
    return run_job(Embedding, plan, steps, footprint, out, overwrite, client)


def _descend(run: Run, graph: Graph, options: Descent, at_once: int) -> tuple[str, list[Facts]]:
    """Train both starts side by side. Returns the last round's name and facts."""
    last = None
    for epochs in batches(options.n_epochs, at_once):
        name = f"epochs-{epochs.stop}"
        found = run.round(name, _train, range(len(STARTS)), graph, options, run.store, last, epochs)
        if last:
            run.release(last)
        last = name
    return name, found


def _layout_part(graph: Graph, options: Descent) -> Part:
    points = _layout(graph, options, LARGEST_RADIUS)
    return {"points": points, "start": "layout", **_judge(graph, points, options.random_seed)}


def _train(
    graph: Graph, options: Descent, store: Store, last: str | None, epochs: range, start: int
) -> Part:
    """Some epochs of one start, from where the `last` round left it."""
    dimension, n_epochs, random_seed = options
    if STARTS[start] == "tree":
        rate, radii = 0.1, [LARGEST_RADIUS, LARGEST_RADIUS]
    else:
        rate, radii = 0.7, [1.0, min(np.log(graph.n_nodes) + 3, LARGEST_RADIUS)]
    if last is None:
        points = _layout(graph, options, radii[0])
    else:
        points = store.read(last, start, "points").copy()
    if points.shape != (graph.n_nodes, dimension + 1):
        raise StoreError(f"The stored array {last}/{start} does not fit its graph.")
    progress = np.arange(epochs.start, epochs.stop) / n_epochs
    schedule = Schedule(
        rates=rate * (1 - progress),
        least_rooms=room_at(np.interp(progress, [0, 1], radii)),
        # The fewer directions there are, the more nodes press on each.
        crowd=float(graph.n_nodes ** (1.8 / (dimension - 1))),
    )
    key = stream(random_seed, "descent", epochs.start)
    descend(graph.csr, graph.strength, points, schedule, key)
    scores = _judge(graph, points, random_seed) if epochs.stop == n_epochs else {}
    return {"points": points, "start": STARTS[start], **scores}


def _judge(graph: Graph, points: Array, random_seed: int) -> Facts:
    """The mean average precision over a sample of the nodes, with its standard error."""
    linked = np.flatnonzero(graph.strength)
    if not len(linked):
        return {"precision": None, "precision_stderr": None}
    sample = generator(random_seed, "judged").choice(linked, min(N_JUDGED, len(linked)), False)
    scores = np.array([average_precision(graph.csr, frozen(points), node) for node in sample])
    variance = scores.var() * (1 / len(sample) - 1 / len(linked))
    return {"precision": scores.mean(), "precision_stderr": np.sqrt(variance)}


def _polar_part(store: Store, place: tuple[str, int]) -> Part:
    return Polar.of(store.read(*place, "points"))._asdict()


def _layout(graph: Graph, options: Descent, radius: float) -> Array:
    return tree_layout(graph, options.dimension, radius, generator(options.random_seed, "layout"))
