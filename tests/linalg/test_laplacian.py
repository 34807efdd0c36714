import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

import distgw as dg
from distgw.linalg import elimination, refinement
from distgw.linalg.conjugate_gradients import ConvergenceError
from distgw.linalg.laplacian import (
    LaplacianSolver,
    laplacian,
    laplacian_solver,
    solve_bytes,
    solver_bytes,
    with_ground,
)
from tests.cases import AWKWARD, dense_laplacian, graph_of, grid, path, small_graphs
from tests.linalg.rational import (
    HARD_EDGES,
    cliques_in_a_row,
    exact_potentials,
    exact_resistance,
    hard_graph,
    spread,
)


def assert_close(graph, found, exact, rtol=2e-8):
    """By each of the three measures, and in the energy that is reported."""
    ends, weights = graph.edges()
    drops, weights = exact[ends[:, 0]] - exact[ends[:, 1]], np.array(list(map(Fraction, weights)))
    errors = np.array(list(map(Fraction, found.drops(*ends.T)[:, 0]))) - drops
    energy = (weights * drops**2).sum()
    assert np.abs(found.values[:, 0] - exact).max() <= rtol * np.abs(exact).max()
    assert np.abs(weights * errors).max() / np.abs(weights * drops).max() <= 10 * rtol
    assert (weights * errors**2).sum() / energy <= rtol**2
    assert found.energy[0] == pytest.approx(float(energy), rel=rtol, abs=0)


@pytest.mark.parametrize("name", HARD_EDGES)
def test_harmonic_functions_match_exact_arithmetic(name):
    graph = hard_graph(name)
    for held in ({0: 1.0, graph.n_nodes - 1: 0.0}, {1: 10.0, 6: 20.0, 7: -3.0}):
        found = LaplacianSolver(graph.csr, list(held)).extend(np.c_[list(held.values())])
        assert_close(graph, found, exact_potentials(graph, held))


@pytest.mark.parametrize("name", HARD_EDGES)
def test_flows_match_exact_arithmetic(name):
    graph = hard_graph(name)
    solver, (ends, weights) = LaplacianSolver(graph.csr, [2]), graph.edges()
    signs = np.random.default_rng(0).choice([-1, 1], len(ends))
    for pairs, amounts in ((ends, signs * np.sqrt(weights)), (np.array([[0, 8]]), np.ones(1))):
        exact = exact_potentials(graph, {2: 0}, zip(*pairs.T, amounts, strict=True))
        assert_close(graph, solver.solve_flows(*pairs.T, amounts[:, None]), exact)


@pytest.mark.parametrize("name", HARD_EDGES)
def test_resistances_match_exact_arithmetic(name):
    graph = hard_graph(name)
    pairs = np.array([(0, 1), (3, 3), (0, 8), (7, 6), (graph.n_nodes - 1, graph.n_nodes - 2)])
    exact = [exact_resistance(graph, *pair) for pair in pairs]
    assert np.allclose(laplacian_solver(graph).resistances(*pairs.T), exact, rtol=1e-8, atol=0)


@given(small_graphs())
def test_currents_give_the_pseudoinverse_solution(graph):
    matrix = dense_laplacian(graph)
    wanted = np.random.default_rng(0).normal(size=(graph.n_nodes, 6))
    found = laplacian_solver(graph).solve(matrix @ wanted).values
    assert np.allclose(matrix @ (found - wanted), 0, atol=1e-6)


@pytest.mark.parametrize("name", AWKWARD)
def test_a_shift_is_an_edge_to_a_held_node(name):
    graph = AWKWARD[name]()
    shifts, currents = np.arange(graph.n_nodes) % 3 + 0.5, np.ones((graph.n_nodes + 1, 1))
    found = LaplacianSolver(with_ground(graph.csr, shifts), [graph.n_nodes]).solve(currents)
    expected = np.linalg.solve(dense_laplacian(graph) + np.diag(shifts), currents[:-1])
    assert np.allclose(found.values[:-1], expected)


@pytest.mark.parametrize("orders", [0, 30])
def test_a_column_does_not_depend_on_the_others(orders):
    graph = graph_of(spread(grid(20), orders))
    currents = np.random.default_rng(0).normal(size=(400, 6)) * [1, 1e100, 0, 1e-100, 1, 1]
    together = laplacian_solver(graph).solve(currents).values
    alone = [laplacian_solver(graph).solve(column[:, None]).values for column in currents.T]
    assert np.array_equal(together, np.hstack(alone))


@pytest.mark.parametrize("bridge", [1, 1e-5, 1e-10, 1e-30, 1e-300])
def test_a_weakly_attached_clique_takes_its_neighbours_value(bridge):
    graph = graph_of(cliques_in_a_row(40, [1, bridge]))
    found = LaplacianSolver(graph.csr, [0, 50]).extend(np.array([[10.0], [20.0]])).values
    assert 19 < found[79, 0] < 20 and np.allclose(found[80:], found[79], rtol=0, atol=2e-7)


def test_a_current_within_a_remote_clique_does_not_leak():
    edges = cliques_in_a_row(300, [], [1e6]) + [(299 + a, 299 + b, 1) for a, b in path(300)]
    found = LaplacianSolver(graph_of(edges).csr, [598]).solve_flows([0], [1], np.ones((1, 1)))
    expected = np.append([1, -1], np.zeros(597))
    assert np.allclose(found.values[:, 0] * 300e6, expected, rtol=0, atol=2e-8)


def test_a_factor_built_in_small_calls_is_the_same(monkeypatch):
    graph, held = graph_of(spread(grid(15), 3)), np.array([7])
    place, factor = elimination.eliminate(graph.csr, 1.0, held)
    monkeypatch.setattr(elimination, "EDGES_PER_CALL", 50)
    other_place, other = elimination.eliminate(graph.csr, 1.0, held)
    assert all(map(np.array_equal, (place, *factor), (other_place, *other)))


@pytest.mark.parametrize("n_held", [1, 300])
def test_an_expander_is_solved_with_either_preconditioner(n_held):
    graph = dg.generate.hierarchical(3000, branching=[3], mixing=0.3)
    wanted = np.random.default_rng(0).normal(size=(3000, 1)) + 5
    wanted[:n_held] = 0
    found = LaplacianSolver(graph.csr, range(n_held)).solve(laplacian(graph) @ wanted)
    assert np.abs(found.values - wanted).max() < 1e-7 and found.n_iterations < 50


def test_a_solve_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(refinement, "MAX_ITERATIONS", 3)
    with pytest.raises(ConvergenceError, match="3 iterations"):
        laplacian_solver(graph_of(grid(20))).resistances(np.array([0]), np.array([399]))


@pytest.mark.parametrize("degree", [4, 20])
def test_the_memory_estimates_hold_on_a_random_regular_graph(degree):
    rng, nodes = np.random.default_rng(0), np.arange(10_000)
    ends = np.vstack([np.c_[nodes, rng.permutation(nodes)] for _ in range(degree // 2)])
    graph = graph_of(spread(dg.as_graph(ends).edges()[0], 7))
    currents = rng.normal(size=(graph.n_nodes, 6))
    laplacian_solver(graph).solve(currents).drops(nodes, nodes)  # Compiles the kernels.
    tracemalloc.start()
    solver = LaplacianSolver(graph.csr)
    setting_up = tracemalloc.get_traced_memory()[1]
    tracemalloc.clear_traces()
    solver.solve(currents).drops(nodes, nodes)
    solving = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert setting_up < solver_bytes(graph.size) < 2 * setting_up
    assert solving < solve_bytes(graph.size, 6) < 2 * solving


def test_weights_beyond_the_range_of_floats_are_refused():
    with pytest.raises(dg.DistgwError, match="400 orders"):
        laplacian_solver(graph_of([(0, 1, 1e-300), (1, 2, 1e300)]))


@pytest.mark.parametrize("seed", range(8))
def test_harmonic_functions_hold_over_the_whole_range_of_a_gaussian_kernel(seed):
    levels = np.random.default_rng(seed).choice([1e160, 1e-160], 12)
    graph = graph_of([(*ends, level) for ends, level in zip(grid(3), levels, strict=True)])
    found = LaplacianSolver(graph.csr, [0, 8]).extend(np.array([[1.0], [0.0]]))
    assert np.allclose(found.values[:, 0], exact_potentials(graph, {0: 1, 8: 0}).astype(float))
