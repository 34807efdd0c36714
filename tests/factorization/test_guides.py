import pickle
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import distgw as dg
from distgw.factorization.guides import GuideName, guide_of, guide_plan
from tests.cases import AWKWARD, graph_of, grid


def named_guide(graph, name, seed=0):
    return guide_of(graph, guide_plan(name, graph.size, seed).run(graph=graph))


def all_pairs(graph):
    return np.indices((graph.n_nodes,) * 2).reshape(2, -1)


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("kind", get_args(GuideName))
def test_a_guide_is_a_symmetric_distance_that_survives_pickling(name, kind):
    graph = AWKWARD[name]()
    guide, (a, b) = named_guide(graph, kind), all_pairs(graph)
    found = guide.distance(a, b)
    assert np.array_equal(found == 0, a == b) and (found >= 0).all()
    assert np.allclose(found, pickle.loads(pickle.dumps(guide)).distance(b, a))


def test_guides_agree_with_the_public_distances():
    graph = graph_of(grid(10))
    a, b = all_pairs(graph)
    tree = named_guide(graph, "tree", 3).distance(a, b)
    assert np.allclose(tree, dg.distances(graph, a, b, random_seed=3).values)
    exact = dg.distances(graph, a, b, metric="resistance").values[a != b]
    sketched = named_guide(graph, "resistance").distance(a, b)[a != b]
    assert np.sqrt(np.mean((sketched / exact - 1) ** 2)) < 0.16
    embedding = dg.embed(graph)
    given = guide_of(graph, embedding)
    assert np.array_equal(given.distance(a, b), embedding.distance(a, b))


def test_coordinates_are_aligned_by_label_and_must_be_finite():
    graph = graph_of([(0, 1), (1, 2)])
    points = pd.DataFrame({"x": [3.0, 0, 0], "y": [4.0, 0, 1]}, index=[2, 0, 1])
    assert guide_of(graph, points).distance([0, 0], [1, 2]).tolist() == [1, 5]
    with pytest.raises(dg.DistgwError, match="no finite coordinates for 1"):
        guide_of(graph, np.array([0, np.nan, 1]))
    with pytest.raises(dg.DistgwError, match="'resistance', 'tree', 'hyperbolic'"):
        dg.mmf(graph, guide="cosine")
