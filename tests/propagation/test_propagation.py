import tracemalloc
from typing import get_args

import dask
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from hypothesis import given
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

import distgw as dg
from distgw.core.errors import LimitError
from distgw.linalg import laplacian
from distgw.propagation.propagate import PropagationMethod
from distgw.runtime import Footprint, plan_of
from tests.cases import (
    AWKWARD,
    TWO_TRIANGLES,
    dense_laplacian,
    graph_of,
    grid,
    path,
    small_graphs,
    star,
    with_weights,
)
from tests.linalg.rational import cliques_in_a_row, exact_potentials, scaled, spread

METHODS = get_args(PropagationMethod)


def harmonic(graph, nodes, values):
    laplacian = dense_laplacian(graph)
    component = connected_components(graph.to_scipy())[1]
    free = np.setdiff1d(np.flatnonzero(np.isin(component, component[nodes])), nodes)
    found = np.full((graph.n_nodes, *np.shape(values)[1:]), np.nan)
    found[nodes] = values
    found[free] = np.linalg.solve(laplacian[free][:, free], -laplacian[free][:, nodes] @ values)
    return found


def dense_kernel(graph, method, scale):
    laplacian = dense_laplacian(graph) / np.sqrt(np.outer(graph.strength, graph.strength))
    if method == "diffusion":
        return scipy.linalg.expm(-scale * laplacian)
    return np.linalg.inv(np.eye(graph.n_nodes) + scale * laplacian)


def posterior_mean(kernel, nodes, values, noise):
    observed = kernel[nodes][:, nodes] + noise * np.eye(len(nodes))
    mean = values.mean() + kernel[:, nodes] @ np.linalg.solve(observed, values - values.mean())
    mean[nodes] = values
    return mean


@given(small_graphs())
def test_values_are_the_harmonic_solution(graph):
    found = dg.propagate(graph, {0: 280.5, 1: -3.0}).labels
    assert np.allclose(found, harmonic(graph, [0, 1], [280.5, -3.0]), atol=1e-7, equal_nan=True)


@pytest.mark.parametrize("n_classes", [2, 11, 300])
def test_classes_follow_their_harmonic_scores(n_classes):
    graph = graph_of(with_weights(grid(24)))
    nodes = np.random.default_rng(0).choice(graph.n_nodes, n_classes, replace=False)
    scores, known = harmonic(graph, nodes, np.eye(n_classes)), pd.Series(range(n_classes), nodes)
    plain = dg.propagate(graph, known, method="harmonic")
    assert np.allclose(scores[graph.nodes, plain.labels], scores.max(axis=1), atol=1e-4)
    assert np.allclose(plain.confidence, scores.max(axis=1), atol=1e-4)
    weights = np.where(np.isin(graph.nodes, nodes), 0, graph.strength)
    mean = np.average(scores, axis=0, weights=weights)
    variance = np.average((scores - mean) ** 2, axis=0, weights=weights)
    leads = scores - mean * (1 - variance / np.maximum(mean * (1 - mean), 1e-4)) ** (1 / 20)
    chosen = leads[graph.nodes, dg.propagate(graph, known).labels]
    assert np.allclose(chosen, leads.max(axis=1), atol=1e-4)


def test_one_label_a_class_does_not_collapse():
    graph = dg.generate.hierarchical(3000, branching=[3], mixing=0.1)
    truth = graph.truth.membership
    known = {node: truth[node] for node in [*graph.truth[0][:4], *(s[0] for s in graph.truth)]}
    assert (dg.propagate(graph, known, method="harmonic").labels == truth).mean() < 0.5
    assert (dg.propagate(graph, known).labels == truth).mean() > 0.9


def test_a_rare_class_is_not_inflated():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.random(3000) < 0.04).astype(int)
    points = rng.normal(size=(3000, 2)) + np.outer(truth, [3, 0])
    nearest = KDTree(points).query(points, 11)[1][:, 1:]
    graph = dg.as_graph(np.c_[np.repeat(truth.index, 10), nearest.ravel()])
    known = truth.sample(frac=0.2, random_state=0)
    default, plain = (dg.propagate(graph, known, method=name).labels for name in METHODS[:2])
    assert (default != truth).sum() <= 1.1 * (plain != truth).sum() < truth.sum()


@pytest.mark.parametrize("unit", [1e-160, 1, 1e300])
@pytest.mark.parametrize("bridge", [1e-10, 1e-30])
def test_a_weakly_attached_group_follows_its_neighbour(bridge, unit):
    graph = graph_of(scaled(cliques_in_a_row(6, [1, bridge]), unit))
    exact = exact_potentials(graph, {0: 10, 7: 20}).astype(float)
    assert np.allclose(dg.propagate(graph, {0: 10.0, 7: 20.0}).labels, exact, rtol=1e-9)
    for method in METHODS[:2]:
        found = dg.propagate(graph, {0: "a", 7: "b"}, method=method)
        assert "".join(found.labels) == "a" * 6 + "b" * 12


@pytest.mark.parametrize("scale", [0.01, 3, 1e4])
@pytest.mark.parametrize("method", ["regularized", "diffusion"])
def test_a_gaussian_process_is_the_dense_one(method, scale):
    graph, nodes, values = graph_of(spread(grid(6), 12)), [0, 7, 24], np.array([1.0, 4, -2])
    kernel = dense_kernel(graph, method, scale)
    expected = posterior_mean(kernel, nodes, values, 0.2 * kernel.diagonal().mean())
    found = dg.propagate(graph, pd.Series(values, nodes), method=method, scale=scale, noise=0.2)
    assert np.allclose(found.labels, expected, atol=1e-7)


@pytest.mark.parametrize("method", ["regularized", "diffusion"])
def test_a_large_kernels_variance_is_estimated(method):
    cosines = np.cos(2 * np.pi * np.arange(100) / 100)
    scaled_eigenvalues = 10 * (1 - (cosines[:, None] + cosines) / 2)
    gains = np.exp(-scaled_eigenvalues) if method == "diffusion" else 1 / (1 + scaled_eigenvalues)
    found = dg.propagate(dg.generate.torus(100), {0: 1.0, 5: 2.0}, method=method)
    assert found.summary["noise_variance"] == pytest.approx(gains.mean(), rel=0.05)


@pytest.mark.parametrize("method", ["centered", "regularized", "diffusion"])
def test_the_unit_of_the_weights_does_not_matter(method):
    graphs = [graph_of([(*ends, unit) for ends in grid(3)]) for unit in (1, 1e-320, 5e307)]
    plain, *others = (dg.propagate(graph, {0: "a", 5: "b"}, method=method) for graph in graphs)
    for found in others:
        assert np.allclose(found.confidence, plain.confidence, atol=1e-4)


def test_long_paths_and_stars_are_solved():
    line = dg.propagate(graph_of(path(50_001)), {0: 0.0, 50_000: 1.0})
    assert np.allclose(line.labels, np.linspace(0, 1, 50_001), atol=1e-6)
    assert line.confidence[25_000] < 0.01 < 0.9 < line.confidence[100]
    assert np.allclose(dg.propagate(graph_of(star(50_000)), {1: 0.0, 2: 1.0}).labels[3:], 0.5)


def test_a_faintly_attached_chain_is_solved_too():
    edges = [(0, 1, 1), (1, 2, 1), (2, 3, 1e-15), (3, 4, 1e-15), (4, 5, 1e-15)]
    found = dg.propagate(graph_of(edges), {0: 0.0, 2: 1.0})
    assert np.allclose(found.labels, [0, 0.5, 1, 1, 1, 1])


@pytest.mark.parametrize("method", METHODS)
def test_components_keep_to_their_own_labels(method):
    graph = graph_of([*TWO_TRIANGLES, (6, 7), (8, 9)], 11)
    found = dg.propagate(graph, {0: "a", 5: "b", 6: "c"}, method=method).to_frame()
    assert found.label.fillna("?").tolist() == list("aaabbbcc???")
    assert found.confidence[[0, 8]].tolist() == [1, 0]
    assert dg.propagate(graph, {0: 1.5}, method=method).labels.isna().sum() == 5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", AWKWARD)
def test_a_single_class_fills_its_component(name, method):
    graph = AWKWARD[name]()
    component = connected_components(graph.to_scipy())[1]
    found = dg.propagate(graph, {graph.nodes[0]: 7}, method=method)
    assert np.array_equal(found.labels.fillna(0), 7 * (component == component[0]))
    assert np.allclose(found.confidence, component == component[0])


@pytest.mark.parametrize("method", ["regularized", "diffusion"])
def test_a_gaussian_process_on_a_whole_core_is_the_dense_one(method):
    graph, nodes, values = graph_of(with_weights(grid(5))), [0, 7, 24], np.array([1.0, 4, -2])
    noise = 0.2 * (np.exp(-3) if method == "diffusion" else 1 / 4)
    expected = posterior_mean(dense_kernel(graph, method, 3), nodes, values, noise)
    options = {"basis": dg.mmf(graph, core_size=25), "scale": 3, "noise": 0.2}
    found = dg.propagate(graph, pd.Series(values, nodes), method=method, **options)
    assert np.allclose(found.labels, expected, atol=1e-5)


def test_trees_vote_with_their_smallest_support_that_has_a_known_node():
    graph, known = graph_of(grid(5)), pd.Series([1.0, 4, -2, 9], [0, 7, 24, 8])
    bases, expected = dg.tree_wavelets(graph, n_trees=3), np.zeros(25)
    for basis in bases:
        supports = [set(basis.support(row)) for row in range(25)]
        for node in range(25):
            seen = [s for s in [{node}, *supports] if node in s and s & set(known.index)]
            expected[node] += known[known.index.isin(min(seen, key=len))].mean() / 3
    assert np.allclose(dg.propagate(graph, known, method="trees", basis=bases).labels, expected)


def test_known_labels_come_in_many_forms(tmp_path):
    graph, file = graph_of(TWO_TRIANGLES), tmp_path / "known.csv"
    file.write_text("\ufeffnode;class\r\n5;20\r\n0;10\r\n1;\r\n0;10\r\n")
    table = pd.DataFrame({"node": [5, 0], "label": pd.Categorical([20, 10])})
    for known in (file, table, [10, None, None, None, None, 20]):
        assert dg.propagate(graph, known).labels.tolist() == [10, 10, 10, 20, 20, 20]
    assert dg.propagate(graph, file, kind="values").labels[2] == pytest.approx(10 + 20 / 7)


@pytest.mark.parametrize(
    ("known", "options", "message"),
    [
        ({}, {}, "No label"),
        ({9: "a"}, {}, "not in the graph: 9"),
        (pd.Series(["a", "b"], [1, 1]), {}, "more than one label: 1"),
        ({0: np.inf}, {}, "finite"),
        ({0: "a"}, {"kind": "values"}, "not 'a'"),
        (np.array([0, -1, -1, -1, -1, 1]), {}, "-1 may be a class"),
        ({0: 1}, {"scale": 2}, "go with"),
        ({0: 1}, {"method": "trees", "basis": "typo"}, "tree_wavelets"),
    ],
)
def test_bad_input_is_explained(known, options, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.propagate(graph_of(TWO_TRIANGLES), known, **options)


@pytest.mark.parametrize("method", ["centered", "regularized"])
def test_a_cluster_stores_the_same_labels(client, tmp_path, method):
    graph, known = graph_of(grid(8), 65), {7 * i: f"class {i}" for i in range(9)}
    dg.propagate(graph, known, method=method, out=tmp_path / "labels.zarr", client=client)
    stored = dg.open(tmp_path / "labels.zarr").to_frame()
    assert stored.equals(dg.propagate(graph, known, method=method).to_frame())


@pytest.mark.parametrize("method", ["centered", "regularized", "diffusion"])
def test_the_estimate_covers_the_peak_with_a_preconditioner(method):
    graph, known = graph_of(spread(grid(70), 9)), {200 * i: i for i in range(17)}
    dg.propagate(graph_of(spread(grid(5), 9)), {i: i for i in range(17)}, method=method)
    tracemalloc.start()
    dg.propagate(graph, known, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    estimate = plan_of(dg.propagate, method=method).footprint(graph.size._replace(n_queries=17))
    assert peak < estimate.shared + estimate.task + estimate.stored


def test_a_large_graph_needs_room_for_a_factor_only_if_it_uses_one(monkeypatch):
    monkeypatch.setattr(laplacian, "LARGE_ARC_COUNT", 1000)
    sources, steps = np.repeat(np.arange(20_000), 20), np.tile(np.arange(1, 21), 20_000)
    far = np.random.default_rng(0).integers(20_000, size=len(sources))
    expander, band = (dg.as_graph(np.c_[sources, ends]) for ends in (far, sources + steps))
    known = {0: "a", 7: "b"}
    expected = dg.propagate(expander, known).labels
    limit = Footprint(laplacian.solver_bytes(band.size)).needed()
    with dask.config.set({"distgw.memory-limit": limit}):
        assert dg.propagate(expander, known).labels.equals(expected)
        with pytest.raises(LimitError, match="needs about"):
            dg.propagate(band, known)
