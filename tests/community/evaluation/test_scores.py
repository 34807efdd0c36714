"""Scores against NetworkX, scikit-learn and worked cases."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import distgw as dg
from distgw import evaluate
from tests.cases import AWKWARD, TWO_TRIANGLES, graph_of


@given(st.lists(st.tuples(st.integers(-1, 4), st.sampled_from("abc")), min_size=1, max_size=30))
def test_ari_is_scikit_learn_s(pairs):
    found, truth = zip(*pairs, strict=True)
    assert evaluate.ari(found, truth) == pytest.approx(adjusted_rand_score(truth, found))


def test_conductance_and_modularity_are_networkx_s():
    graph = AWKWARD["weighted grid"]()
    peer = nx.from_scipy_sparse_array(graph.to_scipy())
    sets = [range(8), range(5, 30), [35]]
    expected = [nx.conductance(peer, members, weight="weight") for members in sets]
    np.testing.assert_allclose(evaluate.conductance(graph, sets), expected)
    assert np.isnan(evaluate.conductance(graph, [graph.nodes])).all()
    complete = [set(range(8)), set(range(8, 34)), {34}, {35}]
    assert evaluate.modularity(graph, complete[:2]) == pytest.approx(
        nx.community.modularity(peer, complete)
    )


def test_f1_matches_each_community_with_its_best_on_both_sides():
    found, truth = [[0, 1, 2, 99], [3]], [[0, 1], [1, 2, 3], [7]]
    ours, true = (4 / 5 + 1 / 2) / 2, (4 / 5 + 2 / 3 + 0) / 3
    assert evaluate.f1(found, truth) == pytest.approx((ours + true) / 2)


@pytest.mark.parametrize("score", [evaluate.ari, evaluate.nmi, evaluate.f1])
def test_every_form_of_communities_is_matched_by_label(score):
    graph = dg.as_graph([("fedcba"[a], "fedcba"[b]) for a, b in TWO_TRIANGLES])
    found = dg.communities(graph)
    classes = pd.Series(list("xyxyxy"), list("adbecf"))
    forms = [
        classes,
        dict(classes),
        [set("abc"), set("def")],
        [5, 5, 5, 1, 1, 1],
        found.communities,
    ]
    assert [score(found, form) for form in forms] == [1] * len(forms)
    assert score(found.levels[0], classes) < 0.7


def test_nodes_without_a_true_class_are_left_out():
    assert evaluate.ari([0, 0, 1, 1, 1], [1.0, 1.0, 2.0, 2.0, np.nan]) == 1


def test_all_scores_of_two_triangles():
    figures = evaluate.scores(graph_of(TWO_TRIANGLES), [0, 0, 0, 1, 1, 1], [[0, 1, 2], [3, 4, 5]])
    own = {"n_communities": 2, "modularity": 6 / 7 - 1 / 2, "conductance": 1 / 7}
    assert figures == pytest.approx(own | {"ari": 1, "nmi": 1, "f1": 1})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate.ari([0, 1], [0, 1, 1]), "each of the 2 nodes"),
        (lambda: evaluate.f1([[1, 2]], [["1", "2"]]), "share no node"),
        (lambda: evaluate.nmi([[1, 2]], [[1, 2], [1, 2]]), "use f1"),
        (lambda: evaluate.modularity(TWO_TRIANGLES, [[0, 1], [1, 2]]), "needs a partition"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(dg.DistgwError, match=message):
        call()


def test_a_partition_and_a_table_are_scored_as_their_membership_is():
    graph = dg.generate.planted(200)
    parts, ari = dg.partition(graph, 3), dg.evaluate.ari
    assert dg.evaluate.scores(graph, parts) == dg.evaluate.scores(graph, parts.membership)
    assert ari(parts, graph.truth.to_frame()) == pytest.approx(ari(parts.membership, graph.truth))
    with pytest.raises(dg.DistgwError, match="holds no communities"):
        ari("found.csv", graph.truth)
