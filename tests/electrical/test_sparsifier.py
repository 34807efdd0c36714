import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from scipy.sparse.csgraph import connected_components

import distgw as dg
from tests.cases import AWKWARD, dense_laplacian, graph_of, small_graphs
from tests.electrical.networks import extreme_grid
from tests.trees.forests import barbell, clique, log_normal


@pytest.mark.parametrize("edges", [clique(150), barbell(80, 5), log_normal(clique(150), 3)])
def test_the_laplacian_stays_nearly_the_same(edges):
    graph = graph_of(edges)
    for per_node, tolerance in [(4, 0.8), (16, 0.35)]:
        sparse = dg.sparsify(graph, n_edges=per_node * graph.n_nodes)
        assert sparse.n_edges == pytest.approx(per_node * graph.n_nodes, rel=0.06)
        ratios = scipy.linalg.eigvalsh(*(dense_laplacian(each)[1:, 1:] for each in (sparse, graph)))
        assert 1 - tolerance < ratios[0] and ratios[-1] < 1 + tolerance


@given(small_graphs())
def test_even_a_forests_worth_of_edges_keeps_the_components(graph):
    count, component = connected_components(graph.to_scipy())
    sparse = dg.sparsify(graph, n_edges=max(graph.n_nodes - count, 1))
    assert (connected_components(sparse.to_scipy())[1] == component).all()
    assert sparse.weighted and sparse.n_edges <= graph.n_nodes - count + 2


@pytest.mark.parametrize("case", AWKWARD)
def test_a_sparse_graph_stays_as_it_is(case):
    graph = AWKWARD[case]()
    sparse = dg.sparsify(graph)
    np.testing.assert_allclose(sparse.to_scipy().toarray(), graph.to_scipy().toarray())
    assert sparse.nodes.tolist() == graph.nodes.tolist()


def test_edges_that_no_tree_has_make_up_the_number():
    assert dg.sparsify(extreme_grid(10), n_edges=170).n_edges == pytest.approx(170, abs=4)


def test_it_is_a_graph_like_any_other(monkeypatch):
    monkeypatch.setattr("distgw.graph.build.assemble.MIN_ARCS_PER_TASK", 1000)
    graph = dg.generate.planted(400, mean_degree=30)
    sparse = dg.sparsify(graph, n_edges=1500)
    assert len(sparse.partitions) > 1
    assert sparse.fingerprint == dg.as_graph(sparse.to_scipy()).fingerprint
    assert (sparse.truth.membership == graph.truth.membership).all()


def test_too_few_edges_are_refused():
    with pytest.raises(dg.DistgwError, match="takes 9 edges"):
        dg.sparsify(graph_of(clique(10)), n_edges=8)
