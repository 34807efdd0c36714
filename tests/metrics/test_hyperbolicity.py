from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from scipy.sparse.csgraph import shortest_path

import distgw as dg
from tests.cases import AWKWARD, graph_of, grid, ring, small_graphs


def defect(distance, a, b, c, d):
    pairings = ((a, b, c, d), (a, c, b, d), (a, d, b, c))
    sums = sorted(distance[w, x] + distance[y, z] for w, x, y, z in pairings)
    return (sums[2] - sums[1]) / 2 if np.isfinite(sums).all() else 0


@given(small_graphs())
def test_every_quadruple_is_covered(graph):
    distance = shortest_path(graph.to_scipy().power(-1))
    quadruples = combinations(range(graph.n_nodes), 4)
    found = dg.hyperbolicity(graph)
    expected = max((defect(distance, *four) for four in quadruples), default=0)
    assert found.exact and found.delta == pytest.approx(expected, abs=1e-9)
    assert not found.delta or defect(distance, *found.witness) == pytest.approx(found.delta)


@pytest.mark.parametrize("name", ["one node", "pieces", "star", "path", "text labels"])
def test_trees_and_trees_of_cliques_have_none(name):
    found = dg.hyperbolicity(AWKWARD[name]())
    assert (found.delta, found.mean_delta, len(found.witness)) == (0, 0, 0)


def test_rings_and_grids_have_their_known_values():
    assert dg.hyperbolicity(graph_of(ring(40))).delta == 10
    assert dg.hyperbolicity(graph_of(grid(12))).delta == 11


def test_a_sample_gives_a_close_lower_bound():
    found = dg.hyperbolicity(graph_of(ring(4000)))
    assert not found.exact and 950 < found.delta <= 1000
    assert 0 < found.mean_delta < found.delta
