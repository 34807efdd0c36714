import sys

import dask.dataframe as dd
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import distgw as dg
from distgw.graph.build import edge_blocks
from distgw.io.node_sets import as_communities
from tests.cases import AWKWARD, TWO_TRIANGLES, graph_of, grid
from tests.files import edges, size, written


@pytest.mark.parametrize("name", AWKWARD)
def test_there_and_back(name):
    graph = AWKWARD[name]()
    assert dg.as_graph(graph.to_networkx()).fingerprint == graph.fingerprint
    assert dg.as_graph(graph.to_igraph()).fingerprint == graph.fingerprint
    assert (dg.as_graph(graph.to_scipy()).to_scipy() != graph.to_scipy()).nnz == 0
    if graph.n_edges:
        assert edges(dg.as_graph(graph.to_frame())) == edges(graph)
        assert edges(dg.as_graph(graph.to_dask())) == edges(graph)


def test_networkx_agrees_on_the_matrix():
    peer = nx.les_miserables_graph()
    graph = dg.as_graph(peer)
    assert (graph.to_scipy() != nx.to_scipy_sparse_array(peer, graph.nodes.tolist())).nnz == 0
    assert dg.as_graph(nx.to_pandas_adjacency(peer)).fingerprint == graph.fingerprint
    assert dg.as_graph(igraph.Graph.from_networkx(peer)).fingerprint == graph.fingerprint


def test_kinds_of_networkx_graph():
    multi = nx.MultiDiGraph([(1, 2, {"cost": 2}), (2, 1, {"cost": 3}), (2, 3), (4, 4)])
    assert edges(dg.as_graph(multi)) == [(1, 2), (2, 3)]
    assert edges(dg.as_graph(multi, weight="cost", merge="sum")) == [(1, 2, 5), (2, 3, 1)]
    assert edges(dg.as_graph(nx.grid_2d_graph(1, 2))) == [("(0, 0)", "(0, 1)")]


@pytest.mark.parametrize(
    ("sources", "targets", "nodes"),
    [
        ([1, 2], [2.0, 3.0], [1, 2, 3]),
        ([2**53, 2**53 + 1], [1.0, 1.0], [1, 2**53, 2**53 + 1]),
        (np.array([2**64 - 1], np.uint64), [1], [1, 2**64 - 1]),
        (np.array([2**64 - 1], np.uint64), [-1], ["-1", str(2**64 - 1)]),
        ([1, 2], ["2", "x"], ["1", "2", "x"]),
        (["1"], ["2"], ["1", "2"]),
        (pd.Categorical(["a", "b"]), pd.Categorical(["b", "c"]), ["a", "b", "c"]),
        (pd.array([2**53 + 1], "Int64"), pd.array([1], "Int8"), [1, 2**53 + 1]),
    ],
)
def test_label_types(sources, targets, nodes):
    graph = dg.as_graph(pd.DataFrame({"source": sources, "target": targets}))
    assert graph.nodes.tolist() == nodes


def test_dask_partitions_on_workers(client, tmp_path):
    table = pd.DataFrame(grid(5), columns=["from", "to"]).assign(weight=2.0, note="x")
    partitions = dd.from_pandas(table, npartitions=4)
    found = dg.as_graph(partitions[partitions["from"] > 9], client=client, out=tmp_path / "store")
    assert found.fingerprint == dg.as_graph(table[table["from"] > 9]).fingerprint


@pytest.mark.parametrize("prefix", ["", "n"])
def test_slices_change_nothing(monkeypatch, prefix):
    table = prefix + pd.DataFrame(grid(5)).astype(str) if prefix else grid(5) * 3
    whole = dg.as_graph(table)
    monkeypatch.setattr(edge_blocks, "EDGES_PER_BLOCK", 7)
    assert dg.as_graph(table).fingerprint == whole.fingerprint


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (nx.Graph([(1, "1")]), "both written '1'"),
        (nx.Graph([(1, 2, {"weight": -1})]), "weight=False"),
        (nx.Graph(), "no nodes"),
        ([(1, 2), (3, None)], "edge 1: a node is missing"),
        ([(1, 2, 3)], "weight=2"),
        (scipy.sparse.eye_array(2, 3), "square"),
        (np.array([[0, 1, 2], [1, 2, 3]]), "transpose"),
        ({1: [2]}, "Cannot make a graph from a dict"),
    ],
)
def test_faults_are_named(source, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.as_graph(source)


def test_results_attach_to_edges():
    peer = nx.MultiDiGraph([("b", "a"), ("a", "b"), ("b", "c"), ("c", "c")])
    table = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "load": [0.5, 2]})
    assert dg.attach(table, peer) is peer
    assert sorted(peer.edges(data="load")) == [
        ("a", "b", 0.5),
        ("b", "a", 0.5),
        ("b", "c", 2),
        ("c", "c", None),
    ]
    theirs = igraph.Graph(TWO_TRIANGLES[::-1])
    dg.attach(dg.effective_resistance(theirs, method="solve"), theirs)
    expected = [2 / 3] * 3 + [1] + [2 / 3] * 3
    np.testing.assert_allclose(theirs.es["resistance"], expected, rtol=0.3)


def test_results_attach_to_nodes():
    peer = nx.Graph([(30, 10), (10, 20)])
    graph = dg.as_graph(peer)
    dg.attach(as_communities(graph, [[10], [30]]), peer)
    assert dict(peer.nodes(data="community")) == {30: 1, 10: 0, 20: None}
    overlapping = as_communities(graph, [[10, 20], [10]])
    with pytest.raises(dg.DistgwError, match="has 'community' already"):
        dg.attach(overlapping, peer)
    dg.attach(overlapping, peer, overwrite=True)
    assert dict(peer.nodes(data="community")) == {30: None, 10: [0, 1], 20: [0]}
    theirs = dg.attach(overlapping, graph.to_igraph(), prefix="my_")
    assert theirs.vs["my_community"] == [[0, 1], [0], None]
    with pytest.raises(dg.DistgwError, match="20, which the graph lacks"):
        dg.attach(overlapping, nx.Graph([(10, 30)]))


def test_subgraphs_keep_labels_and_weights():
    graph = dg.as_graph([("1", "2", 2.0), ("x", "y", 3.0), ("y", "z", 4.0)], weight=2)
    assert edges(dg.largest_component(graph)) == [("x", "y", 3), ("y", "z", 4)]
    assert edges(dg.subgraph(graph, ["2", "1"])) == [("1", "2", 2)]
    assert size(dg.subgraph(graph, ["1", "x"])) == (2, 0)


def test_subgraphs_keep_the_truth(tmp_path):
    graph = dg.generate.planted(300, out=tmp_path / "whole")
    kept = graph.truth[1][:5]
    assert [members.tolist() for members in dg.subgraph(graph, kept).truth] == [kept.tolist()]
    with pytest.raises(dg.DistgwError, match="input"):
        dg.subgraph(graph, kept, out=tmp_path / "whole", overwrite=True)


def test_plot_at_given_points():
    points = np.array([[0, 0], [1, 0], [1, 1]])
    ax = graph_of([(0, 1), (1, 2)]).plot([1, 2, 3], points=points)
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), points)
    np.testing.assert_array_equal(ax.lines[0].get_xydata()[[0, 1, 3, 4]], points[[0, 1, 1, 2]])


def test_without_graph_tool_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "graph_tool", None)
    with pytest.raises(dg.DistgwError, match="conda-forge"):
        graph_of([(0, 1)]).layout()


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (nx.MultiGraph([(0, 1), (1, 0)]), {}),
        (igraph.Graph([(0, 1), (1, 0)]), {}),
        ([(0, 1, 1), (0, 1, 1)], {"weight": 2}),
    ],
)
def test_parallel_edges_need_a_rule(source, options):
    with pytest.raises(dg.DistgwError, match="merge="):
        dg.as_graph(source, **options)
    assert edges(dg.as_graph(source, merge="sum", **options)) == [(0, 1, 2)]


def test_the_share_of_arcs_without_a_reverse():
    peer = nx.gnm_random_graph(12, 50, seed=0, directed=True)
    for source in (peer, nx.to_scipy_sparse_array(peer), list(peer.edges)):
        share = dg.as_graph(source).summary["share_without_reverse"]
        assert share == pytest.approx(1 - nx.reciprocity(peer))
    assert "share_without_reverse" not in dg.as_graph(nx.Graph(peer)).summary


def test_nodes_label_a_matrix():
    matrix = scipy.sparse.csr_array([[0, 2, 0], [2, 0, 0], [0, 0, 0]])
    graph = dg.as_graph(matrix, nodes=pd.Index(["z", "x", "y"]), coordinates=np.eye(3))
    assert (graph.nodes.tolist(), edges(graph)) == (["z", "x", "y"], [("z", "x", 2)])
    assert (graph.coordinates == np.eye(3)).all()
    sides = dg.as_graph(matrix[:1], bipartite=True, nodes=["me", 7, 8, 9])
    assert edges(sides) == [("me", "8", 2)]
    for nodes, message in (("ab", "one for each of the 3 rows"), ("aba", "both written 'a'")):
        with pytest.raises(dg.DistgwError, match=message):
            dg.as_graph(matrix, nodes=list(nodes))


@pytest.mark.parametrize("on_cluster", [False, True])
def test_nodes_and_coordinates_from_a_file(tmp_path, request, on_cluster):
    client = request.getfixturevalue("client") if on_cluster else None
    places = written(tmp_path, "id,x,y / Oslo,1,2 / New York,3,4 / Bern,5,6", "places.csv")
    names = written(tmp_path, "Oslo / New York / Bern", "names.txt")
    table = pd.DataFrame({"from": ["Oslo"], "to": ["Bern"]})
    table.to_csv(tmp_path / "edges.csv")
    for source in (table, dd.from_pandas(table), tmp_path / "edges.csv"):
        for nodes in (places, names):
            graph = dg.as_graph(source, nodes=nodes, coordinates=places, client=client)
            assert graph.nodes.tolist() == ["Bern", "New York", "Oslo"]
            assert graph.coordinates.tolist() == [[5, 6], [3, 4], [1, 2]]


def test_no_dask_partition_reaches_the_client(client, tmp_path, monkeypatch):
    def partition(first):
        return pd.DataFrame({"from": range(first, first + 50), "to": range(first + 1, first + 51)})

    monkeypatch.setattr(edge_blocks.EdgeBlock, "__new__", None)  # No block can be made here.
    table = dd.from_map(partition, [0, 50, 100]).persist()
    assert size(dg.as_graph(table, client=client, out=tmp_path / "store")) == (151, 150)


def test_ways_to_name_the_nodes_of_a_subgraph(tmp_path):
    graph = dg.as_graph([("a", "b"), ("b", "c")])
    table = pd.DataFrame({"size": [4, 5], "id": ["c", "b"]})
    table.to_csv(tmp_path / "table.csv", index=False)
    mask = pd.Series({"c": True, "b": True, "a": False})
    for nodes in (table, table["id"], mask, tmp_path / "table.csv", written(tmp_path, "c / b")):
        assert edges(dg.subgraph(graph, nodes)) == [("b", "c")]
