from collections import Counter
from itertools import combinations

import dask
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from scipy.sparse.csgraph import connected_components
from scipy.stats import chisquare

import distgw as dg
from distgw.trees import spanning
from distgw.trees.ordering import preorder_intervals
from tests.cases import (
    AWKWARD,
    TWO_TRIANGLES,
    graph_of,
    grid,
    path,
    ring,
    small_graphs,
    star,
    with_weights,
)

THETA = [*path(7), (0, 6), (0, 7), (7, 8), (8, 9), (9, 10), (10, 11), (11, 6)]
LOOP_ON_PER_TAIL = [*(ring(7) + 4), *star(4), (1, 2)]
COMPLETE = list(combinations(range(5), 2))


def n_components(edges, n_nodes):
    ends = np.reshape(edges, (-1, 2)).T.astype(int)
    matrix = scipy.sparse.coo_array((np.ones(ends.shape[1]), ends), shape=(n_nodes, n_nodes))
    return connected_components(matrix)[0]


def edges_of(parent):
    return tuple(sorted((min(v, p), max(v, p)) for v, p in enumerate(parent.tolist()) if v != p))


def all_forests(graph):
    """Every spanning forest, with the product of its weights."""
    weights = dict(scipy.sparse.triu(graph.to_scipy()).todok().items())
    count = n_components(list(weights), graph.n_nodes)
    return {
        edges: np.prod([weights[edge] for edge in edges])
        for edges in combinations(sorted(weights), graph.n_nodes - count)
        if n_components(edges, graph.n_nodes) == count
    }


def check_forest(graph, parent):
    adjacency, children = graph.to_scipy(), np.flatnonzero(parent != np.arange(graph.n_nodes))
    count = connected_components(adjacency)[0]
    assert len(children) == graph.n_nodes - count
    assert n_components(np.column_stack([children, parent[children]]), graph.n_nodes) == count
    assert not len(children) or adjacency[children, parent[children]].all()


@pytest.mark.parametrize(
    "edges",
    [
        pytest.param([*ring(4), (0, 2)], id="chord"),
        pytest.param([(0, 1, 1), (1, 2, 2), (0, 2, 3)], id="weighted triangle"),
        pytest.param(COMPLETE, id="complete"),
        pytest.param(with_weights(COMPLETE[:-1], seed=2), id="weighted, nearly complete"),
        pytest.param([*TWO_TRIANGLES, (6, 7), (7, 8), (6, 8)], id="blocks and components"),
        pytest.param(THETA, id="chains"),
        pytest.param(with_weights(THETA), id="weighted chains"),
        pytest.param(with_weights(LOOP_ON_PER_TAIL), id="chain from a head to itself"),
    ],
)
def test_trees_come_as_often_as_their_weights_say(edges):
    graph, n_trees = graph_of(edges), 30_000
    forests = all_forests(graph)
    seen = Counter(map(edges_of, np.asarray(dg.spanning_trees(graph, n_trees=n_trees).parents)))
    assert set(seen) <= set(forests)
    expected = n_trees * np.array(list(forests.values())) / sum(forests.values())
    assert chisquare([seen[forest] for forest in forests], expected).pvalue > 1e-3


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_graphs(case):
    graph = AWKWARD[case]()
    trees = dg.spanning_trees(graph, n_trees=3)
    for parent in trees.parents:
        check_forest(graph, parent)
    assert len(trees.to_frame()) == 3 * len(edges_of(trees.parents[0]))


@given(small_graphs(most_nodes=20))
def test_any_graph_gets_a_spanning_forest_with_nested_intervals(graph):
    parent = dg.spanning_trees(graph).parents[0]
    check_forest(graph, parent)
    first, size = preorder_intervals(parent)
    for node in range(graph.n_nodes):
        line = [node]
        while parent[line[-1]] != line[-1]:
            line.append(parent[line[-1]])
        assert set(np.flatnonzero((first <= first[node]) & (first[node] < first + size))) == set(
            line
        )


@pytest.mark.parametrize("shape", [path, ring, star])
def test_thin_graphs_take_a_linear_number_of_steps(shape, monkeypatch):
    monkeypatch.setattr(spanning, "MAX_STEPS", 0)
    monkeypatch.setattr(spanning, "MAX_STEPS_PER_NODE", 20)
    graph = graph_of(shape(200_000))
    check_forest(graph, dg.spanning_trees(graph).parents[0])


def test_a_trapped_walk_ends_with_an_error(monkeypatch):
    monkeypatch.setattr(spanning, "MAX_STEPS", 10_000)
    pairs = [(a, b, 1e12 if (a, b) in [(0, 1), (2, 3)] else 1) for a, b in COMPLETE]
    with pytest.raises(dg.DistgwError, match="trap walks"):
        dg.spanning_trees(graph_of(pairs), n_trees=5)


def test_a_tree_depends_only_on_its_seed_and_number(client, tmp_path, monkeypatch):
    graph = graph_of(grid(20))
    reference = np.asarray(dg.spanning_trees(graph, n_trees=12).parents)
    assert len(np.unique(reference, axis=0)) == 12
    assert (dg.spanning_trees(graph, random_seed=1).parents[0] != reference[0]).any()
    monkeypatch.setattr(spanning, "NODES_PER_TASK", 1000)
    for n_threads in (1, 2):
        with dask.config.set(num_workers=n_threads):
            np.testing.assert_array_equal(dg.spanning_trees(graph, n_trees=12).parents, reference)
    dg.spanning_trees(graph, n_trees=9, client=client, out=tmp_path / "t.zarr")
    np.testing.assert_array_equal(list(dg.open(tmp_path / "t.zarr").parents), reference[:9])
