"""Small files that ask for much are refused, in a process that could not give it."""

import gzip
import struct
import subprocess
import sys

import numpy as np
import pytest

from tests.files import written

CAPPED_READER = """
import resource, sys
import dask, distgw as dg, psutil

dask.config.set({"distgw.memory-limit": "1GB", "num_workers": 1})
dg.read_graph(sys.argv[1])
cap = psutil.Process().memory_info().vms + (3 << 29)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[2:]:
    try:
        print(dg.read_graph(path).n_nodes)
    except dg.DistgwError as error:
        print(error)
"""

MATRIX = "%%MatrixMarket matrix coordinate pattern general"
GT = "⛾ gt\x01\x00".encode() + bytes(9)
ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
MEGABYTE = gzip.compress(b"a" * 2**20)
FILES = {
    "nodes.mtx": (f"{MATRIX} / {10**12} {10**12} 1 / 1 2", "the limit is 500,000,000"),
    "isolated.mtx": (f"{MATRIX} / 400000000 400000000 1 / 1 2", "can name at most 2."),
    "entries.mtx": (f"{MATRIX} / 400000000 400000000 {10**12} / 1 2", "entries and holds 1."),
    "nodes.graph": ("400000000 1 / 2 / 1", "can name at most 2."),
    "edges.graph": (f"2 {10**15} / 2 / 1", "and lists 2."),
    "nodes.net": ("*Vertices 400000000 / *Edges / 1 2", "can name at most"),
    "nodes.gt": (GT + struct.pack("<Q", 2**40), "does not fit in the file"),
    "degree.gt": (GT + struct.pack("<QQ", 1, 2**63 + 5), "does not fit in the file"),
    "deep.gml": ("graph [ " + "a [ " * 100_000, "levels deep"),
    "deep.graphml": ("<graphml>" + "<a>" * 100_000, "levels deep"),
    "laughs.graphml": (f'<!DOCTYPE g [<!ENTITY e0 "ha">{ENTITIES}]><g>&e10;</g>', "entities"),
    "outside.graphml": ('<!DOCTYPE g [<!ENTITY e SYSTEM "graph.txt">]><g>&e;</g>', "entities"),
    "line.txt.gz": (MEGABYTE * 4000, "a line of over 64 MiB"),
    "unpacked.graphml.gz": (MEGABYTE * 4000, "is read whole"),
    "nodes.npz": (b"", "can name at most 2."),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    paths = [written(folder, content, name) for name, (content, _) in FILES.items()]
    np.savez(folder / "nodes.npz", format="coo", shape=[4 * 10**8] * 2, data=[1], row=[0], col=[1])
    command = [sys.executable, "-c", CAPPED_READER, written(folder, "1 2"), *paths]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return dict(zip(FILES, done.stdout.splitlines(), strict=True))


@pytest.mark.parametrize("name", FILES)
def test_refusal(messages, name):
    assert name in messages[name]
    assert FILES[name][1] in messages[name]
