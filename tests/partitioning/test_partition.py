import numpy as np
import pytest

import distgw as dg
from distgw.partitioning import multilevel
from tests.cases import AWKWARD, TWO_TRIANGLES, graph_of, grid, path, star


def counted_cut(graph, parts):
    arcs = graph.to_scipy().tocoo()
    return arcs.data[parts.membership[arcs.row] != parts.membership[arcs.col]].sum() / 2


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("n_parts", [1, 2, 4, 30])
def test_awkward_graphs(case, n_parts):
    graph = AWKWARD[case]()
    n_parts = min(n_parts, graph.n_nodes)
    parts = dg.partition(graph, n_parts)
    sizes = np.bincount(parts.membership, minlength=n_parts)
    assert len(sizes) == n_parts and sizes.min() >= 1
    assert sizes.max() <= np.ceil(1.03 * graph.n_nodes / n_parts)
    assert parts.cut == pytest.approx(counted_cut(graph, parts))
    assert parts.balance == pytest.approx(sizes.max() / sizes.mean())


def test_the_cut_takes_the_bridge_and_avoids_heavy_edges():
    assert dg.partition(graph_of(TWO_TRIANGLES), 2).cut == 1
    assert dg.partition(graph_of([(0, 1, 9), (1, 2, 1), (2, 3, 9), (0, 3, 1)]), 2).cut == 2


@pytest.mark.parametrize(
    ("edges", "n_nodes", "best_cut"),
    [(grid(100), None, 200), (path(9000), None, 3), (star(9000), None, 6750), (path(9), 9000, 1)],
    ids=["grid", "path", "star", "isolated"],
)
def test_coarsened_graphs_come_near_their_best_cut(monkeypatch, edges, n_nodes, best_cut):
    monkeypatch.setattr(multilevel, "MAX_ARCS_FOR_METIS", 3000)
    graph = graph_of(edges, n_nodes)
    parts = dg.partition(graph, 4)
    assert parts.balance <= 1.031
    assert parts.cut == counted_cut(graph, parts) <= 1.5 * best_cut + 2


def test_a_cluster_stores_the_same_parts(client, tmp_path):
    graph = graph_of(grid(30))
    dg.partition(graph, 5, client=client, out=tmp_path / "p.zarr")
    assert dg.open(tmp_path / "p.zarr").to_frame().equals(dg.partition(graph, 5).to_frame())


def test_more_parts_than_nodes_are_refused():
    with pytest.raises(dg.DistgwError, match="n_parts can be at most 6"):
        dg.partition(graph_of(TWO_TRIANGLES), 7)
