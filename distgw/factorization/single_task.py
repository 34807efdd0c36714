"""The factorization of a matrix that one task can hold."""

from typing import NamedTuple

import numpy as np

from distgw.core.arrays import Array
from distgw.factorization.indices import Indices
from distgw.factorization.matrix import Matrix
from distgw.factorization.rotations import Rotations
from distgw.factorization.rows import Rows
from distgw.factorization.stage import Settings, State, choose, propose, survivors
from distgw.factorization.update import make_stage_map, rotate


class Factors(NamedTuple):
    stages: list[Rotations]
    """Each stage's rotations, of the original indices."""
    squared_errors: list[float]
    core: Rows
    core_nodes: Array
    """The original index of each row of the core."""


def factorize(matrix: Matrix, settings: Settings) -> Factors:
    rows = matrix.rows()
    norm = np.sqrt(rows.energy() + rows.diagonal @ rows.diagonal)
    state = State.first(len(rows.diagonal), len(rows.values), rows.energy(), norm, settings)
    return factorize_rest(rows, Indices.first(matrix, settings.rule), state, settings)


def factorize_rest(rows: Rows, indices: Indices, state: State, settings: Settings) -> Factors:
    """Run the stages that are left."""
    stages, squared_errors = [], []
    while state.n_indices > settings.core_size:
        proposal = propose(rows, 0, indices, state, settings)
        chosen = choose(proposal.rotations, proposal.rank, state, settings)
        if not len(chosen.members):
            break
        kept = survivors(chosen, state.n_indices)
        stage_map = make_stage_map(chosen, kept, state.n_indices)
        rows = rotate(rows, 0, stage_map, np.arange(len(kept)))
        state, dropped = state.after(len(kept), len(rows.values), rows.energy(), chosen.gain.sum())
        stages.append(chosen.renamed(indices.nodes))
        squared_errors.append(dropped)
        indices = indices.after(chosen, kept)
    return Factors(stages, squared_errors, rows, indices.nodes)
