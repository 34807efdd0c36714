"""The tasks of `propagate`: from smoothed columns to a label and a confidence for each node.

A node gets the class whose score most exceeds that class's baseline. With few labels, walks forget
their start before they reach one. Scores are then nearly flat, and their mean must be taken off, or
one class takes over. With many labels the mean is the class's true share, and taking it off would
inflate rare classes. So the baseline is the mean, discounted as the scores vary.
"""

from typing import Literal, NamedTuple, TypeAlias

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

KNOWN_PER_POWER, MAX_POWER = 20, 3
"""A baseline is discounted by the flatness to a power: one for every so many known nodes a class.

Chosen on 23 real labelled graphs, and on nearest-neighbour graphs with a class of 4%.
"""

Centering: TypeAlias = Literal["mean score", "known share"]
"""What a class scores where nothing speaks for or against it."""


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
    graph: Graph,
    store: Store,
    smoother: Smoother,
    known: Known,
    centering: Centering | None,
    classes: range,
) -> Part:
    problem, n_nodes = Problem(graph, known.nodes, store), graph.n_nodes
    leaders = Leaders(np.full(n_nodes, -1, np.int32), np.full(n_nodes, -np.inf), np.zeros(n_nodes))
    power = min(len(known.nodes) / (known.values.max() + 1) / KNOWN_PER_POWER, MAX_POWER)
    for group in batches(classes.stop, smoother.n_columns, classes.start):
        columns = (known.values[:, None] == group).astype(np.float64)
        scores = smoother.extend(problem, columns, CLASS_TOLERANCE)
        # A class cannot win in a component where no node is known to have it.
        baselines = np.full((problem.component.max() + 1, len(group)), np.inf)
        rows, lanes = np.nonzero(columns)
        baselines[problem.component[known.nodes[rows]], lanes] = 0
        if centering:
            mean, flatness = _mean_and_flatness(problem, scores)
            baselines += (
                mean if centering == "mean score" else columns.mean(axis=0)
            ) * flatness**power
        _challenge(leaders, scores, baselines, problem.component, group.start)
        del scores, baselines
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


def _mean_and_flatness(problem: Problem, scores: Array) -> tuple[Array, Array]:
    """Of each class's scores at each component's unknown nodes. Flatness is 1 if they are equal.

    Nodes count by their strength: a leaf must not sway the mean more than it sways walks.
    """
    weights = problem.strength.copy()
    weights[problem.known] = 0
    mean, square = _moments(
        scores, weights, problem.component, np.bincount(problem.component, weights)
    )
    most_variance = np.maximum(mean * (1 - mean), 1 - SURE)
    return mean, np.clip(1 - (square - mean**2) / most_variance, 0, 1)


@kernel
def _moments(scores: Array, weights: Array, component: Array, totals: Array) -> Array:
    moments = np.zeros((2, len(totals), scores.shape[1]))
    for node in range(len(scores)):
        share = weights[node] / totals[component[node]] if weights[node] else 0.0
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
