"""The tasks of `propagate`: from smoothed columns to a label and a confidence for each node."""

from typing import Any, NamedTuple

import numpy as np

from distgw.core.arrays import Array, batches, frozen
from distgw.core.compiled import kernel
from distgw.graph.graph import Graph
from distgw.linalg.conjugate_gradients import COLUMNS_PER_SOLVE
from distgw.propagation import smoothers
from distgw.propagation.known_labels import Known
from distgw.propagation.smoothers import Problem
from distgw.runtime import Part, Store

CLASS_TOLERANCE, VALUE_TOLERANCE = 1e-6, 1e-10
SURE = 1 - 1e-4
"""A class whose mean score is above this has its component to itself."""


class Method(NamedTuple):
    name: str
    scale: float | None
    noise: float | None

    def smooth(self, problem: Problem, basis: Any, columns: Array, tolerance: float) -> Array:
        columns = frozen(columns)
        if self.name == "trees":
            found = smoothers.tree_votes(problem, columns, basis)
        elif self.scale and self.noise:
            kernel_options = (self.name, self.scale, self.noise)
            found = smoothers.gaussian_process(problem, columns, basis, *kernel_options)
        else:
            found = smoothers.harmonic(problem, columns, tolerance)
        found[problem.known] = columns
        return found


class Leaders(NamedTuple):
    """For each node, the best of the classes so far."""

    code: Array
    score: Array
    confidence: Array


def estimate_values(graph: Graph, basis: Any, store: Store, method: Method, known: Known) -> Part:
    """A second column carries the squares, for the variance of the values that reach a node."""
    problem, mean = Problem(graph, known.nodes, store), known.values.mean()
    spread = known.values.std() or 1.0
    columns = np.zeros((len(known.nodes), COLUMNS_PER_SOLVE))
    columns[:, :2] = ((known.values - mean) / spread)[:, None] ** [1, 2]
    first, second = method.smooth(problem, basis, columns, VALUE_TOLERANCE).T[:2]
    value = np.where(problem.free, mean + spread * first, np.nan)
    confidence = np.where(problem.free, np.clip(1 - (second - first**2), 0, 1), 0)
    value[known.nodes], confidence[known.nodes] = known.values, 1
    return {"value": value, "confidence": confidence, "n_unknown": np.isnan(value).sum()}


def score_classes(
    graph: Graph, basis: Any, store: Store, method: Method, known: Known, classes: range
) -> Part:
    problem, n_nodes = Problem(graph, known.nodes, store), graph.n_nodes
    component, volumes = problem.component, np.bincount(problem.component, graph.strength)
    leaders = Leaders(np.full(n_nodes, -1, np.int32), np.full(n_nodes, -np.inf), np.zeros(n_nodes))
    for group in batches(classes.stop, COLUMNS_PER_SOLVE, classes.start):
        columns = known.values[:, None] == group.start + np.arange(COLUMNS_PER_SOLVE)
        scores = method.smooth(problem, basis, columns.astype(np.float64), CLASS_TOLERANCE)
        # A class cannot win in a component where no node is known to have it.
        baseline = np.full((len(volumes), COLUMNS_PER_SOLVE), np.inf)
        rows, lanes = np.nonzero(columns)
        baseline[component[known.nodes[rows]], lanes] = 0
        if method.name not in ("harmonic", "trees"):
            baseline += _mean_scores(scores, graph.strength, component, volumes)
        _challenge(leaders, scores, baseline, component, group.start)
    return leaders._asdict()


def elect(store: Store, n_parts: int, known: Known) -> Part:
    def part(index: int) -> Leaders:
        return Leaders(*(store.read("scores", index, name) for name in Leaders._fields))

    best = Leaders(*map(np.copy, part(0)))
    for rival in map(part, range(1, n_parts)):
        wins = rival.score > best.score
        for kept, offered in zip(best, rival, strict=True):
            np.copyto(kept, offered, where=wins)
    best.code[known.nodes], best.confidence[known.nodes] = known.values, 1
    found = {"code": best.code, "confidence": best.confidence, "classes": known.classes}
    return {**found, "n_unknown": (best.code < 0).sum()}


@kernel
def _mean_scores(scores: Array, strength: Array, component: Array, volumes: Array) -> Array:
    """In each component, by strength: a known leaf must not sway it more than it sways walks."""
    means = np.zeros((len(volumes), COLUMNS_PER_SOLVE))
    for node in range(len(scores)):
        share = strength[node] / volumes[component[node]] if strength[node] else 1.0
        for lane in range(COLUMNS_PER_SOLVE):
            means[component[node], lane] += share * scores[node, lane]
    return means


@kernel
def _challenge(best: Leaders, scores: Array, baseline: Array, component: Array, first: int) -> None:
    """The confidence is the share of the way from the baseline to 1 that the score has come."""
    for node in range(len(scores)):
        for lane in range(COLUMNS_PER_SOLVE):
            usual = baseline[component[node], lane]
            lead = scores[node, lane] - usual
            if lead > best.score[node]:
                best.code[node], best.score[node] = first + lane, lead
                best.confidence[node] = min(max(lead / (1 - usual), 0), 1) if usual < SURE else 1
