import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.graphs import app
from distgw.io.node_sets import as_communities, as_seed_sets
from distgw.io.signals import aligned
from distgw.propagation.known_labels import as_known
from tests.cases import graph_of, path
from tests.files import written

ORDER = np.array([3, 0, 5, 1, 4, 2])


@pytest.fixture(scope="module")
def graph():
    return graph_of(path(6))


@pytest.mark.parametrize("name", ["node", "id", "station_id"])
@pytest.mark.parametrize("remarks", [{}, {"remark": "checked"}])
def test_a_table_in_memory_is_read_as_its_file_is(tmp_path, graph, name, remarks):
    table = pd.DataFrame({name: ORDER, "level": ORDER + 0.5, **remarks})
    table.to_csv(tmp_path / "bare.csv", index=False)
    table.to_csv(tmp_path / "numbered.csv")
    table.to_parquet(tmp_path / "a.parquet")
    table.to_excel(tmp_path / "a.xlsx")
    for source in (table, table.set_index(name), table.astype({name: str}), *tmp_path.iterdir()):
        np.testing.assert_array_equal(aligned(graph, source).ravel(), np.arange(6) + 0.5)


@pytest.mark.parametrize("text", ["visits,station", "id,station", ",station,level"])
def test_two_columns_that_may_hold_the_nodes(tmp_path, graph, text):
    file = written(
        tmp_path,
        " / ".join(
            [
                text,
                *(f"{i},{node}" + f",{i}.0" * text.startswith(",") for i, node in enumerate(ORDER)),
            ]
        ),
    )
    with pytest.raises(dg.DistgwError, match="node='station'"):
        aligned(graph, file)
    table = dg.read_node_table(graph, file, node="station")
    np.testing.assert_array_equal(aligned(graph, table).ravel(), np.argsort(ORDER))


def test_classes_in_front_of_their_nodes(tmp_path, graph):
    text = " / ".join(["team,player", *(f"{node // 3},{node}" for node in ORDER)])
    assert as_communities(graph, written(tmp_path, text)).membership.tolist() == [0, 0, 0, 1, 1, 1]


def test_our_own_tables_can_be_handed_back():
    graph = dg.as_graph([(f"n{u}", f"n{v}") for u, v in nx.barbell_graph(5, 0).edges])
    for result in (dg.partition(graph, 2), dg.communities(graph)):
        shuffled = result.to_frame().sample(frac=1, random_state=0)
        np.testing.assert_array_equal(as_communities(graph, shuffled).membership, result.membership)
        np.testing.assert_array_equal(aligned(graph, shuffled), result.membership)
        np.testing.assert_array_equal(as_known(graph, shuffled, None).values, result.membership)
    grown = dg.expand(graph, [["n0"], ["n9"]])
    assert as_seed_sets(graph, grown.to_frame()).values.tolist() == [*range(10)]
    spread = dg.propagate(graph, {"n0": "a", "n9": "b"}).to_frame()
    assert as_known(graph, spread, None).values.tolist() == [0] * 5 + [1] * 5
    assert dg.subgraph(graph, spread[:5]).n_edges == 10
    assert dg.as_graph(dg.effective_resistance(graph).to_frame()).fingerprint == graph.fingerprint


def test_a_grid_of_tuples():
    peer = nx.grid_2d_graph(12, 12)
    graph = dg.as_graph(peer)
    assert graph.positions([(0, 2), (np.int64(10), np.int64(0))]).tolist() == [2, 120]
    by_pixel = pd.Series(np.arange(144.0), pd.MultiIndex.from_tuples(peer))
    np.testing.assert_array_equal(aligned(graph, by_pixel[::-1]), by_pixel)
    with pytest.raises(dg.DistgwError, match="list of lists"):
        as_seed_sets(graph, [(0, 0), (1, 1)])


def test_a_graph_that_the_user_holds_is_sorted(tmp_path):
    peer = nx.Graph([(2, 0), (0, 1)])
    assert dg.as_graph(peer).nodes.tolist() == [0, 1, 2]
    dg.spanning_trees(peer, out=tmp_path / "trees")
    assert dg.open(tmp_path / "trees").nodes.tolist() == [2, 0, 1]


def test_masked_and_sparse_signals(graph):
    masked = np.ma.masked_equal([1, -9999, 0, 0, 2, 0], -9999)
    np.testing.assert_array_equal(aligned(graph, masked), [1, np.nan, 0, 0, 2, 0])
    assert as_known(graph, masked, None).nodes.tolist() == [0, 2, 3, 4, 5]
    assert as_communities(graph, masked).membership.tolist() == [1, -1, 0, 0, 2, 0]
    matrix = scipy.sparse.random_array((6, 3), density=0.5, rng=0)
    np.testing.assert_array_equal(aligned(graph, matrix), matrix.toarray())


@pytest.mark.parametrize("form", [pd.Series, np.array])
def test_marks_for_unknown_classes(graph, form):
    with_nan, with_minus_one = form([0, np.nan, 3, np.nan, 1, 2]), form([0, -1, 3, -1, 1, 2])
    with pytest.raises(dg.DistgwError, match="kind='classes'"):
        as_known(graph, with_nan, None)
    for known in (as_known(graph, with_nan, "classes"), as_known(graph, with_minus_one, None)):
        assert (known.nodes.tolist(), known.classes.tolist()) == ([0, 2, 4, 5], [0, 1, 2, 3])
    two_classes = form([0, -1, -1, -1, -1, 1])
    with pytest.raises(dg.DistgwError, match="kind='classes'"):
        as_known(graph, two_classes, None)
    assert as_known(graph, two_classes, "classes").nodes.tolist() == [0, 5]


def test_minus_one_beside_one_is_a_class(graph):
    assert as_known(graph, pd.Series({0: -1, 5: 1}), None).classes.tolist() == [-1, 1]


def test_rates_of_counties_that_the_graph_lacks(data, tmp_path):
    edges, rates = data / "us-counties/edges.csv", data / "us-counties/unemployment.tsv"
    counties = dg.read_graph(edges)
    with pytest.raises(dg.DistgwError, match=r"39 more.*align=True"):
        aligned(counties, rates)
    expected = pd.read_csv(rates, sep="\t", index_col=0)["rate"].reindex(counties.nodes)
    table = dg.read_node_table(counties, rates, align=True)
    np.testing.assert_array_equal(aligned(counties, table).ravel(), expected)
    words = ["node-table", edges, rates, "--align", "-o", tmp_path / "rates.csv"]
    assert CliRunner().invoke(app, [*map(str, words)]).exit_code == 0
    np.testing.assert_array_equal(aligned(counties, tmp_path / "rates.csv"), expected)


def test_an_index_outranks_integers_that_are_labels_by_chance():
    table = pd.DataFrame({"p": [3, 0, 0], "q": [4, 0, 1]}, index=[2, 0, 1])
    assert aligned(graph_of(path(3)), table).tolist() == [[0, 0], [0, 1], [3, 4]]
