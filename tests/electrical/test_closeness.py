import networkx as nx
import numpy as np
import pytest

import distgw as dg
from distgw.electrical import draw_batches, method_choice
from tests.cases import AWKWARD, graph_of, grid, with_weights
from tests.electrical.networks import HARD, all_by_fractions, all_by_pseudoinverse, extreme_grid


@pytest.fixture
def by_trees(monkeypatch):
    monkeypatch.setattr(method_choice, "MAX_NODES_EXACT", 0)


def closeness_of(resistance):
    joined = np.isfinite(resistance)
    return (joined.sum(axis=1) - 1) / np.maximum(resistance.sum(axis=1, where=joined), 1e-300)


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("max_nodes", [0, 100])
def test_awkward_graphs(case, max_nodes, monkeypatch):
    monkeypatch.setattr(method_choice, "MAX_NODES_EXACT", max_nodes)
    graph = AWKWARD[case]()
    resistance, found = all_by_pseudoinverse(graph), dg.electrical_closeness(graph, rtol=0.02)
    table = found.to_frame()
    assert (abs(table.closeness - closeness_of(resistance)) <= 4 * table.stderr + 1e-9).all()
    assert table.node.tolist() == graph.nodes.tolist() and found.relative_error <= 0.02
    total = resistance[np.isfinite(resistance)].sum() / 2
    assert found.kirchhoff_index == pytest.approx(total, rel=0.05 if not max_nodes else 1e-9)


def test_it_is_networkx_information_centrality_times_the_other_nodes():
    graph = graph_of(with_weights(grid(5)))
    theirs = nx.current_flow_closeness_centrality(graph.to_networkx(), weight="weight")
    expected = [24 * theirs[node] for node in graph.nodes]
    np.testing.assert_allclose(dg.electrical_closeness(graph).closeness, expected)


@pytest.mark.parametrize("name", ["clique", "two sides", "dense, sigma 3"])
def test_errors_are_honest(name, by_trees):
    graph = graph_of(HARD[name]())
    found, exact = dg.electrical_closeness(graph), closeness_of(all_by_pseudoinverse(graph))
    assert np.sqrt(np.mean((found.closeness / exact - 1) ** 2)) < 1.2 * 0.05
    assert np.mean(abs(found.closeness - exact) <= 2 * found.stderr) > 0.9


def test_weights_may_span_thirty_orders_of_magnitude(by_trees):
    graph = extreme_grid()
    exact = closeness_of(all_by_fractions(graph))
    np.testing.assert_allclose(dg.electrical_closeness(graph).closeness, exact, rtol=0.1)


def test_batches_do_not_change_the_estimate(by_trees, monkeypatch):
    graph = dg.generate.planted(20_000)
    at_once = dg.electrical_closeness(graph, rtol=0.2)
    monkeypatch.setattr(draw_batches, "BATCH_BYTES", 0)
    in_batches = dg.electrical_closeness(graph, rtol=0.2)
    np.testing.assert_allclose(in_batches.closeness, at_once.closeness)
    np.testing.assert_allclose(in_batches.stderr, at_once.stderr)
