"""Damaged files give an error of ours or a valid graph, and nothing else."""

import contextlib
import gzip
import io
import os
import random
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import distgw as dg
from distgw.io.node_sets import as_communities, as_seed_sets
from distgw.io.signals import aligned
from tests.files import written

N_MUTANTS = int(os.environ.get("DISTGW_MUTANTS", 60))
TOKENS = [
    *(bytes([byte]) for byte in b"\0\xff\n\r\t ,;|\"'#%-.0[]{}<>&*"),
    *(b"nan", b"1e999", b"-1", b"99999999999999999999", b"4000000000", b"\xff" * 8, "٣".encode()),
]


def counted(content):
    return struct.pack("<Q", len(content)) + content


def compressed(content):
    return pa.compress(content, "zstd", asbytes=True)


def workbook(rows):
    pd.DataFrame(rows).to_excel(stream := io.BytesIO(), header=False, index=False)
    return stream.getvalue()


GT = b"".join(
    [
        "⛾ gt\x01\x00".encode() + counted(b"note") + b"\0" + struct.pack("<Q", 3),
        counted(b"\1\2") + counted(b"\2") + counted(b"") + struct.pack("<Q", 3),
        b"\1" + counted(b"name") + b"\6" + counted(b"a") + counted(b"b") + counted(b"c"),
        b"\0" + counted(b"tags") + b"\x0d" + struct.pack("<Q", 1) + counted(b"x"),
        b"\2" + counted(b"weight") + b"\4" + struct.pack("<3d", 1, 2, 3),
    ]
)
GRAPHS = {
    "a.txt": b"# Source Target\n1 2\n2 3\n3 1\n",
    "a.csv": b'Title\nsource,target,weight\n"a, b",c,0.5\nc,"d\ne",2\nc,f,1\n',
    "a.txt.gz": gzip.compress(b"1 2\n2 3\n3 1\n", mtime=0),
    "a.edges": b"1 2 {'weight': 2}\n2 3 {}\n3 1 {}\n",
    "out.a": b"% bip posweighted\n% 3 2 2\n1 1 2\n1 2 3\n2 1 4\n",
    "a.mtx": b"%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n2 1 1\n3 1 .5\n3 2 2\n",
    "a.graph": b"% note\n3 3 11\n9 2 1 3 2\n9 1 1 3 4\n9 1 2 2 4\n",
    "a.gt": GT,
    "a.net": b'*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Edges\n1 2 2\n2 3 1\n3 1 1\n',
    "a.gml": b'graph [ node [ id 1 label "a" ] node [ id 2 label "b" ] '
    b"edge [ source 1 target 2 weight 2 ] ]",
    "a.graphml": b'<graphml><key id="w" for="edge" attr.name="weight"><default>1</default></key>'
    b'<graph><node id="a"/><edge source="a" target="b"><data key="w">2</data></edge></graph>'
    b"</graphml>",
    "a.gexf": b'<gexf><!-- > --><graph><attributes class="edge"><attribute id="0" title="weight"'
    b'><default><![CDATA[2]]></default></attribute></attributes><nodes><node id="a&amp;"/>'
    b'</nodes><edges><edge source="a&amp;" target=\'b\'><attvalues><attvalue for="0" value="3"/>'
    b"</attvalues></edge></edges></graph></gexf>",
    "a.paj": b"*Network a\n*Vertices 3 1\n*Matrix\n1 2\n*Arcslist\n2 3\n*Vector\n*Vertices 3\n1\n",
    "a.gr": b"c note\np sp 3 2\na 1 2 7\nc more\na 2 3 1\n",
    "a.sif": b"a pp b c\nd\nb pd c\n",
    "wide.csv": b"ride,kind,u,v\nR0,x,#a,#b\nR1,x,#b,#c\nR2,y,#c,#a\n",
    "matrix.csv": b",a,b,c\na,0,1,2\nb,1,0,0\nc,2,0,0\n",
    "a.csv.zst": compressed(b"1,2\n2,3\n"),
    "a.xlsx": workbook([["from", "to"], [1, 2], [2, 3]]),
}


def mutants(content):
    rng = random.Random(0)
    for _ in range(N_MUTANTS):
        mutant = bytearray(content)
        for _ in range(rng.randint(1, 3)):
            start = rng.randint(0, len(mutant))
            stop = start + rng.choice([0, 0, 1, 1, 2, 8, len(mutant)])
            choices = [
                rng.choice(TOKENS),
                rng.choice(TOKENS),
                rng.randbytes(1),
                mutant[:start],
                b"",
            ]
            mutant[start:stop] = rng.choice(choices)
        yield bytes(mutant)


@pytest.mark.parametrize("name", GRAPHS)
def test_graph_files(tmp_path, name):
    assert dg.read_graph(written(tmp_path, GRAPHS[name], name)).n_edges > 0
    for mutant in mutants(GRAPHS[name]):
        with contextlib.suppress(dg.DistgwError):
            graph = dg.read_graph(written(tmp_path, mutant, name))
            matrix = graph.to_scipy()
            matrix.check_format(full_check=True)
            assert (matrix != matrix.T).nnz == 0 and not matrix.diagonal().any(), mutant
            assert np.isfinite(matrix.data).all() and (matrix.data > 0).all(), mutant
            assert (graph.nodes[1:] > graph.nodes[:-1]).all(), mutant


@pytest.mark.parametrize("labels", [(1, 2, 3), ("a", "b", "c")])
def test_node_files(tmp_path, labels):
    graph = dg.as_graph([labels[:2], labels[1:]])
    for mutant in mutants("node;x\n{};0,5\n{};2\n{};\n".format(*labels).encode()):
        with contextlib.suppress(dg.DistgwError):
            assert len(aligned(graph, written(tmp_path, mutant))) == 3, mutant
        with contextlib.suppress(dg.DistgwError):
            assert as_communities(graph, written(tmp_path, mutant)).membership.shape == (3,), mutant
    for mutant in mutants("seeds\n{0} {1}\n{2}\n{0} {2}\n".format(*labels).encode()):
        with contextlib.suppress(dg.DistgwError):
            assert set(as_seed_sets(graph, written(tmp_path, mutant)).values) <= {0, 1, 2}, mutant
