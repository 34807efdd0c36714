from itertools import combinations

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from distgw.linalg import dense
from distgw.linalg.laplacian import laplacian_solver
from tests.cases import AWKWARD, dense_laplacian, graph_of, grid
from tests.linalg.rational import HARD_EDGES, exact_resistance, hard_graph, spread


@pytest.mark.parametrize("name", HARD_EDGES)
def test_resistances_match_exact_arithmetic(name, monkeypatch):
    monkeypatch.setattr(dense, "NODES_PER_BLOCK", 4)
    graph = hard_graph(name)
    found = dense.resistance_matrix(graph.csr)
    for pair in combinations([0, 1, 6, graph.n_nodes - 1], 2):
        assert found[pair] == pytest.approx(exact_resistance(graph, *pair), rel=1e-13, abs=0)


@pytest.mark.parametrize("name", AWKWARD)
def test_resistances_follow_from_the_pseudoinverse(name):
    graph = AWKWARD[name]()
    inverse = np.linalg.pinv(dense_laplacian(graph), hermitian=True, rtol=1e-12)
    expected = inverse.diagonal()[:, None] + inverse.diagonal() - 2 * inverse
    component = connected_components(graph.to_scipy())[1]
    expected[component[:, None] != component] = np.inf
    assert np.allclose(dense.resistance_matrix(graph.csr), expected)


@pytest.mark.parametrize("orders", [30, 300])
def test_both_routes_obey_fosters_theorem_and_agree(orders):
    graph = graph_of(spread(grid(25), orders))
    (ends, weights), found = graph.edges(), dense.resistance_matrix(graph.csr)
    assert weights @ found[*ends.T] == pytest.approx(624, rel=1e-12)
    pairs = np.vstack([ends[::20], np.random.default_rng(0).integers(625, size=(12, 2))])
    solved = laplacian_solver(graph).resistances(*pairs.T)
    assert np.allclose(solved, found[*pairs.T], rtol=1e-8, atol=0)
