import itertools

import numpy as np
import pytest
from hypothesis import given

import distgw as dg
from distgw.core.arrays import frozen
from distgw.core.random import stream
from distgw.graph.csr import strengths
from distgw.trees import sampler, traps, wilson
from distgw.trees.down_up import down_up, steps_to_mix
from distgw.trees.elimination import eliminate, restore
from distgw.trees.kruskal import maximum_forest
from distgw.trees.spanning import draw_trees
from distgw.trees.walk_graph import prepare
from tests.cases import graph_of, grid, path, ring, small_graphs, star, with_weights
from tests.trees.forests import (
    all_forests,
    barbell,
    check_forest,
    check_frequencies,
    clique,
    gaussian_neighbours,
    log_normal,
    strip,
)


def scaled(edges, scales):
    return with_weights(edges, seed=3) * np.column_stack([np.ones((len(edges), 2)), scales])


TRIANGLES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5), (0, 3), (1, 4), (2, 5)]
SMALL = {
    "plain": with_weights(strip(2, 4)),
    "two traps": scaled(TRIANGLES, [1e12] * 3 + [1] * 3 + [1e-12] * 3),
    "nested traps": scaled(clique(5), [1e12, 1, 1e-12, 1e-12, 1, 1e-12, 1e-12, 1e-12, 1e-12, 1e6]),
    "pieces": scaled([*ring(3), *(ring(4) + 3)], [1e-12] * 3 + [1e12, 1, 1, 1]),
}
HARD = {
    "ring": lambda: ring(50_000),
    "ladder": lambda: strip(2, 20_000),
    "strip": lambda: strip(8, 3000),
    "barbell": lambda: barbell(80, 500),
    "log-normal grid": lambda: log_normal(grid(80), 4),
    "Gaussian neighbours": lambda: gaussian_neighbours(7000),
}


@pytest.mark.parametrize("name", SMALL)
def test_the_default_has_the_exact_law(name):
    graph = graph_of(SMALL[name])
    trees = dg.spanning_trees(graph, n_trees=4000)
    check_frequencies(graph, np.asarray(trees.parents))
    assert trees.summary["law"] == "exact"


@pytest.mark.parametrize("name", SMALL)
def test_the_down_up_walk_has_the_law(name):
    graph = graph_of(SMALL[name])
    start = maximum_forest(graph.csr)
    check_frequencies(graph, (down_up(start, stream(0, draw)) for draw in range(4000)))


@pytest.mark.parametrize("order", [[[0, 1]], [[0, 1], [2]], [[2], [0], [3], [1], [4]]])
def test_eliminated_nodes_are_restored_with_the_law(order):
    """Nodes 0 and 1 share all their neighbours, so paths pass several copies of each."""
    edges = [*itertools.product([0, 1], [2, 3, 4, 5]), (2, 3)]
    graph = graph_of(with_weights(edges))
    rest, rounds = graph.csr, []
    for nodes in order:
        rest, eliminated = eliminate(rest, frozen(strengths(rest)), np.array(nodes), 100)
        rounds.append(eliminated)
    walk_graph, parents = prepare(rest), []
    for draw in range(8000):
        parents.append(wilson.walk(walk_graph, stream(0, draw), 10**6)[0])
        restore(rest, rounds, stream(0, draw), parents[-1])
    check_frequencies(graph, parents)


@pytest.mark.parametrize("draws_ahead", [False, True])
@pytest.mark.parametrize("name", ["plain", "two traps"])
def test_draws_that_give_up_do_not_bias_the_others(name, draws_ahead, monkeypatch):
    monkeypatch.setattr(sampler, "REVISITS", 0 if draws_ahead else np.inf)
    graph = graph_of(SMALL[name])
    monkeypatch.setattr(traps, "THIN_DEGREES", (1,))
    walk_graph = sampler.sampler_of(graph).walk_graph
    steps = [wilson.walk(walk_graph, stream(1, draw), 10**6, draws_ahead)[1] for draw in range(99)]
    monkeypatch.setattr(sampler, "MAX_STEPS", 0)
    monkeypatch.setattr(sampler, "FREE_STEPS", int(np.median(steps)) + 1)
    parents, is_exact = zip(
        *(sampler.draw_tree(graph, 0, draw) for draw in range(6000)), strict=True
    )
    assert 0.2 < np.mean(is_exact) < 0.9
    check_frequencies(graph, parents)
    check_frequencies(graph, itertools.compress(parents, is_exact))


def test_the_bound_on_mixing_holds_for_the_exact_chain():
    graph = graph_of(SMALL["two traps"])
    forests, weights = all_forests(graph), dict(graph.to_scipy().todok().items())
    n_outside = graph.n_edges - graph.n_nodes + 1
    moves = np.zeros((len(forests), len(forests)))
    for row, forest in enumerate(forests):
        for added in {edge for edge in weights if edge[0] < edge[1]} - set(forest):
            chances = [
                chance * (set(other) <= {*forest, added}) for other, chance in forests.items()
            ]
            moves[row] += np.array(chances) / sum(chances) / n_outside
    law = np.array(list(forests.values())) / sum(forests.values())
    reached = np.linalg.matrix_power(moves, steps_to_mix(graph.n_edges, n_outside))[law.argmax()]
    assert np.abs(reached - law).sum() / 2 < 1e-6


@given(small_graphs(most_nodes=20))
def test_every_sampler_gives_a_spanning_forest(graph):
    start = maximum_forest(graph.csr)
    check_forest(graph, down_up(start, stream(0)))
    for rest, rounds, _ in traps.reductions(graph.csr, start.bottleneck):
        parent = wilson.walk(prepare(rest), stream(0), 10**9)[0]
        restore(rest, rounds, stream(0), parent)
        check_forest(graph, parent)


@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_get_exact_trees_in_few_steps(name):
    graph = graph_of(HARD[name]())
    trees = dg.spanning_trees(graph)
    check_forest(graph, trees.parents[0])
    assert trees.summary["law"] == "exact"
    assert sampler.sampler_of(graph).n_steps < 40 * (graph.n_nodes + graph.n_edges)


@pytest.mark.parametrize("shape", [path, star])
def test_bridges_take_no_steps(shape):
    assert sampler.sampler_of(graph_of(shape(1000))).n_steps == 0


def test_a_trap_too_large_to_eliminate_gets_the_down_up_walk(monkeypatch):
    monkeypatch.setattr(traps, "FREE_ARCS", 0)
    half = dg.generate.planted(400, mean_degree=12).edges()[0]
    edges = np.vstack([half, half + 400, [(0, 400), (1, 401), (2, 402)]])
    graph = graph_of(np.column_stack([edges, [1] * (len(edges) - 3) + [1e-12] * 3]))
    trees = dg.spanning_trees(graph, n_trees=2)
    assert trees.summary["law"] == "within total variation 1e-06"
    for parent in [*trees.parents, *draw_trees(graph, 0, range(2), rough=True)]:
        check_forest(graph, parent)
        assert ((parent < 400) != (np.arange(800) < 400)).sum() == 1


@pytest.mark.parametrize("scale", [1e-320, 1e-160, 1e307])
def test_the_unit_of_weight_does_not_matter(scale):
    edges = np.column_stack([clique(4), [1, 2, 4, 8, 4, 2]])
    parents = dg.spanning_trees(graph_of(edges * [1, 1, scale]), n_trees=2000).parents
    check_frequencies(graph_of(edges), np.asarray(parents))


def test_cutting_a_walk_into_calls_does_not_change_it(monkeypatch):
    graph = graph_of(grid(20))
    whole = dg.spanning_trees(graph).parents[0]
    monkeypatch.setattr(wilson, "STEPS_PER_CALL", 7)
    np.testing.assert_array_equal(dg.spanning_trees(graph).parents[0], whole)


def test_elimination_that_would_not_fit_is_refused(monkeypatch):
    graph = graph_of(ring(5000))
    monkeypatch.setattr("distgw.runtime.memory.process_limit", lambda: 1 << 20)
    with pytest.raises(dg.DistgwError, match="more memory"):
        dg.spanning_trees(graph)


def test_weights_that_leave_no_room_for_sums_are_refused():
    graph = graph_of([(0, 1, 1e-300), (1, 2, 1e300), (0, 2, 1)])
    check_forest(graph, dg.spanning_trees(graph).parents[0])
    with pytest.raises(dg.DistgwError, match="Clip them"):
        dg.spanning_trees(graph_of([(0, 1, 1e-320), (1, 2, 1e308), (0, 2, 1)]))
