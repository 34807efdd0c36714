from itertools import combinations

import dask
import numpy as np
import pytest
from hypothesis import given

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
from tests.trees.forests import check_forest, check_frequencies, edges_of

THETA = [*path(7), (0, 6), (0, 7), (7, 8), (8, 9), (9, 10), (10, 11), (11, 6)]
LOOP_ON_A_TAIL = [*(ring(7) + 4), *star(4), (1, 2)]
COMPLETE = list(combinations(range(5), 2))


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
        pytest.param(with_weights(LOOP_ON_A_TAIL), id="chain from a head to itself"),
    ],
)
def test_trees_come_as_often_as_their_weights_say(edges):
    graph = graph_of(edges)
    check_frequencies(graph, np.asarray(dg.spanning_trees(graph, n_trees=10_000).parents))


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
    trees = dg.spanning_trees(graph, n_trees=12)
    assert trees.n_frames > 1 and (trees.to_frame()["tree"] == np.repeat(range(12), 399)).all()
