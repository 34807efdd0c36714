import numpy as np
import pandas as pd
import pytest

import distgw as dg
from distgw.io.node_sets import as_communities, as_seed_sets
from distgw.io.signals import aligned
from tests.files import written


@pytest.fixture(scope="module")
def graphs():
    return {
        "integers": dg.as_graph([(30, 10), (10, 20), (20, 0)]),
        "text": dg.as_graph([("007", "New York"), ("New York", "NA"), ("NA", "=b")]),
    }


def as_lists(sets):
    return [members.tolist() for members in sets]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("integers", "node,value / 30,4 / 0,1.5 / 10, / 20,-3"),
        ("integers", "station,level / -,- / 30,4 / 0,1.5 / 10, / 20,-3"),
        ("integers", "30 4 / 0 1.5 / 10 NaN / 20 -3"),
        ("integers", "Readings in May /  / station;level / 30;4 / 0;1,5 / 10;NA / 20;-3"),
        ("integers", ",0 / 30,4 / 0,1.5 / 10, / 20,-3"),
        ("integers", ",node,value / 0,30,4 / 1,0,1.5 / 2,10, / 3,20,-3"),
        ("integers", ",,node,value / ,,30,4 / ,,0,1.5 / ,,10, / ,,20,-3"),
        ("integers", "value\tID / 4\t30 / 1.5\t0 / \t10 / -3\t20"),
        ("integers", "sep=; / 30.0;4 / 0.0;1.5 / 10.0;#N/A / 20.0;-3"),
        ("integers", "id,name,x / 30,Room 1,4 / 0,a,1.5 / 10,b, / 20,c,\N{MINUS SIGN}3"),
        ("integers", "1.5 / nan / -3 / 4"),
        ("integers", "1.5 / #N/A / -3 / 4"),
        ("integers", "value / 1.5 / nan / -3 / 4"),
        ("text", "007,1.5 / '=b, / NA,-3 / New York,4"),
        ("text", "A title / city,level / New York,4 / 007,1.5 / =b, / NA,-3"),
        ("text", '"x" / "007" 1.5 / "=b" NA / "NA" -3 / "New York" 4'),
    ],
)
def test_ways_to_save_a_signal(tmp_path, graphs, kind, text):
    signal = aligned(graphs[kind], written(tmp_path, text))
    np.testing.assert_array_equal(signal, [1.5, np.nan, -3, 4])


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("integers", "0,1 / 10,2 / 20,3", "lacks the nodes 30"),
        ("integers", "0,1 / 10,2 / 20,3 / 30,4 / 30,5", "repeats the nodes 30"),
        ("integers", "40,1 / 0,1 / 10,2 / 20,3 / 30,4", "not in the graph: 40"),
        ("integers", "0,1 / 1O,2 / 20,3 / 30,4", "not in the graph: '1O'"),
        ("integers", "0,1 / 10,high / 20,3 / 30,4", "high"),
        ("integers", "node,x / 0,1 / 10,2,5 / 20,3 / 30,4", "line 3: there are more fields"),
        ("integers", "0;1,500 / 10;2,250 / 20;3 / 30;4", "decimals or thousands"),
        ("integers", "0;1,5 / 10;2.5 / 20;3 / 30;4", "line 2: 2.5 is no number"),
        ("integers", "id,x,y / 0,1,1 / 10,2,(2) / 20,3,3 / 30,4,4", "'y' has .* the node 10"),
        ("integers", "node / 0 / 10 / 20 / 30", "no values"),
        ("integers", "1 / 2", "one column of 2 rows"),
        ("text", "Boston,1 / 007,1 / =b,2 / NA,3 / New York,4", "not in the graph: 'Boston'"),
    ],
)
def test_faults_in_a_signal(tmp_path, graphs, kind, text, message):
    with pytest.raises(dg.DistgwError, match=message):
        aligned(graphs[kind], written(tmp_path, text))


def test_columns_keep_their_types(tmp_path, graphs):
    expected = pd.DataFrame(
        {"size": [1, np.nan, 3], "party": ["left", "NA", np.nan]},
        pd.Index([20, 10, 99], name="node"),
    )
    for name in ("table.csv", "table.parquet"):
        dg.export(expected, tmp_path / name)
        found = dg.read_node_table(graphs["integers"], tmp_path / name)
        pd.testing.assert_frame_equal(found, expected, check_column_type=False)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("integers", "0 10 / 30"),
        ("integers", "# seeds / 10, 0, 10 /  / 30,"),
        ("integers", "My seeds for May / 0\t10 / 30"),
        ("integers", "seed1;seed2 / 0;10 / 30;"),
        ("integers", ",0,1 / 0,0,10.0 / 1,30,"),
        ("integers", "community,node / a,0 / b,30 / a,10"),
        ("integers", "Category:A_b; 0 10 / Category:C; 30"),
        ("text", "007,=b / New York"),
        ("text", 'seeds / 007 =b / "New York"'),
    ],
)
def test_ways_to_save_seeds(tmp_path, graphs, kind, text):
    seeds = as_seed_sets(graphs[kind], written(tmp_path, text))
    assert (seeds.offsets.tolist(), seeds.values.tolist()) == ([0, 2, 3], [0, 1, 3])


@pytest.mark.parametrize(
    ("kind", "text", "unknown"),
    [
        ("integers", "5 / 10", "5"),
        ("integers", "n/a,0 / 10,20", "'n/a'"),
        ("integers", "1O / 10", "'1O'"),
        ("text", "Rome / NA", "'Rome'"),
    ],
)
def test_a_slip_in_the_first_seed_is_no_header(tmp_path, graphs, kind, text, unknown):
    with pytest.raises(dg.DistgwError, match=f"not in the graph: {unknown}"):
        as_seed_sets(graphs[kind], written(tmp_path, text))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "0\t10\t20 / 20\t30", [[0, 10, 20], [20, 30]]),
        ("a.cmty.txt", "0\t10 / 20\t30", [[0, 10], [20, 30]]),
        ("a.txt", "circle0\t0\t10\t20 / circle1\t30", [[0, 10, 20], [30]]),
        ("a.txt", "0 10 / 10 10 / 20 0 / 10 0", [[10, 20], [0, 10]]),
        ("a.csv", "person,party / 0,right / 10,left / 20, / 30,left", [[10, 30], [0]]),
        ("a.csv", "community,node,score / 0,30,.5 / 1,10,.5 / 1,0,.5", [[30], [0, 10]]),
        ("a.txt", "1 / 1 / 0 / 1", [[20], [0, 10, 30]]),
    ],
)
def test_ways_to_save_communities(tmp_path, graphs, name, text, expected):
    assert as_lists(as_communities(graphs["integers"], written(tmp_path, text, name))) == expected


@pytest.mark.parametrize("label", ["\xe9", "e\u0301"])
def test_accents_that_are_stored_apart(tmp_path, label):
    graph = dg.as_graph([("a", label)])
    assert as_seed_sets(graph, written(tmp_path, "e\u0301")).values.tolist() == [1]


def test_real_tables(data):
    counties = dg.read_graph(data / "nc-sids/edges.csv")
    assert dg.read_node_table(counties, data / "nc-sids/counties.csv").loc[37009, "NAME"] == "Ashe"
    football = data / "classic/football.gml"
    teams = dg.read_graph(football)
    assert len(as_communities(teams, dg.read_node_table(teams, football)["value"])) == 12
    blogs = dg.read_graph(data / "blogcatalog/edges.csv.gz")
    assert len(as_communities(blogs, data / "blogcatalog/group-edges.csv")) == 39
