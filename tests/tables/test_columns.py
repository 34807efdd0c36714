"""Tables as users bring them: which columns hold the edges, and which rows are edges."""

import io

import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import distgw as dg
from tests.files import edges, read, size

PATH = [(1, 2), (2, 3), (3, 4)]


def in_every_form(tmp_path, text):
    """Calls that make a graph of one table as text, as Parquet and in memory."""
    table = pd.read_csv(io.StringIO(text.replace(" / ", "\n")))
    table.to_parquet(tmp_path / "plain.parquet")
    return [
        lambda **options: read(tmp_path, text, **options),
        lambda **options: dg.read_graph(tmp_path / "plain.parquet", **options),
        lambda **options: dg.as_graph(table, **options),
        lambda **options: dg.as_graph(dd.from_pandas(table, npartitions=1), **options),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "ride_id,bike_type,start_station_id,end_station_id / R0X,old,1,2 / R1X,old,2,3 / R2X,e,3,4",
        "start_dock_name,start_dock_id,end_dock_name,end_dock_id / A,1,B,2 / B,2,C,3 / C,3,D,4",
        "trip,kind,here,there / R0X,old,1,2 / R1X,old,2,3 / R2X,e,3,4",
        "score,left,right / 0.5,1,2 / 0.25,2,3 / 0.5,3,4",
        "source_name,target_id,source_id,target_name / a,2,1,b / b,3,2,c / c,4,3,d",
        "start,end,u,v / 2020-01-01,2020-01-02,1,2 / 2020-01-02,2020-01-03,2,3 / 2020-01-03,,3,4",
        "from,to,source,target / 1990,1991,1,2 / 1991,1992,2,3 / 1992,1993,3,4",
        "start_time,end_time,who,whom / 1,2,1,2 / 2,3,2,3 / 3,4,3,4",
        "user_id,friend_id / 1,2 / 2,3 / 3,4",
        "n,user_id,friend_id / 1,1,2 / 2,2,3 / 3,3,4",
    ],
)
def test_names_or_shared_labels_show_the_ends(tmp_path, text):
    assert [edges(make()) for make in in_every_form(tmp_path, text)] == [PATH] * 4


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("row,here,there / 1,1,2 / 2,2,3 / 3,3,4", ("here", "there")),
        ("home,away,goals,lost / 1,2,10,11 / 2,3,11,10 / 3,4,10,12", ("home", "away")),
        ("gene1,gene2,from,to / 1,2,7,8 / 2,3,8,9 / 3,4,9,7", ("gene1", "gene2")),
    ],
)
def test_open_ends_are_refused(tmp_path, text, columns):
    for make in in_every_form(tmp_path, text):
        with pytest.raises(dg.DistgwError, match="columns="):
            make()
        assert edges(make(columns=columns)) == PATH


@pytest.mark.parametrize("first", [0, 7])
def test_an_end_in_the_index(tmp_path, first):
    table = pd.DataFrame({"a": range(first, first + 3), "b": range(first + 1, first + 4)})
    indexed = table.assign(score=[0.5, 1.5, 2.5]).set_index("a")
    indexed.to_parquet(tmp_path / "edges.parquet")
    assert edges(dg.read_graph(tmp_path / "edges.parquet")) == edges(dg.as_graph(table))
    assert edges(dg.as_graph(indexed)) == edges(dg.as_graph(table))


@pytest.mark.parametrize("header", ["userId,movieId,rating", "user,item,timestamp"])
def test_two_kinds_of_id(tmp_path, header):
    for make in in_every_form(tmp_path, f"{header} / 1,2,40 / 2,3,50 / 2,1,30"):
        with pytest.raises(dg.DistgwError, match="bipartite=True"):
            make()
        assert edges(make(bipartite=True)) == [("L1", "R2"), ("L2", "R1"), ("L2", "R3")]
        assert edges(make(bipartite=False)) == [(1, 2), (2, 3)]
    assert edges(read(tmp_path, f"{header} / 1,12,40 / 2,13,50")) == [(1, 12), (2, 13)]


@pytest.mark.parametrize("labels", [[1, 2, 3, 4, 14], [4, 0, 3, 1, 2], [*"edcba"], [7, 8, 9]])
def test_a_square_table_with_names_is_a_matrix(tmp_path, labels):
    ring = nx.cycle_graph(labels)
    table = nx.to_pandas_adjacency(ring)
    table.to_csv(tmp_path / "rows.csv")
    table.to_csv(tmp_path / "corner.tsv", sep="\t", index_label="node")
    table.to_csv(tmp_path / "r.txt", sep=" ", index_label=False)
    table.to_parquet(tmp_path / "rows.parquet")
    loaded = [pd.read_csv(tmp_path / "rows.csv", index_col=column) for column in (None, 0)]
    for source in (table, table.iloc[:, ::-1], *loaded, *tmp_path.iterdir()):
        assert edges(dg.as_graph(source)) == edges(dg.as_graph(ring)), source


def test_a_matrix_without_names(tmp_path):
    ring = nx.to_numpy_array(nx.cycle_graph(5))
    np.savetxt(tmp_path / "ring.csv", ring, "%d", ",")
    assert edges(dg.read_graph(tmp_path / "ring.csv")) == edges(dg.as_graph(ring))
    four = "1 2 1 9 / 2 3 1 9 / 3 4 1 9 / 4 1 1 9"
    assert size(read(tmp_path, four, weight=False)) == (4, 4)
    assert size(read(tmp_path, four, format="adjacency", weight=False)) == (4, 6)


def test_a_rectangular_matrix(tmp_path):
    table = pd.DataFrame([[1, 0, 1], [0, 1, 0]], ["ann", "bo"], ["x", "y", "z"])
    table.to_csv(tmp_path / "table.csv")
    expected = [("Lann", "Rx"), ("Lann", "Rz"), ("Lbo", "Ry")]
    assert edges(dg.as_graph(table, bipartite=True)) == expected
    assert edges(dg.read_graph(tmp_path / "table.csv", bipartite=True)) == expected
    text = "%%MatrixMarket matrix coordinate pattern general / 2 3 2 / 1 3 / 2 1"
    assert edges(read(tmp_path, text, bipartite=True)) == [("L1", "R3"), ("L2", "R1")]


@pytest.mark.parametrize("sizes", ["8 13", "8 8 13", "13 8", "8"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_line_of_sizes(tmp_path, sizes, first):
    peer = nx.convert_node_labels_to_integers(nx.gnm_random_graph(8, 13, seed=1), first)
    text = " / ".join([sizes, *nx.generate_edgelist(peer, data=False)])
    with pytest.raises(dg.DistgwError, match="header=True"):
        read(tmp_path, text)
    assert edges(read(tmp_path, text, header=True)) == edges(dg.as_graph(peer))


def test_a_line_of_sizes_above_weights(tmp_path):
    text = "3 2 / 1 2 0.5 / 2 3 1"
    with pytest.raises(dg.DistgwError, match="header=True"):
        read(tmp_path, text, weight=2)
    assert edges(read(tmp_path, text, weight=2, header=True)) == [(1, 2, 0.5), (2, 3, 1)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Source,Target / #ai,#ml / bob,#py", [("#ai", "#ml"), ("#py", "bob")]),
        ("#ai #ml / #ml #py", [("#ai", "#ml"), ("#ml", "#py")]),
        ("# my tags / #ai,#ml / # more / bob,#py", [("#ai", "#ml"), ("#py", "bob")]),
        ("#source,target / a,b", [("a", "b")]),
        ("#made in May / a b / # note, with comma / b c", [("a", "b"), ("b", "c")]),
        ("1 2 / #2 3", [(1, 2)]),
    ],
)
def test_rows_that_start_as_comments_do(tmp_path, text, expected):
    assert edges(read(tmp_path, text)) == expected


@pytest.mark.parametrize("label", ["#ai", "% Fat"])
@pytest.mark.parametrize("n_above", [1, 500])
def test_a_comment_that_may_be_an_edge(tmp_path, label, n_above):
    text = "from,to / " + "ann,bob / " * n_above + f"{label},bob"
    with pytest.raises(dg.DistgwError, match=rf"line {n_above + 2}: .*comments=False"):
        read(tmp_path, text)
    assert size(read(tmp_path, text, comments=False)) == (3, 2)
    assert size(read(tmp_path, text, comments=True)) == (2, 1)


def test_ids_that_became_floats(tmp_path):
    ids = 1234567890123456789 + np.arange(3)
    table = pd.DataFrame({"source": ids, "target": ids[::-1].astype(float)})
    table.to_csv(tmp_path / "a.csv")
    table.to_csv(tmp_path / "b.csv", float_format="%.1f")
    table.to_parquet(tmp_path / "c.parquet")
    for source in (table, table.to_numpy(), table.astype(object), *tmp_path.iterdir()):
        with pytest.raises(dg.DistgwError, match="float"):
            dg.as_graph(source)
    with pytest.raises(dg.DistgwError, match="float"):
        dg.as_graph([ids[:2].tolist()]).positions(table["target"])


@pytest.mark.parametrize(
    "text",
    [
        "referrer,visited / Home,About / About,Contact",
        "The site in May / referrer,visited / Home,About / About,Contact",
        "buyer,seller / " + " / ".join(f"{'a' * i}x,{'b' * i}y" for i in range(1, 12)),
    ],
)
def test_unusual_words_above_text_are_left_to_the_user(tmp_path, text):
    with pytest.raises(dg.DistgwError, match="header=True"):
        read(tmp_path, text)
    assert not {"referrer", "buyer"} & {*read(tmp_path, text, header=True).nodes}
