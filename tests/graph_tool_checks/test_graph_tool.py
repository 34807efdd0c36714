from pathlib import Path

import graph_tool
import numpy as np
import pandas as pd
import pytest
from graph_tool import spectral, topology
from scipy.stats import chi2_contingency

import distgw as dg
from distgw.io.node_sets import as_communities
from tests.cases import AWKWARD, TWO_TRIANGLES, graph_of, grid, path
from tests.files import edges


@pytest.mark.parametrize("name", AWKWARD)
def test_there_and_back(tmp_path, name):
    graph = AWKWARD[name]()
    theirs = graph.to_graph_tool()
    assert dg.as_graph(theirs).fingerprint == graph.fingerprint
    for ending in ("gt", "gt.xz", "graphml", "gml"):
        theirs.save(str(tmp_path / f"graph.{ending}"))
        read = dg.read_graph(tmp_path / f"graph.{ending}")
        pd.testing.assert_frame_equal(read.to_frame(), graph.to_frame())


def test_the_matrices_agree():
    graph = AWKWARD["weighted grid"]()
    theirs = graph.to_graph_tool()
    assert (spectral.adjacency(theirs, theirs.ep.weight) != graph.to_scipy()).nnz == 0


def test_graph_tool_reads_our_graphml(tmp_path):
    dg.export(graph := AWKWARD["weighted ring"](), tmp_path / "graph.graphml")
    assert edges(dg.as_graph(graph_tool.load_graph(str(tmp_path / "graph.graphml")))) == edges(
        graph
    )


def test_filters_and_removed_edges():
    theirs = graph_tool.Graph(
        [(0, 1, 1), (1, 2, 2), (3, 2, 3), (3, 4, 4)], eprops=[("weight", "int")]
    )
    theirs.remove_edge(theirs.edge(1, 2))
    view = graph_tool.GraphView(theirs, vfilt=np.arange(5) > 0)
    graph = dg.as_graph(view)
    assert (graph.nodes.tolist(), edges(graph)) == ([1, 2, 3, 4], [(2, 3, 3), (3, 4, 4)])
    dg.attach(graph, view, prefix="our_")
    assert [view.ep.our_weight[edge] for edge in view.edges()] == [3, 4]


def test_results_attach():
    graph = graph_of(TWO_TRIANGLES)
    theirs = graph.to_graph_tool()
    dg.attach(as_communities(graph, [[0, 1], [5]]), theirs)
    dg.attach(as_communities(graph, [[0, 1], [1]]), theirs, prefix="each_")
    dg.attach(pd.DataFrame({"node": [2], "role": ["bridge"]}), theirs)
    assert theirs.vp.community.a.tolist() == [0, 0, -1, -1, -1, 1]
    assert [list(each) for each in theirs.vp.each_community][:3] == [[0], [0, 1], []]
    assert list(theirs.vp.role)[1:3] == ["", "bridge"]


class LeavesAMark:
    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return Path.touch, (self.mark,)


@pytest.mark.parametrize("n_nodes", [255, 256, 70_000])
def test_every_kind_of_property_is_passed_and_no_pickle_runs(tmp_path, n_nodes):
    theirs = graph_tool.Graph(path(n_nodes)[::-1, ::-1].copy())
    for number, kind in enumerate(graph_tool.value_types()):
        theirs.gp[f"g{number}"] = theirs.new_gp(kind)
        if n_nodes < 1000:
            theirs.vp[f"v{number}"], theirs.ep[f"e{number}"] = (
                theirs.new_vp(kind),
                theirs.new_ep(kind),
            )
    theirs.gp["words"] = theirs.new_gp("vector<string>", ["a", "bc"])
    theirs.gp["object"] = theirs.new_gp("object", LeavesAMark(tmp_path / "mark"))
    theirs.ep["weight"] = theirs.new_ep("long double", vals=np.arange(1, n_nodes))
    theirs.save(str(tmp_path / "graph.gt"))
    graph = dg.read_graph(tmp_path / "graph.gt")
    assert edges(graph) == [(i, i + 1, n_nodes - 1 - i) for i in range(n_nodes - 1)]
    assert not (tmp_path / "mark").exists()
    graph_tool.load_graph(str(tmp_path / "graph.gt"))
    assert (tmp_path / "mark").exists()


def test_the_layout_repeats_and_keeps_neighbors_close():
    graph = graph_of(grid(12))
    points, (ends, _) = graph.layout(), graph.edges()
    np.testing.assert_array_equal(points, graph.layout())
    edge_length = np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1).mean()
    assert edge_length < 0.25 * np.linalg.norm(points - points[:, None], axis=2).mean()
    np.testing.assert_array_equal(graph.plot().collections[0].get_offsets(), points)


@pytest.mark.parametrize("name", AWKWARD)
def test_any_graph_has_a_layout(name):
    graph = AWKWARD[name]()
    assert np.isfinite(graph.layout()).sum() == 2 * graph.n_nodes


@pytest.mark.parametrize("weights", [np.ones(7), np.array([1, 2, 3, 1, 2, 1, 0.5])])
def test_both_samplers_draw_each_tree_equally_often(weights):
    ends = np.array([(0, 1), (0, 2), (0, 4), (1, 2), (1, 3), (2, 3), (3, 4)])
    graph, n_trees = graph_of(np.column_stack([ends, weights])), 4000
    parents = np.array(list(dg.spanning_trees(graph, n_trees=n_trees).parents))
    ours = (parents[:, ends[:, 0]] == ends[:, 1]) | (parents[:, ends[:, 1]] == ends[:, 0])
    graph_tool.seed_rng(1)
    peer = graph.to_graph_tool()
    theirs = [
        topology.random_spanning_tree(peer, peer.ep.get("weight")).a.copy() for _ in range(n_trees)
    ]
    trees = np.vstack([ours, theirs]) @ 2 ** np.arange(len(ends))
    counts = pd.crosstab(np.repeat([0, 1], n_trees), trees)
    assert counts.shape == (2, 24)
    assert chi2_contingency(counts).pvalue > 0.001
