import importlib
from decimal import Decimal, localcontext

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import distgw as dg
from distgw.embedding.geometry import LARGEST_RADIUS, Polar
from distgw.plot.disk import geodesics
from tests.cases import AWKWARD, graph_of, grid, path, ring, star


def ball_distance(x, y):
    margin = (1 - (x**2).sum(axis=-1)) * (1 - (y**2).sum(axis=-1))
    return np.arccosh(1 + 2 * ((x - y) ** 2).sum(axis=-1) / margin)


def ternary_tree(n_nodes):
    return graph_of([((child - 1) // 3, child) for child in range(1, n_nodes)])


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("dimension", [2, 5])
def test_distances_are_those_of_the_ball(name, dimension):
    graph = AWKWARD[name]()
    found = dg.embed(graph, dimension=dimension)
    points = found.to_frame().set_index("node").filter(like="x").loc[graph.nodes].to_numpy()
    assert points.shape == (graph.n_nodes, dimension)
    expected = ball_distance(points[0], points)
    assert np.allclose(found.distance(graph.nodes[0], graph.nodes), expected)


def test_the_reported_precision_is_scikit_learns():
    graph = graph_of(grid(9))
    found, adjacency = dg.embed(graph), graph.to_scipy().toarray()
    scores = [
        average_precision_score(np.delete(row, v), -np.delete(found.distance(v, graph.nodes), v))
        for v, row in enumerate(adjacency)
    ]
    assert found.precision == pytest.approx(np.mean(scores))


def test_trees_and_meshes_are_reconstructed():
    assert dg.embed(ternary_tree(364)).precision > 0.95
    assert dg.embed(graph_of(grid(15)), dimension=10).precision > 0.95


@pytest.mark.parametrize("edges", [path(50_000), star(50_000)], ids=["path", "star"])
def test_deep_and_wide_trees_keep_their_nodes_apart(edges):
    found = dg.embed(graph_of(edges), n_epochs=5)
    assert found.polar.radius.max() <= LARGEST_RADIUS
    assert (found.distance(*edges.T) > 1e-6).all() and found.precision > 0.7


def test_distance_keeps_its_digits_at_the_rim():
    radius, angle = LARGEST_RADIUS, 1e-11
    polar = Polar(np.full(2, radius), np.array([[1, 0], [np.cos(angle), np.sin(angle)]]))
    with localcontext(prec=80):
        grown = Decimal(radius).exp()
        cosh, sinh = (grown + 1 / grown) / 2, (grown - 1 / grown) / 2
        expected = np.arccosh(float(cosh**2 - sinh**2 * (1 - Decimal(angle) ** 2 / 2)))
    assert polar.distance(0, 1) == pytest.approx(expected, rel=1e-9)


def test_heavy_edges_are_short():
    edges, heavy = ring(40), np.arange(40) % 2 == 0
    lengths = dg.embed(graph_of(np.c_[edges, np.where(heavy, 20, 1)])).distance(*edges.T)
    assert np.median(lengths[heavy]) < np.median(lengths[~heavy]) / 2


def test_rounds_on_a_cluster_store_the_same_points(client, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.import_module("distgw.embedding.embed"), "UPDATES_PER_TASK", 2000)
    graph = ternary_tree(40)
    dg.embed(graph, n_epochs=60, out=tmp_path / "points.zarr", client=client)
    stored = dg.open(tmp_path / "points.zarr")
    assert stored.to_frame().equals(dg.embed(graph, n_epochs=60).to_frame())
    assert not stored.to_frame().equals(dg.embed(graph, n_epochs=60, random_seed=1).to_frame())


def test_the_plot_draws_each_node_and_each_edge_as_a_geodesic():
    graph = ternary_tree(13)
    edges, nodes = dg.embed(graph, dimension=3).plot(graph, color=graph.nodes % 3).collections
    assert (len(edges.get_segments()), len(nodes.get_offsets())) == (12, 13)
    (arc,) = geodesics(np.array([0.9]), np.array([0.7j]))
    arc = np.c_[arc.real, arc.imag]
    assert np.allclose(arc[[0, -1]], [[0.9, 0], [0, 0.7]])
    assert ball_distance(arc[:-1], arc[1:]).sum() == pytest.approx(ball_distance(arc[0], arc[-1]))
