"""One stage of the factorization: blocks propose rotations, and the best of all are chosen."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from distgw.core.arrays import Array, frozen
from distgw.core.random import generator
from distgw.factorization.candidates import (
    Pairs,
    Strongest,
    find_alike,
    find_strongest,
    weigh_pairs,
)
from distgw.factorization.indices import Indices
from distgw.factorization.matching import match, widen
from distgw.factorization.rotations import LEAST_LOSS, LEAST_VARIANCE, Rotations, find_rotations
from distgw.factorization.rows import Rows
from distgw.runtime import Facts

if TYPE_CHECKING:
    from distgw.factorization.guides import Guide

JITTER = 0.05
"""The relative noise on each pair's merit, by which random seeds differ."""

ALONE_PENALTY = 2
"""A row that could retire unrotated may find a good partner in the next stage."""


class Settings(NamedTuple):
    core_size: int = 100
    k: int = 2
    n_drop: int = 1
    rule: int = LEAST_LOSS
    share: float = 0.45
    """The share of the indices that each stage rotates."""
    max_error: float = math.inf
    random_seed: int = 0
    guide: "Guide | None" = None

    def identity(self) -> Facts:
        """The settings as JSON, which has no infinity."""
        return self._asdict() | {"max_error": str(self.max_error)}


class State(NamedTuple):
    """What is known of the matrix before a stage."""

    stage: int
    n_indices: int
    n_entries: int
    energy: float
    """The sum of squares off the diagonal."""
    allowance: float
    """How much more of it may be dropped."""
    most_entries: int

    @classmethod
    def first(
        cls, n_indices: int, n_entries: int, energy: float, norm: float, settings: Settings
    ) -> "State":
        allowance = (settings.max_error * norm) ** 2 if settings.max_error < math.inf else math.inf
        return cls(0, n_indices, n_entries, energy, allowance, entry_budget(n_entries))

    def after(
        self, n_indices: int, n_entries: int, energy: float, gain: float
    ) -> tuple["State", float]:
        """The next state, and the squared error of this stage: the energy that is now missing."""
        dropped = max(self.energy - gain - energy, 0.0)
        left = self.allowance - dropped
        return State(self.stage + 1, n_indices, n_entries, energy, left, self.most_entries), dropped

    def n_survivors(self, settings: Settings) -> int:
        """How many rows a rotation may keep.

        With one, the matrix never gains entries; with s, up to s squared times as many. Narrowing
        the rotations bounds that without discarding small entries, so the error stays exact.
        """
        if self.n_indices**2 <= self.most_entries:
            return settings.k - settings.n_drop
        affordable = math.isqrt(self.most_entries // max(self.n_entries, 1))
        return min(settings.k - settings.n_drop, max(affordable, 1))


def entry_budget(n_entries: int) -> int:
    """The most entries to which fill-in may bring a matrix that starts with `n_entries`."""
    return max(4 * n_entries, 1 << 24)


class Proposal(NamedTuple):
    rotations: Rotations
    rank: Array
    """Lower is better."""
    strongest: Strongest


def propose(rows: Rows, start: int, indices: Indices, state: State, settings: Settings) -> Proposal:
    """The best disjoint rotations within a block, whose first row has the index `start`."""
    n_rows, dense = len(rows.diagonal), np.zeros(state.n_indices)
    strongest = find_strongest(rows, _column_scale(rows, start, state, settings))
    alike = find_alike(strongest, state.n_indices)
    pairs = weigh_pairs(rows, start, strongest, alike, indices.smooth, dense)
    rank, likeness = _rank(rows, indices.nodes, strongest, pairs, settings)
    if settings.rule != LEAST_VARIANCE:
        random = generator(settings.random_seed, "mmf", state.stage, start)
        rank *= 1 + JITTER * random.random(len(rank))
    # After the pairs, each row stands paired with itself: it may retire without a rotation.
    first, second = (np.append(ends, np.arange(n_rows, dtype=np.int32)) for ends in pairs[:2])
    size = state.n_survivors(settings) + settings.n_drop
    # One block of several offers more than its share, in case it has the better ones.
    quota = _quota(n_rows, size, settings) * (2 if n_rows == state.n_indices else 3) // 2
    order = np.argsort(rank)
    if len(indices.smooth):  # A row that holds some of it retires alone only as an eigenvector.
        is_bound = (indices.smooth != 0) & (strongest.energy > 0)
        order = order[~((first == second) & is_bound[first])[order]]
    chosen = match(first, second, order, n_rows, quota)

    members = np.full((len(chosen), size), -1, np.int32)
    members[:, 0] = first[chosen]
    members[:, 1] = np.where(first[chosen] == second[chosen], -1, second[chosen])
    if size > 2:
        widen(members, pairs.first, pairs.second, np.argsort(likeness), n_rows)
    members = np.pad(members, [(0, 0), (0, settings.k - size)], constant_values=-1)
    rotations = find_rotations(
        rows, start, members, settings.n_drop, settings.rule, indices.smooth, dense
    )
    members[members >= 0] += start
    return Proposal(rotations, rank[chosen], strongest)


def choose(rotations: Rotations, rank: Array, state: State, settings: Settings) -> Rotations:
    """The best of all blocks' rotations, as far as the core size and the error budget allow."""
    size = state.n_survivors(settings) + settings.n_drop
    quota = _quota(state.n_indices, size, settings)
    best = rotations.take(np.argsort(rank, kind="stable")[:quota])
    room = state.n_indices - settings.core_size - (np.cumsum(best.n_retired) - best.n_retired)
    # A retired row takes its column with it, so it costs at most twice its energy.
    allowed = (room > 0) & (2 * np.cumsum(best.loss) <= state.allowance)
    if allowed.any() and room[allowed][-1] < best.n_retired[allowed][-1]:
        best.n_retired[allowed.sum() - 1] = room[allowed][-1]
    return best.take(allowed)


def survivors(rotations: Rotations, n_indices: int) -> Array:
    """The indices that stay active."""
    stays = np.ones(n_indices, bool)
    stays[rotations.members[rotations.retired]] = False
    return np.flatnonzero(stays)


def _quota(n_rows: int, size: int, settings: Settings) -> int:
    return max(math.ceil(settings.share * n_rows / size), 1)


def _column_scale(rows: Rows, start: int, state: State, settings: Settings) -> Array:
    """Treelets look for the largest correlations, not the largest entries."""
    if settings.rule != LEAST_VARIANCE:
        return frozen(np.empty(0))
    scale = np.zeros(state.n_indices)
    scale[start : start + len(rows.diagonal)] = _inverse_deviation(rows)
    return frozen(scale)


def _inverse_deviation(rows: Rows) -> Array:
    return np.asarray(np.maximum(rows.diagonal, 1e-100) ** -0.5)


def _rank(
    rows: Rows, nodes: Array, strongest: Strongest, pairs: Pairs, settings: Settings
) -> tuple[Array, Array]:
    """The rank of each pair and then of each row alone, and how unlike each pair's rows are."""
    last = np.full(len(nodes), np.finfo(float).max / 2)
    if settings.guide is not None:
        distance = settings.guide.distance(nodes[pairs.first], nodes[pairs.second])
        return np.append(distance, np.where(strongest.energy > 0, last, 0)), distance
    if settings.rule == LEAST_VARIANCE:
        scale = _inverse_deviation(rows)
        unlikeness = 1 - abs(pairs.entry) * scale[pairs.first] * scale[pairs.second]
        return np.append(unlikeness, last), unlikeness
    unrotated = np.minimum(strongest.energy[pairs.first], strongest.energy[pairs.second])
    unlikeness = pairs.loss / np.maximum(unrotated, 1e-300)
    # Loss alone would let a light row take any partner, and keep it from one that needs it.
    return np.append(pairs.loss * np.sqrt(unlikeness), ALONE_PENALTY * strongest.energy), unlikeness
