"""Graphs with true communities, as the quality tables use them."""

import tarfile
import warnings
from tempfile import TemporaryFile

import fsspec
import igraph
import numpy as np
import pandas as pd
import scipy.io
from scipy.sparse.csgraph import connected_components

import distgw as dg
from benchmarks import families
from benchmarks.harness import data, lfr, load
from distgw.core.arrays import Ragged
from distgw.graph.labels import NodeSets
from distgw.io.node_sets import as_communities

SMALL = ("football", "polblogs", "email-Eu-core", "Cora", "Amherst41", "LFR 0.3", "LFR 0.6")
TOP_5000 = {
    "com-Amazon": "com-amazon/com-amazon.top5000.konect-ids.cmty.txt.gz",
    "com-DBLP": "com-dblp/com-dblp.top5000.cmty.txt.gz",
}
NINE = (*SMALL, *TOP_5000)

CITATION = ("cora-ai", "cora-databases", "cora-systems", "cora-networking")
KNN = ("knn-digits", "knn-segment", "knn-ecoli", "knn-dermatology")
HELD_OUT = ("news-dense", "news-2", "news-3", "news-5", "school", "internet", "lastfm", "wiki")
"""These played no part in choosing the defaults."""
SIXTEEN = (*HELD_OUT, *CITATION, *KNN)

GENERATED = {
    "blobs, 2-d": lambda seed: families.blobs(3000, 5, 2, 16, seed, k=10, weighted=False),
    "blobs, 10-d": lambda seed: families.blobs(3000, 8, 10, 5.5, seed),
    "blobs, 50-d": lambda seed: families.blobs(3000, 3, 50, 5, seed, weighted=False),
    "documents, dense": lambda seed: families.documents(500, 3, 0.12, 0.4, seed),
    "documents, sparse": lambda seed: families.documents(1000, 4, 0.2, 0.02, seed),
    "teams, 4 fields": lambda seed: families.teams(4000, 4, 0.1, seed),
    "teams, 80 fields": lambda seed: families.teams(4000, 80, 0.2, seed),
    "overlapping": lambda seed: families.overlapping(3000, 40, 0.3, seed),
    "telling weights": lambda seed: families.noisy_weights(2000, 10, 0.8, 6, 1, seed),
    "noisy weights": lambda seed: families.noisy_weights(2000, 10, 0.3, 1, 2, seed),
}
"""The defaults were chosen with seed 0, and the tables draw these anew with seed 1."""


def labelled(name, seed=1):
    """A graph and its true communities.

    On the SNAP graphs those are the distinct top-5000 communities of 10 or more. Those of `READERS`
    are cut to their largest component, and keep the classes of 8 or more: some nodes are in none.
    """
    if name in TOP_5000:
        graph = load(name)
        return graph, _distinct(as_communities(graph, data(TOP_5000[name])), 10)
    if name in SIXTEEN:
        edges, members = _tables(f"labelled/{name}.edges.csv.gz", f"labelled/{name}.labels.csv.gz")
        graph = dg.as_graph(edges)
        return graph, as_communities(graph, members)
    if name in GENERATED:
        edges, members = GENERATED[name](seed)
        graph = dg.as_graph(edges)
        return graph, as_communities(graph, members[members.index.isin(graph.nodes)])
    edges, members = READERS[name]()
    graph = _largest_component(dg.as_graph(edges))
    members = members[members.index.isin(graph.nodes)]
    return graph, _distinct(as_communities(graph, members), 8)


def _distinct(truth, least):
    rows = map(truth.positions.row, range(len(truth)))
    kept = {row.tobytes(): row for row in rows if len(row) >= least}
    return NodeSets(truth.nodes, Ragged.of(list(kept.values()), np.int32))


def _largest_component(graph):
    _, component = connected_components(graph.to_scipy(), directed=False)
    kept = graph.nodes[component == np.bincount(component).argmax()]
    edges = graph.to_frame()
    return dg.as_graph(edges[edges["source"].isin(kept)])


def _gml(name, attribute="value"):
    # igraph reads from a file descriptor, so it needs the unpacked text on disk.
    with fsspec.open(data(name), compression="infer") as file, TemporaryFile(buffering=0) as plain:
        plain.write(file.read())
        plain.seek(0)
        with warnings.catch_warnings(action="ignore"):  # Some names hold a bare ampersand.
            graph = igraph.Graph.Read_GML(plain)
    return np.array(graph.get_edgelist()), pd.Series(graph.vs[attribute])


def _tables(edges, classes, **layout):
    members = pd.read_csv(data(classes), index_col=0, **layout).iloc[:, 0]
    return data(edges), members


def _citations(name, suffix=""):
    return _tables(f"citation/{name}.edges.csv{suffix}", f"citation/{name}.labels.csv")


def _amherst():
    campus = scipy.io.loadmat(data("facebook100/Amherst41.mat"))
    year = pd.Series(campus["local_info"][:, 5])
    return campus["A"], year[year > 0]


def _circles():
    with tarfile.open(data("ego-facebook/facebook.tar.gz")) as archive:
        files = sorted(name for name in archive.getnames() if name.endswith(".circles"))
        rows = [line.split()[1:] for name in files for line in archive.extractfile(name)]
    members = pd.Series(rows).explode().astype(int)
    return data("ego-facebook/facebook_combined.txt.gz"), pd.Series(members.index, members)


def _lfr(mixing, degrees=(20, 100, 2), sizes=(20, 300, 1)):
    edges, membership = lfr(5000, degrees, sizes, mixing)
    return edges, pd.Series(membership)


def _planted(n_nodes, **options):
    graph = dg.generate.planted(n_nodes, **options)
    return graph, pd.Series(graph.truth.membership, graph.nodes)


READERS = {
    "football": lambda: _gml("classic/football.gml"),
    "polblogs": lambda: _gml("polblogs/polblogs.gml.gz"),
    "email-Eu-core": lambda: _tables(
        "email-eu-core/email-Eu-core.txt",
        "email-eu-core/email-Eu-core-department-labels.txt",
        sep=" ",
        header=None,
    ),
    "Cora": lambda: _citations("cora"),
    "Amherst41": _amherst,
    "LFR 0.3": lambda: _lfr(0.3),
    "LFR 0.6": lambda: _lfr(0.6),
    "karate": lambda: _gml("classic/karate.gml", "gt"),
    "Citeseer": lambda: _citations("citeseer"),
    "Pubmed": lambda: _citations("pubmed", ".gz"),
    "ego-Facebook": _circles,
    "BlogCatalog": lambda: _tables(
        "blogcatalog/edges.csv.gz", "blogcatalog/group-edges.csv", header=None
    ),
    "LFR 0.5, small groups": lambda: _lfr(0.5, (20, 50, 2), (10, 50, 1)),
    "LFR 0.4, sparse": lambda: _lfr(0.4, (10, 50, 2), (20, 200, 1)),
    "planted 0.3": lambda: _planted(50_000),
    "planted 0.5, dense": lambda: _planted(30_000, mean_degree=50, mixing=0.5),
}
FURTHER = tuple(name for name in READERS if name not in NINE)
