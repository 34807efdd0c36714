"""The tasks of `propagate`: from smoothed columns to a label and a confidence for each node."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array, batches
from distgw.core.compiled import kernel
from distgw.graph.graph import Graph
from distgw.propagation.known_labels import Known
from distgw.propagation.problem import Problem
from distgw.propagation.smoothers import Smoother
from distgw.runtime import Part, Store

CLASS_TOLERANCE, VALUE_TOLERANCE = 1e-5, 1e-10
SURE = 1 - 1e-4
"""A class whose mean score is above this has its component to itself."""

AMPLE_COUNT = 20
"""The known nodes of a class that halve its baseline, if its scores vary half as much as they can.

Chosen on 17 real labelled graphs, and on nearest-neighbour graphs with a class of 4%.
"""


class Leaders(NamedTuple):
    """For each node, the best of the classes so far."""

    code: Array
    score: Array
    confidence: Array


def estimate_values(graph: Graph, store: Store, smoother: Smoother, known: Known) -> Part:
    """A second column carries the squares, for the variance of the values that reach a node."""
    problem, mean = Problem(graph, known.nodes, store), known.values.mean()
    spread, is_reached = known.values.std() or 1.0, problem.is_reached
    columns = ((known.values - mean) / spread)[:, None] ** [1, 2]
    first, second = smoother.extend(problem, columns, VALUE_TOLERANCE).T
    value = np.where(is_reached, mean + spread * first, np.nan)
    confidence = np.where(is_reached, np.clip(1 - (second - first**2), 0, 1), 0)
    value[known.nodes], confidence[known.nodes] = known.values, 1
    return {"value": value, "confidence": confidence, "n_unknown": np.isnan(value).sum()}


def score_classes(
    graph: Graph, store: Store, smoother: Smoother, known: Known, centered: bool, classes: range
) -> Part:
    problem, n_nodes = Problem(graph, known.nodes, store), graph.n_nodes
    leaders = Leaders(np.full(n_nodes, -1, np.int32), np.full(n_nodes, -np.inf), np.zeros(n_nodes))
    for group in batches(classes.stop, smoother.n_columns, classes.start):
        columns = (known.values[:, None] == group).astype(np.float64)
        scores = smoother.extend(problem, columns, CLASS_TOLERANCE)
        scores[known.nodes] = columns
        counts = np.zeros((problem.component.max() + 1, len(group)))
        np.add.at(counts, problem.component[known.nodes], columns)
        baselines = _baselines(problem, scores, counts) if centered else np.zeros(counts.shape)
        baselines[counts == 0] = np.inf  # A class cannot win in a component where it is not known.
        _challenge(leaders, scores, baselines, problem.component, group.start)
        del scores, counts, baselines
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


def _baselines(problem: Problem, scores: Array, counts: Array) -> Array:
    """In each component, the part of each class's score that says nothing about a node.

    With few labels, walks forget their start before they reach one. Scores are then nearly flat,
    and their mean must go, or one class takes over. With many labels the mean is the class's true
    share, and removing it would inflate rare classes. So the mean is discounted, the more so as
    the scores vary and as the class has known nodes.
    """
    mean, square = _moments(scores, problem.graph.strength, problem.component, len(counts))
    most_variance = np.maximum(mean * (1 - mean), 1 - SURE)
    flatness = np.clip(1 - (square - mean**2) / most_variance, 0, 1)
    return np.asarray(mean * flatness ** (counts / AMPLE_COUNT))


@kernel
def _moments(scores: Array, strength: Array, component: Array, n_components: int) -> Array:
    """In each component, by strength: a known leaf must not sway them more than it sways walks."""
    volumes, moments = np.zeros(n_components), np.zeros((2, n_components, scores.shape[1]))
    for node in range(len(scores)):
        volumes[component[node]] += strength[node]
    for node in range(len(scores)):
        share = strength[node] / volumes[component[node]] if strength[node] else 1.0
        for lane in range(scores.shape[1]):
            moments[0, component[node], lane] += share * scores[node, lane]
            moments[1, component[node], lane] += share * scores[node, lane] ** 2
    return moments


@kernel
def _challenge(best: Leaders, scores: Array, baseline: Array, component: Array, first: int) -> None:
    """The confidence is the share of the way from the baseline to 1 that the score has come."""
    for node in range(len(scores)):
        for lane in range(scores.shape[1]):
            usual = baseline[component[node], lane]
            lead = scores[node, lane] - usual
            if lead > best.score[node]:
                best.code[node], best.score[node] = first + lane, lead
                best.confidence[node] = min(max(lead / (1 - usual), 0), 1) if usual < SURE else 1
