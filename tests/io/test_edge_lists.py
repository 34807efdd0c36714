import bz2
import gzip
import lzma
import tarfile
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import distgw as dg
from distgw.graph.build import assemble
from distgw.io import content
from tests.files import edges, read, served, size, written

PATH = [(1, 2), (2, 3), (3, 4)]
WEIGHTED = [("a b", "c", 0.5), ("c", "d", 2.0), ("d", "é", 1250.0)]


@pytest.fixture(params=[13, 8 << 20])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", request.param)


@pytest.mark.parametrize(
    ("text", "nodes", "n_edges"),
    [
        ("5 900000000 / 900000000 42", [5, 42, 900000000], 2),
        ("4294967297 1 / 18446744073709551615 1", [1, 4294967297, 2**64 - 1], 2),
        (f"source,target,weight / {2**53},1,0.5 / {2**53 + 1},1,0.5", [1, 2**53, 2**53 + 1], 2),
        (f"-1 1 / {2**64 - 1} 1", ["-1", "1", str(2**64 - 1)], 2),
        ("1 2 / 2 TP53 / NA null", ["1", "2", "NA", "TP53", "null"], 3),
        ("007 1 / 7 2", ["007", "1", "2", "7"], 2),
        ("1.0,2 / 2.0,3", [1, 2, 3], 2),
        ("1.1 1.10 / 1.0 1", ["1", "1.0", "1.1", "1.10"], 2),
        ("a#1 b / a#2 c / d e", ["a#1", "a#2", "b", "c", "d", "e"], 3),
        ("a \xe9 / b e\u0301", ["a", "b", "\xe9"], 2),
        ("person1,person2 / a\xa0,b / a,c", ["a", "b", "c"], 2),
        ("a\xa0b,c / a b,d", ["a b", "c", "d"], 2),
        ("v1 v2 / v3 v4", ["v1", "v2", "v3", "v4"], 2),
        ("from,to / go,to / to,from", ["from", "go", "to"], 2),
        ('\ufeffsource,target\r / "Li, A",b\r / b,"c"\r', ["Li, A", "b", "c"], 2),
        (
            'source,target / "a\nb","say ""hi""" / 5" disk,"a\nb"',
            ['5" disk', "a\nb", 'say "hi"'],
            2,
        ),
        ("% bip unweighted / 1 1 / 1 2 / 2 1", ["L1", "L2", "R1", "R2"], 3),
        ("% sym unweighted / 1 2 1 1217567877 / 2 3 1 1217567878", [1, 2, 3], 2),
    ],
)
def test_labels_come_back_exactly(tmp_path, any_blocks, text, nodes, n_edges):
    graph = read(tmp_path, text)
    assert (graph.nodes.tolist(), graph.n_edges) == (nodes, n_edges)


@pytest.mark.parametrize(
    "text",
    [
        "1\t2 / 2\t3 / 3\t4",
        "  1   2  / 2 \t 3\t /  /  / 3 4 / ",
        "1;2 / 2;3 / 3;4",
        "1, 2 / 2, 3 / 3, 4",
        "1,2, / 2,3, / ,, / 3,4,",
        ",1,2 / ,2,3 / ,3,4",
        "\t1\t2 / \t2\t3 / \t3\t4",
        "My title / ,from,to / ,1,2 / ,2,3 / ,3,4",
        "sep=; / 1;2 / 2;3 / 3;4",
        "sep=, / from,to / 1,2 / 2,3 / 3,4",
        "Friends, as of May /  / who whom / 1 2 / 2 3 / 3 4",
        "Friends of mine in May / 1 2 / 2 3 / 3 4",
        "# a comment / % another / 1 2 / # and here / 2 3 / 3 4",
        "gene1,gene2 / 1,2 / 2,3 / gene1,gene2 / 3,4",
        ",source,target / 0,1,2 / 1,2,3 / 2,3,4",
        '"from" "to" / "1" 1 2 / "2" 2 3 / "3" 3 4',
        "Id,Target,Type,Source / 7,2,x,1 / 8,3,x,2 / 9,4,x,3",
        "1 2 {} / 2 3 {} / 3 4 {'color': 'red', 'since': 4}",
        "\ufefffrom,to / 1,2 / \ufefffrom,to / 2,3 / \ufeff3,4",
        b"1 2\r2 3\r3 4",
        "1\t2\r\n2\t3\r\n3\t4\r\n".encode("utf-16"),
    ],
)
def test_ways_to_save_one_graph(tmp_path, any_blocks, text):
    assert edges(read(tmp_path, text)) == PATH


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight / a b,c,0.5 / c,d,2 / d,é,1.25e3",
        "Protein A;Protein B;WEIGHT / a b;c;0,5 / c;d;2 / d;é;1250",
        'Weight\tFrom\tTo / .5\ta b\tc / "2"\tc\td / 1250\td\té',
        'source,target,weight / a b,c,0.5 / c,d,2 / d,é,"1,250.00"',
        "source;target;weight / a b;c;0,5 / c;d;2 / d;é;1.250,0",
        "source;target;weight / a b;c;0,5 / c;d;2 / d;é;1\xa0250",
        '# source target weight / "a b" c 0.5 / c d 2 / d é 1250',
    ],
)
def test_ways_to_save_weights(tmp_path, any_blocks, text):
    assert edges(read(tmp_path, text)) == WEIGHTED


def ring(label, length):
    return " / ".join(f"{label(i)},{label((i + 1) % length)}" for i in range(length))


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("page,link", "Home,About / About,Contact"),
        ("Page,Link", "Home,About / About,Contact"),
        ("The site in May / page,link", "Home,About / About,Contact"),
        ("City1,City2", "Rome,Paris / Oslo,Bern"),
        ("GENE1,GENE2", "TP53,MDM2 / BRCA1,BRCA2"),
        ("Bait,Prey", ring("TP{}".format, 12)),
        ("referrer,visited", ring("/docs/{}".format, 12)),
    ],
)
def test_an_unusual_header_above_text(tmp_path, top, body):
    assert edges(read(tmp_path, f"{top} / {body}")) == edges(read(tmp_path, body, header=False))


@pytest.mark.parametrize("length", [3, 300])
def test_a_first_row_that_may_be_a_header_or_an_edge(tmp_path, client, length):
    body = ring(lambda i: "X" + "x" * i + "y", length)
    with pytest.raises(dg.DistgwError, match=r"may be a header or an edge.*header=True"):
        read(tmp_path, f"Hunter,Quarry / {body}", out=tmp_path / "store", client=client)
    with pytest.raises(dg.DistgwError):
        dg.open(tmp_path / "store")
    assert read(tmp_path, f"Hunter,Quarry / {body}", header=True).n_edges == length
    assert read(tmp_path, f"Hunter,Quarry / {body}", header=False).n_edges == length + 1
    assert read(tmp_path, f"Hunter,Quarry / {body} / Quarry,Xy").n_edges == length + 2


@pytest.mark.parametrize(
    "text",
    [
        "Ann,Bob / Cy,Di / Ed,Flo / Gus,Hal",
        "EGFR,KRAS / TP53,MDM2 / BRCA1,BRCA2",
        "BRCA1,BRCA2 / TP53,MDM2",
        "Brca1,Brca2 / Trp53,Mdm2",
        "a,b / c,d / v1,v2 / e,f",
        "hot,cold / up,down / start,end / in,out",
        "x,y / a,b / b,c / c,a",
        "Dave Eve / Ann Bob / Bob Cy / Cy Ann",
        "ann,bob / Ann,Bob",
        "Zoë,José / 東京,北京 / 北京,上海",
    ],
)
def test_an_ordinary_first_edge_is_kept(tmp_path, text):
    assert read(tmp_path, text).n_edges == text.count(" / ") + 1


def test_what_numpy_and_networkx_write(tmp_path):
    np.savetxt(tmp_path / "numpy.txt", PATH)
    assert edges(dg.read_graph(tmp_path / "numpy.txt")) == PATH
    peer = nx.Graph([(1, 2, {"cost": 7, "weight": 2}), (2, 3), (3, 4, {"weight": np.float64(0.5)})])
    nx.write_edgelist(peer, path := tmp_path / "networkx.txt")
    assert edges(dg.read_graph(path)) == [(1, 2, 2), (2, 3, 1), (3, 4, 0.5)]
    assert edges(dg.read_graph(path, weight="cost")) == [(1, 2, 7), (2, 3, 1), (3, 4, 1)]
    assert edges(dg.read_graph(path, weight=False)) == PATH


def test_the_summary_accounts_for_every_line(tmp_path):
    repeats = read(tmp_path, "0 1 / 1 0 / 1 2 / 2 0 / 1 2")
    assert (repeats.n_edges, repeats.weighted, repeats.summary["repeats_merged"]) == (3, False, 2)
    loops = read(tmp_path, "0 0 / 0 1 / 2 2")
    assert (*size(loops), loops.summary["loops_dropped"]) == (3, 1, 2)
    zero = read(tmp_path, "a,b,weight,year / 0,1,0,1999 / 1,2,3,2000").summary
    assert (zero["n_edges"], zero["zero_weights_dropped"], zero["lines_skipped"]) == (1, 1, 1)
    assert (zero["first_line"], zero["columns_ignored"]) == ("header", "year")


def test_options_override_what_is_judged(tmp_path):
    assert size(read(tmp_path, "from to / 1 2", header=False)) == (4, 2)
    assert edges(read(tmp_path, "x y / a b", header=True)) == [("a", "b")]
    assert edges(read(tmp_path, "9 1 2 5", columns=(1, 2), weight=3)) == [(1, 2, 5)]
    assert edges(read(tmp_path, "1 2 1217567877", weight=False)) == [(1, 2)]
    assert edges(read(tmp_path, "1;2;1,250", weight=2, decimal=",")) == [(1, 2, 1.25)]
    assert edges(read(tmp_path, "a é".encode("cp1252"), encoding="cp1252")) == [("a", "é")]


@pytest.mark.parametrize(("merge", "weight"), [("sum", 7), ("mean", 3.5), ("max", 5), ("min", 2)])
def test_repeats_merge(tmp_path, merge, weight):
    assert edges(read(tmp_path, "0 1 2 / 1 0 2", weight=2)) == [(0, 1, 2)]
    assert edges(read(tmp_path, "0 1 2 / 1 0 5", weight=2, merge=merge)) == [(0, 1, weight)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 1217567877", "weight=2 .* weight=False"),
        ("a b weight / 0 1 2 / 1 0 5", "merge=.*sum.*mean.*max.*min"),
        *[
            (f"a,b,weight / 1,2,3 /  / # note / 2,3,{bad} / 4,5,6", r"graph\.txt, line 5: .*weight")
            for bad in ("-1", "nan", "inf", "", "heavy")
        ],
        ("1 2 / 2 3 / 3 4\r / 4 / 5 6", r"graph\.txt, line 4: a node is missing"),
        ("a / b c / c d / d e", "line 1: a node is missing"),
        ("1 2 / 2 3 / 3 4 / 4 5 6", "line 4: there are more fields"),
        ('from,to / "a\nb",c / d,"e / f,g', "line 4: a quote opens"),
        ("from;to;weight / 1;2;1,250", "decimals or thousands"),
        ("Id,Label / a,Anna / b,Bert", "read_node_table"),
        (b"a b\nb \xe9\n", "line 2: .*encoding="),
        (b"a b\n\xc2 \xa0\n", "line 2: .*encoding="),
        (b"PK\x03\x04\x14\x00\x06\x00", "not a text file"),
        ("target,weight / a,1", "1 column of nodes"),
        ("1 2 # note / 2 3 / 3 4", "line 1: there are more fields"),
        ("from,to / 1,2 / 1.23457E+11,2", "line 3: a spreadsheet has rounded"),
        ("from,to / 1,2 / #N/A,2", "line 3: a spreadsheet has rounded or lost"),
        ("from,to / a,b / a,#REF!", "line 3: a spreadsheet has rounded or lost"),
        ("a;b;weight / " + "1;2;3 / " * 300 + "2;3;1,250", "line 302: .*decimal="),
        ("# nothing", "no edges"),
    ],
)
def test_faults_are_named(tmp_path, any_blocks, text, message):
    with pytest.raises(dg.DistgwError, match=message):
        read(tmp_path, text)


def test_a_cut_file_leaves_no_store_that_opens(tmp_path):
    packed = gzip.compress("".join(f"{i} {i * i}\n" for i in range(50_000)).encode())
    with pytest.raises(dg.DistgwError, match=r"cut\.txt\.gz is cut short.* byte 200,000"):
        read(tmp_path, packed[:200_000], "cut.txt.gz", out=tmp_path / "store")
    with pytest.raises(dg.DistgwError):
        dg.open(tmp_path / "store")


def test_out_never_replaces_the_users_files(tmp_path):
    path = written(tmp_path, "1 2")
    for out in (tmp_path, path):
        with pytest.raises(dg.DistgwError):
            dg.read_graph(path, out=out, overwrite=True)
    assert path.read_text() == "1 2\n"


@pytest.mark.parametrize("prefix", ["", "n"])
def test_order_files_and_workers_change_nothing(tmp_path, monkeypatch, client, prefix):
    rng = np.random.default_rng(0)
    table = prefix + pd.DataFrame(rng.integers(0, 300, (2000, 2)) * 7).astype(str)
    table.to_csv(tmp_path / "whole.csv", index=False, header=False)
    whole = dg.read_graph(tmp_path / "whole.csv")
    assert whole.n_edges == len({frozenset(row) for row in table.to_numpy() if row[0] != row[1]})
    (tmp_path / "parts").mkdir()
    for number, rows in enumerate(np.array_split(rng.permutation(len(table)), 3)):
        table.iloc[rows].to_csv(
            tmp_path / f"parts/{number}.csv", index=False, header=["to", "from"]
        )
    remote = dg.read_graph(tmp_path / "parts", out=tmp_path / "store", client=client)
    monkeypatch.setattr(content, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(assemble, "MIN_ARCS_PER_TASK", 100)
    pieces = dg.read_graph(tmp_path / "parts/*.csv")
    assert len(pieces.partitions) > 1
    assert whole.fingerprint == pieces.fingerprint == remote.fingerprint
    assert edges(whole) == edges(pieces)


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(tmp_path, ending, module):
    packed = module.compress(b"1 2\n2 3\n3 4\n")
    assert edges(read(tmp_path, packed, f"graph.txt.{ending}")) == PATH
    with pytest.raises(dg.DistgwError, match=r"graph\.txt"):
        read(tmp_path, b"no such stream", f"graph.txt.{ending}")


def test_the_graph_is_found_in_an_archive(tmp_path):
    notes, graph = written(tmp_path, "Read me", "README"), written(tmp_path, "1 2 / 2 3 / 3 4")
    with tarfile.open(tmp_path / "konect.tar.bz2", "w:bz2") as archive:
        archive.add(notes, "x/meta.x")
        archive.add(graph, "x/out.x")
    with zipfile.ZipFile(tmp_path / "repository.zip", "w") as archive:
        archive.write(notes, "readme.html")
        archive.write(graph, "x.edges")
    assert edges(dg.read_graph(tmp_path / "konect.tar.bz2")) == PATH
    assert edges(dg.read_graph(tmp_path / "repository.zip")) == PATH
    with zipfile.ZipFile(tmp_path / "repository.zip", "a") as archive:
        archive.write(graph, "y.edges")
    with pytest.raises(dg.DistgwError, match="Unpack it"):
        dg.read_graph(tmp_path / "repository.zip")


@pytest.mark.parametrize("name", ["graph.csv", "graph.csv.gz", "graph.parquet", "graph.graphml"])
def test_from_a_web_server(tmp_path, any_blocks, name):
    dg.export(dg.as_graph(PATH), tmp_path / name)
    with served(tmp_path) as server:
        graph = dg.read_graph(f"{server.url}/{name}?token=secret")
        assert edges(graph) == PATH
        assert "secret" not in str(graph.header)
        with pytest.raises(dg.DistgwError, match="No file matches"):
            dg.read_graph(f"{server.url}/other.csv")
        server.share_sent = 0.7
        with pytest.raises(dg.DistgwError, match=name) as caught:
            dg.read_graph(f"{server.url}/{name}?token=secret")
        assert "secret" not in str(caught.value)
