import gzip

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import distgw as dg
from distgw.io import content
from distgw.io.formats import parquet
from tests.files import edges, read, size, written

SAMPLES = {
    "formats/chesapeake.mtx": (39, 170),
    "formats/GD01_b.mtx": (18, 26),
    "formats/Hamrle1.mtx": (32, 90),
    "formats/LFAT5.mtx": (14, 16),
    "formats/karate.graph": (34, 78),
    "formats/lesmis.graph": (77, 254),
    "formats/polblogs.graph": (1490, 16715),
    "formats/power.gt": (4941, 6594),
    "formats/foodweb-baydry.konect": (128, 2106),
    "formats/wiki-Vote.txt.gz": (7115, 100762),
    "formats/out.moreno_lesmis": (77, 254),
    "formats/zachary.net": (34, 78),
    "formats/polblogs.net": (1490, 16715),
    "formats/karate.gml": (34, 78),
    "formats/celegansneural.gml": (297, 2148),
    "formats/got-network.graphml": (107, 352),
    "formats/asoiaf-book1-edges.csv": (187, 684),
    "formats/soc-dolphins.mtx": (62, 159),
    "polblogs/polblogs.gml.gz": (1490, 16715),
    "facebook100/Amherst41.mat": (2235, 90954),
}
MATRIX = "%%MatrixMarket matrix coordinate"


def graphml(body, keys=""):
    return f"<graphml>{keys}<graph>{body}</graph></graphml>"


@pytest.mark.parametrize("name", SAMPLES)
def test_real_files(data, name):
    unfit_weights = any(word in name for word in ("Hamrle1", "LFAT5", "foodweb"))
    if unfit_weights:
        with pytest.raises(dg.DistgwError, match="weight=False"):
            dg.read_graph(data / name)
    graph = dg.read_graph(data / name, weight=False if unfit_weights else None)
    assert size(graph) == SAMPLES[name]


def test_formats_agree_on_real_graphs(data):
    names = ("karate.graph", "karate.gml", "lesmis.graph", "out.moreno_lesmis")
    karate, karate_too, lesmis, lesmis_too = (dg.read_graph(data / "formats" / n) for n in names)
    assert karate.fingerprint == karate_too.fingerprint
    assert sorted(lesmis.strength) == sorted(lesmis_too.strength)


@pytest.mark.parametrize("block_bytes", [5, 8 << 20])
@pytest.mark.parametrize(
    ("name", "text", "n_nodes", "expected"),
    [
        ("a.graph", "3 1 / 3 /  / 1", 3, [(1, 3)]),
        ("a.graph", "% top / 4 1\r / % note\r / 3\r / \r / % note / 1", 4, [(1, 3)]),
        ("a.graph", "2 1 10 / 9 2 / 9 1", 2, [(1, 2)]),
        ("a.graph", "3 2 010 0 / 7 2 / 7 1 3 / 7 2", 3, [(1, 2), (2, 3)]),
        ("a.txt", "c note / p edge 4 2 / n 1 5 / e 1 2 / c more / e 3 2", 4, [(1, 2), (2, 3)]),
        ("a.txt", "p sp 3 2 / a 1 2 7 / a 2 1 7", 3, [(1, 2, 7)]),
        ("a.txt", "a 1 2 7 / a 2 3 1 / a 3 1 4", 3, [(1, 2, 7), (1, 3, 4), (2, 3, 1)]),
        ("a.gr", "p tw 3 1 / 1 3", 3, [(1, 3)]),
        ("a.txt", "1 pp 2 / 2 pd 3 / 3 pp 1 4", 4, [(1, 2), (1, 3), (2, 3), (3, 4)]),
        ("a.txt", "1 pp 2", 2, [(1, 2)]),
        ("a.txt", "a likes b / b likes c / c knows a", 3, [("a", "b"), ("a", "c"), ("b", "c")]),
        ("a.sif", "a b\tpp\tc\td / e", 4, [("a b", "c"), ("a b", "d")]),
        (
            "a.net",
            '*Vertices 3 / *Arcs :1 "likes" / 1 2 / *Edges :2 / 2 3 c Red',
            3,
            [(1, 2), (2, 3)],
        ),
        ("a.net", "*Vertices 3 1 / *Matrix / 0 2", 3, [(1, 3, 2)]),
        (
            "a.paj",
            "*Network a / *Vertices 2 / *Edges / 1 2 / *Partition b / *Vertices 2 / 1 / 1",
            2,
            [(1, 2)],
        ),
        (
            "a.graphml",
            graphml(
                '<!-- <edge> --><edge source="a&#x3e;" target=\'b"\'/><edge source="b" target="c">'
                '<data key="w"> <![CDATA[3]]> </data></edge>',
                '<key id="w" for="all" attr.name="weight"><default>2</default></key>',
            ),
            4,
            [("a>", 'b"', 2), ("b", "c", 3)],
        ),
        (
            "a.xml",
            '<?xml version="1.0"?><gexf><graph><nodes><node id="1"/><node id="5"/></nodes><edges>'
            '<edge source="1" target="2" weight="9"/><edge source="2" target="3"/>'
            "</edges></graph></gexf>",
            4,
            [(1, 2, 9), (2, 3, 1)],
        ),
        ("a.metis", "2 1 111 2 / 7 8 9 2 0.5 / 7 8 9 1 0.5", 2, [(1, 2, 0.5)]),
        ("a.txt", f"{MATRIX[1:]} pattern symmetric / 4 4 2 / 2 1 / 3 2", 4, [(1, 2), (2, 3)]),
        ("a.mtx", f"{MATRIX} real general / 3 3 2 / 2 1 .5 / 1 2 .5", 3, [(1, 2, 0.5)]),
        ("a.mtx", f"{MATRIX} pattern general / 2 2 0", 2, []),
        ("a.mtx", "3 3 1 / 1 2", 3, [(1, 2)]),
        ("a.net", '*Vertices 3 / 1 "a" / 2 "a" / *Arcs / 1 2 / 1 2 / 2 1', 3, [(1, 2)]),
        ("a.net", '*Vertices 2 / 1 "x y" / 2 "é" / *Edges / 1 2 3', 2, [("x y", "é", 3)]),
        ("a.net", "*Vertices 3 / *Edges / 1 2 3 / 2 3", 3, [(1, 2, 3), (2, 3, 1)]),
        ("a.net", "*Vertices 3 / *Arcslist / 1 2 3", 3, [(1, 2), (1, 3)]),
        (
            "a.gml",
            'graph [ node [ id 5 label "a" ] node [ id 9 label "a" ] '
            "edge [ source 5 target 9 ] edge [ source 5 target 9 ] ]",
            2,
            [(5, 9)],
        ),
        (
            "a.xml",
            graphml(
                '<node id="a"><graph><node id="b"/><edge source="a" target="b"/></graph></node>'
                '<edge source="b" target="c"><data key="w">3</data></edge>',
                '<key id="w" for="edge" attr.name="Weight"><default>2</default></key>',
            ),
            3,
            [("a", "b", 2), ("b", "c", 3)],
        ),
    ],
)
def test_small_files(tmp_path, monkeypatch, block_bytes, name, text, n_nodes, expected):
    monkeypatch.setattr(content, "BLOCK_BYTES", block_bytes)
    graph = read(tmp_path, text, name)
    assert (graph.n_nodes, edges(graph)) == (n_nodes, expected)
    packed = gzip.compress((tmp_path / name).read_bytes())
    assert read(tmp_path, packed, f"{name}.gz").fingerprint == graph.fingerprint


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.mtx", f"{MATRIX} pattern general / 4 4 2 / 2 1 / 0 2", "line 4: .*from 1 to 4"),
        ("a.mtx", f"{MATRIX} pattern general / 4 4 1 / 5 1", "line 3: .*from 1 to 4"),
        ("a.mtx", f"{MATRIX} pattern general / 4 4 3 / 2 1", "declares 3 entries and holds 1"),
        ("a.mtx", f"{MATRIX} pattern general / 4 5 1 / 2 1", "4 by 5.*bipartite=True"),
        ("a.mtx", "%%MatrixMarket matrix array real general / 1 1 / 1", "mmread"),
        ("a.graph", "3 2 / 2 / 1", "declares 2 edges"),
        ("a.graph", "2 1 / 2 / 0", "line 3: .*from 1 to 2"),
        ("a.graph", "2 1 1 / 2 / 1 5", "line 2: a weight is missing"),
        ("a.graph", "1 2 / 2 3 / 3 4", "format='edges'"),
        ("a.gml", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", r"a\.gml"),
        ("a.gml", "graph [ node [ id 1 ] edge [ source 1 target 1 weight NAN ] ]", "weight"),
        ("a.net", "*Vertices 2 / *Edges / 1 3", r"a\.net, line 3"),
        ("a.paj", "*Network a / *Vertices 2 / *Network b / *Vertices 2", "2 networks"),
        ("a.txt", "p edge 3 5 / e 1 2", "declares 5 entries and holds 1"),
        ("a.xml", '<?xml version="1.0"?><svg><edge source="a" target="b"/></svg>', "<svg>"),
        ("a.gml", "graph [ node [ id 1 ] / node [ id", "line 2: .*cut short"),
        (
            "a.gml",
            "graph [ multigraph 1 node [ id 1 ] node [ id 2 ]"
            + " edge [ source 1 target 2 ]" * 2
            + " ]",
            "merge=",
        ),
        ("a.graphml", graphml('<edge source="a"/>'), "line 1: 'target' is missing"),
        ("a.graphml", graphml('<node id="a"/><node id="a"/>'), "two nodes"),
        ("a.graphml", graphml("</graph><graph>"), "several graphs"),
        ("a.graphml", "<graphml><graph>", "line 2"),
        *[(f"a.{kind}", "1 2", rf"a\.{kind}") for kind in ("npz", "mat", "gt", "parquet")],
    ],
)
def test_faults_are_named(tmp_path, name, text, message):
    with pytest.raises(dg.DistgwError, match=message):
        read(tmp_path, text, name)


def test_options_fit_the_format(tmp_path):
    assert size(read(tmp_path, "1 2 / 2 3", "a.graph", format="edges")) == (3, 2)
    assert size(read(tmp_path, "2 1 / 2 / 1", "b.graph", weight=False)) == (2, 1)
    for source, options, message in [
        ("b.graph", {"header": True}, "does not apply"),
        ("b.graph", {"format": "dot"}, "must be one of"),
        ("*.graph", {}, "Name one"),
    ]:
        with pytest.raises(dg.DistgwError, match=message):
            dg.read_graph(tmp_path / source, **options)


@pytest.mark.parametrize("labels", [[30, 10, 20, 7], ["é & <b>", "a b", "NA", "&lt;"]])
@pytest.mark.parametrize("ending", ["gml", "graphml", "net"])
def test_what_networkx_writes(tmp_path, labels, ending):
    peer = nx.Graph([(*labels[:2], {"weight": 2}), (*labels[1:3], {"weight": 0.5})])
    peer.add_node(labels[3])
    write = {"gml": nx.write_gml, "graphml": nx.write_graphml, "net": nx.write_pajek}[ending]
    write(peer, tmp_path / f"graph.{ending}")
    assert nx.utils.graphs_equal(dg.read_graph(tmp_path / f"graph.{ending}").to_networkx(), peer)


@pytest.mark.parametrize("ending", ["gml", "graphml", "net"])
def test_what_igraph_writes(tmp_path, client, ending):
    peer = igraph.Graph.TupleList([("b", "a", 2.0), ("b", "c", 0.5)], weights=True)
    peer.vs["id"] = peer.vs["name"] if ending == "net" else [0, 1, 2]
    peer.write(str(tmp_path / f"graph.{ending}"))
    graph = dg.read_graph(tmp_path / f"graph.{ending}", out=tmp_path / "store", client=client)
    assert edges(graph) == [("a", "b", 2), ("b", "c", 0.5)]


def test_another_attribute_as_the_weight(tmp_path):
    text = "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 value 4 ] ]"
    plain = read(tmp_path, text, "a.gml")
    assert (plain.weighted, plain.summary["edge_attributes"]) == (False, "value")
    assert edges(read(tmp_path, text, "a.gml", weight="value")) == [(1, 2, 4)]


def test_matrices(tmp_path):
    matrix = scipy.sparse.csr_array([[0, 2.5, 0], [2.5, 0, 0], [0, 0, 0]])
    scipy.sparse.save_npz(tmp_path / "a.npz", matrix)
    scipy.io.savemat(tmp_path / "b.mat", {"A": matrix, "distances": np.ones((3, 3))})
    scipy.io.savemat(tmp_path / "c.mat", {"Problem": {"A": matrix, "name": "c"}})
    scipy.io.savemat(tmp_path / "d.mat", {"dense": matrix.toarray()})
    for path in tmp_path.iterdir():
        assert (dg.read_graph(path).to_scipy() != matrix).nnz == 0
    matrix.indices[0] = 10**9
    scipy.sparse.save_npz(tmp_path / "a.npz", matrix)
    with pytest.raises(dg.DistgwError, match=r"a\.npz"):
        dg.read_graph(tmp_path / "a.npz")


def test_parquet_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "ROWS_PER_TASK", 4)
    table = pd.DataFrame({"weight": np.arange(1.0, 21), "src": range(20), "dst": range(1, 21)})
    table[:15].to_parquet(tmp_path / "0.parquet", row_group_size=3)
    table[15:].to_parquet(tmp_path / "1.parquet")
    written(tmp_path, b"", "_SUCCESS")
    assert edges(dg.read_graph(tmp_path)) == [(i, i + 1, i + 1) for i in range(20)]
    table.assign(dst=table.dst.where(table.src != 13)).to_parquet(
        tmp_path / "0.parquet", row_group_size=3
    )
    with pytest.raises(dg.DistgwError, match=r"0\.parquet, edge 13: a node is missing"):
        dg.read_graph(tmp_path)


def test_workbooks(tmp_path):
    table = pd.DataFrame({"from": ["#a", "b, c"], "to": ["b, c", 7], "weight": [0.5, 2]})
    table.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1, index=False)
    assert edges(dg.read_graph(tmp_path / "a.xlsx")) == [("#a", "b, c", 0.5), ("7", "b, c", 2)]
    table.assign(to=1234567890123456789).to_excel(tmp_path / "rounded.xlsx")
    with pytest.raises(dg.DistgwError, match="rounded"):
        dg.read_graph(tmp_path / "rounded.xlsx")
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        table.to_excel(book, sheet_name="May")
        table.to_excel(book, sheet_name="June")
    with pytest.raises(dg.DistgwError, match="'May', 'June'"):
        dg.read_graph(tmp_path / "two.xlsx")


def test_binary_labels_in_parquet(tmp_path):
    pd.DataFrame({"source": [b"a"], "target": ["é".encode()]}).to_parquet(tmp_path / "a.parquet")
    assert edges(dg.read_graph(tmp_path / "a.parquet")) == [("a", "é")]
