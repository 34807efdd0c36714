"""Import time for each format, beside the fastest peer that reads it."""

import importlib.util
import tempfile
from pathlib import Path

import igraph
import networkit as nk
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

import distgw as dg
from benchmarks.harness import load, table, threads, timed, to_networkit

TARGETS = {"snap.txt": 3, "text-labels.csv": 2, "graph.graphml": 1, "graph.gml": 1}


def _sparse_counts(matrix):
    matrix = scipy.sparse.csr_array(matrix)
    return matrix.shape[0], matrix.nnz // 2


def _networkit(kind):
    def read(path):
        graph = nk.readGraph(path, kind)
        return graph.numberOfNodes(), graph.numberOfEdges()

    return read


def _igraph(reader, **options):
    def read(path):
        graph = reader(path, **options)
        return graph.vcount(), graph.ecount()

    return read


def _pandas(reader):
    def read(path):
        frame = reader(path)
        codes, labels = pd.factorize(pd.concat([frame.source, frame.target]))
        ends, shape = codes.reshape(2, -1), (len(labels), len(labels))
        half = scipy.sparse.csr_array((np.ones(len(frame)), tuple(ends)), shape)
        return _sparse_counts(half + half.T)

    return read


def _graph_tool(path):
    import graph_tool

    graph = graph_tool.load_graph(path)
    return graph.num_vertices(), graph.num_edges()


def _cases(graph):
    """For each file name, how to write it and the peers that read it."""
    matrix, frame, theirs = graph.to_scipy(), graph.to_frame(), graph.to_igraph()
    del theirs.vs["name"]
    named = "node-" + frame.astype(str)
    cases = {
        "snap.txt": (
            lambda path: frame.to_csv(path, sep="\t", header=False, index=False),
            {"NetworKit": _networkit(nk.Format.SNAP)},
        ),
        "text-labels.csv": (
            lambda path: named.to_csv(path, index=False),
            {"pandas, SciPy": _pandas(lambda path: pd.read_csv(path, engine="pyarrow"))},
        ),
        "graph.parquet": (frame.to_parquet, {"pandas, SciPy": _pandas(pd.read_parquet)}),
        "graph.mtx": (
            lambda path: scipy.io.mmwrite(path, matrix, field="pattern", symmetry="symmetric"),
            {"SciPy": lambda path: _sparse_counts(scipy.io.mmread(path))},
        ),
        "metis.graph": (
            lambda path: nk.writeGraph(to_networkit(graph), path, nk.Format.METIS),
            {"NetworKit": _networkit(nk.Format.METIS)},
        ),
        "graph.npz": (
            lambda path: scipy.sparse.save_npz(path, matrix),
            {"SciPy": lambda path: _sparse_counts(scipy.sparse.load_npz(path))},
        ),
        "graph.mat": (
            lambda path: scipy.io.savemat(path, {"A": matrix}),
            {"SciPy": lambda path: _sparse_counts(scipy.io.loadmat(path)["A"])},
        ),
        "graph.gml": (
            lambda path: nk.writeGraph(to_networkit(graph), path, nk.Format.GML),
            {"igraph": _igraph(igraph.Graph.Read_GML), "NetworKit": _networkit(nk.Format.GML)},
        ),
        "graph.graphml": (theirs.write_graphml, {"igraph": _igraph(igraph.Graph.Read_GraphML)}),
        "pajek.net": (theirs.write_pajek, {"igraph": _igraph(igraph.Graph.Read_Pajek)}),
        "graph.gt": (
            lambda path: nk.writeGraph(to_networkit(graph), path, nk.Format.GraphToolBinary),
            {"NetworKit": _networkit(nk.Format.GraphToolBinary)},
        ),
    }
    if importlib.util.find_spec("graph_tool"):
        cases["graph.gt"][1]["graph-tool"] = _graph_tool
    return cases


@table
def imports(name="com-DBLP"):
    """One thread, to a graph in memory. Only ours is checked, merged and sorted as it is read."""
    graph = load(name)
    counts = graph.n_nodes, graph.n_edges
    with tempfile.TemporaryDirectory() as folder, threads(1):
        for file_name, (write, peers) in _cases(graph).items():
            write(path := str(Path(folder, file_name)))
            ours, seconds = timed(lambda path=path: dg.read_graph(path), repeats=3)
            assert (ours.n_nodes, ours.n_edges) == counts, file_name
            times = {}
            for peer, read in peers.items():
                found, times[peer] = timed(lambda read=read, path=path: read(path), repeats=2)
                assert found == counts, (file_name, peer)
            fastest = min(times, key=times.get)
            yield {
                "file": file_name,
                "distgw (s)": seconds,
                "fastest peer": fastest,
                "peer (s)": times[fastest],
                "ratio": times[fastest] / seconds,
                "target": TARGETS.get(file_name),
            }
