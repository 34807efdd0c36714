import csv
import tempfile
from pathlib import Path

import igraph
import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.graphs import app
from distgw.graph.build import assemble
from distgw.io.node_sets import as_communities
from tests.cases import AWKWARD, grid, with_weights
from tests.files import edges, written

TEXTS = st.text("ab07 \t\n\r,;|\"'#%=+-@<&é{}.", min_size=1, max_size=4)
INTEGERS = st.integers(-(2**63), 2**63 - 1)


@st.composite
def labelled_graphs(draw):
    """A path, whose text labels cannot all be taken for integers, and perhaps isolated nodes."""
    labels = draw(
        st.lists(TEXTS, unique=True, min_size=2) | st.lists(INTEGERS, unique=True, min_size=2)
    )
    peer = nx.path_graph([*labels, "z"] if isinstance(labels[0], str) else labels)
    peer.remove_edges_from(draw(st.lists(st.sampled_from(list(peer.edges)), max_size=1)))
    if draw(st.booleans()):
        for _, _, attributes in peer.edges(data=True):
            attributes["weight"] = draw(st.floats(1e-300, 1e300))
    return dg.as_graph(peer)


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "parquet", "graphml"])
@settings(max_examples=25)
@given(graph=labelled_graphs())
def test_write_then_read(ending, graph):
    with tempfile.TemporaryDirectory() as folder:
        dg.export(graph, path := Path(folder, f"graph.{ending}"))
        assert dg.read_graph(path).fingerprint == graph.fingerprint


@settings(max_examples=25)
@given(graph=labelled_graphs())
def test_communities_write_then_read(graph):
    sets = as_communities(graph, [graph.nodes[:2], graph.nodes[1:], graph.nodes[:1]])
    for name in ("sets.cmty.txt", "sets.csv"):
        with tempfile.TemporaryDirectory() as folder:
            dg.export(sets, path := Path(folder, name))
            assert as_communities(graph, path).to_frame().equals(sets.to_frame())


@pytest.mark.parametrize("ending", ["parquet", "graphml"])
def test_label_types_and_isolated_nodes_are_kept(tmp_path, ending):
    digits, huge = nx.Graph([("1", "2")]), nx.Graph([(1, 2)])
    digits.add_node("3")
    huge.add_node(2**64 - 1)
    for graph in (dg.as_graph(digits), dg.as_graph(huge), *(make() for make in AWKWARD.values())):
        dg.export(graph, tmp_path / f"graph.{ending}", overwrite=True)
        assert dg.read_graph(tmp_path / f"graph.{ending}").fingerprint == graph.fingerprint


@pytest.mark.parametrize("ending", ["csv", "parquet", "graphml"])
def test_a_graph_is_written_a_partition_at_a_time(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(assemble, "MIN_ARCS_PER_TASK", 10)
    graph = dg.as_graph(with_weights(grid(8)), weight=2)
    assert len(graph.partitions) > 1
    dg.export(graph, tmp_path / f"graph.{ending}")
    assert edges(dg.read_graph(tmp_path / f"graph.{ending}")) == edges(graph)


def test_formulas_stay_text(tmp_path):
    table = pd.DataFrame({"node": ["=SUM(A1)", "@x", " +1", "'=y"], "=x": [-1, 2, 3, 4]})
    dg.export(table, tmp_path / "table.csv")
    with (tmp_path / "table.csv").open() as stream:
        header, *rows = csv.reader(stream)
    assert header == ["node", "'=x"]
    assert rows == [["'=SUM(A1)", "-1"], ["'@x", "2"], ["' +1", "3"], ["''=y", "4"]]


def test_peers_read_a_result_on_its_graph(tmp_path):
    graph = dg.as_graph([("a<", "b", 2.0), ("b", "c", 3.0)], weight=2)
    path = tmp_path / "result.graphml"
    dg.export(as_communities(graph, [["c"], ["a<"]]), path, graph=graph)
    peer = nx.read_graphml(path)
    assert dict(peer.nodes(data="community")) == {"a<": 1, "b": None, "c": 0}
    assert igraph.Graph.Read_GraphML(str(path)).es["weight"] == [2, 3]
    dg.export(dg.effective_resistance(graph), path, overwrite=True)
    assert nx.read_graphml(path).edges["b", "c"]["resistance"] == pytest.approx(1 / 3)


def test_a_failed_export_loses_nothing(tmp_path):
    path, graph = written(tmp_path, "precious", "graph.graphml"), dg.as_graph([("a", "\x01")])
    for target, overwrite, message in [
        (path, False, "exists"),
        (path, True, "XML cannot hold"),
        (tmp_path / "graph.xlsx", False, "Cannot tell the format"),
        (tmp_path / "graph.cmty.txt", False, "no communities"),
        (tmp_path / "nowhere/graph.csv", False, "Cannot write"),
    ]:
        with pytest.raises(dg.DistgwError, match=message):
            dg.export(graph, target, overwrite=overwrite)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "precious\n")


def test_commands(tmp_path):
    source, store, target = (
        written(tmp_path, "1 2 0.5", "a.graph"),
        tmp_path / "g",
        tmp_path / "g.csv",
    )
    for words in (
        ["import", source, "--format", "edges", "--weight", "2", "-o", store],
        ["export", store, target],
    ):
        assert CliRunner().invoke(app, [*map(str, words)]).exit_code == 0
    assert target.read_text() == "source,target,weight\n1,2,0.5\n"
